"""The fit of a `Curve`: a penalised likelihood, with as much smoothing as the data call for.

The penalty is a Gaussian prior. Under it the slope of each bend has a standard deviation τ, and
half its variance is common to all answers. τ is the one of `SPREADS` with the largest marginal
likelihood, by Laplace's approximation.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option
from jaxod.estimators.family import Vector
from jaxod.estimators.gradient.choices import LEVEL, ConditionalLogit, Likelihood
from jaxod.estimators.interface import Counts, Optima, Sizes
from jaxod.mapping import Devices, stage, unstacked
from jaxod.models.batch import Batch
from jaxod.models.curve import ROUGHNESS, Curve
from jaxod.models.model import Model
from jaxod.models.panel import Panel, namespace

SPREADS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
"""The values of τ, in log-odds, that are tried after the straight line."""

RIGID = 1e3
"""The stiffness that makes a straight line."""


def penalty_roots(model: Curve) -> Float[Any, " term"]:
    """Numbers whose squares add up to the roughness of a curve's bends."""
    rows = len(model.bends["bend"])
    across = np.linalg.cholesky(np.linalg.inv((np.eye(rows) + 1) / 2)).T
    roots = [across @ values @ np.linalg.cholesky(ROUGHNESS) for values in model.bends.values()]
    return namespace(*roots).concatenate(roots).ravel()


class Penalised(Likelihood):
    """The deviance, and for each answer the curve's stiffness times its roughness."""

    def terms(self, model: Model, noise: Array, run: Panel, hold: Callable) -> tuple[Array, Array]:
        assert isinstance(model, Curve)
        deviance, roots = super().terms(model, noise, run, hold)
        weight = jax.lax.stop_gradient(model.stiffness * self.count(run))
        bent = jnp.sqrt(weight) * penalty_roots(model)
        return deviance + bent @ bent, jnp.append(roots, 2**0.5 * bent)


class PenalisedLogit(ConditionalLogit):
    """A search for each stiffness, from the line on. That is the last coordinate of a point.

    Resamples, and the derivatives of `solve`, keep the stiffness that was chosen.

    Attributes:
        choosing: whether to choose the stiffness, or else keep that of the start.
    """

    choosing: bool = eqx.field(static=True, default=True)

    def require(self, batch: Batch) -> None:
        super().require(batch)
        lacks = batch.traits.lacks
        if "heard" in lacks:
            raise InputError(
                "The model 'curve' is a response to what was heard, and this table does not say "
                f"what was. Name that column with {option('heard')}, or use "
                f"{option('model', 'choice')}."
            )
        if "before" in lacks and "bend_own" in self._curve(self.family.origin[0]).bends:
            raise InputError("This table has no `before`, so leave out the curve's bend_own.")

    def __call__(self, job: tuple[Batch, Optima | None]) -> Optima:
        if not self.choosing:  # the same compiled search serves both
            return ConditionalLogit.__call__(replace(self, choosing=True), job)

        def search(point: Any, stiffness: Any) -> Optima:
            start = _stiffened(point, stiffness), None, None, None, {"shock": np.zeros(1)}, (), ()
            return ConditionalLogit.__call__(self, (job[0], Optima(*start)))

        found = [search(self.family.origin, RIGID)]
        for spread in SPREADS:
            found.append(search(found[-1].point, _stiffness(spread, found[0].n)))
        return _likeliest(self, found)

    def resample(self, found: Optima, batch: Batch, counts: Counts, devices: Devices) -> Iterator:
        own = replace(self, choosing=False) if self.refits(found, batch) else self
        return ConditionalLogit.resample(own, found, batch, counts, devices)

    def face(self, slot: Array, point: Vector, prepared: Any) -> tuple[Array, Any]:
        free, sums = super().face(slot, point, prepared)
        return free.at[-1].set(False), sums

    def values(self, points: np.ndarray, batch: Batch, kinds: Sequence[str]) -> dict[str, Any]:
        return dict(zip(self._curve(points[0]).summary(kinds), points.T[:-1], strict=True))

    def asymptotic_draws(
        self, found: Optima, batch: Batch, rng: np.random.Generator, sizes: Sizes, devices: Devices
    ) -> Iterator:
        """As in a resample, the gradient of the deviance varies, and that of the penalty not."""
        (point,), free = found.point, self.free(0)
        roots = np.array([penalty_roots(self._curve(axis)) for axis in np.eye(len(point))[free]])
        curvature = found.curvature[0][free][:, free]
        strength, axes = np.linalg.eigh(curvature - 2 * point[-1] * found.n * roots @ roots.T)
        spread = np.zeros((len(point), free.sum()))
        gradients = axes * np.sqrt(2 * strength.clip(0))
        spread[free] = np.linalg.solve(curvature + LEVEL * np.eye(len(axes)), gradients)
        return (point + rng.normal(size=(size, 1, free.sum())) @ spread.T for size in sizes)

    def free(self, slot: int) -> np.ndarray:
        return super().free(slot) & (np.arange(self.family.size) < self.family.size - 1)

    def describe(self, slot: int, found: Optima, batch: Batch, data: Dataset) -> dict[str, Any]:
        fields = super().describe(slot, found, batch, data)
        curve = fields["params"]
        fields["deviance"] -= float(curve.stiffness * found.n * np.sum(penalty_roots(curve) ** 2))
        if is_straight(curve):
            fields["notes"] += ("These data call for no bend, so the curve is a straight line.",)
        return fields

    def _curve(self, point: Vector) -> Curve:
        model = self.family.dynamics(point)
        assert isinstance(model, Curve)
        return model


def is_straight(model: Model) -> bool:
    """Whether a model is no curve, or one whose fit chose the straight line."""
    return not isinstance(model, Curve) or bool(np.isclose(model.stiffness, RIGID))


@stage
def _stiffened(point: Array, stiffness: Array) -> Array:
    return point.at[:, -1].set(stiffness)


@stage
def _stiffness(spread: Array, answers: Array) -> Array:
    return 1 / (spread**2 * jnp.maximum(answers, 1))


@stage
def _likeliest(self: PenalisedLogit, found: list[Optima]) -> Optima:
    stack, free = jax.tree.map(lambda *parts: jnp.stack(parts), *found), self.free(0)
    curvature = stack.curvature[:, 0] * free * free[:, None] + jnp.diag(jnp.where(free, LEVEL, 1))
    bends = penalty_roots(self._curve(stack.point[0, 0])).size
    volume = jax.vmap(unstacked(jnp.linalg.slogdet))(curvature)[1]
    occam = volume - bends * jnp.log(stack.point[:, 0, -1])
    best = jnp.nanargmin(stack.sse[:, 0] + occam)
    return jax.tree.map(lambda part: part[best], stack)
