"""The optimiser of every gradient fit: damped Newton steps that never leave the region.

Objectives are deviances, −2·log-likelihood, so a gain of 1 is a move of one standard error, and
one tolerance suits all. Each round evaluates in one batch the starts that are still moving.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from jaxod.solvers.quadratic import Region, solve_quadratic

TOLERANCE = 1e-6
"""A start has converged when a Newton step promises less than this."""

SLIGHT = 1e-2
"""The gain of a tenth of a standard error. Losses this near each other agree."""

NEAR = 10.0
"""After a gain below this, the curvature is learnt from the gradients (BFGS)."""


class Expansion(NamedTuple):
    """An objective to second order. The curvature is any positive semidefinite estimate."""

    value: Float[np.ndarray, "..."]
    gradient: Float[np.ndarray, "... coordinate"]
    curvature: Float[np.ndarray, "... coordinate coordinate"]


class Optimum(NamedTuple):
    """For each problem, the end of its best start, and how many starts ended as low."""

    point: Float[np.ndarray, "problem coordinate"]
    value: Float[np.ndarray, " problem"]
    curvature: Float[np.ndarray, "problem coordinate coordinate"]
    converged: Bool[np.ndarray, " problem"]
    agreed: Int[np.ndarray, " problem"]


def descend(
    expand: Callable[[Int[np.ndarray, " batch"], Float[np.ndarray, "batch coordinate"]], Expansion],
    region: Region,
    starts: Float[np.ndarray, "problem start coordinate"],
    tolerance: float = TOLERANCE,
    rounds: int = 100,
) -> Optimum:
    """Minimise many problems, each from several starts that lie in its region.

    `expand` takes the numbers of some problems, and a point for each.
    """
    problems, each, size = starts.shape
    problem = np.repeat(np.arange(problems), each)
    region, point = region.take(problem), starts.reshape(-1, size).copy()
    width = region.high - region.low
    metric = np.where(np.isfinite(width) & (width > 0), width, 1 + abs(point)) ** -2.0
    value, gradient, estimate = _finite(expand(problem, point))
    curvature, damping = estimate.copy(), np.zeros(len(point))
    moving, promise = np.isfinite(value), np.full(len(point), np.inf)

    for remaining in range(rounds, -1, -1):
        at = np.flatnonzero(moving)
        here = region.take(at), point[at], gradient[at]
        promise[at] = _gain(
            newton_points(*here, curvature[at]) - point[at], *here[2:], curvature[at]
        )
        damped = curvature[at] + (damping[at, None] * metric[at])[..., None] * np.eye(size)
        trial = newton_points(*here, damped)
        expected = _gain(trial - point[at], gradient[at], curvature[at])
        # A start that cannot overtake the best one need not be polished.
        behind = value[at] - value.reshape(problems, each).min(axis=1)[problem[at]]
        enough = np.where(behind > 2 * promise[at], max(SLIGHT / 10, tolerance), tolerance)
        moving[at] = go = (promise[at] > enough) & (expected > enough / 100)
        if not (remaining and go.any()):
            break
        at, trial, expected = at[go], trial[go], expected[go]
        new = _finite(expand(problem[at], trial))
        step, gain = trial - point[at], value[at] - new.value
        # Adding the curvature along a step to the damping about halves that step.
        along = 2 * expected / np.sum(metric[at] * step**2, axis=1)
        damping[at] = np.where(
            gain < expected / 4,
            np.maximum(4 * damping[at], along),
            damping[at] / np.where(gain > expected / 2, 10, 1),
        )
        learnt = _bfgs(curvature[at], step, new.gradient - gradient[at], new.curvature)
        learnt = np.where((gain < NEAR)[:, None, None], learnt, new.curvature)
        better = gain > 0
        for old, fresh in zip(
            (point, value, gradient, estimate, curvature), (trial, *new, learnt), strict=True
        ):
            old[at[better]] = fresh[better]

    values = value.reshape(problems, each)
    best = np.arange(problems) * each + values.argmin(axis=1)
    # At a kink no step gains, though the gradient is not zero. What it promises must be slight.
    converged = ~moving[best] & (promise[best] <= max(SLIGHT, tolerance))
    agreed = np.sum(values <= value[best, None] + SLIGHT, axis=1)
    return Optimum(point[best], value[best], estimate[best], converged, agreed)


def newton_points(
    region: Region,
    point: Float[np.ndarray, "batch coordinate"],
    gradient: Float[np.ndarray, "batch coordinate"],
    curvature: Float[np.ndarray, "batch coordinate coordinate"],
) -> Float[np.ndarray, "batch coordinate"]:
    """Where the constrained Newton step from each point ends."""
    if not len(point):
        return point
    return in_lanes(_solve_quadratics, 8, region, point, gradient, curvature)


def in_lanes(function: Callable[..., Any], lanes: int, *batches: Any) -> Any:
    """Call a vmapped function on `lanes` rows at a time, so that it is compiled for one size."""
    rows = len(jax.tree.leaves(batches)[0])
    results = []
    for first in range(0, rows, lanes):
        chosen = np.minimum(first + np.arange(lanes), rows - 1)
        results.append(function(*jax.tree.map(lambda batch, at=chosen: batch[at], batches)))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:rows], *results)


_solve_quadratics = jax.jit(jax.vmap(solve_quadratic))


def _gain(step: np.ndarray, gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    return -np.vecdot(step, gradient + np.einsum("bij,bj->bi", curvature, step) / 2)


def _finite(expansion: Expansion) -> Expansion:
    """A point at which anything is not finite counts as infinitely bad."""
    value, gradient, curvature = expansion
    good = np.isfinite(value) & np.isfinite(gradient).all(1) & np.isfinite(curvature).all((1, 2))
    return Expansion(
        np.where(good, value, np.inf),
        np.where(good[:, None], gradient, 0),
        np.where(good[:, None, None], curvature, 0),
    )


def _bfgs(old: np.ndarray, step: np.ndarray, change: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """The curvature that explains the change of gradient; the fresh estimate where none does."""
    pushed = np.einsum("bij,bj->bi", old, step)
    assumed, seen = np.vecdot(step, pushed), np.vecdot(step, change)
    sound = (assumed > 0) & (seen > assumed / 100)

    def outer(vector: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return np.einsum("bi,bj,b->bij", vector, vector, 1 / np.where(sound, scale, 1))

    return np.where(sound[:, None, None], old - outer(pushed, assumed) + outer(change, seen), fresh)
