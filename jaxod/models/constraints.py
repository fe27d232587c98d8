"""What a model may declare about its parameters."""

from dataclasses import dataclass


@dataclass(frozen=True, init=False)
class Simplex:
    """The named parameters are at least zero and add up to one, element by element.

    A single name stands for an array that adds up to one along its last axis.
    """

    names: tuple[str, ...]

    def __init__(self, *names: str) -> None:
        object.__setattr__(self, "names", names)


@dataclass(frozen=True)
class Interval:
    """The named parameter lies between `low` and `high`, both included."""

    name: str
    low: float
    high: float


@dataclass(frozen=True)
class Positive:
    """The named parameter is above zero."""

    name: str


Constraint = Simplex | Interval | Positive
