"""Projected Gauss-Newton steps on a block problem, under Levenberg-Marquardt damping."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxod.solvers.blocks import Grams, Point, Problem, feasible, forecast
from jaxod.solvers.blocks_step import Damping, Face, damped_step
from jaxod.solvers.solution import Solution

TOLERANCE = 1e-10
"""The search ends when an exact step promises less than this share of the loss."""

ITERATIONS = 1000
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-3, 1e-11, 1e8


class Search(NamedTuple):
    """The best point so far, and the next to try, with the losses that are forecast for it."""

    best: Point
    grams: Grams
    damping: Damping
    trial: Point
    face: Face
    forecast: Float[Array, " block"]
    allowance: Float[Array, " block"]
    unsettled: Bool[Array, " block"]
    converged: Bool[Array, ""]
    count: Int[Array, ""]


def descend(problem: Problem, start: Point) -> Solution:
    """A local optimum that is no worse than the start; the global one, if residuals are linear."""
    blocks = problem.tiles.blocks

    def iterate(search: Search) -> Search:
        found = problem.grams(search.trial)
        better = found.losses.sum() < search.grams.losses.sum()
        best, grams = jax.tree.map(
            lambda new, old: jnp.where(better, new, old),
            (search.trial, found),
            (search.best, search.grams),
        )
        damping = _adapted(search, found.losses, better)
        step = damped_step(problem, best, grams, damping, search.face)
        expected, reach = forecast(problem.tiles, grams, step.change, step.shared - best.shared)
        loss = grams.losses.sum()
        promise = loss - expected.sum()
        # Heavy damping shrinks the promise without the optimum being any nearer.
        undamped = promise * (1 + jnp.maximum(damping.blocks.max(), damping.shared))
        return Search(
            best,
            grams,
            damping,
            trial=feasible(problem, step.scaled, best._replace(shared=step.shared)),
            face=step.face,
            forecast=expected,
            allowance=reach + jnp.abs(promise) / blocks,
            unsettled=step.unsettled,
            converged=step.exact & (undamped <= TOLERANCE * loss + 1e-20 * problem.unit),
            count=search.count + 1,
        )

    unseen = jax.tree.map(
        lambda a: jnp.full(a.shape, jnp.inf), jax.eval_shape(problem.grams, start)
    )
    search = Search(
        start,
        unseen,
        Damping(jnp.full(blocks, FIRST_DAMPING), jnp.array(FIRST_DAMPING)),
        trial=start,
        face=Face(start.weights > 0, start.shared > 0, start.shared),
        forecast=unseen.losses,
        allowance=jnp.zeros(blocks),
        unsettled=jnp.zeros(blocks, bool),
        converged=jnp.array(False),
        count=jnp.array(0),
    )
    search = jax.lax.while_loop(lambda s: ~s.converged & (s.count < ITERATIONS), iterate, search)
    return Solution(search.best, search.grams.losses.sum(), search.converged)


def _adapted(search: Search, losses: Float[Array, " block"], better: Array) -> Damping:
    """More damping where the last forecast was too hopeful, and less where it held."""

    def adapt(damping: Array, excess: Array, allowance: Array, stuck: Array) -> Array:
        factor = jnp.where(better & (excess <= allowance / 4), 0.1, 1)
        factor = jnp.where(~(excess <= allowance / 2) | stuck & ~better, 8, factor)
        return jnp.clip(damping * factor, LEAST_DAMPING, MOST_DAMPING)

    excess = losses - search.forecast
    return Damping(
        adapt(search.damping.blocks, excess, search.allowance, search.unsettled),
        adapt(search.damping.shared, excess.sum(), search.allowance.sum(), jnp.array(True)),
    )
