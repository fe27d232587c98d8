"""The exact one-step estimator: a rough table of the loss against γ, then exact passes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float

from jaxod.data.dataset import Dataset, Traits
from jaxod.estimators.adjacency import fixed, grams, homophily
from jaxod.estimators.adjacency.grams import Table
from jaxod.estimators.adjacency.homophily import GRID, LANES, POINTS, REACH, Candidates, nodes
from jaxod.estimators.family import CORNER, FREE, Paper, Vector
from jaxod.estimators.interface import Counts, Estimator, Optima
from jaxod.mapping import (
    Devices,
    Effort,
    Static,
    by_device,
    each,
    fetched,
    in_block,
    loop,
    stage,
    sweep,
)
from jaxod.models.batch import Batch
from jaxod.models.dynamics import squared_error
from jaxod.models.panel import Panel, namespace
from jaxod.results.fit import GammaCurve
from jaxod.solvers.simplex import SimplexSolver, solve_faces
from jaxod.solvers.solution import Solution, attainable

ROUGH = 1e-3
"""A table whose series ends in terms above this share of the loss is measured at every point."""

PASSES = 40
"""The most exact passes. One for each valley is usual."""


class Exact(Estimator):
    """Finds the global least-squares optimum of each of the paper's models.

    `searching` is whether any of them has homophily, so that γ must be searched for.
    """

    solve: SimplexSolver = eqx.field(static=True, default=solve_faces)
    searching: bool = eqx.field(static=True, default=True)

    @classmethod
    def of(cls, family: Paper, solve: SimplexSolver = solve_faces) -> "Exact":
        return cls(family, solve, bool(family.region.high[family.wanted, -1].any()))

    @property
    def solver(self) -> SimplexSolver:
        """`solve`, for a family that has framing's corners or lacks some of the others."""
        if self.family.size == 6 and not self.family.left_out:
            return Partial(self.solve)
        return Partial(
            _among, Partial(self.solve), (self.family.region.high[:, :-1] > 0).any(axis=0)
        )

    def prepare(self, batch: Batch) -> Batch:
        bare = batch.bare()
        return bare if self.family.size == 6 else replace(bare, traits=Traits(framed=True))

    def __call__(self, job: tuple[Batch, Any]) -> Optima:
        return by_device(cpu=self.until_settled, accelerator=self.in_fixed_steps)(job[0])

    def until_settled(self, batch: Batch) -> Optima:
        """The optima by as few passes as these data need."""
        wanted, solve = self.family.wanted, self.solver
        if self.searching:
            state = _search(grams.rough_table(batch, nodes(LANES)), wanted, solve)
            state = loop(
                lambda state: state[-1],
                lambda _: _search(_on_grid(grams.rough_table, batch), wanted, solve),
                state,
            )
        else:
            state = _begin(wanted, Static(self.family.size - 1))

        def settle(state: tuple) -> tuple:
            candidates, centre, found, passes, _ = state
            return _settle(
                candidates, centre, *grams.expansion(batch, centre), found, passes, solve
            )

        return loop(lambda state: state[-1], settle, (*state[:-1], np.True_))[2]

    def in_fixed_steps(self, batch: Batch) -> Optima:
        """The optima by a sequence of operations that is the same for all data of one shape."""
        wanted, solve = self.family.wanted, self.solver
        if self.searching:
            table, curve = grams.exact_table(batch, nodes(POINTS)), partial(grams.series, batch, 2)
            best, curves = fixed.search(table, ROUGH * table[0, 0, 0], curve, wanted, solve)
            curves = _levelled(curves, table)
        else:
            best = fixed.without_homophily(grams.exact_table(batch, nodes(1))[0], wanted, solve)
            curves = jnp.zeros((len(wanted), POINTS))
        return _optima(best, batch.total(Panel.transitions), curves)

    def loss(self, point: Vector, prepared: Batch) -> Float[Array, ""]:
        return squared_error(self.family.dynamics(point), prepared)

    def describe(self, slot: int, found: Optima, batch: Batch, data: Dataset) -> dict[str, Any]:
        curve = GammaCurve(GRID, np.maximum(found.more[slot], found.sse[slot]))
        return super().describe(slot, found, batch, data) | {
            "gamma_curve": curve if FREE[slot, 5] else None
        }

    def resample(self, found: Optima, batch: Batch, counts: Counts, devices: Devices) -> Iterator:
        """The data are read once: a resample's table is a weighted sum of the runs' tables."""
        (tables,) = sweep(
            Partial(_on_grid, Partial(grams.tables_by_run)), [self.prepare(batch)], devices
        )
        tables = tables[: len(batch.weight)]
        blocks = (np.tensordot(block, tables, 1) for block in counts)
        return sweep(
            Partial(of_tables, self.family.wanted, replace(self, solve=solve_faces).solver), blocks
        )


