"""Bounded confidence, after Hegselmann and Krause (2002)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from jaxod.models.constraints import Interval
from jaxod.models.graph import Graph
from jaxod.models.model import Model


class BoundedConfidence(Model):
    """Agents move towards the mean of their own opinion and of those near it that they hear.

    Attributes:
        radius: how far off an opinion may be, on the scale [−1, 1], and still count.
        rate: the share of the way that an agent goes in one step.
        softness: the width of the threshold. A fit keeps it above zero, to have a gradient.

    Example:
        original = jaxod.BoundedConfidence(radius=0.4, rate=1, softness=0)
    """

    radius: Float[ArrayLike, ""] = 0.5
    rate: Float[ArrayLike, ""] = 0.5
    softness: Float[ArrayLike, ""] = 0.1

    constraints = (
        Interval("radius", 0, 2),
        Interval("rate", 0, 1),
        Interval("softness", 0.002, 0.5),
    )

    def step(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> Float[Array, " agent"]:
        gaps = graph.gaps(z)
        trust = jax.nn.sigmoid((self.radius - jnp.abs(gaps)) / (self.softness + 1e-12))
        # An agent counts as much as its average neighbour, whatever the units of the weights.
        neighbours = graph.total(1 / jnp.where(graph.weight > 0, graph.weight, 1))
        own = 1 / jnp.maximum(neighbours, 1)
        return z + self.rate * graph.average(trust * gaps) / (own + graph.average(trust))
