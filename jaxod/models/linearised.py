"""The paper's equation as matrices, for a filter that carries uncertainty through a move."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from jaxod.models.graph import Graph


def influence(
    z: Float[Array, " agent"],
    graph: Graph,
    lambda_self: Float[ArrayLike, "#agent"],
    lambda_neigh: Float[ArrayLike, "#agent"],
    gamma: Float[ArrayLike, ""],
) -> Float[Array, "agent agent"]:
    """λ_self·I + λ_neigh·H(A, z, γ), in which an agent who hears nobody hears itself.

    This is the slope of a move with H held still. H's own slope jumps wherever two opinions
    cross, and would tear the likelihood there.
    """
    own = jnp.eye(len(z))
    ties = jnp.zeros_like(own).at[graph.target, graph.source].add(graph.weight)
    ties += own * (ties.sum(axis=1) == 0)
    distance = jnp.abs(z - z[:, None])
    affinity = ties * jnp.exp(-distance * gamma)
    heard = affinity * (lambda_neigh / affinity.sum(axis=1))[:, None]
    return own * lambda_self + heard
