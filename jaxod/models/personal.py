"""The paper's equation without homophily, with weights and a bias of its own for each agent."""

from jaxtyping import Array, ArrayLike, Float

from jaxod.models.constraints import Diamond, Interval, Simplex
from jaxod.models.graph import Graph
from jaxod.models.model import Model
from jaxod.models.profile import LAMBDAS


class Personal(Model):
    """The population's profile, which agents scatter around. Theirs are in `Fit.by_agent`."""

    lambda_self: Float[ArrayLike, ""] = 0.25
    lambda_neigh: Float[ArrayLike, ""] = 0.25
    lambda_0: Float[ArrayLike, ""] = 0.25
    lambda_b: Float[ArrayLike, ""] = 0.25
    b: Float[ArrayLike, ""] = 0.0

    constraints = (Simplex(*LAMBDAS), Interval("b", -1, 1))
    per_agent = (*LAMBDAS, "b")

    def step(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> Float[Array, " agent"]:
        heard = z + graph.average(graph.gaps(z))
        own = self.lambda_self * z + self.lambda_0 * z0
        return own + self.lambda_neigh * heard + self.lambda_b * self.b


class FramedPersonal(Personal):
    """The same, with a pull towards whatever the prompt claims that all agents share."""

    b_framing: Float[ArrayLike, ""] = 0.0

    constraints = (Simplex(*LAMBDAS), Diamond(("b", "b_framing")))  # type: ignore[assignment]

    def step(
        self, z: Float[Array, " agent"], z0: Float[Array, " agent"], graph: Graph
    ) -> Float[Array, " agent"]:
        return super().step(z, z0, graph) + self.lambda_b * self.b_framing * graph.framing
