"""The paper's family of models:

z(t+1) = λ_self·z(t) + λ_neigh·H(A, z(t), γ)·z(t) + λ_0·z(0) + λ_b·b
H_ij ∝ A_ij·exp(−γ·|z_i − z_j|)
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from jaxod.models.constraints import Interval, Simplex
from jaxod.models.graph import Graph
from jaxod.models.model import Model

NEGLIGIBLE = 1e-6
"""A weight below this counts as zero when deciding what the data can fix."""

GAMMA_LIMIT = 100.0
LAMBDAS = ("lambda_self", "lambda_neigh", "lambda_0", "lambda_b")

TERMS: dict[str, tuple[str, ...]] = {
    "dg": ("lambda_self", "lambda_neigh"),
    "fj": ("lambda_self", "lambda_neigh", "lambda_0"),
    "fj+bias": (*LAMBDAS, "b"),
    "dg+homo": ("lambda_self", "lambda_neigh", "gamma"),
    "fj+homo": ("lambda_self", "lambda_neigh", "lambda_0", "gamma"),
    "fj+homo+bias": (*LAMBDAS, "b", "gamma"),
    "bias": ("lambda_self", "lambda_b", "b"),
    "bias+init": ("lambda_self", "lambda_0", "lambda_b", "b"),
}
"""The parameters that each named model leaves free. The others are zero."""


def neighbour_pull(
    z: Float[Array, " agent"], graph: Graph, gamma: Float[ArrayLike, "*gamma"]
) -> Float[Array, "agent *gamma"]:
    """H(A, z, γ)·z − z: how far each agent is from those it hears, for one γ or a vector."""
    gaps = graph.gaps(z)
    distance = jnp.abs(gaps)
    if distance.dtype != jnp.float64:
        # exp(−200) underflows in float32. Measuring from the nearest neighbour leaves H as it is.
        nearest = jax.lax.stop_gradient(graph.least(distance))[graph.target]
        distance = jnp.where(graph.weight > 0, distance - nearest, 0)
    axes = range(2, 2 + jnp.ndim(gamma))
    affinity = jnp.exp(-jnp.expand_dims(distance, axes) * gamma)
    return graph.average(jnp.expand_dims(gaps, axes), affinity)


class Profile(Model):
    """How much an agent keeps its opinion, and heeds its neighbours, its first opinion and a bias.

    Attributes:
        b: the opinion that the bias pulls towards.
        gamma: homophily, or how strongly like-minded neighbours are preferred.

    Example:
        jaxod.Profile(lambda_self=0.6, lambda_neigh=0.1, lambda_b=0.3, b=0.5)
    """

    lambda_self: Float[ArrayLike, ""] = 0.0
    lambda_neigh: Float[ArrayLike, ""] = 0.0
    lambda_0: Float[ArrayLike, ""] = 0.0
    lambda_b: Float[ArrayLike, ""] = 0.0
    b: Float[ArrayLike, ""] = 0.0
    gamma: Float[ArrayLike, ""] = 0.0

    constraints = (Simplex(*LAMBDAS), Interval("b", -1, 1), Interval("gamma", 0, GAMMA_LIMIT))

    def step(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> Float[Array, " agent"]:
        neighbours = z + neighbour_pull(z, graph, self.gamma)
        return (
            self.lambda_self * z
            + self.lambda_neigh * neighbours
            + self.lambda_0 * z0
            + self.lambda_b * self.b
        )
