"""Projected Gauss-Newton steps on a block problem, under Levenberg-Marquardt damping."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxod.solvers.blocks.problem import BlockProblem, Grams, Point, feasible, linearised_loss
from jaxod.solvers.blocks.step import Damping, Face, damped_step, stiffnesses
from jaxod.solvers.solution import Solution, attainable

AIM, TOLERANCE = 1e-9, 1e-7
"""Shares of the loss. A search goes on until less than `AIM` is left to gain. If it stalls first,
it has converged only when less than `TOLERANCE` is."""

ITERATIONS, PATIENCE = 500, 40
LEAST_DAMPING, FIRST_DAMPING, WARY_DAMPING, MOST_DAMPING = 1e-11, 1e-4, 1e-2, 1e3


class Trial(NamedTuple):
    """A point to try, and what is expected of it.

    Attributes:
        losses, allowance: each block's forecast loss, and the size against which a miss is judged.
        unsettled: the blocks whose step was not exact. `moved`: whether the shared step matters.
        remaining: an estimate of what is left to gain, as a share of the loss.
    """

    point: Point
    face: Face
    losses: Float[Array, " block"]
    allowance: Float[Array, " block"]
    unsettled: Bool[Array, " block"]
    moved: Bool[Array, ""]
    remaining: Float[Array, ""]


class Search(NamedTuple):
    """The state between steps. `mark` is the loss at the last clear gain, `idle` steps ago."""

    best: Point
    grams: Grams
    damping: Damping
    trial: Trial
    converged: Bool[Array, ""]
    steps: Int[Array, ""]
    mark: Float[Array, ""]
    idle: Int[Array, ""]


def descend(problem: BlockProblem, start: Point) -> Solution:
    """A local optimum that is no worse than the start; the global one, if residuals are linear."""
    aim, tolerance = attainable(AIM, start.shared, 30), attainable(TOLERANCE, start.shared, 300)

    def iterate(search: Search) -> Search:
        found = problem.grams(search.trial.point)
        better = found.losses.sum() < search.grams.losses.sum()
        best, grams = jax.tree.map(
            lambda new, old: jnp.where(better, new, old),
            (search.trial.point, found),
            (search.best, search.grams),
        )
        damping = _adapted(search.damping, search.trial, found.losses, better)
        trial = _propose(problem, best, grams, damping, search.trial.face)
        loss = grams.losses.sum()
        gained = loss < search.mark * (1 - tolerance)
        converged = (trial.remaining <= tolerance) | (search.converged & ~gained)
        mark, idle = jnp.where(gained, loss, search.mark), jnp.where(gained, 0, search.idle + 1)
        return Search(best, grams, damping, trial, converged, search.steps + 1, mark, idle)

    def going(search: Search) -> Bool[Array, ""]:
        return (
            (search.trial.remaining > aim) & (search.steps < ITERATIONS) & (search.idle < PATIENCE)
        )

    end = jax.lax.while_loop(going, iterate, _begin(problem, start))
    return Solution(end.best, end.grams.losses.sum(), end.converged, end.grams)


def _begin(problem: BlockProblem, start: Point) -> Search:
    """The first state. The start is a trial against an infinite loss, to trace the data once."""
    no, zero, endless = jnp.array(False), jnp.array(0), jnp.array(jnp.inf)
    unseen = Grams.filled(problem.tiles, len(start.shared), endless)
    each = jnp.ones(problem.tiles.blocks)
    face = Face(start.weights > 0, start.shared > 0, start.shared)
    trial = Trial(start, face, endless * each, each, each < 0, no, endless)
    damping = Damping(FIRST_DAMPING * each, jnp.array(FIRST_DAMPING))
    return Search(start, unseen, damping, trial, no, zero, endless, zero)


def _propose(
    problem: BlockProblem, point: Point, grams: Grams, damping: Damping, face: Face
) -> Trial:
    tiles, loss = problem.tiles, grams.losses.sum()
    step = damped_step(problem, point, grams, damping, face)
    move, factors = step.shared - point.shared, tiles.spread(damping.blocks)
    losses, reach = linearised_loss(tiles, grams, step.change, move)
    promise = jnp.abs(loss - losses.sum())
    # Damping shrinks the promise with the optimum no nearer, so add the slope that it leaves.
    stiffness, shared_stiffness = stiffnesses(problem, grams)
    shared_reach = jnp.sum(shared_stiffness * move**2)
    withheld = jnp.sum(stiffness * (factors * step.change) ** 2) + damping.shared**2 * shared_reach
    # The loss can change on any scale near a bound, so a block in trouble at most halves a weight.
    least = (factors > WARY_DAMPING) * step.shared[0] * point.weights / 2
    return Trial(
        feasible(problem, jnp.maximum(step.scaled, least), point._replace(shared=step.shared)),
        step.face,
        losses,
        allowance=reach + promise / tiles.blocks,
        unsettled=step.unsettled,
        moved=(1 + damping.shared) * shared_reach > promise / 10,
        remaining=jnp.where(step.exact, promise + withheld, jnp.inf)
        / (loss + attainable(1e-11, loss, 1e3) * problem.unit),
    )


def _adapted(
    damping: Damping, trial: Trial, losses: Float[Array, " block"], better: Bool[Array, ""]
) -> Damping:
    """More damping where the linear model overstated the gain, and less where it held."""

    def adapt(factor: Array, less: Array, more: Array) -> Array:
        factor *= jnp.where(more, 8, jnp.where(less, 0.1, 1))
        return jnp.clip(factor, attainable(LEAST_DAMPING, factor), MOST_DAMPING)

    excess = losses - trial.losses
    miss, whole = excess / trial.allowance, excess.sum() / trial.allowance.sum()
    return Damping(
        adapt(
            damping.blocks, better & (miss <= 0.25), ~(miss <= 0.5) | (trial.unsettled & ~better)
        ),
        adapt(
            damping.shared, ~trial.moved | (whole <= 0.25), trial.moved & ~(better & (whole <= 0.5))
        ),
    )
