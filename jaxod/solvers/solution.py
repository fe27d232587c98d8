"""What every solver returns."""

from typing import NamedTuple

from jaxtyping import Array, Bool, Float, PyTree


class Solution(NamedTuple):
    """The best point found, the objective there, and whether the solver's own test was met."""

    point: PyTree
    value: Float[Array, "..."]
    converged: Bool[Array, "..."]
