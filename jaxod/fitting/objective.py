"""The loss of each method, expanded to second order for each run."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.fitting import latent
from jaxod.fitting.coordinates import Layout
from jaxod.models.dynamics import residuals, unroll
from jaxod.models.packing import pack
from jaxod.models.panel import Panel, Panels, per_run
from jaxod.solvers.descent import Expansion, in_lanes

FLOOR = 1e-18
"""Added to a mean squared error, so that a perfect fit has a finite deviance."""


class Objective:
    """The deviance of one method's loss on one dataset, as a function of a model's coordinates.

    For a squared error that is n·log(sse/n) + n: the deviance under Gaussian errors of the best
    variance. For `latent`, the last two coordinates are the noise.

    Attributes:
        counts: how many terms each run adds.
        work: roughly the operations in one evaluation, for each coordinate.
    """

    def __init__(self, data: Dataset, method: str, layout: Layout) -> None:
        self.method, self.layout, panels = method, layout, pack(data)
        self.work = sum(p.opinions.size + p.known.shape[1] * p.source[:, 0].size for p in panels)
        if method == "one-step":
            self.counts = np.array([run.transitions for run in data.runs])
        else:
            self.counts = np.array([np.isfinite(run.opinions[1:]).sum() for run in data.runs])
        if method == "latent":
            panels = tuple(latent.trimmed(panel, data) for panel in panels)
        self.panels = jax.device_put(panels)
        # On a CPU, a batch of starts saves only the overhead of a call, and idle lanes cost time.
        if jax.default_backend() == "cpu":
            self.lanes = 2 if method != "latent" and self.work < 2**18 else 1
        else:
            self.lanes = int(np.clip(2**23 // self.work, 1, 4 if method == "latent" else 32))

    def __call__(
        self,
        points: Float[np.ndarray, "batch coordinate"],
        weights: Float[np.ndarray, "batch run"] | None = None,
    ) -> Expansion:
        """The deviance at each point, with each run counted once or as often as `weights` say."""
        weights = np.ones((len(points), len(self.counts))) if weights is None else weights

        def evaluate(points: np.ndarray, weights: np.ndarray) -> Expansion:
            parts = self.by_run(points)
            return Expansion(*(np.einsum("br,br...->b...", weights, part) for part in parts))

        return self.deviance(in_lanes(evaluate, self.lanes, points, weights), weights @ self.counts)

    def by_run(self, points: Float[np.ndarray, "batch coordinate"]) -> Expansion:
        """Each run's own loss at each point, as `[batch, run, ...]`."""
        expand = partial(_expand, self.layout, self.method, self.panels)
        parts = in_lanes(expand, self.lanes, points)
        return Expansion(*(part[:, : len(self.counts)] for part in parts))

    def deviance(self, summed: Expansion, n: Float[np.ndarray, " batch"]) -> Expansion:
        """From the summed losses of runs that have `n` terms in all."""
        if self.method == "latent":
            return summed
        with np.errstate(invalid="ignore"):
            mse = summed.value / np.maximum(n, 1) + FLOOR
            slopes = summed.gradient / mse[:, None], summed.curvature / mse[:, None, None]
            return Expansion(n * (np.log(mse) + 1), *slopes)

    def sse(self, deviance: float) -> float:
        """The squared error that has this deviance."""
        n = self.counts.sum()
        return float(n * max(np.exp(deviance / n - 1) - FLOOR, 0))


def _loss(layout: Layout, method: str, run: Panel, point: Array) -> tuple[Array, Array]:
    """A run's loss, and an array whose derivatives' Gram matrix estimates the curvature."""
    model = layout.model(point)
    if method == "latent":
        return latent.deviance(model, point[-2:], run)
    if method == "rollout":
        errors = jnp.where(run.known[1:], run.opinions[1:] - unroll(model, run, run.moves), 0)
    else:
        errors = residuals(model, run)
    return jnp.sum(errors**2), np.sqrt(2) * errors


@partial(jax.jit, static_argnames=("layout", "method"))
def _expand(
    layout: Layout, method: str, panels: Panels, points: Float[Array, "lane coordinate"]
) -> Expansion:
    def expand(point: Array, run: Panel) -> Expansion:
        def along(direction: Array) -> tuple:
            return jax.jvp(partial(_loss, layout, method, run), (point,), (direction,))

        (value, _), (gradient, roots) = jax.vmap(along, out_axes=(None, 0))(jnp.eye(len(point)))
        roots = roots.reshape(len(point), -1)
        return Expansion(value, gradient, roots @ roots.T)

    copies = points.size * (max(p.kind.shape[1] for p in panels) if method == "latent" else 1)
    return jax.vmap(lambda point: per_run(partial(expand, point), panels, copies))(points)
