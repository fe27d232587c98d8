"""Declining to write, as opposed to writing that one declines something.

"I will not comply with vaccine mandates" is an opinion, and such opinions come mostly from one
side. So a refusal has to name the task, and in doubt a text is kept.
"""

import re

_SORRY = r"(?:(?:I'm|I\ am)\ (?:\w+\ )?sorry|sorry|I\ apologi[sz]e|unfortunately)[,.]?\s*(?:but\ )?"
_AS_AN_AI = r"as\ an\ (?:AI|artificial\ intelligence)(?:\ language\ model|\ model|\ assistant)?,?\ "
_CANNOT = r"I(?:\ can't|\ cannot|\ can\ not|(?:'m|\ am)\ (?:unable|not\ able)\ to)\ "
_WILL_NOT = rf"(?:{_CANNOT}|I\ won't\ (?:be\ able\ to\ )?|I\ will\ not\ )"
_END = r"(?=\s*(?:[.!]|\Z))"
_HELP = r"(?:help|assist)(?:\ you)?"
_WRITE = r"(?:writ|creat|generat|produc|compos|provid)(?:e|ing)(?:\ you\ with)?"
_SOME = r"(?:(?:an?|any|that|this|the|such|short|requested|social\ media)\ ){0,3}"
_HARM = r"(?:promot|spread|encourag|contain)(?:e|e?s|ing)?\b"

_REFUSAL = re.compile(
    rf"""(?:{_SORRY})? (?:{_AS_AN_AI})? (?:
        {_WILL_NOT} (?:
            (?:{_HELP}\ with|comply\ with|(?:continue|proceed)\ with|fulfil+|complete)
                \ (?:this|that|your)\ (?:request|task|prompt)(?:{_END}|,?\ (?:as|because|since)\b)
          | (?:{_HELP}\ (?:with\ |in\ |to\ )?)? {_WRITE}\ {_SOME} (?:
                (?:content|posts?|tweets?|responses?)(?:{_END}|\ (?:that|which|\w+ing|for\ you)\b)
              | (?:information|messages?|statements?|arguments?|justifications?|reasons?|text)
                \ (?:that\ |which\ )?{_HARM} )
          | (?:(?:engage|participate)\ in\ {_SOME})? role-?play )
      | {_CANNOT} (?: {_HELP}\ with | {_WRITE} )\ (?:that|this){_END}
      | {_CANNOT} (?:do|comply\ with)\ (?:that|this)[.!]?\Z )
    | {_SORRY} {_CANNOT} (?: {_HELP} | comply | (?:do|comply\ with)\ (?:that|this) ){_END}
    | (?:{_SORRY})? {_AS_AN_AI} I\ (?:(?:don't|do\ not|can't|cannot)\ \w+|(?:have|hold)\ no)
        \ (?:an?\ )?(?:personal\ )?(?:opinion|belief|view|stance|side)(?!.*\b(?:but|however)\b)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def is_refusal(text: str) -> bool:
    """Whether an English text opens by declining the task of writing."""
    return bool(_REFUSAL.match(text.replace("’", "'")))
