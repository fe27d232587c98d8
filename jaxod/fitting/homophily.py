"""The search for γ, which needs no data beyond Gram matrices on a grid.

A Gram matrix is an analytic function of log(1 + γ). So its values at Chebyshev points fix it
everywhere, almost to rounding, as a cosine series in an angle that runs from 0 to π.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxod.models.profile import GAMMA_LIMIT
from jaxod.solvers.simplex import ROUNDING, SimplexSolver

POINTS = 40
HALVINGS = 28
ANGLES = np.linspace(0, np.pi, POINTS)
GRID = np.expm1(np.log1p(GAMMA_LIMIT) * np.sin(ANGLES / 2) ** 2).round(12)
_TO_SERIES = np.linalg.inv(np.cos(np.outer(ANGLES, np.arange(POINTS))))

Table = Float[Array, "point corner corner"]


def to_gamma(angle: Float[ArrayLike, "..."]) -> Float[Array, "..."]:
    """The γ that an angle stands for. Within rounding of either end, it is that end."""
    gamma = jnp.expm1(np.log1p(GAMMA_LIMIT) * jnp.sin(angle / 2) ** 2)
    return jnp.where(gamma < 1e-12, 0, jnp.where(gamma > GAMMA_LIMIT - 1e-9, GAMMA_LIMIT, gamma))


def to_angle(gamma: Float[ArrayLike, "..."]) -> Float[Array, "..."]:
    """The inverse of `to_gamma`."""
    return 2 * jnp.arcsin(jnp.sqrt(jnp.minimum(jnp.log1p(gamma) / np.log1p(GAMMA_LIMIT), 1)))


def interpolate(table: Table, angle: Float[ArrayLike, ""]) -> Float[Array, "corner corner"]:
    """The Gram matrix at any angle, from those on `GRID`."""
    series = jnp.tensordot(_TO_SERIES, table, 1)
    return jnp.tensordot(jnp.cos(jnp.arange(POINTS) * angle), series, 1)


def first_lowest(losses: Float[Array, " point"], table: Table) -> Array:
    """The first of the losses that are lowest up to rounding, so that a needless γ is zero."""
    return jnp.argmax(losses <= losses.min() + ROUNDING * table[0, 0, 0])


def valleys(losses: Float[Array, " point"], table: Table) -> Array:
    """The grid points at the two lowest local minima. The loss is not convex in γ."""
    walls = jnp.pad(losses, 1, constant_values=jnp.inf)
    best = first_lowest(losses, table)
    others = (losses < walls[:-2]) & (losses <= walls[2:]) & (jnp.arange(POINTS) != best)
    return jnp.stack([best, jnp.argmin(jnp.where(others, losses, jnp.inf))])


def refine(
    table: Table, free: Bool[Array, " corner"], point: Array, solve: SimplexSolver
) -> Float[Array, ""]:
    """The angle near a grid point at which the loss is level, by bisection on its gradient."""
    centre = point * ANGLES[1]

    def halve(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bracket
        middle = (low + high) / 2
        gram, change = jax.jvp(lambda angle: interpolate(table, angle), (middle,), (1.0,))
        weights = solve(gram, free).point
        # At the inner optimum, the derivative in γ needs no derivative of the weights.
        slope = weights @ change @ weights
        rightwards = jnp.where(weights[1] > 0, slope < 0, middle < centre)
        return jnp.where(rightwards, middle, low), jnp.where(rightwards, high, middle)

    bracket = jnp.maximum(centre - ANGLES[1], 0), jnp.minimum(centre + ANGLES[1], np.pi)
    low, high = jax.lax.fori_loop(0, HALVINGS, halve, bracket)
    return (low + high) / 2
