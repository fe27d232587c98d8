"""Damped Newton searches from several starts, which need only a model's `step`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float, Int

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.estimators.adjacency.estimator import Exact
from jaxod.estimators.family import Family, Paper, Vector, draw
from jaxod.estimators.gradient.objectives import OneStep
from jaxod.estimators.identification import flat_coordinates
from jaxod.estimators.interface import Counts, Estimator, Optima, Sizes
from jaxod.estimators.validation import require_step
from jaxod.mapping import Devices, Effort, each, fetched, searches, stage, sweep
from jaxod.models.batch import Batch
from jaxod.models.packing import lean_panels
from jaxod.models.panel import Panel, namespace
from jaxod.results.fit import Restarts
from jaxod.solvers.descent import SLIGHT, TOLERANCE, Expansion, descend, resolution
from jaxod.solvers.quadratic import Region, solve_quadratic
from jaxod.solvers.restarts import BestOfStarts, Starts, multistart
from jaxod.solvers.solution import Solution

SMALL = 2**18
"""The most work, in edges × steps × coordinates, at which each resample is descended in full."""


class Descent(Estimator):
    """The best end of several searches: from the one-step fit, or else from the model as given.

    Attributes:
        draws: the random numbers behind the starts.
        used: from how many of them each member is searched.
        building: whether a member starts from the optimum of one nested in it, where there is one.
    """

    objective: OneStep
    seed: Any
    draws: Float[Any, "5 start coordinate"]
    used: Int[Any, " slot"]
    tolerance: Any = TOLERANCE
    building: bool = eqx.field(static=True, default=False)

    @classmethod
    def of(cls, family: Family, objective: OneStep, seed: int) -> Descent:
        draws = draw(objective.starts, family.size + objective.bounds.shape[1], seed)
        return cls(family, objective, seed, draws, np.full(len(family.wanted), objective.starts))

    @property
    def first(self) -> Estimator | None:
        if isinstance(self.family, Paper):
            return Exact.of(self.family)
        later = type(self.objective) is not OneStep
        return Descent.of(self.family, OneStep(), self.seed) if later else None

    @property
    def region(self) -> Region:
        own, slots = self.family.region, len(self.used)
        xp, (low, high) = namespace(own.low), np.tile(self.objective.bounds[:, None], (slots, 1))
        return replace(own, low=xp.hstack([own.low, low]), high=xp.hstack([own.high, high]))

    def single_start(self) -> Self:
        return replace(self, used=np.ones_like(self.used), tolerance=SLIGHT, building=True)

    def require(self, batch: Batch) -> None:
        self.objective.require(batch)
        if not isinstance(self.family, Paper):
            require_step(self.family, batch)

    def prepare(self, batch: Batch) -> Batch:
        if self.objective.dense:
            return batch.trimmed()
        return replace(batch.bare(), panels=lean_panels(batch))

    def __call__(self, job: tuple[Batch, Optima | None]) -> Optima:
        batch, first = job
        search = _search if self.in_stages(batch) else _whole_search
        if first is None:
            return search(self, batch, self.family.origin, 0.0 * self.used)
        return search(self, batch, first.point, first.noise["shock"])

    def in_stages(self, batch: Batch) -> bool:
        """Whether a CPU returns to Python after each step, which compiles sooner and runs slower.

        That pays where steps are dear, or where they are few and the bootstrap needs `_by_run` too.
        """
        return self.objective.dense or (self.building and not self.is_small(batch))

    def is_small(self, batch: Batch) -> bool:
        """Whether a step of a search takes no more than a few milliseconds."""
        work = sum(p.moves * p.source.size // p.source.shape[1] for p in batch.panels)
        return not self.objective.dense and work * self.family.size <= SMALL

    def loss(self, point: Vector, prepared: Batch) -> Float[Array, ""]:
        value = prepared.total(lambda run: self.terms(run, point, lambda held: held)[0])
        n = prepared.total(self.objective.count)
        return self.objective.sse(
            self.objective.deviance(Expansion(value, value, value), n).value, n
        )

    def terms(self, run: Panel, point: Vector, hold: Any = jax.lax.stop_gradient) -> tuple:
        return self.objective.terms(
            self.family.dynamics(point), point[self.family.size :], run, hold
        )

    def expand(self, point: Vector, run: Panel) -> Expansion:
        """A run's own loss, to second order."""
        along = jax.vmap(lambda d: jax.jvp(partial(self.terms, run), (point,), (d,)), 0, (None, 0))
        (value, _), (gradient, roots) = along(jnp.eye(len(point)))
        roots = roots.reshape(len(point), -1)
        return Expansion(value, gradient, roots @ roots.T)

    def copies(self, batch: Batch) -> int:
        """How many numbers `expand` holds for each edge."""
        agents = max(panel.kind.shape[1] for panel in batch.panels)
        return self.draws.shape[-1] * (agents if self.objective.dense else 1)

    def describe(self, slot: int, found: Optima, batch: Batch, data: Dataset) -> dict[str, Any]:
        if not np.isfinite(found.sse[slot]):
            title = type(self.family.params(found.point[slot])).__name__
            raise InputError(
                f"{title}.step, or its derivative, is not finite from any start. Look for a "
                "division, root or logarithm at zero: gaps can be zero, or nobody be heard."
            )
        flat = flat_coordinates(self.region, slot, found.curvature[slot])[self.family.size :]
        unsure = flat[-1:].any() and sum(sd[slot] for sd in found.noise.values()) > 1e-5
        return super().describe(slot, found, batch, data) | {
            "restarts": Restarts(int(found.more[slot]), int(self.used[slot])),
            "notes": ("These data cannot tell shocks from measurement error.",) * bool(unsure),
        }

    def refit(self, found: Optima, batches: Iterable[Batch], devices: Devices) -> Iterator[Optima]:
        """The optima on copies of the data. Without restarts they would fit worse by chance."""
        smooth = isinstance(self.family, Paper) & (self.family.region.high[:, -1] == 0)
        return self._onward(found, batches, devices, np.where(smooth, 1, 3), TOLERANCE)

    def resample(self, found: Optima, batch: Batch, counts: Counts, devices: Devices) -> Iterator:
        """The optima of the bootstrap resamples.

        On small data each resample descends on its true loss. Otherwise one pass gives each run's
        gradient and curvature, and so a constrained Newton step for every resample.
        """
        if self.refits(found, batch):
            batches = (batch.weighted(row) for block in counts for row in block)
            ends = self._onward(found, batches, devices, np.ones_like(self.used), SLIGHT)
            return (end.point[None] for end in ends)
        (by_run,) = sweep(Partial(_of_members, self, found.point), [self.prepare(batch)], devices)
        by_run = jax.tree.map(lambda part: part[:, : len(batch.weight)], by_run)
        blocks = (
            jax.tree.map(partial(np.tensordot, block, axes=(1, 1)), by_run) for block in counts
        )
        return sweep(Partial(_newton, self, found.point), blocks)

    def refits(self, found: Optima, batch: Batch) -> bool:
        """Whether each resample is worth a search of its own."""
        return self.is_small(self.prepare(batch))

    def asymptotic_draws(
        self, found: Optima, batch: Batch, rng: np.random.Generator, sizes: Sizes, devices: Devices
    ) -> Iterator | None:
        """Newton steps from normal gradients, with twice the curvature for a covariance."""
        if self.simulated and not self.objective.dense:
            return None
        strength, axes = np.linalg.eigh(np.nan_to_num(found.curvature))
        root = axes * np.sqrt(2 * strength.clip(0))[:, None]

        def block(size: int) -> tuple[Expansion, np.ndarray]:
            ones: Any = np.ones((size, len(axes)))
            gradient = np.einsum("sij,rsj->rsi", root, rng.normal(size=(size, *strength.shape)))
            return Expansion(ones, gradient, ones[..., None, None] * found.curvature), ones

        return sweep(Partial(_newton, self, found.point), map(block, sizes))

    def _onward(
        self, found: Optima, batches: Iterable[Batch], devices: Devices, used: Any, tolerance: float
    ) -> Iterator[Optima]:
        shock = np.sqrt(sum(sd**2 for sd in found.noise.values()) / 0.8)
        start = Optima(
            found.point[:, : self.family.size], None, None, None, {"shock": shock}, (), ()
        )
        jobs = ((self.prepare(batch), start) for batch in batches)
        return sweep(replace(self, used=used, tolerance=tolerance), jobs, devices)


