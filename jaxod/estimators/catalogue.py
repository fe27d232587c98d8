"""From what a user calls a model to a family, a slot in it, and a name that no other has."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from itertools import count
from typing import NamedTuple

from jaxod.data.errors import InputError
from jaxod.estimators.family import NAMES, Family, Paper
from jaxod.estimators.own import Own
from jaxod.models.confidence import BoundedConfidence
from jaxod.models.mixed import MixedProfile
from jaxod.models.model import Model

EXTRAS: dict[str, Callable[[int], Model]] = {
    "bounded-confidence": lambda kinds: BoundedConfidence(),
    "mixed": MixedProfile.even,
}
"""The named models beyond the paper's: what makes the start of a fit, given the number of kinds."""


class Spec(NamedTuple):
    """A model to fit."""

    name: str
    family: Family
    slot: int


def specify(models: Sequence[str | Model], kinds: int) -> list[Spec]:
    """The models asked for, each once. The paper's share one family."""
    for model in models:
        if isinstance(model, type):
            raise InputError(f"Give an instance of the model, such as {model.__name__}().")
        if not isinstance(model, Model):
            require_among("model", model, [*NAMES, *EXTRAS])
    paper = Paper.of([model for model in models if isinstance(model, str)])
    specs: dict[str, Spec] = {}
    for model in {each if isinstance(each, str) else id(each): each for each in models}.values():
        if isinstance(model, Model):
            spec = Spec(_unused(type(model).__name__, specs), Own.of(model), 0)
        elif model in EXTRAS:
            spec = Spec(model, Own.of(EXTRAS[model](kinds)), 0)
        else:
            spec = Spec(model, paper, NAMES.index(model))
        specs[spec.name] = spec
    return list(specs.values())


def require_among(what: str, value: str, choices: Iterable[str]) -> None:
    """Refuse an unknown choice, and suggest the nearest."""
    if value not in (choices := list(choices)):
        close = get_close_matches(str(value).lower(), choices, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def _unused(title: str, taken: Iterable[str]) -> str:
    """The name of a class must not pass for that of a named model, or of an earlier instance."""
    title += " (own)" * (title in NAMES or title in EXTRAS)
    names = (f"{title} ({number})" if number > 1 else title for number in count(1))
    return next(name for name in names if name not in taken)
