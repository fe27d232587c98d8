"""What fits, errors and reports need to know about a model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from typing import ClassVar

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from jaxod.models.constraints import Constraint
from jaxod.models.graph import Graph


class Model(eqx.Module):
    """An update rule, whose fields are its parameters.

    Example:
        class Conformist(jaxod.Model):
            rate: float = 0.5
            constraints = (jaxod.Interval("rate", 0, 1),)

            def step(self, z, z0, graph):
                return z + self.rate * graph.average(graph.gaps(z))
    """

    constraints: ClassVar[Sequence[Constraint]] = ()

    @abstractmethod
    def step(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> Float[Array, " agent"]:
        """The next opinions, from the present ones and the first. None of them is NaN."""

    def linearise(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> tuple[Float[Array, " agent"], Float[Array, "agent agent"], Float[Array, "agent ..."]]:
        """The next opinions, and their slopes in z and in z0, for the `latent` method.

        A model may override this with a quicker formula, and give z0's slopes as a diagonal.
        """
        by_z, by_z0 = jax.jacrev(self.step, (0, 1))(z, z0, graph)
        return self.step(z, z0, graph), by_z, by_z0

    def require_kinds(self, kinds: int) -> None:
        """Refuse data with this many kinds of agent, or none, if the model cannot run on them."""

    def summary(self, kinds: Sequence[str] = ()) -> dict[str, float]:
        """The parameters as named numbers. A vector gives `name[kind]`, or else `name[0]`."""
        numbers = {}
        for field in fields(self):
            if field.metadata.get("static"):
                continue
            value = np.asarray(getattr(self, field.name), dtype=float)
            labels = kinds if value.shape == (len(kinds),) else range(value.size)
            for label, number in zip(labels, value.flat, strict=True):
                numbers[f"{field.name}[{label}]" if value.ndim else field.name] = float(number)
        return numbers
