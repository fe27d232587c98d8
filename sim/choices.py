"""Closed answers: which of a call's options a reply chose, and how likely each one was.

>>> call = Call(messages, seed, options=("Kept", "Banned"))
>>> (reply,) = backend.generate([call])
>>> weigh(reply, call.options), draw(reply, call)
((0.8, 0.2), 'Kept')
"""

import math
import random
import re
from collections.abc import Mapping, Sequence

from sim.backends.calls import Call, Reply
from sim.thinking import spoken

_MARKS = " \t\r\n*_`\"'“”‘’«»()[]"
_LABEL = re.compile(r"\A[\W_]*(?:my |final )?(?:answer|rating|choice)[*_ ]*:", re.IGNORECASE)


def named(text: str, options: Sequence[str]) -> int | None:
    """The option that a text opens with and then stops or explains. Nothing is guessed.

    >>> [named(text, ("A", "B")) for text in ("**b**", "A: it is cheap", "A cat", "A or B")]
    [1, 0, None, None]
    """
    text = _LABEL.sub("", spoken(text)).lstrip(_MARKS)
    stop = r"""[*_`"'”’»\]]*(?: *(?:\Z|[\r\n(。]|[.,:;!)=](?![\d]))| +[-–—] +\D)"""
    for index in sorted(range(len(options)), key=lambda index: -len(options[index])):
        if re.match(re.escape(options[index]) + stop, text, re.IGNORECASE):
            return index
    return None


def weigh(reply: Reply, options: Sequence[str]) -> tuple[float, ...] | None:
    """A distribution over the options: the reply's `chances`, or else all on the one it names."""
    if reply.refused:
        return None
    if reply.chances and (total := sum(reply.chances)) > 0:
        return tuple(chance / total for chance in reply.chances)
    chosen = named(reply.text, options)
    return None if chosen is None else tuple(float(at == chosen) for at in range(len(options)))


def draw(reply: Reply, call: Call, temperature: float = 1) -> str | None:
    """One of the call's options, drawn with its seed; None if the reply is not an option."""
    if (weights := weigh(reply, call.options)) is None:
        return None
    if not temperature:
        return call.options[weights.index(max(weights))]
    tempered = [(weight / max(weights)) ** (1 / temperature) for weight in weights]
    return random.Random(call.seed).choices(call.options, tempered)[0]


def first_token_chances(
    text: str, tokens: Sequence[tuple[str, Mapping[str, float]]], options: Sequence[str]
) -> tuple[float, ...] | None:
    """`Reply.chances` from each token that a server wrote, and its rivals' log-probabilities.

    None unless the answer is an option from its first word on, and first tokens tell them apart.
    """

    def begun_by(token: str) -> list[int]:
        start = token.strip(_MARKS).casefold()
        return [
            at for at, name in enumerate(options) if start and name.casefold().startswith(start)
        ]

    first, rivals = next((each for each in tokens if each[0].strip(_MARKS)), ("", {}))
    if not rivals or begun_by(first) != [named(text, options)]:
        return None
    chances, shared = [0.0] * len(options), 0.0
    for token, log_probability in rivals.items():
        chance, begun = math.exp(min(log_probability, 0)), begun_by(token)
        if len(begun) == 1:
            chances[begun[0]] += chance
        elif begun:
            shared += chance
    return tuple(chances) if shared < 0.01 * sum(chances) else None
