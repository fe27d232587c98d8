"""One pass over the data: all that the adjacency fit needs is a 5×5 matrix for each γ."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxod.data.dataset import Dataset
from jaxod.fitting import homophily
from jaxod.models.packing import pack, pack_runs, padded
from jaxod.models.panel import WIDE_VECTORS, Panel, Panels
from jaxod.models.profile import neighbour_pull

LANES = 8
"""How many values of γ share the last pass; and any pass on a large graph, to bound the memory."""


class GramPass:
    """The runs of some datasets, ready for the devices; calling it gives their Gram matrices."""

    def __init__(self, datasets: Sequence[Dataset], devices: Sequence[jax.Device] | None) -> None:
        runs = [run for data in datasets for run in data.runs]
        self.groups = padded(len(datasets))
        self.mesh = None if devices is None else jax.sharding.Mesh(np.array(devices), "run")
        if self.mesh is None:
            self.panels = pack(datasets[0]) if self.groups == 1 else pack_runs(runs)
            # Small arrays cross sooner as the arguments of each pass; the others cross once.
            if sum(panel.source.size for panel in self.panels) > 2**16:
                self.panels = jax.device_put(self.panels)
        else:
            by_run = jax.NamedSharding(self.mesh, jax.P("run"))
            self.panels = jax.tree.map(
                lambda array: jax.make_array_from_callback(array.shape, by_run, array.__getitem__),
                pack_runs(runs, self.mesh.size),
            )
        group = np.repeat(np.arange(len(datasets)), [len(data.runs) for data in datasets])
        slots = sum(len(panel.position) for panel in self.panels)
        self.group = np.pad(group, (0, slots - len(runs)))

    def __call__(self, gamma: Float[Array | np.ndarray, "group lane"]) -> Array:
        return grams(self.panels, self.group, gamma, self.mesh)

    def on_grid(self) -> list[Float[Array, "group lane corner corner"]]:
        """The matrices at each γ of the grid, in one pass or in several."""
        large = max(panel.source.shape[-1] for panel in self.panels) > 2**14
        passes = homophily.GRID.reshape(-1, LANES if large else homophily.POINTS)
        return [self(np.tile(gamma, (self.groups, 1))) for gamma in passes]


def run_grams(
    run: Panel, gamma: Float[Array, " lane"], moves: Int[Array, ""]
) -> Float[Array, "lane corner corner"]:
    """Σ r·rᵀ over the run's transitions, where r is each corner less the next opinion."""

    def add_move(t: Array, sums: tuple) -> tuple:
        z, counted = run.opinions[t], run.counted(t)
        corners = jnp.stack([z, z, run.initial, jnp.ones_like(z), -jnp.ones_like(z)])
        plain = (corners - run.opinions[t + 1]) * counted
        pull = neighbour_pull(z, run.graph(t).among(run.known[t]), gamma) * counted[:, None]
        terms = plain @ plain.T, plain @ pull, jnp.sum(pull**2, axis=0)
        return tuple(map(jnp.add, sums, terms))

    zeros = jnp.zeros((5, 5)), jnp.zeros((5, len(gamma))), jnp.zeros(len(gamma))
    plain, cross, square = jax.lax.fori_loop(0, moves, add_move, zeros)
    # Only the neighbours' corner depends on γ: its residual is the plain one plus the pull.
    neighbours = jnp.eye(5)[1]
    cross = cross.T[:, :, None] * neighbours
    return plain + cross + cross.mT + square[:, None, None] * jnp.diag(neighbours)


@partial(jax.jit, static_argnames="mesh", compiler_options=WIDE_VECTORS)
def grams(
    panels: Panels,
    group: Int[Array, " run"],
    gamma: Float[Array, "group lane"],
    mesh: jax.sharding.Mesh | None = None,
) -> Float[Array, "group lane corner corner"]:
    """The Gram matrices of each group of runs, at that group's values of γ.

    With a mesh, each device takes its share of the runs, and only these matrices cross.
    """

    def local(panels: Panels, group: Array, gamma: Array) -> Array:
        total = jnp.zeros((*gamma.shape, 5, 5))
        for panel in panels:
            own = group[panel.position]
            # Stopping at the last known step makes the padding after it free.
            moves = jnp.max(panel.known.any(axis=(0, 2)) * jnp.arange(panel.known.shape[1]))
            each = panel.map(partial(run_grams, moves=moves), gamma.shape[1], gamma[own])
            total = total.at[own].add(each)
        return total if mesh is None else jax.lax.psum(total, "run")

    if mesh is None:
        return local(panels, group, gamma)
    specs = jax.P("run"), jax.P(), jax.P()
    sharded = jax.shard_map(local, mesh=mesh, in_specs=specs, out_specs=jax.P(), check_vma=False)
    return sharded(panels, group, gamma)
