"""Instrumental variables: the one-step problem, on residuals as the instruments predict them."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option
from jaxod.estimators.adjacency import homophily
from jaxod.estimators.adjacency.estimator import of_tables
from jaxod.estimators.family import FREE, NAMES, Family, Paper, Vector
from jaxod.estimators.instruments.moments import (
    INSTRUMENTS,
    Moments,
    NormalEquations,
    by_run,
    grams,
)
from jaxod.estimators.interface import Counts, Estimator, Optima, Sizes
from jaxod.mapping import Devices, Effort, Static, each, fetched, in_block, stage, sweep
from jaxod.models.batch import Batch
from jaxod.models.panel import namespace
from jaxod.models.profile import LAMBDAS
from jaxod.solvers.simplex import solve_faces

WEAK = 10
"""The usual least F statistic of a first stage."""

BLOCKS = Static(64)
"""Where runs are few, so many blocks of each run's agents are resampled."""

WEIGHTS = np.eye(5)[:4] + np.outer(np.eye(4)[3], np.eye(5)[4])
"""Each λ, from the corners."""


class Instruments(Estimator):
    """Two-stage least squares. Its `sse` is the error of a prediction from the instruments."""

    searching: bool = eqx.field(static=True, default=True)
    simulated: ClassVar[bool] = False

    @classmethod
    def of(cls, family: Family) -> "Instruments":
        if not isinstance(family, Paper):
            raise InputError(
                f"{option('method', 'instruments')} fits the eight standard models. For any "
                f"other, {option('method', 'latent')} allows for measurement error."
            )
        if family.size > 6:  # no moment holds the framing, so both framings share a bias
            family = Paper.of(np.array(NAMES)[family.wanted])
        return cls(family, bool(FREE[family.wanted, 5].any()))

    @property
    def nodes(self) -> np.ndarray:
        return homophily.nodes(homophily.LANES) if self.searching else np.zeros(1)

    def require(self, batch: Batch) -> None:
        if batch.shape[1] < 3:
            raise InputError(
                f"{option('method', 'instruments')} needs an earlier reading for each move, so "
                "three steps or more, and five to fix λ_0 well. "
                f"Use {option('method', 'one-step')}."
            )

    def __call__(self, job: tuple[Batch, Any]) -> Optima:
        sums = _weighted_sum(job[0].weight, fetched(by_run(job[0], self.nodes, Static(1))))
        points = _of_block(self.family.wanted, jax.tree.map(lambda part: part[None], sums))
        return _optima(points[0], sums)

    def loss(self, point: Vector, prepared: Batch) -> Float[Array, ""]:
        found = grams(_weighted_sum(prepared.weight, by_run(prepared, point[5:], Static(1))))
        return point[:5] @ found.projected[0] @ point[:5] + found.rest

    def describe(self, slot: int, found: Optima, batch: Batch, data: Dataset) -> dict[str, Any]:
        if not found.n:
            raise InputError(
                f"{option('method', 'instruments')} found no move with earlier readings of the "
                f"same agent. Use {option('method', 'latent')} or one-step."
            )
        fields, notes = super().describe(slot, found, batch, data), []
        projected, plain = (part[slot] for part in found.more)
        strength = _strength(FREE[slot, :5], projected, plain, float(found.n))
        weak = {n: f for n, f in strength.items() if f < WEAK and n not in fields["unidentified"]}
        if weak:
            listed = ", ".join(f"{name} (F = {f:.1f})" for name, f in weak.items())
            notes.append(
                f"The instruments are weak for {listed}; F should pass {WEAK}. Such weights lean "
                "towards the one-step fit's, and their intervals may be too narrow."
            )
        if FREE[slot, 2] and batch.shape[1] < 5:
            notes.append(
                "With fewer than five steps, instruments can hardly tell the first opinion from "
                "the present one. Do not rely on λ_0."
            )
        return fields | {"notes": notes, "weak": tuple(weak)}

    def resample(self, found: Optima, batch: Batch, counts: Counts, devices: Devices) -> Iterator:
        return self._of_cells(self._cells(batch, Static(1), devices), counts)

    def asymptotic_draws(
        self, found: Optima, batch: Batch, rng: np.random.Generator, sizes: Sizes, devices: Devices
    ) -> Iterator:
        """Draws from resampling agents: one's errors say nothing of another's instruments."""
        cells = self._cells(batch, BLOCKS, devices)
        cells = jax.tree.map(lambda part: part[cells.columns[:, 0, 0] > 0], cells)
        even = np.full(count := len(cells.square), 1 / count)
        return self._of_cells(cells, (rng.multinomial(count, even, size) for size in sizes))

    def _cells(self, batch: Batch, blocks: Static, devices: Devices) -> Moments:
        (sums,) = sweep(Partial(_by_run, self.nodes, blocks), [batch.bare()], devices)
        return jax.tree.map(lambda part: np.concatenate(part[: len(batch.weight)]), sums)

    def _of_cells(self, cells: Moments, counts: Any) -> Iterator:
        blocks = (jax.tree.map(partial(np.tensordot, block, axes=1), cells) for block in counts)
        return sweep(Partial(_of_block, self.family.wanted), blocks)


