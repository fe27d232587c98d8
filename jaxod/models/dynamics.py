"""Running any model on data: one move at a time, or freely from the start."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.models.model import Model
from jaxod.models.packing import pack
from jaxod.models.panel import Panel, Panels, per_run


def residuals(model: Model, run: Panel) -> Float[Array, "move agent"]:
    """Each observed opinion less its one-step prediction; zero where the move does not count."""

    def move(_: None, t: Array) -> tuple[None, Array]:
        predicted = model.step(run.opinions[t], run.initial, run.graph(t).among(run.known[t]))
        return None, jnp.where(run.counted(t), run.opinions[t + 1] - predicted, 0)

    return run.scan(move, None)[1]


def unroll(
    model: Model, run: Panel, steps: int, shocks: Float[Array, "move agent"] | None = None
) -> Float[Array, "move agent"]:
    """The opinions after each of `steps` free moves. With shocks, they are clipped to [−1, 1]."""

    def move(z: Array, t: Array) -> tuple[Array, Array]:
        z = model.step(z, run.initial, run.graph(t).among(run.present))
        if shocks is not None:
            z = jnp.clip(z + shocks[t], -1, 1)
        return z, z

    return run.scan(move, run.start, steps)[1]


@jax.jit
def squared_errors(model: Model, panels: Panels) -> Float[Array, " run"]:
    """The one-step loss of each run."""
    return per_run(lambda run: jnp.sum(residuals(model, run) ** 2), panels)


def loss(params: Model, data: Dataset) -> Float[Array, ""]:
    """The sum of squared one-step errors over the train runs, which `Fit.sse` reports.

    It works under `jax.grad`, `jax.vmap` and `jax.jit`, in the caller's precision.

    Example:
        jax.grad(jaxod.loss)(fit.params, data).gamma
    """
    return squared_errors(params, pack(data.train)).sum()
