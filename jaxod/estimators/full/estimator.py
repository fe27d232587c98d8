"""One convex solve for full weights, or a search from twelve starts."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float, Int

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option, quote, some
from jaxod.estimators.family import FREE, NAMES, TOP, Vector, beyond_average
from jaxod.estimators.full.observations import Observations, Transitions, own_floor
from jaxod.estimators.full.support import Support
from jaxod.estimators.full.unidentified import unidentified_weights
from jaxod.estimators.interface import Estimator, Optima
from jaxod.mapping import Effort, fetched, padded, stage, summed
from jaxod.models.batch import Batch
from jaxod.models.full import FullProfile
from jaxod.models.panel import is_traced, namespace
from jaxod.results.fit import Restarts
from jaxod.solvers.blocks.problem import BlockProblem, BlockSolver, Grams, Point, Tiles
from jaxod.solvers.restarts import BestOfStarts, Starts, multistart
from jaxod.solvers.solution import Solution, attainable

RANDOM_STARTS, CONVEX_GAMMAS = 10, (0.0, 0.1)
"""The starts are the optimum from even weights, with each of these γ, and then random points."""

QP_LIMIT = 1_000
"""Weights. A solver for convex problems alone takes dense matrices."""

# The problems: the three models without homophily from even weights, and then the family's slots.
SEEDS = [NAMES.index(name) for name in ("dg", "fj", "fj+bias")]
SEED = np.append(range(3), FREE[:, 2:4].sum(axis=1)).astype(np.int32)
UPPER = FREE[[*SEEDS, *range(len(FREE))], 1:] * np.array([1, 1, 1, 1, TOP])
NESTED = np.all(UPPER[:, None] >= UPPER, axis=-1) & (UPPER[:, 0] > 0)
NESTED[:3] = False


class Prepared(NamedTuple):
    """What a fit of full weights reads: the transitions, the layout of W, and the random starts.

    Each row of `random` has the weights, and then the shared unknowns of the richest model.
    """

    moves: Transitions
    tiles: Tiles
    columns: Int[Any, "tile slot"]
    random: Float[Any, "start coordinate"]

    def point(self, vector: Vector) -> Point:
        return Point(vector[:-5].reshape(self.columns.shape), vector[-5:])

    def observed(self) -> Observations:
        return Observations.of(self.moves, self.tiles, self.columns)


class Full(Estimator):
    """The one-step estimator of full weights.

    A point is W in tiles, and then the shared unknowns. `convex` says that `solve` can take only
    convex problems.
    """

    seed: int
    solve: BlockSolver = eqx.field(static=True)
    convex: bool = eqx.field(static=True, default=False)

    def require(self, batch: Batch) -> None:
        support, qp = Support.of(batch), option("solver", "qp")
        remedy = f"Use {option('solver', 'auto')} or projected-gradient"
        support.require_shared(batch)
        if not self.convex:
            return
        silent = Transitions.of(batch, batch.shape[2]).silent(support.rows, support.columns)
        gaps = not is_traced(silent) and silent > 0
        for slot in np.flatnonzero(self.family.wanted & (FREE[:, 5] | gaps)):
            cause = "missing opinions make" if gaps else "homophily makes"
            other = "" if gaps else f", or choose {option('model')} from: dg, fj, fj+bias"
            raise InputError(
                f"{qp} needs a convex problem, but {cause} {quote(NAMES[slot])} with full "
                f"weights non-convex. {remedy}{other}."
            )
        if (weights := len(support.rows)) > QP_LIMIT:
            raise InputError(
                f"{qp} is limited to {QP_LIMIT:,} weights, and this graph has {weights:,}. "
                f"{remedy}."
            )

    def prepare(self, batch: Batch) -> Prepared:
        support, blocks = Support.of(batch), padded(max(batch.shape[2] + 1, 32))
        rng, rows, starts = np.random.default_rng(self.seed), support.rows, []
        for _ in range(RANDOM_STARTS):
            weights, corners = rng.exponential(size=len(rows)), rng.exponential(size=4)
            weights = support.tiled(weights / np.bincount(rows, weights)[rows])
            starts.append(np.hstack([weights.ravel(), corners, rng.uniform(0, np.log1p(30))]))
        tiles = Tiles(support.tiled(rows, blocks - 1), blocks)
        columns = support.tiled(support.columns, blocks - 1)
        return Prepared(Transitions.of(batch, blocks), tiles, columns, np.array(starts))

    def __call__(self, job: tuple[Prepared, Any]) -> Optima:
        prepared, wanted = job[0], self.family.wanted
        unit, floor = fetched(_floors(prepared))
        seeded = (SEED[len(SEEDS) :] == np.arange(len(SEEDS))[:, None]) & wanted
        ends = multistart(
            Partial(_descend, self, prepared),
            Partial(_starts_of, prepared.tiles, prepared.random, floor),
            Partial(_margins, unit),
            NESTED.copy(),
            namespace(wanted).append(seeded.any(axis=1), wanted),
            Solution(prepared.random[0], unit, np.False_, Grams.filled(prepared.tiles, 5, unit)),
            8 * prepared.columns.size * len(prepared.moves.weight),
            curious=True,
        )
        return _optima(ends, prepared.moves, unit)

    def loss(self, point: Vector, prepared: Prepared) -> Float[Array, ""]:
        return jnp.sum(
            prepared.observed().residuals(prepared.point(point))[0] ** 2 @ prepared.moves.weight
        )

    def face(self, slot: Array, point: Vector, prepared: Prepared) -> tuple[Array, Array]:
        tiles, free = prepared.tiles, (point > 0).at[-1].set((point[-1] > 0) & (point[-1] < TOP))
        owner = jnp.append(tiles.owner, jnp.array([tiles.blocks] * 4 + [-1]))
        return free, 1.0 * (owner == jnp.arange(tiles.blocks + 1)[:, None])

    def params(self, point: Vector, batch: Batch) -> FullProfile:
        support, xp = Support.of(batch), namespace(point)
        place = np.full((batch.shape[2],) * 2, len(point))
        place[support.rows, support.columns] = support.slots
        weights = xp.append(point, 0)[place] + own_floor(point) * np.eye(len(place))
        return FullProfile(weights, point[-5], *beyond_average(*point[-4:]))

    def values(self, points: np.ndarray, batch: Batch, kinds: Sequence[str]) -> dict[str, Any]:
        support = Support.of(batch)
        own = points[:, support.slots[support.rows == support.columns]].mean(axis=1)
        average = points[:, -5]
        return self.family.values(
            np.column_stack([average * own, average * (1 - own), points[:, -4:]]), kinds
        )

    def describe(self, slot: int, found: Optima, batch: Batch, data: Dataset) -> dict[str, Any]:
        (agreed, starts, unit), agents = (part[slot] for part in found.more), data.runs[0].agents
        params, grams = (
            self.params(found.point[slot], batch),
            (part[slot] for part in found.curvature),
        )
        flat, rows = unidentified_weights(
            params, FREE[slot, 1:], Support.of(batch), Grams(*grams), unit
        )
        notes = []
        if rows.any():
            notes.append(
                f"The data cannot fix the weights of {rows.sum()} of the {len(agents)} "
                f"agents ({some(agents[rows])}): other rows of W predict as well."
            )
        if agreed == 1 < starts:
            notes.append(
                f"Only one start reached this loss, so another {option('seed')} may find a "
                "lower one."
            )
        return {
            "params": params,
            "unidentified": self.family.unidentified(slot, params.summary(), flat)
            + ("W",) * bool(rows.any()),
            "restarts": Restarts(int(agreed), int(starts)) if starts > 1 else None,
            "agents": tuple(map(str, agents)),
            "notes": tuple(notes),
        }


@partial(stage, effort=Effort.LEAST)
def _floors(prepared: Prepared) -> tuple[Array, Array]:
    """What the searches share of `Observations`: its `unit` and its `floor`."""
    seen = prepared.observed()
    return seen.unit, seen.floor


@stage
def _descend(self: Full, prepared: Prepared, i: Array, start: Vector) -> Solution:
    seen, upper = prepared.observed(), jnp.array(UPPER.copy())[i]
    problem = BlockProblem(prepared.tiles, seen.grams, upper, seen.unit)
    found = self.solve(problem, prepared.point(start))
    return found._replace(point=jnp.append(*found.point))


def _starts_of(tiles: Tiles, random: Array, floor: Array, i: Array, optima: Array) -> Starts:
    upper, sizes = jnp.array(UPPER.copy())[i], tiles.spread(tiles.total(1.0 * tiles.used))
    even = jnp.append(tiles.used / jnp.maximum(sizes, 1), jnp.ones(5))
    seed = jnp.where(i < len(SEEDS), even, optima[jnp.array(SEED)[i]])
    starts = jnp.vstack([*(seed.at[-1].set(np.log1p(g)) for g in CONVEX_GAMMAS), random])
    shared = starts[:, -5:] * (upper > 0)
    shared = shared.at[:, :4].divide(shared[:, :4].sum(axis=1, keepdims=True))
    # Homophily renormalises the rows of W at every step, and so does a silent neighbour.
    convex = (i < len(SEEDS)) | ((upper[-1] == 0) & (floor == 0))
    return starts.at[:, -5:].set(shared), ~convex | (jnp.arange(len(starts)) == 0)


def _margins(unit: Array, lowest: Array) -> tuple[Array, Array]:
    size = lowest + 1e-6 * unit
    return attainable(1e-12, size) * size, attainable(1e-6, size, 1e3) * size


@partial(stage, effort=Effort.LEAST)
def _optima(ends: BestOfStarts, moves: Transitions, unit: Array) -> Optima:
    best, agreed, starts = jax.tree.map(lambda part: part[len(SEEDS) :], ends)
    n = summed(moves.weight @ moves.counted.sum(axis=1))
    more, noise = (agreed, starts, unit + 0 * starts), {"shock": jnp.sqrt(best.value / n)}
    return Optima(best.point, best.value, n, best.converged, noise, best.curvature, more)
