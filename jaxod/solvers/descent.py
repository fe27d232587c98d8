"""The general optimiser: damped Newton steps that never leave the region.

Objectives are deviances, −2·log-likelihood, so a gain of 1 is a move of one standard error, and
one tolerance suits all.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxod.mapping import Effort, loop, stage
from jaxod.solvers.quadratic import Region, solve_quadratic
from jaxod.solvers.solution import Solution, attainable

TOLERANCE = 1e-6
"""A search has converged when a Newton step promises less than this."""

SLIGHT = 1e-2
"""The gain of a tenth of a standard error. Losses this near each other agree."""

NEAR = 10.0
"""After a gain below this, the curvature is learnt from the gradients (BFGS)."""

Vector = Float[Array, " coordinate"]


class Expansion(NamedTuple):
    """An objective to second order. The curvature is any positive semidefinite estimate."""

    value: Float[Any, ""]
    gradient: Float[Any, " coordinate"]
    curvature: Float[Any, "coordinate coordinate"]


class SearchState(NamedTuple):
    """The best point so far, and the next to try.

    Attributes:
        expected: the gain that the trial should bring.
    """

    point: Vector
    here: Expansion
    learnt: Float[Any, "coordinate coordinate"]
    damping: Float[Any, ""]
    trial: Vector
    expected: Float[Any, ""]
    steps: Int[Any, ""]
    going: Bool[Any, ""]
    converged: Bool[Any, ""]


def descend(
    expand: Callable[[Vector], Expansion],
    region: Region,
    start: Vector,
    tolerance: float = TOLERANCE,
    rounds: int = 100,
) -> Solution:
    """A local optimum that is no worse than the start, which must lie in the region.

    Called from `sweep`, it needs `expand` to be a `stage`.
    """

    def advance(walk: SearchState) -> SearchState:
        return _after_trial(region, start, tolerance, rounds, walk, expand(walk.trial))

    # The start is the first trial, and beats an infinite loss: so the data is traced only once.
    endless, flat = np.array(np.inf, start.dtype), np.zeros((len(start),) * 2, start.dtype)
    unseen, zero = Expansion(endless, flat[0], flat), np.zeros_like(endless)
    walk = SearchState(start, unseen, flat, zero, start, endless, np.int32(0), np.True_, np.False_)
    walk = loop(lambda walk: walk.going, advance, walk)
    return Solution(walk.point, walk.here.value, walk.converged, walk.here.curvature)


@partial(stage, effort=Effort.LEAST)
def _after_trial(
    region: Region, start: Vector, tolerance: float, rounds: int, walk: SearchState, new: Expansion
) -> SearchState:
    """Keep the trial if it is better, and choose the next."""
    width = region.high - region.low
    metric = jnp.where(jnp.isfinite(width) & (width > 0), width, 1 + abs(start)) ** -2.0
    new, step = _finite(new), walk.trial - walk.point
    gain = walk.here.value - new.value
    # Adding the curvature along a step to the damping about halves that step.
    damping = jnp.where(
        gain < walk.expected / 4,
        jnp.maximum(4 * walk.damping, 2 * walk.expected / (metric @ step**2)),
        walk.damping / jnp.where(gain > walk.expected / 2, 10, 1),
    )
    learnt = _bfgs(walk.learnt, step, new.gradient - walk.here.gradient, new.curvature)
    point, here, learnt = jax.tree.map(
        partial(jnp.where, gain > 0),
        (walk.trial, new, jnp.where(gain < NEAR, learnt, new.curvature)),
        (walk.point, walk.here, walk.learnt),
    )
    both = jnp.stack([learnt, learnt + jnp.diag(damping * metric)])
    ends = jax.lax.map(partial(solve_quadratic, region, point, here.gradient), both)
    # The gains of an undamped step, and of the next trial.
    promise, expected = -jnp.vecdot(ends - point, here.gradient + (ends - point) @ learnt / 2)
    enough = resolution(here.value, tolerance)
    moving = (promise > enough) & (expected > enough / 100)
    # At a kink no step gains, though the gradient is not zero. What it promises must be slight.
    converged = ~moving & (promise <= resolution(here.value, SLIGHT, 64)) & (here.value < jnp.inf)
    steps, going = walk.steps + 1, moving & (walk.steps < rounds)
    return SearchState(point, here, learnt, damping, ends[1], expected, steps, going, converged)


def resolution(value: Array, tolerance: float = SLIGHT, roundings: float = 1) -> Float[Array, ""]:
    """The least difference between deviances that counts, and that rounding does not hide."""
    return jnp.maximum(tolerance, attainable(0, value, roundings) * jnp.abs(value))


def _finite(expansion: Expansion) -> Expansion:
    """A point at which anything is not finite counts as infinitely bad."""
    good = jnp.all(jnp.array([jnp.isfinite(part).all() for part in expansion]))
    return jax.tree.map(partial(jnp.where, good), expansion, Expansion(jnp.inf, 0.0, 0.0))


def _bfgs(old: Array, step: Vector, change: Vector, fresh: Array) -> Array:
    """The curvature that explains the change of gradient; the fresh estimate where none does."""
    pushed = old @ step
    assumed, seen = step @ pushed, step @ change
    updated = old - jnp.outer(pushed, pushed) / assumed + jnp.outer(change, change) / seen
    return jnp.where((assumed > 0) & (seen > assumed / 100), updated, fresh)
