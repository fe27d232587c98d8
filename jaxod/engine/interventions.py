"""Runs under a scenario, as the arrays that a simulation reads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxod.data.dataset import Dataset
from jaxod.data.run import Run, last_change
from jaxod.mapping import padded
from jaxod.models.graph import Graph
from jaxod.models.packing import kept, lean_panels
from jaxod.models.panel import Panel

if TYPE_CHECKING:  # it needs pydantic, which is slow to import
    from jaxod.data.scenario import Hold, Scenario


class Interventions(NamedTuple):
    """Who is held at which opinion in a run, and when.

    Attributes:
        opinion: for each of the scenario's tables; NaN for the agents that it leaves alone.
        span: the first and the last step of each.
        new: the newcomers, who are heard only while they are held.
        changes: the steps at which the run's next graph takes over; None if each step has its own.
    """

    opinion: Float[Any, "hold agent"]
    span: Float[Any, "hold 2"]
    new: Bool[Any, " agent"]
    changes: Float[Any, " change"] | None = None

    def held(self, first: ArrayLike, last: ArrayLike) -> Float[Array, " agent"]:
        """The opinion of each agent who is held from one step to another; else NaN."""
        active = (self.span[:, :1] <= first) & (last <= self.span[:, 1:])
        return jnp.nanmax(jnp.where(active, self.opinion, jnp.nan), axis=0)

    def pinned(self, z: Float[Array, " agent"], t: ArrayLike) -> Float[Array, " agent"]:
        """The opinions at a step, with the held ones put in place."""
        held = self.held(t, t)
        return jnp.where(jnp.isnan(held), z, held)

    def graph(self, run: Panel, t: Array) -> Graph:
        """The graph of a move, without the newcomers who have yet to come, or have left."""
        period = t if self.changes is None else jnp.sum(self.changes <= t)
        return run.graph(period, run.present & ~(self.new & jnp.isnan(self.held(t, t + 1))))


@dataclass(frozen=True, eq=False)
class ScenarioBatch:
    """Runs that are ready to be simulated.

    Attributes:
        data: the runs, with the scenario's newcomers, ties and first opinions.
        holds: for each run, the scenario's stubborn agents.
        counted: for each run, the agents that figures are about: those who are never stubborn.
        sizes: each run's number of agents, with the scenario's newcomers and without.
        changes: `Interventions.changes`, where the scenario changes ties or the feed in mid-run.
    """

    data: Dataset
    holds: Sequence[Sequence[Hold]]
    counted: Sequence[Bool[np.ndarray, " agent"]]
    sizes: np.ndarray
    changes: Sequence[int] = ()

    @classmethod
    def of(
        cls,
        data: Dataset,
        scenario: Scenario | None = None,
        answers: Sequence[str] = (),
        steps: int = 2**31,
    ) -> ScenarioBatch:
        """The runs under a scenario, whose opinions may be among some answers; or as they are.

        Changes that come after so many steps are left out.
        """
        after, starts = data, [0]
        holds: Sequence[Sequence[Hold]] = [()] * len(data.runs)
        if scenario is not None:
            if len(scenario.changes_at) > 1:
                own = range(1 + max(map(last_change, data.runs)))
                starts = sorted(at for at in {*own, *scenario.changes_at} if at < steps)
            timed = starts if len(scenario.changes_at) > 1 else None
            runs, holds = zip(*scenario.on_runs(data, answers, timed), strict=True)
            after = data.with_runs(_with_moves(run, len(starts)) for run in runs)
        sizes = np.array([[len(run.agents) for run in each.runs] for each in (after, data)])
        return cls(after, holds, [*map(_never_held, after.runs, holds)], sizes, starts[1:])

    @classmethod
    def baseline(
        cls, data: Dataset, scenarios: Sequence[Scenario], answers: Sequence[str] = ()
    ) -> ScenarioBatch:
        """The unchanged runs, to compare with those under some scenarios: see `beside`.

        It counts the agents who are stubborn in none, and its `sizes` are the largest of any.
        """
        by_run = zip(*(each.holds_in(data, answers) for each in scenarios), strict=True)
        counted = [*map(_never_held, data.runs, map(chain.from_iterable, by_run))]
        most = max(sum(table.add or 0 for table in each.stubborn) for each in scenarios)
        sizes = np.add.outer([most, 0], [len(run.agents) for run in data.runs])
        return cls(data, [()] * len(data.runs), counted, sizes)

    def beside(self, baseline: ScenarioBatch) -> ScenarioBatch:
        """The same runs, with a baseline's agents counted, and with its random numbers."""
        pairs = zip(baseline.counted, self.data.runs, strict=True)
        counted = [np.pad(own, (0, len(run.agents) - len(own))) for own, run in pairs]
        return replace(self, counted=counted, sizes=baseline.sizes)

    @cached_property
    def panels(self) -> tuple[Panel, ...]:
        """The runs, in one stack for each class of size."""
        return lean_panels(kept(self.data))

    def interventions(self, panel: Panel) -> Interventions:
        """Those of a stack of runs."""
        (slots, agents), count = panel.start.shape, padded(max(len(self.holds[0]), 1))
        opinion, span = np.full((slots, count, agents), np.nan), np.zeros((slots, count, 2))
        new = np.zeros((slots, agents), bool)
        for slot, at in enumerate(panel.position[panel.position < len(self.holds)]):
            for number, hold in enumerate(self.holds[at]):
                held = pd.Index(self.data.runs[at].agents).get_indexer(pd.Index(hold.agents))
                opinion[slot, number, held], new[slot, held] = hold.opinion, hold.new
                span[slot, number] = hold.from_step, hold.until_step
        changes = np.tile(np.array(self.changes, float), (slots, 1)) if self.changes else None
        return Interventions(opinion, span, new, changes)


def _never_held(run: Run, holds: Iterable[Hold]) -> Bool[np.ndarray, " agent"]:
    """The agents who have an opinion, and are stubborn neither in the data nor in these holds."""
    free = ~np.isnan(run.start) & (run.counts > 0)
    for hold in holds:
        free &= ~pd.Index(run.agents).isin(hold.agents)
    return free


def _with_moves(run: Run, graphs: int) -> Run:
    """A stack has room for a graph for each move, so a short run gets steps without opinions."""
    if graphs == 1 or graphs < len(run.steps):
        return run
    more = [(0, graphs + 1 - len(run.steps)), (0, 0)]
    opinions = np.pad(run.opinions, more, constant_values=np.nan)
    return replace(run, steps=range(graphs + 1), opinions=opinions)
