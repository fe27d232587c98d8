"""The search for γ, which reads Gram matrices and never the data.

A Gram matrix is an analytic function of x = log(1 + γ), so its values at Chebyshev points fix it
everywhere. Each model has four candidates for x: its two limits, and the two lowest valleys of
its loss on that series. An exact Taylor series around a candidate then settles it.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from numpy.polynomial import chebyshev

from jaxod.estimators.adjacency.grams import Table
from jaxod.estimators.family import FREE, TOP
from jaxod.mapping import each
from jaxod.solvers.simplex import SimplexSolver, rounding
from jaxod.solvers.solution import Solution, attainable

POINTS, LANES = 40, 16
"""The points of the grid, and the fewer from which it is interpolated where that is close."""


def _nodes(count: int) -> np.ndarray:
    return TOP * np.sin(np.linspace(0, np.pi / 2, count)) ** 2


def _basis(nodes: np.ndarray, terms: int) -> np.ndarray:
    return chebyshev.chebvander(1 - 2 * nodes / TOP, terms - 1)


NODES, FEW_NODES = _nodes(POINTS), _nodes(LANES)
GRID = np.expm1(NODES).round(12)
_SERIES, _FEW_SERIES = (np.linalg.inv(_basis(nodes, len(nodes))) for nodes in (NODES, FEW_NODES))
_SLOPES = np.pad(chebyshev.chebder(_SERIES, scl=-2 / TOP), ((0, 1), (0, 0)))

REACH = 1e-4
"""How far in x a Taylor series of three terms is exact to rounding."""

MODEL = np.arange(len(FREE)).repeat(4)
"""Whose each candidate is."""

Curve = Callable[[Array], tuple[Float[Array, "corner corner"], Float[Array, "corner corner"]]]
"""From x to the Gram matrix and its slope."""


class Candidates(NamedTuple):
    """Where each candidate is and may go, whether it awaits an exact pass, and its solution."""

    x: Float[Array, " candidate"]
    low: Float[Array, " candidate"]
    high: Float[Array, " candidate"]
    waiting: Bool[Array, " candidate"]
    found: Solution


def interpolated(few: Table) -> tuple[Table, Float[Array, ""]]:
    """The table on the grid from that at `FEW_NODES`, and about how wrong it may be."""
    series = jnp.tensordot(_FEW_SERIES, few, 1)
    return jnp.tensordot(_basis(NODES, LANES), series, 1), jnp.abs(series[-2:]).max()


def without_homophily(wanted: Bool[Array, " model"]) -> Candidates:
    """γ = 0 for each wanted model."""
    x, no = jnp.zeros(len(MODEL)), jnp.zeros(len(MODEL), bool)
    unseen = Solution(jnp.zeros((len(x), 5)), x + jnp.inf, no, jnp.zeros((len(x), 5, 5)))
    return Candidates(x, x, x, wanted[MODEL] & (np.arange(len(x)) % 4 == 0), unseen)


def search(
    table: Table, error: Array, wanted: Bool[Array, " model"], solve: SimplexSolver
) -> tuple[Candidates, Float[Array, "model point"]]:
    """The candidates that may be the best, given the table's error; and the loss on the grid."""
    seeking, series = wanted & FREE[:, 5], jnp.tensordot(np.stack([_SERIES, _SLOPES], 1), table, 1)
    curves = each(
        lambda free: jax.vmap(solve, (0, None))(table, free).value,
        jnp.array(FREE[:, :5]),
        1,
        seeking,
    )
    points = jax.vmap(_valleys)(curves).ravel()
    reach, nodes = np.arange(len(MODEL)) % 4 // 2, jnp.array(NODES)
    x, low, high = (nodes[jnp.clip(points + side * reach, 0, POINTS - 1)] for side in (0, -1, 1))
    plain = without_homophily(wanted)
    sought = jnp.where(seeking[MODEL], points >= 0, plain.waiting)

    def on_series(x: Array) -> tuple[Array, Array]:
        terms = jnp.cos(np.arange(POINTS) * jnp.arccos(jnp.clip(1 - 2 * x / TOP, -1, 1)))
        return jnp.unstack(jnp.tensordot(terms, series, 1))  # type: ignore[return-value]

    found = _refined(Candidates(x, low, high, sought, plain.found), sought, on_series, solve)
    lowest = found.found.value.reshape(-1, 4).min(axis=1)[MODEL]
    margin = 4 * error + attainable(1e-6, table, 100) * table[0, 0, 0]
    return found._replace(waiting=sought & (found.found.value <= lowest + margin)), curves