def _search(self: Descent, batch: Batch, origin: Array, shock: Array) -> Optima:
    square = np.eye(self.draws.shape[-1], dtype=self.draws.dtype)
    ends = multistart(
        Partial(_descend, self, batch),
        Partial(_starts_of, self, origin, shock),
        Partial(_margins),
        self.region.nested,
        self.family.wanted,
        Solution(square[0], square[0, 0], np.False_, square),
        self.copies(batch) * sum(panel.source.size for panel in batch.panels),
    )
    return _optima(self, batch, ends)


_whole_search = stage(_search)


def _descend(self: Descent, batch: Batch, i: Array, start: Array) -> Solution:
    def expand(point: Array) -> Expansion:
        if self.in_stages(batch):
            by_run = fetched(_by_run(self, batch, point))
            weighed = partial(namespace(by_run[1]).tensordot, batch.weight, axes=1)
            return self.objective.deviance(*jax.tree.map(weighed, by_run))
        sums = batch.total(partial(self.expand, point), self.copies(batch))
        return self.objective.deviance(sums, batch.total(self.objective.count))

    return descend(expand, self.region.take(i), start, self.tolerance)


def _starts_of(self: Descent, origin: Array, shock: Array, i: Array, optima: Array) -> Starts:
    region, origin = self.region, jnp.hstack([origin, self.objective.guess(shock**2)])
    starts = self.family.starts(region.take(i), origin[i], self.draws)
    known = slice(self.family.size, self.family.size + 1)  # the size of the noise, roughly
    starts = starts.at[:, known].set(origin[i, known])
    solved = self.building & jnp.asarray(region.nested)[i] & optima.any(axis=1)
    starts = jnp.where(solved.any(), optima[solved.argmax()], starts)
    return starts, jnp.arange(len(starts)) < self.used[i]


