"""The loss and the free rollouts of a model, on a batch or on a dataset."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.mapping import Effort, Static, padded, stage, sweep
from jaxod.models.batch import Batch
from jaxod.models.choice import Choice
from jaxod.models.dynamics import deviance, squared_error, unroll
from jaxod.models.model import Model
from jaxod.models.packing import LARGE, kept, unpack
from jaxod.models.panel import Panel, fresh

Trajectory = Float[np.ndarray, "*sample step agent"]


def loss(params: Model, data: Batch | Dataset) -> Float[Array, ""]:
    """The one-step loss of a model, under `jax.grad`, `jax.vmap` and `jax.jit`.

    Args:
        params: the model, such as `fit.params`.
        data: a batch, or a dataset, whose train runs are taken.

    Returns:
        The sum of squared one-step errors, in the caller's precision; for a `Choice`, the deviance.

    Example:
        jax.grad(jaxod.loss)(fit.params, data).gamma
    """
    batch = _checked(params, data.train if isinstance(data, Dataset) else data)
    return _loss(*fresh((params, batch.bare())))


def rollout(params: Model, data: Batch | Dataset, steps: int | None = None) -> Any:
    """Run a model forward from the first opinions, without noise.

    Args:
        params: the model, such as `fit.params`.
        data: the graphs and the first opinions.
        steps: how many moves to make; by default as many as the data have.

    Returns:
        The opinions on [−1, 1], the first step included; NaN for an agent with no opinion at all.
        A batch gives one JAX array `[run, step, agent]`, under `jax.grad`, `jax.vmap` and
        `jax.jit`. A dataset gives a NumPy array `[step, agent]` for each run.

    Example:
        predicted = jaxod.rollout(fit.params, data.test)
    """
    if steps is not None and steps < 0:
        raise InputError(f"steps is {steps}; give 0 or more.")
    if isinstance(data, Dataset) and not data.runs:
        return []
    batch = _checked(params, data)
    if isinstance(data, Batch):
        return _of_batch(
            *fresh((params, batch)), Static(batch.shape[1] - 1 if steps is None else steps)
        )
    panels = [(panel, _moves(panel, steps)) for panel in batch.panels]
    long = sum(moves * panel.source[:, 0].size for panel, moves in panels) > LARGE
    stacks, paths = sweep(Partial(_long_job if long else _short_job, params), panels), []
    for run, moved in zip(data.runs, unpack(data, stacks), strict=True):
        later = moved[: len(run.steps) - 1 if steps is None else steps]
        paths.append(np.vstack([run.start, later + 0 * run.start]))  # NaN stays NaN
    return paths


def _checked(params: Model, data: Batch | Dataset) -> Batch:
    if not isinstance(params, Model):
        raise InputError(f"Expected parameters, such as `fit.params`, not {type(params).__name__}.")
    if not isinstance(data, Batch | Dataset):
        raise InputError(f"Expected a Batch or a Dataset, not {type(data).__name__}.")
    if isinstance(data, Dataset) and not data.runs:
        raise InputError("There are no train runs. For held-out runs, pass `data.test.batch()`.")
    batch = data if isinstance(data, Batch) else kept(data)
    params.require_kinds(batch.kinds)
    return batch


@jax.jit
def _loss(params: Model, batch: Batch) -> Float[Array, ""]:
    return deviance(params, batch) if isinstance(params, Choice) else squared_error(params, batch)


@jax.jit
def _of_batch(params: Model, batch: Batch, moves: Static) -> Float[Array, "run step agent"]:
    runs, _, agents = batch.shape
    paths = jnp.full((runs, moves + 1, agents), jnp.nan)
    for panel in batch.panels:
        path = jnp.concatenate([panel.start[:, None], _free(params, (panel, moves))], axis=1)
        path = jnp.where(panel.present[:, None], path, jnp.nan)[..., :agents]
        paths = paths.at[panel.position, :, : path.shape[-1]].set(path, mode="drop")
    return paths


def _moves(panel: Panel, steps: int | None) -> Static:
    if steps is None:
        return Static(panel.moves)
    return Static(padded(steps) if steps * panel.source.size < LARGE else steps)


def _free(params: Model, job: tuple[Panel, Static]) -> Float[Array, "run move agent"]:
    panel, moves = job
    return panel.map(lambda run: unroll(params, run, moves))


_short_job, _long_job = stage(_free), stage(_free, Effort.MOST)
