"""Linear algebra on stacks of small matrices, as plain array operations.

LAPACK would be called once for each matrix, and on a large stack it can hang: see
`mapping.unstacked`.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxod.solvers.solution import attainable


def solve(matrix: Float[Array, "... n n"], right: Float[Array, "... n k"]) -> Array:
    """Gauss-Jordan elimination, for matrices that need no pivoting, such as definite ones."""
    size = matrix.shape[-1]

    def eliminate(i: Array, system: Array) -> Array:
        column = jax.lax.dynamic_index_in_dim(system, i, -1, allow_negative_indices=False)
        row = jax.lax.dynamic_index_in_dim(system, i, -2, allow_negative_indices=False)
        row /= jax.lax.dynamic_index_in_dim(row, i, -1, allow_negative_indices=False)
        return jnp.where(jnp.arange(size)[:, None] == i, row, system - column * row)

    return jax.lax.fori_loop(0, size, eliminate, jnp.concatenate([matrix, right], -1))[..., size:]


def log_determinant(matrix: Float[Array, "... n n"]) -> Float[Array, "..."]:
    """That of matrices whose leading minors are positive."""
    total = jnp.zeros_like(matrix[..., 0, 0])
    for _ in range(matrix.shape[-1]):
        total += jnp.log(pivot := matrix[..., 0, 0])
        row = matrix[..., :1, 1:] / pivot[..., None, None]
        matrix = matrix[..., 1:, 1:] - matrix[..., 1:, :1] * row
    return total


def square_root(matrix: Float[Array, "... n n"]) -> Float[Array, "... n n"]:
    """The Cholesky factor of semidefinite matrices, with a column of zeros for each lost rank."""
    columns, least = [], attainable(1e-12, matrix, 100) * jnp.diagonal(matrix, 0, -2, -1)
    for i in range(matrix.shape[-1]):
        pivot = matrix[..., i, i]
        pivot = jnp.where(pivot > abs(least[..., i]), pivot, jnp.inf)
        columns.append(column := matrix[..., i] / jnp.sqrt(pivot)[..., None])
        matrix -= column[..., None] * column[..., None, :]
    return jnp.stack(columns, axis=-1)
