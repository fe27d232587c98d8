"""Free rollouts of a model on the runs of a dataset."""

from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.models.dynamics import unroll
from jaxod.models.model import Model
from jaxod.models.packing import LARGE, pack, padded, unpack
from jaxod.models.panel import WIDE_VECTORS, Panel

Trajectory = Float[np.ndarray, "*sample step agent"]


def rollout(params: Model, data: Dataset, steps: int | None = None) -> list[Trajectory]:
    """For each run, the opinions `[step, agent]` that the model predicts from the first step on.

    There are `steps` moves, or as many as the run has. An agent with no opinion at all is NaN.

    Example:
        predicted = jaxod.rollout(fit.params, data.test)
    """
    with jax.enable_x64():
        stacks = [_rollouts(params, panel, _moves(panel, steps)) for panel in pack(data)]
    return _trajectories(data, stacks, steps)


def sample_rollouts(
    params: Model, data: Dataset, noise: float, samples: int, seed: int, steps: int | None = None
) -> list[Trajectory]:
    """For each run, `[sample, step, agent]` rollouts with Gaussian shocks, clipped to [−1, 1]."""
    with jax.enable_x64():
        key = jax.random.key(seed)
        stacks = [
            _samples(params, panel, _moves(panel, steps), samples, noise, key)
            for panel in pack(data)
        ]
    return _trajectories(data, stacks, steps)


def _moves(panel: Panel, steps: int | None) -> int:
    if steps is None:
        return panel.moves
    return padded(steps) if steps * panel.source.size < LARGE else steps


@partial(jax.jit, static_argnames="moves", compiler_options=WIDE_VECTORS)
def _rollouts(params: Model, panel: Panel, moves: int) -> Float[Array, "run move agent"]:
    return panel.map(lambda run: unroll(params, run, moves))


@partial(jax.jit, static_argnames=("moves", "samples"))
def _samples(
    params: Model, panel: Panel, moves: int, samples: int, noise: float, key: Array
) -> Float[Array, "run sample move agent"]:
    def sample(run: Panel) -> Array:
        shape = samples, moves, len(run.start)
        shocks = noise * jax.random.normal(jax.random.fold_in(key, run.position), shape)
        return jax.vmap(partial(unroll, params, run, moves))(shocks)

    return panel.map(sample, samples)


def _trajectories(data: Dataset, stacks: list[Array], steps: int | None) -> list[Trajectory]:
    trajectories = []
    for run, moved in zip(data.runs, unpack(data, stacks), strict=True):
        moves, start = len(run.steps) - 1 if steps is None else steps, run.start
        whole = np.empty((*moved.shape[:-2], moves + 1, len(start)))
        whole[..., 0, :], whole[..., 1:, :] = start, moved[..., :moves, :]
        whole[..., np.isnan(start)] = np.nan
        trajectories.append(whole)
    return trajectories
