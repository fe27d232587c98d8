"""Local searches from several starts, on problems that may be nested in each other."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxod.mapping import Effort, loop, searches, stage
from jaxod.solvers.solution import Solution

Starts = tuple[Float[Array, "start coordinate"], Bool[Array, " start"]]
"""Some points, and which of them to search from."""


class BestOfStarts(NamedTuple):
    """For each problem: the best end, how many starts ended as low, and how many there were."""

    best: Solution
    agreed: Int[Array, " problem"]
    starts: Int[Array, " problem"]


class Problems(NamedTuple):
    """The arguments of `multistart` that decide what is searched next."""

    starts_of: Callable[[Array, Array], Starts]
    margins: Callable[[Array], tuple[Array, Array]]
    nested: Bool[Array, "problem problem"]
    curious: bool


class Restarting(NamedTuple):
    """The ends so far, the problems that wait, and the next search: its problem and its starts.

    That search is `fresh`, or else goes on from the optimum of a nested problem.
    """

    ends: BestOfStarts
    waiting: Bool[Array, " problem"]
    rounds: Int[Array, ""]
    problem: Int[Array, ""]
    starts: Starts
    fresh: Bool[Array, ""]
    going: Bool[Array, ""]


def multistart(
    descend: Callable[[Array, Array], Solution],
    starts_of: Callable[[Array, Float[Array, "problem coordinate"]], Starts],
    margins: Callable[[Array], tuple[Array, Array]],
    nested: Bool[Array, "problem problem"],
    wanted: Bool[Array, " problem"],
    like: Solution,
    size: int,
    curious: bool = False,
) -> BestOfStarts:
    """Solve the wanted problems in turn. One that loses to a nested one goes on from its optimum.

    Inside compiled code the three functions may be closures. Called from `sweep` they are pytrees,
    such as a `jax.tree_util.Partial`, and the starts of a problem are then spread over the cores.

    Args:
        descend: a search of problem number i from a point.
        starts_of: the starts of problem number i, given the optima so far.
        margins: how far above the lowest value an end is tied, and how far it agrees.
        like: arrays in the shapes, and of the types, that a search gives.
        size: how many numbers one search holds.
        curious: whether to solve the nested problems too where starts disagree. That shows
            several valleys, and a nested problem may know a lower one.
    """
    problems = Problems(starts_of, margins, nested, curious)

    def advance(state: Restarting) -> Restarting:
        starts, used = state.starts
        found = searches(partial(descend, state.problem), starts, size, used)
        return _after(problems, state, found)

    first = _begin(problems, like, wanted)
    return loop(lambda state: state.going, advance, first).ends


@partial(stage, effort=Effort.LEAST, inline=True)
def _begin(problems: Problems, like: Solution, wanted: Array) -> Restarting:
    blank = jax.tree.map(lambda part: jnp.zeros_like(part, shape=(len(wanted), *part.shape)), like)
    first = wanted.argmax()
    starts = problems.starts_of(first, blank.point)
    none, yes = jnp.zeros(len(wanted), int), jnp.array(True)
    return Restarting(
        BestOfStarts(blank, none, none), wanted, none[0], first, starts, yes, wanted.any()
    )


@partial(stage, effort=Effort.LEAST, inline=True)
def _after(problems: Problems, state: Restarting, found: Solution) -> Restarting:
    """Record the ends of a search, and choose the next."""
    (ends, waiting, rounds, i, (_, used), fresh, _), margins = state, problems.margins
    values = jnp.where(used & ~jnp.isnan(found.value), found.value, jnp.inf)
    tied, agree = (used & (values <= values.min() + margin) for margin in margins(values.min()))
    best = jax.tree.map(lambda part: part[tied.argmax()], found)
    best = best._replace(converged=jnp.any(found.converged & agree))
    near = ends.best.value[i] <= best.value + margins(best.value)[1]
    agreed = jnp.where(~fresh & near, ends.agreed[i], agree.sum())
    new = BestOfStarts(best, agreed, jnp.where(fresh, used.sum(), ends.starts[i]))
    ends = jax.tree.map(lambda old, part: old.at[i].set(part), ends, new)
    waiting |= problems.curious & (new.agreed < new.starts) & jnp.asarray(problems.nested)[i]
    waiting &= ends.starts == 0

    solved, own = ends.starts > 0, ends.best.value
    rivals = jnp.where(problems.nested & solved, own, jnp.inf)
    lost, fresh = solved & (rivals.min(axis=1) < own - margins(own)[0]), waiting.any()
    i = jnp.where(fresh, waiting, lost).argmax()
    starts, used = problems.starts_of(i, ends.best.point)
    starts = jnp.where(fresh, starts, ends.best.point[rivals[i].argmin()])
    used = jnp.where(fresh, used, jnp.arange(len(used)) == 0)
    going = (fresh | lost.any()) & (rounds + 1 < 3 * len(waiting))
    return Restarting(ends, waiting, rounds + 1, i, (starts, used), fresh, going)
