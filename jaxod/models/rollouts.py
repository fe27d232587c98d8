"""The loss and the free rollouts of a model, on a batch or on a dataset."""

from itertools import product, starmap
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.mapping import BUDGET, Static, padded, stage, sweep
from jaxod.models.batch import Batch
from jaxod.models.choice import Choice
from jaxod.models.dynamics import deviance, squared_error, unroll
from jaxod.models.model import Drawn, Model, with_fields
from jaxod.models.packing import LARGE, kept, unpack
from jaxod.models.panel import Panel, fresh
from jaxod.models.shocks import Shocks

Trajectory = Float[np.ndarray, "*sample step agent"]


def loss(params: Model, data: Batch | Dataset) -> Float[Array, ""]:
    """The sum of squared one-step errors, over a batch or over the train runs of a dataset.

    For a `Choice` it is the deviance. It works under `jax.grad`, `jax.vmap` and `jax.jit`, in the
    caller's precision.

    Example:
        jax.grad(jaxod.loss)(fit.params, data).gamma
    """
    batch = _checked(params, data.train if isinstance(data, Dataset) else data)
    return _loss(*fresh((params, batch.bare())))


def rollout(params: Model, data: Batch | Dataset, steps: int | None = None) -> Any:
    """The opinions that the model predicts from the first step on, that step included.

    There are `steps` moves, or as many as the data have. An agent with no opinion at all is NaN.
    A batch gives one JAX array `[run, step, agent]`, under `jax.grad`, `jax.vmap` and `jax.jit`.
    A dataset gives a NumPy array `[step, agent]` for each run.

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
    paths = _blanks(data, steps)
    for path, moved in zip(
        paths, unpack(data, sweep(Partial(_free_stage, params), panels)), strict=True
    ):
        _record(path, moved)
    return paths


def sample_rollouts(
    params: Model,
    data: Dataset,
    shocks: Shocks,
    samples: int,
    seed: int,
    steps: int | None = None,
    drawn: Drawn | None = None,
) -> list[Trajectory]:
    """For each run, `[sample, step, agent]` rollouts with shocks, clipped to [−1, 1].

    The samples take their parameters from `drawn` in turn.
    """
    paths, panels = _blanks(data, steps, samples), _checked(params, data).panels
    size = sum(_moves(panel, steps) * panel.start.size for panel in panels)
    together = Static(min(samples, max(BUDGET // (16 * size), 1)))
    firsts = range(0, samples, together)
    earlier = np.array([0 if run.past is None else len(run.past) for run in data.runs])

    def job(first: int, panel: Panel) -> tuple:
        moves, own = _moves(panel, steps), first + np.arange(together)
        at = earlier.take(panel.position, mode="clip")[:, None] + np.arange(moves)
        values = {name: each.take(own, axis=0, mode="wrap") for name, each in (drawn or {}).items()}
        return panel, moves, first, np.take(shocks.sizes, at, mode="clip"), values

    jobs = starmap(job, product(firsts, panels))
    stacks = sweep(Partial(_noisy, params, shocks.lasting, seed, together), jobs)
    for first in firsts:
        for path, moved in zip(paths, unpack(data, [next(stacks) for _ in panels]), strict=True):
            _record(path[first : first + together], moved[: samples - first])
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


_free_stage = stage(_free, tight=True)


@stage
def _noisy(
    params: Model, lasting: float, seed: int, samples: Static, job: tuple
) -> Float[Array, "run sample move agent"]:
    panel, moves, first, sizes, drawn = job

    def sample(run: Panel, sizes: Float[Array, " move"]) -> Array:
        key = jax.random.fold_in(jax.random.key(seed + first * 2**31), run.position)
        anew = jax.random.normal(key, (samples, moves, len(run.start)))
        own = jax.random.normal(jax.random.fold_in(key, 1), (samples, 1, len(run.start)))
        shocks = sizes[:, None] * (jnp.sqrt(lasting) * own + jnp.sqrt(1 - lasting) * anew)
        return jax.vmap(lambda values, each: unroll(with_fields(params, values), run, moves, each))(
            drawn, shocks
        )

    return panel.map(sample, samples, sizes)


def _blanks(data: Dataset, steps: int | None, *samples: int) -> list[Trajectory]:
    """Room for each run's path, with the start filled in."""
    paths = []
    for run in data.runs:
        length = len(run.steps) if steps is None else steps + 1
        paths.append(np.empty((*samples, length, len(run.agents))))
        paths[-1][..., 0, :] = run.start
    return paths


def _record(path: Trajectory, moved: np.ndarray) -> None:
    """Fill in the moves. Adding zero times the start keeps an agent with no opinion NaN."""
    np.add(moved[..., : path.shape[-2] - 1, :], 0 * path[..., :1, :], out=path[..., 1:, :])
