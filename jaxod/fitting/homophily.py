"""The search for γ, which needs no data beyond Gram matrices on a grid.

A Gram matrix is an analytic function of log(1 + γ). So its values at Chebyshev points fix it
everywhere, as a cosine series in an angle that runs from 0 to π. That series is good almost to
rounding, unless edges differ widely in weight; a second table, of a short stretch, then is.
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
CLOSE_ANGLES = np.linspace(0, np.pi, 14)

Table = Float[Array, "point corner corner"]


def to_gamma(angle: Float[ArrayLike, "..."]) -> Float[Array, "..."]:
    """The γ that an angle stands for. Within rounding of either end, it is that end."""
    gamma = jnp.expm1(np.log1p(GAMMA_LIMIT) * jnp.sin(angle / 2) ** 2)
    return jnp.where(gamma < 1e-12, 0, jnp.where(gamma > GAMMA_LIMIT - 1e-9, GAMMA_LIMIT, gamma))


def to_angle(gamma: Float[ArrayLike, "..."]) -> Float[Array, "..."]:
    """The inverse of `to_gamma`."""
    return 2 * jnp.arcsin(jnp.sqrt(jnp.minimum(jnp.log1p(gamma) / np.log1p(GAMMA_LIMIT), 1)))


def close_to(gamma: Float[Array, "..."], angle: Float[ArrayLike, "..."]) -> Float[Array, "..."]:
    """What an angle stands for in a table that reaches one grid point each way from `gamma`."""
    low, high = (jnp.clip(to_angle(gamma) + side * ANGLES[1], 0, np.pi) for side in (-1, 1))
    return to_gamma(low + (high - low) * jnp.sin(angle / 2) ** 2)


def _series(table: Table) -> Table:
    points = np.arange(len(table))
    cosines = np.cos(np.outer(points, points) * np.pi / points[-1])
    return jnp.tensordot(np.linalg.inv(cosines), table, 1)


def interpolate(table: Table, angle: Float[ArrayLike, ""]) -> Float[Array, "corner corner"]:
    """The Gram matrix at any angle, from those at evenly spaced ones."""
    return jnp.tensordot(jnp.cos(jnp.arange(len(table)) * angle), _series(table), 1)


def is_rough(table: Table) -> Bool[Array, ""]:
    """Whether the last terms of the series are large enough to put a valley in the wrong place."""
    return jnp.abs(_series(table)[-4:]).max() > 1e-6 * table[0, 0, 0]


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
    table: Table,
    free: Bool[Array, " corner"],
    centre: Float[ArrayLike, ""],
    reach: float,
    solve: SimplexSolver,
) -> Float[Array, ""]:
    """The angle near `centre` at which the loss is level, by bisection on its gradient."""

    def halve(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bracket
        middle = (low + high) / 2
        gram, change = jax.jvp(lambda angle: interpolate(table, angle), (middle,), (1.0,))
        weights = solve(gram, free).point
        # At the inner optimum, the derivative in γ needs no derivative of the weights.
        slope = weights @ change @ weights
        rightwards = jnp.where(weights[1] > 0, slope < 0, middle < centre)
        return jnp.where(rightwards, middle, low), jnp.where(rightwards, high, middle)

    bracket = jnp.maximum(centre - reach, 0), jnp.minimum(centre + reach, np.pi)
    low, high = jax.lax.fori_loop(0, HALVINGS, halve, bracket)
    return (low + high) / 2
