"""One pass over the data: all that the adjacency fit needs is a 5×5 matrix for each γ."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxod.models.panel import Panel, Panels
from jaxod.models.profile import neighbour_pull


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


@partial(jax.jit, static_argnames="mesh")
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
