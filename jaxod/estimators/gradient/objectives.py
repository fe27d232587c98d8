"""What a fit by gradient minimises. A new loss is a subclass of `OneStep`."""

from collections.abc import Callable
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxod.models.batch import Batch
from jaxod.models.dynamics import residuals, squared_error, unroll
from jaxod.models.model import Model
from jaxod.models.panel import Panel, namespace
from jaxod.solvers.descent import Expansion
from jaxod.solvers.solution import attainable


class OneStep(eqx.Module):
    """The squared error of each move, from where the agents were seen before it.

    Attributes:
        starts: how many searches a fit makes.
        bounds: those of the loss's own coordinates, which follow the model's.
        dense: whether the work grows as agents³, so that padding and refits are dear.
    """

    starts: ClassVar[int] = 8
    bounds: ClassVar[Float[np.ndarray, "2 noise"]] = np.zeros((2, 0))
    dense: ClassVar[bool] = False

    def require(self, batch: Batch) -> None:
        """Refuse data that are too large."""

    def guess(self, mse: Float[Array, " slot"]) -> Float[Array, "slot noise"]:
        """Where the loss's own coordinates start, given the one-step error."""
        return jnp.zeros((len(mse), 0))

    def count(self, run: Panel) -> Array:
        """How many terms a run adds."""
        return run.transitions()

    def errors(self, model: Model, run: Panel) -> Float[Array, "move agent"]:
        return residuals(model, run)

    def terms(self, model: Model, noise: Array, run: Panel, hold: Callable) -> tuple[Array, Array]:
        """A run's loss, and an array whose derivatives' Gram matrix estimates the curvature.

        `hold` is `stop_gradient` where first derivatives are all that will be taken.
        """
        errors = self.errors(model, run)
        return jnp.sum(errors**2), 2**0.5 * errors

    def deviance(self, summed: Expansion, n: Array) -> Expansion:
        """From the summed losses to n·log(sse/n) + n, which Gaussian errors have at best."""
        xp = namespace(summed.value)
        mse = summed.value / xp.maximum(n, 1) + _floor(n)
        return Expansion(n * (xp.log(mse) + 1), summed.gradient / mse, summed.curvature / mse)

    def sse(self, deviance: Array, n: Array) -> Array:
        """The squared error that has this deviance."""
        return n * jnp.maximum(jnp.exp(deviance / n - 1) - _floor(n), 0)

    def noise(self, model: Model, noise: Array, batch: Batch, mse: Array) -> dict[str, Array]:
        """The standard deviations that a simulation of the fit needs."""
        return {"shock": jnp.sqrt(mse)}


class FreeRollout(OneStep):
    """The squared error of a rollout from the first step."""

    starts = 6

    def count(self, run: Panel) -> Array:
        return jnp.sum(run.learnt(run.known[1:]), dtype=float)

    def errors(self, model: Model, run: Panel) -> Float[Array, "move agent"]:
        return jnp.where(run.known[1:], run.opinions[1:] - unroll(model, run, run.moves), 0)

    def noise(self, model: Model, noise: Array, batch: Batch, mse: Array) -> dict[str, Array]:
        return {"shock": jnp.sqrt(squared_error(model, batch) / batch.total(OneStep().count))}


def _floor(like: Array) -> float:
    """Added to a mean squared error, so that a perfect fit has a finite deviance."""
    return attainable(1e-9, like) ** 2
