"""What every solver returns."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree


class Solution(NamedTuple):
    """The best point found, the objective there, and whether the solver's own test was met."""

    point: PyTree
    value: Float[Array, "..."]
    converged: Bool[Any, "..."]
    curvature: PyTree = None


def attainable(tolerance: float, like: Any, roundings: float = 8) -> float:
    """A relative tolerance, widened where the precision of `like` cannot meet it."""
    return max(tolerance, roundings * float(jnp.finfo(like.dtype).eps))


def tiny(like: Any) -> float:
    """A negligible positive number, whose square is still above zero in the given precision."""
    return float(jnp.finfo(like.dtype).tiny) ** (1 / 3)