def _among(solve: SimplexSolver, allowed: Array, gram: Array, free: Array) -> Solution:
    return solve(gram, free[CORNER[: len(gram)]] & allowed)


def _on_grid(table_at: Callable[[Batch, np.ndarray], Array], batch: Batch) -> Array:
    lanes = by_device(cpu=LANES, accelerator=POINTS)
    passes = np.resize(nodes(POINTS), (-(-POINTS // lanes), lanes))
    tables = fetched([table_at(batch, some) for some in passes])
    return namespace(*tables).concatenate(tables, axis=-3)[..., :POINTS, :, :]


def _first(candidates: Candidates, curves: Array) -> tuple:
    """The initial state: candidates, the next centre, empty optima, and a count of exact passes."""
    none, size = jnp.zeros(len(curves)), candidates.found.point.shape[1] + 1
    points, curvature = jnp.zeros((len(curves), size)), jnp.zeros((len(curves), size, size))
    found = Optima(points, none, none[0], none > 0, {"shock": none}, curvature, curves)
    return candidates, candidates.x[candidates.waiting.argmax()], found, jnp.int32(0)


@partial(stage, effort=Effort.LEAST)
def _begin(wanted: Bool[Array, " model"], corners: Static) -> tuple:
    curves = jnp.zeros((len(wanted), POINTS))
    return *_first(homophily.without_homophily(wanted, corners), curves), False


@stage
def _search(table: Table, wanted: Bool[Array, " model"], solve: SimplexSolver) -> tuple:
    """The first state, and whether the table is too rough to trust between its points."""
    few = len(table) == LANES
    table, error = homophily.interpolated(table) if few else (table, ROUGH * table[0, 0, 0])
    candidates, curves = homophily.search(table, error, wanted, solve)
    return *_first(candidates, _levelled(curves, table)), few & (error > ROUGH * table[0, 0, 0])


def _levelled(curves: Array, table: Table) -> Array:
    """The curves; flat ones where the table changes with γ by no more than float32's rounding."""
    level = jnp.ptp(table, axis=0).max() <= attainable(1e-6, table, 100) * table[0, 0, 0]
    return jnp.where(level, curves[:, :1], curves)


@partial(stage, effort=Effort.LEAST)
def _settle(
    old: Candidates, centre: Array, terms: Table, n: Array, found: Optima, passes: Array, solve: Any
) -> tuple:
    """Refine the candidates by one exact pass. The last result says whether another is needed."""
    curve, reach = homophily.along_terms(terms, centre), attainable(REACH, terms, 3e5)
    new = homophily.settle(old, curve, centre, reach, solve)
    found = _optima(homophily.best(new.x, new.found), n, found.more)
    going = new.waiting.any() & (passes < PASSES)
    return new, new.x[new.waiting.argmax()], found, passes + 1, going


def _optima(best: Solution, n: Array, curves: Array) -> Optima:
    mse = best.value / jnp.maximum(n, 1)
    curvature = jnp.pad(2 * best.curvature, ((0, 0), (0, 1), (0, 1)))
    # For γ, the range of its curve stands in.
    curvature = curvature.at[:, -1, -1].set(jnp.ptp(curves, axis=1)) / (mse[:, None, None] + 1e-18)
    return Optima(best.point, best.value, n, best.converged, {"shock": mse**0.5}, curvature, curves)


def of_tables(
    wanted: Bool[Array, " model"], solver: SimplexSolver, tables: Array
) -> Float[Array, "resample model coordinate"]:
    """The optimal points of each table on the grid."""
    return in_block(partial(_of_tables, wanted, solver), tables)


@stage
def _of_tables(wanted: Array, solver: SimplexSolver, tables: Array, used: Array) -> Array:
    def solve(table: Table) -> Array:
        search = by_device(cpu=_on_curve, accelerator=lambda *given: fixed.search(*given)[0])
        error, curve = 1e-4 * table[0, 0, 0], homophily.along_table(table)
        return search(table, error, curve, wanted, solver).point

    return each(solve, tables, 1, used)


def _on_curve(
    table: Table, error: Array, curve: homophily.Curve, wanted: Array, solve: SimplexSolver
) -> Solution:
    """Each model's optimum on a curve that is exact everywhere."""
    candidates, _ = homophily.search(table, error, wanted, solve)
    settled = homophily.settle(candidates, curve, jnp.zeros(()), np.inf, solve)
    return homophily.best(settled.x, settled.found)
