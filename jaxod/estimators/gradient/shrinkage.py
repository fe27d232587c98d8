"""Parameters of each agent's own, as normal scatter around the population's (empirical Bayes).

To first order an agent's errors are r = J·u + shock, where u is its departure from the
population and J the slopes of its predictions. With u integrated out they have the covariance
σ²·I + J·diag(τ)·Jᵀ, and the fit maximises that likelihood over the population, σ² and τ.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.tree_util import Partial
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, quote
from jaxod.estimators.gradient.estimator import Descent
from jaxod.estimators.gradient.objectives import OneStep
from jaxod.estimators.interface import Optima
from jaxod.mapping import stage, sweep
from jaxod.models.batch import Batch
from jaxod.models.constraints import Simplex, ranges_of
from jaxod.models.dynamics import residuals
from jaxod.models.model import Model
from jaxod.models.panel import Panel
from jaxod.models.post_log import as_moves
from jaxod.solvers.descent import Expansion
from jaxod.solvers.elimination import log_determinant, solve, square_root

SIGNIFICANCE = 0.05
"""Agents get values of their own only where scatter like theirs is less likely than this."""


class Pooled(NamedTuple):
    """Sums over each agent's moves, and the factor I + JᵀJ·diag(τ)/σ² that shrinks them."""

    errors: Float[Array, "move agent"]
    slopes: Float[Array, "move agent way"]
    gram: Float[Array, "agent way way"]
    pull: Float[Array, "agent way"]
    factor: Float[Array, "agent way way"]


class Marginal(OneStep):
    """−2·log-likelihood, less n·log 2π. Its own coordinates are log σ², and each way's τ."""

    names: tuple[str, ...] = eqx.field(static=True)

    starts = 1

    @classmethod
    def of(cls, model: Model) -> "Marginal":
        title, names = type(model).__name__, model.per_agent
        names = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
        for name in names:
            if name not in model.summary() or np.shape(vars(model).get(name, ())) != ():
                raise InputError(
                    f"{title}.per_agent lists {quote(name)}. List parameters that are single "
                    "numbers: the fit then finds each agent's own."
                )
        return cls(names)

    @property
    def bounds(self) -> np.ndarray:  # type: ignore[override]
        return np.array([[np.log(1e-9), np.log(10)], *[[0, np.inf]] * len(self.names)]).T

    def guess(self, mse: Array) -> Array:
        noise = jnp.clip(jnp.log(mse + 1e-30), *self.bounds[:, 0])
        return jnp.column_stack([noise, *[0 * mse + 0.003] * len(self.names)])

    def ways(self, model: Model) -> list[dict[str, Any]]:
        """For each random effect, how it changes the parameters. A simplex keeps its sum."""
        groups = [each.names for each in model.constraints if isinstance(each, Simplex)]
        return [
            {other: (other == name) - getattr(model, other) for other in group}
            if (group := next((each for each in groups if name in each), ()))
            else {name: 1.0}
            for name in self.names
        ]

    def pooled(self, model: Model, noise: Array, run: Panel) -> Pooled:
        def errors(u: Array) -> Array:
            moved: dict[str, Any] = {}
            for size, way in zip(u, self.ways(model), strict=True):
                for name, change in way.items():
                    moved[name] = moved.get(name, getattr(model, name)) + size * change
            changed = eqx.tree_at(
                lambda m: [getattr(m, n) for n in moved], model, [*moved.values()]
            )
            return residuals(changed, run)

        r, slopes = jax.vmap(
            lambda way: jax.jvp(errors, (0 * noise[1:],), (-way,)), out_axes=(None, -1)
        )(jnp.eye(len(self.names)))
        gram = _by_author(run, jnp.einsum("tai,taj->aij", slopes, slopes))
        factor = jnp.eye(len(self.names)) + gram * noise[1:] / jnp.exp(noise[0])
        return Pooled(r, slopes, gram, _by_author(run, jnp.einsum("tai,ta->ai", slopes, r)), factor)

    def departures(self, sums: Pooled, noise: Array) -> Float[Array, "agent way"]:
        """Each agent's most likely random effects u, given its sums."""
        shrunk = solve(sums.factor, sums.pull[..., None])[..., 0]
        return noise[1:] * shrunk / jnp.exp(noise[0])

    def terms(self, model: Model, noise: Array, run: Panel, hold: Callable) -> tuple[Array, Array]:
        """A run's loss, and an array whose derivatives give the Fisher information.

        That leaves out σ²'s share in the information of τ.
        """
        sums, n = self.pooled(model, noise, run), self.count(run)
        unexplained = jnp.sum(sums.errors**2) - jnp.sum(sums.pull * self.departures(sums, noise))
        volume = n * noise[0] + log_determinant(sums.factor).sum()

        held, spread, variance = hold(sums), hold(noise[1:]), hold(jnp.exp(noise[0]))
        inverse = solve(held.factor, jnp.eye(len(spread)) + 0 * held.factor) / variance
        pull = _by_author(run, jnp.einsum("tai,ta->ai", held.slopes, sums.errors))
        shrunk = jnp.einsum("aij,aj->ai", inverse, pull)
        own = (spread * shrunk)[slice(None) if run.author is None else run.author]
        left = (sums.errors - jnp.sum(held.slopes * own, axis=-1)) / jnp.sqrt(variance)
        root = square_root(inverse @ held.gram)
        roots = [2**0.5 * left, jnp.sqrt(2 * spread) * shrunk, root.mT * noise[1:] @ root]
        roots = [*map(jnp.ravel, roots), jnp.sqrt(n) * noise[:1]]
        return volume + unexplained / jnp.exp(noise[0]), jnp.concatenate(roots)

    def deviance(self, summed: Expansion, n: Array) -> Expansion:
        return summed

    def noise(self, model: Model, noise: Array, batch: Batch, mse: Array) -> dict[str, Array]:
        return {"shock": jnp.exp(noise[0] / 2)}


