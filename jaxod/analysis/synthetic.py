"""Trajectories from known parameters, for checking what a method can recover."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxod.analysis.rollouts import rollout, sample_rollouts
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.data.run import Edges, Run
from jaxod.models.model import Model
from jaxod.models.packing import pack, unpack
from jaxod.models.panel import Panel


def generate(
    params: Model,
    *,
    runs: int = 24,
    test_runs: int = 0,
    agents: int = 30,
    steps: int = 10,
    degree: float = 6,
    shared_graph: bool = False,
    noise: float = 0.0,
    measurement_noise: float = 0.0,
    seed: int = 0,
) -> Dataset:
    """Runs of a model on random directed graphs, from uniformly random opinions.

    Args:
        runs, test_runs: how many runs to train on, and how many more to hold out.
        steps: the number of moves. `degree` is the mean number of neighbours heard.
        noise: the standard deviation of shocks, which later steps inherit.
        measurement_noise: that of errors in the record alone. Both are clipped to [−1, 1].

    Example:
        data = jaxod.generate(jaxod.Profile(lambda_self=0.7, lambda_neigh=0.3), noise=0.05)
    """
    if runs < 1 or agents < 2 or steps < 1:
        raise InputError("Generating needs at least one run, two agents and one step.")
    rng = np.random.default_rng(seed)
    names, common = np.arange(agents).astype(str), random_edges(agents, degree, rng)
    starts = Dataset(
        tuple(
            Run(
                name=str(run),
                agents=names,
                steps=[0],
                opinions=rng.uniform(-1, 1, (1, agents)),
                edges=common if shared_graph else random_edges(agents, degree, rng),
                split="train" if run < runs else "test",
            )
            for run in range(runs + test_runs)
        )
    )
    if noise:
        paths = [path[0] for path in sample_rollouts(params, starts, noise, 1, seed, steps)]
    else:
        paths = rollout(params, starts, steps)
    if measurement_noise:
        paths = [np.clip(rng.normal(path, measurement_noise), -1, 1) for path in paths]
    return starts.with_runs(
        replace(run, opinions=path, steps=range(steps + 1))
        for run, path in zip(starts.runs, paths, strict=True)
    )


def replicate(
    params: Model, data: Dataset, seed: int, shock: float, measurement: float = 0.0
) -> Dataset:
    """The same study over again, were the model true: the same starts, graphs and gaps.

    Nothing is clipped, since the estimators assume no clipping.
    """
    rng = np.random.default_rng(seed)
    with jax.enable_x64():
        stacks = [
            _replica(params, panel, rng.normal(0, shock, panel.opinions.shape))
            for panel in pack(data)
        ]
    runs = []
    for run, path in zip(data.runs, unpack(data, stacks), strict=True):
        path = rng.normal(path[: len(run.steps)], measurement)
        runs.append(replace(run, opinions=np.where(np.isnan(run.opinions), np.nan, path)))
    return data.with_runs(runs)


@jax.jit
def _replica(params: Model, panel: Panel, shocks: Array) -> Float[Array, "run step agent"]:
    def path(run: Panel, shocks: Array) -> Array:
        def move(z: Array, t: Array) -> tuple[Array, Array]:
            moved = params.step(z, run.initial, run.graph(t).among(run.known[t])) + shocks[t]
            z = jnp.where(run.counted(t), moved, run.opinions[t + 1])
            return z, z

        return jnp.vstack([run.opinions[0], run.scan(move, run.opinions[0])[1]])

    return panel.map(path, 1, shocks)


def random_edges(agents: int, degree: float, rng: np.random.Generator) -> Edges:
    """A directed graph in which everybody hears somebody, and about `degree` others on average."""
    heard = 1 + rng.poisson(max(degree - 1, 0), agents)
    target = np.repeat(np.arange(agents), heard)
    source = (target + rng.integers(1, agents, len(target))) % agents
    target, source = np.divmod(np.unique(target * agents + source), agents)
    return Edges(source.astype(np.int32), target.astype(np.int32), np.ones(len(source)))
