"""The one error and the one warning that input can cause."""

import reprlib
import warnings
from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """Input that can be used, but may not mean what its owner thinks."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)


def quote(value: object) -> str:
    """A user's value for a message: in quotes, short, and with control characters spelled out."""
    shortener = reprlib.Repr()
    shortener.maxstring = 60
    return shortener.repr(str(value))


def some(values: Iterable[object], limit: int = 5) -> str:
    """The first few values, quoted."""
    first = [quote(value) for value in islice(values, limit + 1)]
    return ", ".join(first[:limit]) + (", …" if len(first) > limit else "")
