"""The state-space likelihood, in which the true opinions are hidden, z(0) among them.

    z(t+1) = step(z(t), z(0)) + shock,    y(t) = z(t) + measurement error

A Kalman filter tracks the mean and the covariance of (z(t), z(0)). It is exact for a linear
step, and linearises any other at the filtered mean.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxod.data.errors import InputError, option
from jaxod.estimators.gradient.objectives import FreeRollout
from jaxod.mapping import by_device, unstacked
from jaxod.models.batch import Batch
from jaxod.models.model import Model
from jaxod.models.panel import Panel, is_traced
from jaxod.solvers.descent import Expansion

AGENT_LIMIT = 300
WORK_LIMIT = 1e9
"""The most that moves × agents³ may add up to, over the runs."""

State = tuple[Float[Array, " hidden"], Float[Array, "hidden hidden"]]


class Latent(FreeRollout):
    """−2·log-likelihood of the opinions after the first step, less n·log 2π.

    The noise has two coordinates: the log of the summed variances, and measurement's share.
    """

    starts = 2
    bounds = np.array([[np.log(1e-12), 0], [np.log(10), 1]])
    dense = True

    def require(self, batch: Batch) -> None:
        """Refuse data that would keep the filter busy for hours."""
        runs, steps, agents = batch.shape
        latent, others = option("method", "latent"), f"{option('method', 'rollout')} or one-step"
        if agents > AGENT_LIMIT:
            raise InputError(
                f"{latent} takes at most {AGENT_LIMIT} agents in a run, and here one has "
                f"{agents:,}. Use {others}."
            )
        work = runs * (steps - 1) * agents**3
        if work > WORK_LIMIT and not is_traced(*jax.tree.leaves(batch.panels)):
            works = (p.known[:, 1:].any(2).sum(1) @ p.present.sum(1) ** 3 for p in batch.panels)
            work = sum(map(int, works))
        if work > WORK_LIMIT:
            raise InputError(
                f"{latent} takes data in which steps × agents³, summed over the runs, is at "
                f"most {WORK_LIMIT:.0e}; here it is {work:.1e}. Fit fewer runs at a time with "
                f"{option('by')}, or use {others}."
            )

    def guess(self, mse: Array) -> Array:
        return jnp.clip(jnp.stack([jnp.log(0.8 * mse + 1e-30), 0.5 + 0 * mse], -1), *self.bounds)

    def terms(self, model: Model, noise: Array, run: Panel, hold: Callable) -> tuple[Array, Array]:
        """A run's loss, and an array whose derivatives give the average information matrix."""
        shock, measurement = _variances(noise)

        def move(state: State, t: Array) -> tuple[State, tuple[Array, Array]]:
            state = _predict(model, state, run, t, shock)
            y, known = run.opinions[t + 1], run.learnt(run.known[t + 1])
            updated, terms = _update(state, y, known, measurement, hold)
            # Nothing reads the last state, which in a short study is a third of the work. At a
            # branch, though, an accelerator would wait for the host.
            unless_last = partial(jax.lax.cond, t + 1 < run.moves, updated, lambda: state)
            return by_device(cpu=unless_last, accelerator=updated)(), terms

        terms, roots = run.scan(move, _first_state(run, measurement))[1]
        return terms.sum(), roots

    def deviance(self, summed: Expansion, n: Array) -> Expansion:
        return summed

    def noise(self, model: Model, noise: Array, batch: Batch, mse: Array) -> dict[str, Array]:
        return dict(zip(("shock", "measurement"), map(jnp.sqrt, _variances(noise)), strict=True))


def _variances(noise: Float[Array, "2"]) -> tuple[Array, Array]:
    """The variances of a shock and of a measurement error."""
    total = jnp.exp(noise[0])
    return total * (1 - noise[1]), total * noise[1]


def _first_state(run: Panel, measurement: Array) -> State:
    """z(0) given the first step, under a normal prior that has the run's own mean and spread."""
    count = jnp.maximum(run.present.sum(), 1)
    centre = run.initial.sum() / count
    spread = jnp.sum(run.present * (run.initial - centre) ** 2) / jnp.maximum(count - 1, 1) + 1e-12
    # The share of the spread that is real: 1 − r, bent so that it stays above zero.
    real = 1 / jnp.polyval(jnp.ones(5), measurement / spread)
    mean = centre + run.known[0] * real * (run.opinions[0] - centre)
    variance = real * jnp.where(run.known[0], measurement, spread) * run.present
    return jnp.tile(mean, 2), jnp.tile(jnp.diag(variance), (2, 2))


def _predict(model: Model, state: State, run: Panel, t: Array, shock: Array) -> State:
    (z, z0), covariance, n = jnp.split(state[0], 2), state[1], len(run.present)
    moved, by_z, by_z0 = model.linearise(z, z0, run.graph(t))
    moved, moving = run.held(t, z, moved), run.learnt(run.present)
    shock = shock if run.count is None else shock * moving

    def times(matrix: Array) -> Array:
        first = by_z0 @ matrix[n:] if by_z0.ndim == 2 else by_z0[:, None] * matrix[n:]
        return jnp.where(moving[:, None], by_z @ matrix[:n] + first, 0)

    rows = times(covariance)
    own, cross = times(rows.T) + shock * jnp.eye(n), rows[:, n:]
    mean = jnp.append(jnp.where(run.present, moved, 0), z0)
    return mean, jnp.block([[own, cross], [cross.T, covariance[n:, n:]]])


def _update(
    state: State,
    y: Float[Array, " agent"],
    known: Bool[Array, " agent"],
    measurement: Array,
    hold: Callable,
) -> tuple[Callable[[], State], tuple[Array, Array]]:
    """What gives the Kalman update for one step's readings; and their loss and its curvature.

    Each expression is stationary in what `hold` keeps constant, so first derivatives are exact
    even though none passes through the factorisation.
    """
    (mean, covariance), n = state, len(y)
    surprise, among = known * (y - mean[:n]), covariance[:n, :n] * known * known[:, None]
    spread = among + jnp.diag(jnp.where(known, measurement, 1))
    differentiated = hold is not jax.lax.stop_gradient  # which `unstacked` would not allow
    whiten = (_whitening if differentiated else unstacked(_whitening))(hold(spread))
    precision = whiten.T @ whiten
    weights = hold(precision @ surprise)
    explained = spread @ weights
    log_determinant = jnp.sum(precision * spread) - n - 2 * jnp.log(jnp.diag(whiten)).sum()
    term = weights @ (2 * surprise - explained) + log_determinant
    roots = jnp.stack([np.sqrt(2) * surprise, explained]) @ whiten.T

    def updated() -> State:
        cross = covariance[:, :n] * known
        gain = hold(cross @ precision)
        # Joseph's form, P − K·Cᵀ − C·Kᵀ + K·S·Kᵀ.
        half = covariance / 2 - (cross - gain @ spread / 2) @ gain.T
        return mean + cross @ weights + gain @ (surprise - explained), half + half.T

    return updated, (term, roots)


def _whitening(covariance: Float[Array, "agent agent"]) -> Float[Array, "agent agent"]:
    """The inverse of its Cholesky factor."""
    factor = jnp.linalg.cholesky(covariance)
    return jax.scipy.linalg.solve_triangular(factor, jnp.eye(len(factor)), lower=True)
