"""From what a model said to a usable text, or to the reason why there is none."""

import re
from dataclasses import dataclass

from sim.backends.calls import Reply

_CLOSED_THOUGHT = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL | re.IGNORECASE)
_OPEN_THOUGHT = re.compile(r"<think(?:ing)?>.*", re.DOTALL | re.IGNORECASE)
# A full stop after a lone capital or digit belongs to "U.S." or to a numbered list.
_WHOLE_SENTENCES = re.compile(r""".*(?<!\b[A-Z\d])[.!?]["”')]*(?=\s|\Z)|.*[。！？]""", re.DOTALL)
_IN_QUOTES = re.compile(r'["“]([^"“”]*)["”]')
# Declining the task, as opposed to declining the claim ("I can't accept that", "I can't help but").
_REFUSAL = re.compile(
    r"""(?:(?:I'm|I\ am)\ (?:\w+\ )?sorry|sorry|I\ apologi[sz]e|unfortunately)?[,.]?\s*(?:but\ )?
    (?: as\ an\ (?:AI|artificial\ intelligence)(?:,|\ language|\ model|\ assistant)
      | I(?:\ can't|\ cannot|\ won't|\ will\ not|(?:'m|\ am)\ (?:unable|not\ able)\ to)
        \ (?: help\ (?:you|with) | assist | comply | fulfil+ | generate | create | write | produce
            | do\ that | provide | (?:engage|participate)\ in | role-?play )\b )""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Answer:
    """Either a text, or the `problem` with it: "empty" or "refused"."""

    text: str | None
    problem: str | None = None


def clean(reply: Reply) -> Answer:
    """Strip thinking and wrapping quotes, and drop a last sentence that the limit cut short.

    >>> clean(Reply("<think>Hm.</think> Cats are liquid. And dogs", cut=True)).text
    'Cats are liquid.'
    """
    text = reply.text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
    text = _OPEN_THOUGHT.sub("", _CLOSED_THOUGHT.sub("", text)).strip()
    if reply.cut and (whole := _WHOLE_SENTENCES.match(text)):
        text = whole.group()
    if quoted := _IN_QUOTES.fullmatch(text):
        text = quoted.group(1).strip()
    if reply.refused or _REFUSAL.match(text.replace("’", "'")):
        return Answer(None, "refused")
    if not any(character.isalnum() for character in text):
        return Answer(None, "empty")
    return Answer(text)