class RandomEffects(Descent):
    """Fits random effects, starting from and testing against the fit with all agents alike."""

    objective: Marginal
    simulated = False

    def refits(self, found: Optima, batch: Batch) -> bool:
        return False

    def describe(self, slot: int, found: Optima, batch: Batch, data: Dataset) -> dict[str, Any]:
        assert self.first is not None
        (alike,) = self.first.run([batch], None)
        gain = found.n * np.log((alike.sse[slot] + 1e-9 * found.n) / found.sse[slot])
        p = _p_value(float(gain), len(self.objective.names))
        fields = super().describe(slot, found, batch, data)
        fields.update(restarts=None, notes=())
        table = self._by_agent(found.point[slot], fields["params"], batch, data, p < SIGNIFICANCE)
        return fields | {"by_agent": table, "alike": p}

    def _by_agent(
        self, point: np.ndarray, model: Model, batch: Batch, data: Dataset, differ: bool
    ) -> pd.DataFrame:
        runs = (data if batch.panels[0].author is None else as_moves(data)).runs
        found, rows = sweep(Partial(_departures, self, point), batch.panels), {}
        for panel, (departures, moves) in zip(batch.panels, found, strict=True):
            for at, u, n in zip(panel.position, departures, moves, strict=True):
                if at < len(runs):
                    who = np.flatnonzero(n)
                    names = {"run": runs[at].name, "agent": runs[at].agents[who]}
                    rows[at] = pd.DataFrame(names | self._own(model, differ * u[who]))
        return pd.concat([rows[at] for at in sorted(rows)], ignore_index=True)

    def _own(self, model: Model, u: Float[np.ndarray, "agent way"]) -> dict[str, np.ndarray]:
        own: dict[str, np.ndarray] = {}
        for size, way in zip(u.T, self.objective.ways(model), strict=True):
            for name, change in way.items():
                own[name] = own.get(name, getattr(model, name)) + size * change
        ranges = ranges_of(model)
        own = {name: z.clip(*ranges.get(name, (-np.inf, np.inf))) for name, z in own.items()}
        for each in model.constraints:
            if isinstance(each, Simplex) and each.names[0] in own:
                own |= {name: own[name] / sum(map(own.get, each.names)) for name in each.names}  # type: ignore[arg-type]
        return own


@stage
def _departures(self: RandomEffects, point: Array, panel: Panel) -> tuple[Array, Array]:
    model, noise = self.family.dynamics(point), point[self.family.size :]

    def of_run(run: Panel) -> tuple[Array, Array]:
        moves = _by_author(run, jax.vmap(run.trials)(jnp.arange(run.moves)).sum(axis=0))
        return self.objective.departures(self.objective.pooled(model, noise, run), noise), moves

    return panel.map(of_run, len(noise))


def _by_author(run: Panel, values: Array) -> Array:
    """Where each post is an agent, sums go to its author's first post."""
    return values if run.author is None else jax.ops.segment_sum(values, run.author, len(values))


def _p_value(gain: float, ways: int) -> float:
    """The likelihood-ratio test's p-value, from a mixture of χ² laws since each τ ≥ 0."""
    from scipy.special import binom, chdtrc  # slow to import

    free = np.arange(1, ways + 1)
    return float(binom(ways, free) / 2**ways @ chdtrc(free, gain)) if gain > 1e-3 else 1.0
