"""Applying a fit to a new graph and new starting opinions."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.tree_util import Partial
from jaxtyping import Array, Float

from jaxod.analysis.bands import MOST_NUMBERS, band, require_room, trajectories
from jaxod.analysis.doubt import drawn_fields
from jaxod.analysis.forecasting.applying import horizon, matched
from jaxod.analysis.forecasting.conditions import turn_rules
from jaxod.analysis.forecasting.scenes import Company, Scene
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, whole
from jaxod.data.scenario import Scenario
from jaxod.mapping import stage, sweep
from jaxod.models.model import Model
from jaxod.models.packing import kept, unpack
from jaxod.models.panel import Panel
from jaxod.models.rollouts import Trajectory
from jaxod.results.fit import Fit

PLAYS = 400
"""Without samples, a forecast in turns is the mean of so many plays."""

STILL = 1e-10
"""Opinions have settled when none moves by more than this in a step."""


@dataclass(frozen=True, repr=False)
class Forecast:
    """Predicted opinions, in the units of the data where it has them.

    Attributes:
        table: `run, step, agent, opinion, long_run, halfway`, and with samples `low, high`, the
            ends of a 90% band. Steps count from the start. `opinion` is the noise-free rollout.
        summary: for each run, the mean opinion at the start, at the end and in the long run,
            and `halfway`, the steps until the mean distance to the long run has halved.
            Where opinions never settle, the long run and `halfway` are NaN.

    A fit to posts or responses is played turn by turn. Then `opinion` is the mean of the plays,
    and `halfway` is NaN if it lies past the last step.
    """

    table: pd.DataFrame
    summary: pd.DataFrame

    def __repr__(self) -> str:
        later = self.summary["halfway"].isna() & self.summary["long_run"].notna()
        summary = self.summary.assign(halfway=self.summary["halfway"].mask(later, "later"))
        return summary.to_string(float_format="{:.4g}".format, na_rep="never settles")


def predict(
    fit: Fit, data: Dataset, steps: int | None = None, samples: int = 0, seed: int = 0
) -> Forecast:
    """Roll a fit forward from each run's first opinions, on that run's graph.

    By default it goes as far as the longest run, or 10 steps where `data` has only a start.

    Example:
        jaxod.predict(fit, jaxod.load("new_network"), steps=20, samples=500).table
    """
    data = matched(fit, data)
    steps = horizon(data, None) if steps is None else steps
    if steps < 1 or samples < 0:
        raise InputError("--steps must be 1 or more, and --samples 0 or more.")
    steps, samples = (
        whole("steps", steps, 1, 2**31),
        whole("samples", samples, 0, MOST_NUMBERS),
    )
    ends = unpack(data, sweep(Partial(_long_run, fit.params), kept(data).panels))
    if turn_rules(fit, data):
        paths, noisy, ends = _turn_by_turn(fit, data, steps, samples, seed, ends)
    else:
        paths = trajectories(fit, data, steps)
        noisy = trajectories(fit, data, steps, samples, seed) if samples else None

    def units(opinions: np.ndarray) -> np.ndarray:
        return opinions if data.scale is None else data.to_units(opinions)

    tables, summary = [], {}
    for i, (run, path, (end, halfway)) in enumerate(zip(data.runs, paths, ends, strict=True)):
        columns = {"opinion": path, "long_run": np.where(np.isnan(path), np.nan, end)}
        if noisy is not None:
            columns["low"], columns["high"] = band(noisy[i])
        columns = {name: units(values) for name, values in columns.items()}
        index = pd.MultiIndex.from_product([[run.name], range(steps + 1), run.agents])
        flat = {name: values.ravel() for name, values in columns.items()}
        tables.append(pd.DataFrame(flat | {"halfway": halfway[0]}, index))
        means = pd.DataFrame([*columns["opinion"][[0, -1]], columns["long_run"][0]]).mean(axis=1)
        summary[run.name] = [*means, halfway[0]]
    return Forecast(
        pd.concat(tables).rename_axis(["run", "step", "agent"]).reset_index(),
        pd.DataFrame(summary, ["start", f"step {steps}", "long_run", "halfway"]).T.rename_axis(
            "run"
        ),
    )


def _turn_by_turn(
    fit: Fit, data: Dataset, steps: int, samples: int, seed: int, ends: list[np.ndarray]
) -> tuple[list[Trajectory], list[Trajectory] | None, list[np.ndarray]]:
    """The mean of many plays, the plays, and the long run with the time to halfway in steps."""
    plays, answers = samples or PLAYS, getattr(fit, "answers", ())
    require_room(plays * steps * sum(len(run.agents) for run in data.runs))
    company = Company(fit, Scene.of(data, Scenario(), answers), steps, whole=True)
    noisy = company.perform(drawn_fields(fit), plays, company.lanes(plays), seed)[0]
    noisy = [each + 0 * run.start for each, run in zip(noisy, data.runs, strict=True)]
    paths, settled = [each.mean(axis=0) for each in noisy], []
    for path, (end, _) in zip(paths, ends, strict=True):
        end = np.where(bool(answers), np.nan, end)  # answers stay a matter of chance
        left = np.minimum.accumulate(np.abs(path - end)[:, ~np.isnan(path[0])].sum(axis=1))
        halfway = np.interp(-left[0] / 2, -left, range(steps + 1), right=np.nan)
        settled.append(np.array([end, np.full_like(end, halfway)]))
    return paths, noisy if samples else None, settled


@stage
def _long_run(params: Model, panel: Panel) -> Float[Array, "run 2 agent"]:
    """Where each agent settles, and (repeated for each) when the run is halfway there."""
    patience = int(np.clip(10**9 // panel.source[0, 0].size, 1000, 100_000))

    def settle(run: Panel) -> Array:
        def move(state: tuple) -> tuple:
            t, _, z = state
            return t + 1, z, params.step(z, run.initial, run.graph(t))

        def distance(z: Array, other: Array) -> Array:
            return jnp.where(run.present, jnp.abs(z - other), 0)

        def moving(state: tuple) -> Array:
            t, before, z = state
            return (t < len(run.target)) | (distance(z, before).max() > STILL)

        until = partial(jax.lax.while_loop, body_fun=move, init_val=(0, run.start, run.start))
        last = until(lambda state: moving(state) & (state[0] < patience))
        end = jnp.where(moving(last), jnp.nan, last[2])
        half = distance(run.start, end).sum() / 2
        t, before, after = until(lambda state: distance(state[2], end).sum() > half)
        before, after = distance(before, end).sum(), distance(after, end).sum()
        halfway = jnp.where(half < STILL, 0, t - (half - after) / (before - after))
        return jnp.stack([end, jnp.full_like(end, halfway)])

    return panel.map(settle)
