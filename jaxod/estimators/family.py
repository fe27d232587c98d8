"""Models that share their coordinates, and so their compiled code. The paper's eight are one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxod.mapping import Tree
from jaxod.models.model import Model
from jaxod.models.panel import namespace
from jaxod.models.profile import GAMMA_LIMIT, LAMBDAS, NEGLIGIBLE, TERMS, Profile
from jaxod.solvers.quadratic import Region

TINY = 1e-9
"""The least that a positive parameter may be."""

Vector = Float[Any, "... coordinate"]


class Family(Tree):
    """Each member has a slot, with its region, a point to start from, and whether to fit it."""

    region: Region
    origin: Float[Any, "slot coordinate"]
    wanted: Bool[Any, " slot"]

    @property
    def size(self) -> int:
        """The number of coordinates. A point may have further ones, which are ignored."""
        return self.origin.shape[1]

    @abstractmethod
    def dynamics(self, point: Vector) -> Model:
        """The update rule, as a smooth function of the point. NumPy gives NumPy."""

    def params(self, point: Vector) -> Model:
        """The same rule, as its user knows it."""
        return self.dynamics(point)

    def values(self, points: np.ndarray, kinds: Sequence[str]) -> dict[str, np.ndarray]:
        """`Model.summary` of each of some points."""
        rows = [self.params(point).summary(kinds) for point in points]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def loose(self, slot: int, values: dict[str, float], flat: np.ndarray) -> tuple[str, ...]:
        """The unidentified among a member's values, given the coordinates that change nothing."""
        return tuple(name for name, is_flat in zip(values, flat, strict=False) if is_flat)

    def scatter(self, region: Region, point: Vector, draws: Array) -> Vector:
        """The point, and then points of the region that lie ever further from it. See `draw`."""
        stretch, normal, sign, uniform, exponential = draws
        width, together = region.high - region.low, region.sums.T @ region.sums
        around = (point * stretch + normal * (abs(point) <= TINY)) * jnp.where(
            region.low < 0, sign, 1
        )
        far = jnp.where(width < np.inf, region.low + uniform * width, around)
        weights = exponential * (region.high > 0)
        far = jnp.where(together.any(axis=0), weights / (weights @ together), far)
        far = jnp.clip(far, region.low, region.high)
        return point + np.linspace(0, 1, len(far))[:, None] * (far - point)


def draw(count: int, size: int, seed: int) -> Float[np.ndarray, "5 start coordinate"]:
    """The random numbers that `Family.scatter` takes."""
    rng, shape = np.random.default_rng(seed), (count, size)
    parts = rng.lognormal(0, 1.5, shape), rng.normal(size=shape), rng.choice([-1, 1], shape)
    return np.stack([*parts, rng.random(shape), rng.exponential(size=shape)])


NAMES = list(TERMS)
COORDINATES = (*LAMBDAS, "lambda_b", "gamma")
"""The parameter that each of the paper's coordinates goes to."""

TOP = float(np.log1p(GAMMA_LIMIT))
FREE = np.array([[name in TERMS[model] for name in COORDINATES] for model in NAMES])


class Paper(Family):
    """The paper's models, as weights on five corners and then log(1 + γ).

    Write λ_b·b = u − v with λ_b = u + v. A prediction is then a weighted mean of the agent's own
    opinion, its neighbours', its first, +1 and −1. With λ_b and b as coordinates the loss would
    not be convex, and a fit could stick at λ_b = 0 with b on the wrong side.
    """

    @classmethod
    def of(cls, models: Collection[str]) -> Paper:
        """The family, with the named members wanted."""
        high = np.where(FREE, [np.inf] * 5 + [TOP], 0)
        region = Region(np.zeros(FREE.shape), high, (tuple(range(5)),))
        return cls(region, np.eye(6)[[0] * len(NAMES)], np.isin(NAMES, [*models]))

    def dynamics(self, point: Vector) -> Model:
        own, neighbours, initial, up, down, log_gamma = point[:6]
        return Profile(own, neighbours, initial, 1.0, up - down, jnp.expm1(log_gamma))

    def params(self, point: Vector) -> Profile:
        own, neighbours, first, up, down, log_gamma = (point[..., at][()] for at in range(6))
        return Profile(
            own, neighbours, *beyond_average(first, up, down, log_gamma * (neighbours > 0))
        )

    def values(self, points: np.ndarray, kinds: Sequence[str]) -> dict[str, np.ndarray]:
        return dict(vars(self.params(points)))

    def loose(self, slot: int, values: dict[str, float], flat: np.ndarray) -> tuple[str, ...]:
        names = {name for name, is_flat in zip(COORDINATES, flat, strict=False) if is_flat}
        if "lambda_b" in names or values["lambda_b"] < NEGLIGIBLE:
            names.add("b")
        if values["lambda_neigh"] < NEGLIGIBLE:
            names.add("gamma")
        return tuple(name for name in TERMS[NAMES[slot]] if name in names)

    def scatter(self, region: Region, point: Vector, draws: Array) -> Vector:
        """The loss has several valleys in γ, so the starts cover its range evenly."""
        starts, top = super().scatter(region, point, draws), region.high[5]
        turned = point[5] + top * np.arange(len(starts)) / len(starts)
        return starts.at[:, 5].set(jnp.where(turned > top, turned - top, turned))


def beyond_average(first: Any, up: Any, down: Any, log_gamma: Any) -> tuple:
    """λ_0, λ_b, b and γ, from their coordinates."""
    xp, bias = namespace(first), up + down
    gamma = xp.where(log_gamma < TOP, xp.expm1(log_gamma), GAMMA_LIMIT)
    return first, bias, (up - down) / xp.where(bias > 0, bias, 1), gamma