def _by_run(nodes: Array, blocks: Static, batch: Batch) -> Moments:
    return by_run(batch, nodes, blocks)


def _of_block(wanted: Bool[Array, " model"], sums: Moments) -> Float[Array, "resample model 6"]:
    return of_tables(wanted, Partial(solve_faces), in_block(_tables, sums))


def _weighted_sum(weight: Float[Array, " run"], sums: Moments) -> Moments:
    return jax.tree.map(lambda part: namespace(weight, part).tensordot(weight, part[:, 0], 1), sums)


def _on_grid(sums: Moments) -> NormalEquations:
    def spread(lanes: Array) -> Array:
        single = len(lanes) == 1
        return lanes.repeat(homophily.POINTS, 0) if single else homophily.interpolated(lanes)[0]

    return grams(Moments(sums.columns, spread(sums.cross), spread(sums.square)))


@partial(stage, effort=Effort.LEAST)
def _tables(sums: Moments, used: Bool[Array, " resample"]) -> Float[Array, "resample point 5 5"]:
    return each(lambda one: _on_grid(one).projected, sums, 1, used)


@partial(stage, effort=Effort.LEAST)
def _optima(points: Float[Array, "model 6"], sums: Moments) -> Optima:
    found, n = _on_grid(sums), sums.columns[0, 0]

    def at(point: Array) -> Optima:
        w = point[:5]
        projected, plain, echo = (
            homophily.at_point(table, point[5])
            for table in (found.projected, found.plain, found.echo)
        )
        mse, (own, heard, first) = jnp.maximum(w @ plain @ w / jnp.maximum(n, 1), 0), w[:3]
        # A residual holds the error at its end in full, and the others by their weights.
        carried = 1 + own**2 + first**2
        measurement = jnp.clip(echo @ w / jnp.maximum(n * (own + first), 1), 0, mse / carried)
        shock = jnp.maximum(mse - carried * measurement, 0)
        # For γ, the range of the neighbours' corner stands in.
        curvature = jnp.pad(2 * projected, (0, 1))
        curvature = curvature.at[5, 5].set(heard * jnp.ptp(found.projected[:, 1, 1]))
        return Optima(
            point,
            jnp.maximum(w @ projected @ w, 0) + found.rest,
            n,
            jnp.isfinite(mse),
            {"shock": shock**0.5, "measurement": measurement**0.5},
            curvature / (mse + 1e-18),
            (projected, plain),
        )

    return jax.vmap(at)(points)._replace(n=n)


def _strength(free: np.ndarray, projected: Any, plain: Any, n: float) -> dict[str, float]:
    """Sanderson and Windmeijer's F for each free λ: how well the instruments predict the part of
    its term that the other terms do not."""
    basis = np.eye(5)[free][1:] - np.eye(5)[0]
    seen, unseen = basis @ projected @ basis.T, basis @ (plain - projected) @ basis.T
    inverse, strength = np.linalg.pinv(seen, 1e-13, hermitian=True), {}
    for name, weight in zip(LAMBDAS, WEIGHTS, strict=True):
        if weight @ free:
            along = inverse @ basis @ weight
            signal = along @ seen @ along / (INSTRUMENTS - len(basis) + 1)
            strength[name] = float(signal * n / max(along @ unseen @ along, 1e-300))
    return strength