def _margins(lowest: Array) -> tuple[Array, Array]:
    return 0 * lowest, resolution(lowest)


@stage
def _optima(self: Descent, batch: Batch, ends: BestOfStarts) -> Optima:
    (best, agreed, _), objective, family = ends, self.objective, self.family
    n = batch.total(objective.count)

    def noise(end: tuple[Array, Array]) -> dict[str, Array]:
        return objective.noise(family.dynamics(end[0]), end[0][family.size :], batch, end[1] / n)

    sse = objective.sse(best.value, n)
    noises = each(noise, (best.point, sse), 1, family.wanted)
    return Optima(best.point, sse, n, best.converged, noises, best.curvature, agreed)


@stage
def _by_run(self: Descent, batch: Batch, point: Array) -> tuple[Expansion, Array]:
    """Each run's loss to second order, and its number of terms."""
    expansions = batch.per_run(partial(self.expand, point), self.copies(batch))
    return expansions, batch.per_run(self.objective.count)


def _of_members(self: Descent, points: Array, batch: Batch) -> tuple[Expansion, Array]:
    return searches(partial(_by_run, self, batch), points, 1, self.family.wanted)


@partial(stage, effort=Effort.LEAST)
def _newton(self: Descent, points: Array, block: tuple[Expansion, Array]) -> Array:
    def of_member(job: tuple) -> Array:
        region, point, sums = job
        step = partial(solve_quadratic, region, point)
        every = jnp.ones(len(sums[1]), bool)
        return each(lambda one: step(*self.objective.deviance(*one)[1:]), sums, 1, every)

    sums = jax.tree.map(lambda part: part.swapaxes(0, 1), block)
    return each(of_member, (self.region, points, sums), 1, self.family.wanted).swapaxes(0, 1)
