"""The eight named models, in coordinates that suit a gradient fit."""

from __future__ import annotations

from collections.abc import Collection

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxod.fitting.corners import CORNERS, free_corners, to_profile
from jaxod.models.constraints import Interval, Simplex
from jaxod.models.graph import Graph
from jaxod.models.linearised import influence
from jaxod.models.model import Model
from jaxod.models.profile import GAMMA_LIMIT, NEGLIGIBLE, TERMS, Profile, neighbour_pull

NAMES = (*CORNERS, "gamma")
"""The parameter that each coordinate goes to."""


class CornerProfile(Model):
    """A `Profile` as weights on five corners, and log(1 + γ).

    With λ_b and b as coordinates, a fit could stick at λ_b = 0 with b on the wrong side.
    """

    weights: Float[Array, " corner"]
    log_gamma: Float[ArrayLike, ""]

    constraints = (Simplex("weights"), Interval("log_gamma", 0, float(np.log1p(GAMMA_LIMIT))))

    def step(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> Float[Array, " agent"]:
        own, neighbours, initial, up, down = self.weights
        pull = neighbour_pull(z, graph, jnp.expm1(self.log_gamma))
        return own * z + neighbours * (z + pull) + initial * z0 + up - down

    def linearise(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> tuple[Array, Array, Array]:
        own, neighbours, initial, up, down = self.weights
        slopes = influence(z, graph, own, neighbours, jnp.expm1(self.log_gamma))
        return slopes @ z + initial * z0 + up - down, slopes, jnp.full(len(z), initial)

    @classmethod
    def of(cls, profile: Model) -> CornerProfile:
        """The same dynamics as a `Profile`."""
        own, neighbours, initial, bias, b, gamma = profile.summary().values()
        weights = np.array([own, neighbours, initial, bias * (1 + b) / 2, bias * (1 - b) / 2])
        return cls(weights, np.log1p(gamma))  # type: ignore[arg-type]

    def profile(self) -> Profile:
        """The same dynamics in the paper's parameters. A γ that has no effect is zero."""
        weights = np.asarray(self.weights)
        gamma = np.expm1(np.asarray(self.log_gamma) * (weights[1] > 0))
        return to_profile(weights, np.minimum(gamma.round(12), GAMMA_LIMIT))


def free_coordinates(model: str) -> Bool[np.ndarray, " coordinate"]:
    """The coordinates that a named model may move from zero."""
    return np.append(free_corners(model), "gamma" in TERMS[model])


def loose_terms(model: str, params: Model, loose: Collection[str]) -> tuple[str, ...]:
    """The model's unidentified parameters, given those of `NAMES` along which the loss is flat."""
    values, terms = params.summary(), set(loose)
    if "lambda_b" in terms or values["lambda_b"] < NEGLIGIBLE:
        terms.add("b")
    if values["lambda_neigh"] < NEGLIGIBLE:
        terms.add("gamma")
    return tuple(name for name in TERMS[model] if name in terms)
