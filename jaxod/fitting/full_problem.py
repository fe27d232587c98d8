"""The fit of full weights as a block problem, in which each agent's row of W is a block.

The shared unknowns are the corners (λ_avg, λ_0, u, v), where λ_b = u + v and λ_b·b = u − v, and
then log(1 + γ). Since the corners add up to one, all opinions can be measured from the agent's own.
"""

from __future__ import annotations

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxod.data.alignment import require_within, support
from jaxod.data.dataset import Dataset
from jaxod.fitting.full_starts import Start
from jaxod.models.full import FullProfile
from jaxod.models.packing import padded
from jaxod.models.profile import GAMMA_LIMIT
from jaxod.solvers.blocks import Grams, Point, Tiles, place

SIZE_LIMIT = 20_000_000
"""The most that the number of weights, times the number of moves, may be. It bounds the memory."""

WORK_LIMIT = 200_000_000
"""The same for the number of weights times the longest row squared. It bounds a step's time."""

OWN_FLOOR = 1e-30
"""Added to W's diagonal where opinions are missing. An agent whose chosen neighbours are all silent
then falls back on its own opinion by the formula itself, and the loss has no jump."""


class Observations(eqx.Module):
    """All runs' moves end to end, zero wherever a move does not count.

    Attributes:
        gaps: the opinion that each weight applies to, less the listener's.
        anchors: the first opinion, +1, −1 and the next opinion, each less the present one.
    """

    tiles: Tiles
    gaps: Float[Array, "tile slot move"]
    heard: Bool[Array, "tile slot move"]
    anchors: Float[Array, "agent 4 move"]
    floor: Float[Array, ""]
    unit: Float[Array, ""]

    def grams(self, point: Point) -> Grams:
        """The residuals and their derivatives, multiplied out."""
        tiles, (average, first, up, down, log_gamma) = self.tiles, point.shared
        gamma, weights, distance = jnp.expm1(log_gamma), point.weights[..., None], abs(self.gaps)
        affinity = jnp.exp(-gamma * distance) * self.heard
        mass = tiles.total(weights * affinity) + self.floor
        share = 1 / jnp.where(mass > 0, mass, 1)
        pull = tiles.total(weights * affinity * self.gaps) * share
        by_weight = affinity * tiles.spread(share) * (self.gaps - tiles.spread(pull))
        by_gamma = -average * (1 + gamma) * tiles.total(weights * distance * by_weight)
        to_first, to_up, to_down, moved = jnp.unstack(self.anchors, axis=1)
        residual = average * pull + first * to_first + up * to_up + down * to_down - moved
        shared = [pull, to_first, to_up, to_down, by_gamma, residual]
        stacked = jnp.stack(shared, axis=1)
        return Grams(
            inner=by_weight @ by_weight.mT * tiles.together,
            cross=_sums([by_weight * tiles.spread(column) for column in shared]),
            outer=stacked @ stacked.mT,
        )


class Layout(NamedTuple):
    """Each entry of W's support: its row, its column and its slot, counted through the tiles."""

    rows: Int[np.ndarray, " entry"]
    columns: Int[np.ndarray, " entry"]
    slots: Int[np.ndarray, " entry"]
    shape: tuple[int, int]

    def tiled(self, values: np.ndarray, blank: float = 0) -> np.ndarray:
        """From `[entry, ...]` to `[tile, slot, ...]`."""
        flat = np.full((self.shape[0] * self.shape[1], *values.shape[1:]), blank, values.dtype)
        flat[self.slots] = values
        return flat.reshape(*self.shape, *values.shape[1:])

    def to_point(self, start: Start) -> Point:
        return Point(self.tiled(start.W), np.append(start.corners, np.log1p(start.gamma)))

    def to_profile(self, point: Point, floor: float) -> FullProfile:
        W = floor * np.eye(self.rows[-1] + 1)
        W[self.rows, self.columns] += point.weights.ravel()[self.slots]
        average, first, up, down, log_gamma = np.asarray(point.shared)
        b = (up - down) / (up + down) if up + down > 0 else np.float64(0)
        gamma = np.minimum(np.expm1(log_gamma), GAMMA_LIMIT)
        return FullProfile(W, average, first, up + down, b, gamma)


def lay_out(data: Dataset) -> Layout:
    """The layout for aligned runs, unless the job is too large."""
    rows, columns = support(data)
    sizes, moves = np.bincount(rows), sum(len(run.opinions) - 1 for run in data.runs)
    require_within(len(rows) * moves, SIZE_LIMIT, "weights × moves")
    require_within(len(rows) * sizes.max() ** 2, WORK_LIMIT, "weights × (weights of one agent)²")
    width = padded(max(int(sizes.max()), 8))
    slots = place(sizes, width)
    return Layout(rows, columns, slots, (_rounded(max(slots.max() // width + 1, 8)), width))


def observe(data: Dataset, layout: Layout) -> Observations:
    """The arrays for aligned runs, on the device."""
    now = np.concatenate([run.opinions[:-1] for run in data.runs]).T
    after = np.concatenate([run.opinions[1:] for run in data.runs]).T
    lengths = [len(run.opinions) - 1 for run in data.runs]
    first = np.repeat([run.initial for run in data.runs], lengths, axis=0).T
    own = np.where(np.isnan(after), np.nan, now)
    anchors = np.nan_to_num(np.stack([first - own, 1 - own, -1 - own, after - own], axis=1))
    gaps = now[layout.columns] - own[layout.rows]
    heard = ~np.isnan(gaps)
    gaps[~heard] = 0
    complete = np.array_equal(heard, ~np.isnan(own)[layout.rows])
    agents, moves = now.shape
    blocks, spare = padded(max(agents + 1, 32)), (0, _rounded(max(moves, 32)) - moves)
    arrays = {
        "gaps": layout.tiled(np.pad(gaps, ((0, 0), spare))),
        "heard": layout.tiled(np.pad(heard, ((0, 0), spare))),
        "anchors": np.pad(anchors, ((0, blocks - agents), (0, 0), spare)),
        "floor": np.float64(0 if complete else OWN_FLOOR),
        "unit": np.sum(gaps**2) / len(gaps) + 1e-6 * np.sum(anchors**2) / agents,
    }
    tiles = Tiles(jax.device_put(layout.tiled(layout.rows, blocks - 1)), blocks)
    return Observations(tiles, **jax.device_put(arrays))


def _sums(terms: list[Float[Array, "tile slot move"]]) -> Float[Array, "tile slot term"]:
    """Each term's sum over moves. As one reduction, XLA fuses it with the making of the terms."""
    sums = jax.lax.reduce(terms, [0.0] * len(terms), lambda a, b: list(map(jnp.add, a, b)), [2])
    return jnp.stack(sums, axis=-1)


def _rounded(size: int) -> int:
    """The next of four sizes in each doubling, so that like datasets share compiled code."""
    step = 1 << max(int(size).bit_length() - 3, 0)
    return -(-int(size) // step) * step