def settle(old: Candidates, centre: Array, terms: Table, solve: SimplexSolver) -> Candidates:
    """Move the candidates near `centre` on the exact series there. Those that stay are done."""

    def on_series(x: Array) -> tuple[Array, Array]:
        step = x - centre
        return terms[0] + step * (terms[1] + step * terms[2]), terms[1] + 2 * step * terms[2]

    reach = attainable(REACH, terms, 1e5)
    near = old.waiting & (abs(old.x - centre) <= reach)
    new = _refined(old, near, on_series, solve)
    step = new.x - centre
    onward = near & (abs(step) > reach)
    # The bracket closes behind each step and is never quite crossed, so the steps must end.
    step = jnp.clip(step, 0.9 * (old.low - centre), 0.9 * (old.high - centre))
    return Candidates(
        jnp.where(onward, centre + step, new.x),
        jnp.where(onward & (step > 0), centre, old.low),
        jnp.where(onward & (step < 0), centre, old.high),
        old.waiting & (onward | ~near),
        new.found._replace(value=jnp.where(onward, jnp.inf, new.found.value)),
    )


def best(candidates: Candidates, nested: Bool[Array, "model model"]) -> Solution:
    """Each model's optimum, with x as its last coordinate. A needless γ is zero.

    The candidates of a nested model count too, so that it never does better.
    """
    found = candidates.found
    values = jnp.where(nested[:, MODEL], found.value, jnp.inf)
    tied = values <= values.min(1, keepdims=True) + rounding(values) * found.curvature[:, 0, 0]
    own = np.arange(len(FREE))[:, None] == MODEL
    chosen = jnp.argmax(tied * (1 + own), axis=1)
    found = found._replace(point=jnp.column_stack([found.point, candidates.x]))
    return jax.tree.map(lambda part: part[chosen], found)


def _valleys(losses: Float[Array, " point"]) -> Array:
    """The ends of the grid, and its two lowest local minima; −1 where there is only one."""
    walls, lowest = jnp.pad(losses, 1, constant_values=jnp.inf), losses.argmin()
    others = (losses < walls[:-2]) & (losses <= walls[2:]) & (jnp.arange(POINTS) != lowest)
    second = jnp.where(others.any(), jnp.argmin(jnp.where(others, losses, jnp.inf)), -1)
    return jnp.array([0, POINTS - 1, lowest, second])


def _refined(old: Candidates, chosen: Array, curve: Curve, solve: SimplexSolver) -> Candidates:
    """The chosen candidates, one after another, each where its loss is level."""

    def refine(state: tuple[Array, Solution, Array]) -> tuple[Array, Solution, Array]:
        x, _, chosen = state
        at = chosen.argmax()
        free = jnp.array(FREE[MODEL, :5])[at]
        new = _level(curve, lambda gram: solve(gram, free), x[at], old.low[at], old.high[at])
        return jax.tree.map(lambda all_, one: all_.at[at].set(one), state, (*new, False))

    x, found, _ = jax.lax.while_loop(lambda s: s[2].any(), refine, (old.x, old.found, chosen))
    return old._replace(x=x, found=found)


def _level(curve: Curve, solve: Callable, start: Array, low: Array, high: Array) -> tuple:
    """Secant steps on the slope of the loss; halving where they would leave the bracket."""

    def step(state: tuple) -> tuple:
        before, earlier_slope, x, low, high, count, _ = state
        gram, change = curve(x)
        found = solve(gram)._replace(curvature=gram)
        # At the inner optimum, the slope in x needs no derivative of the weights.
        slope = jnp.where(found.point[1] > 0, found.point @ change @ found.point, x - start)
        low, high = jnp.where(slope <= 0, x, low), jnp.where(slope >= 0, x, high)
        secant = x - slope * (x - before) / (slope - earlier_slope)
        onward = jnp.where(count == 0, x + (low + high - 2 * x) / 100, secant)
        onward = jnp.where((low <= onward) & (onward <= high), onward, (low + high) / 2)
        return x, slope, onward, low, high, count + 1, found

    def going(state: tuple) -> Array:
        return (abs(state[2] - state[0]) > attainable(1e-8, start, 100)) & (state[5] < 50)

    blank = Solution(jnp.zeros(5), 0 * start, jnp.array(False), jnp.zeros((5, 5)))
    end = jax.lax.while_loop(going, step, (start - 1, 0 * start, start, low, high, 0, blank))
    return end[0], end[-1]
