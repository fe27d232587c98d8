"""Least squares over a simplex with a few corners, solved exactly.

The problem is to minimise wᵀGw over w ≥ 0 with Σw = 1, where G is the Gram matrix of the corners'
residuals. The optimum lies inside one face, where it is the solution of a linear system. So solve
every face, and keep the best of the solutions that are feasible.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxod.solvers.solution import Solution, attainable, tiny

SimplexSolver = Callable[[Float[Array, "corner corner"], Bool[Array, " corner"]], Solution]
"""Takes G and the corners that may have weight."""


def rounding(gram: Array) -> float:
    """Relative differences below this are the rounding of a Gram matrix."""
    return attainable(1e-13, gram, 2)


@jax.jit
def solve_faces(gram: Float[Array, "corner corner"], free: Bool[Array, " corner"]) -> Solution:
    """The exact optimum. Among equal optima it prefers fewer corners, and then earlier ones."""
    corners = len(gram)
    faces = (np.arange(2**corners) >> np.arange(corners)[:, None]) % 2 == 1
    weights = _face_optima(gram, faces)
    terms = weights[:, None] * gram[..., None] * weights[None]
    values = terms.sum(axis=(0, 1))
    allowed = jnp.all((weights >= 0) & (free[:, None] | ~faces), axis=0)
    values = jnp.where(allowed, values, jnp.inf)
    tied = allowed & (values - rounding(gram) * jnp.abs(terms).sum(axis=(0, 1)) <= values.min())
    best = jnp.argmin(jnp.where(tied, faces.sum(axis=0), corners + 1))
    return Solution(weights[:, best], jnp.maximum(values[best], 0), jnp.isfinite(values[best]))


def _face_optima(
    gram: Float[Array, "corner corner"], faces: Bool[np.ndarray, "corner face"]
) -> Float[Array, "corner face"]:
    """w ∝ G⁻¹·1 on each face; NaN on a degenerate one, whose optimum a smaller face also has."""
    # Adding a constant to G adds it to wᵀGw, and makes a perfect fit no longer singular.
    gram = gram + jnp.min(jnp.diag(gram)) + rounding(gram) * jnp.trace(gram) + tiny(gram)
    system = jnp.column_stack([gram, jnp.ones(len(gram))])[..., None]
    # Gauss-Jordan elimination, in which each corner doubles the faces: without it, and with it.
    for corner in range(len(gram)):
        column, system = system[:, :1], system[:, 1:]
        pivot = column[corner]
        row = system[corner] / jnp.where(
            pivot > rounding(gram) * gram[corner, corner], pivot, jnp.nan
        )
        is_corner = (np.arange(len(gram)) == corner)[:, None, None]
        system = jnp.concatenate([system, jnp.where(is_corner, row, system - column * row)], -1)
    solutions = jnp.where(faces, system[:, 0], 0)
    return solutions / solutions.sum(axis=0)
