"""The paper's equation for a population of several kinds, such as people and bots."""

from __future__ import annotations

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.models.constraints import Interval, Simplex
from jaxod.models.graph import Graph
from jaxod.models.linearised import influence
from jaxod.models.model import Model
from jaxod.models.profile import GAMMA_LIMIT, LAMBDAS, neighbour_pull


def _vector(values: ArrayLike | list[float]) -> ArrayLike:
    return np.array(values, float) if isinstance(values, list | tuple) else values


class MixedProfile(Model):
    """Weights and a bias for each kind of agent, in the order of `Dataset.kinds`, and one γ.

    Example:
        jaxod.MixedProfile(
            lambda_self=[0.9, 0.4], lambda_neigh=[0.1, 0.2], lambda_0=[0, 0],
            lambda_b=[0, 0.4], b=[0, 0.8],
        )
    """

    lambda_self: Float[ArrayLike, " kind"] = eqx.field(converter=_vector)
    lambda_neigh: Float[ArrayLike, " kind"] = eqx.field(converter=_vector)
    lambda_0: Float[ArrayLike, " kind"] = eqx.field(converter=_vector)
    lambda_b: Float[ArrayLike, " kind"] = eqx.field(converter=_vector)
    b: Float[ArrayLike, " kind"] = eqx.field(converter=_vector)
    gamma: Float[ArrayLike, ""] = 0.0

    constraints = (Simplex(*LAMBDAS), Interval("b", -1, 1), Interval("gamma", 0, GAMMA_LIMIT))

    @classmethod
    def even(cls, data: Dataset) -> MixedProfile:
        """Equal weights for each of the dataset's kinds, as the start of a fit."""
        if not data.kinds:
            raise InputError(
                "The model 'mixed' needs each agent's kind. Put an agents.csv, with the columns "
                "agent and kind, in the dataset's folder."
            )
        quarter = np.full(len(data.kinds), 0.25)
        return cls(quarter, quarter, quarter, quarter, b=np.zeros(len(data.kinds)))

    def step(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> Float[Array, " agent"]:
        own, neighbours, initial, bias, b = self._by_agent(graph)
        heard = z + neighbour_pull(z, graph, self.gamma)
        return own * z + neighbours * heard + initial * z0 + bias * b

    def linearise(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> tuple[Array, Array, Array]:
        own, neighbours, initial, bias, b = self._by_agent(graph)
        slopes = influence(z, graph, own, neighbours, self.gamma)
        return slopes @ z + initial * z0 + bias * b, slopes, initial

    def _by_agent(self, graph: Graph) -> Float[Array, "5 agent"]:
        by_kind = jnp.array([getattr(self, name) for name in (*LAMBDAS, "b")])
        # A kind that has no parameters gives NaN, and never those of another kind.
        return jnp.take(by_kind, graph.kind, axis=1, mode="fill")
