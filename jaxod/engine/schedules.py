"""Who moves when, and on hearing what: in steps, in turns, or in independent trials.

A schedule says which moves a fit explains; how to split, resample and permute them, by cluster; and
in what order a simulation makes new ones.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import repeat
from math import factorial, lgamma
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float

from jaxod.data import splits, trials
from jaxod.data.alignment import orders
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option, quote
from jaxod.data.responses import as_run
from jaxod.data.run import Run, newcomers
from jaxod.engine.interventions import ScenarioBatch
from jaxod.engine.outcomes import Outcome
from jaxod.engine.replay import RecordedTurns
from jaxod.engine.sampling import Simulation
from jaxod.engine.simulation import Updates
from jaxod.engine.steps import Synchronous
from jaxod.engine.turns import RandomTurns
from jaxod.models.model import Drawn, Model
from jaxod.models.panel import Panel
from jaxod.models.post_log import as_moves, post_logs, redrawn, window_of, windowed
from jaxod.models.rollouts import Trajectory

LANES = 8
"""Replicas are made so many at a time, however many are wanted, so that one program serves."""

LONGEST_POOL = 128
"""A feed of posts reaches back no further than this many by each neighbour."""


@dataclass(frozen=True)
class Schedule(ABC):
    """How some data came about.

    Attributes:
        in_turns: whether agents move one at a time.
        has_network: whether the same agents move again, so that the data have trajectories.
    """

    in_turns: ClassVar[bool] = False
    has_network: ClassVar[bool] = True

    @property
    @abstractmethod
    def unit(self) -> str:
        """What one move is called: a `step`, `post`, `event` or `response`."""

    @property
    def rules(self) -> dict[str, Any]:
        """Its settings, as `Fit.conditions` stores them."""
        return asdict(self)

    def with_rules(self, rules: Mapping[str, Any]) -> Schedule:
        """The same kind of schedule, with those of these settings that it has."""
        return replace(self, **{name: rules[name] for name in self.rules if name in rules})

    @property
    def pace(self) -> float:
        """The share of an update that an agent makes in one step, on average."""
        return 1.0

    def moves(self, data: Dataset) -> Dataset:
        """The transitions that a fit explains."""
        return data

    def as_in(self, data: Dataset) -> Schedule:
        """The same kind of schedule, with the settings that some data were recorded under."""
        return self

    def on(self, data: Dataset) -> Schedule:
        """The schedule of a forecast on other networks."""
        return self

    def split(
        self, data: Dataset, holdout: float | None, cluster: str | None, seed: int, resampled: bool
    ) -> Dataset:
        """The data with a share held out, in runs that are independent if they are `resampled`."""
        return data if holdout is None else splits.hold_out_runs(data, holdout, cluster, seed)

    def resamples(
        self, data: Dataset, cluster: str | None, rng: np.random.Generator, size: int
    ) -> Iterator[Float[np.ndarray, "resample run"]]:
        """Endless blocks of a cluster bootstrap: how many times each run is taken."""
        member = splits.clusters(data, cluster)
        even = np.full(member.max() + 1, 1 / (member.max() + 1))
        return (rng.multinomial(len(even), even, size)[:, member] for _ in repeat(None))

    @abstractmethod
    def permutations(
        self, data: Dataset, cluster: str | None, rng: np.random.Generator, together: bool
    ) -> Iterator[Dataset]:
        """Endless copies of the moves in which agents hear others, for a permutation test.

        With `together`, all runs are permuted alike.
        """

    def arrangements(self, data: Dataset, cluster: str | None) -> float:
        """How many different `permutations` there are, where they may be few."""
        return np.inf

    @abstractmethod
    def updates(self, batch: ScenarioBatch, steps: int) -> list[Updates]:
        """For each stack of runs, the order of so many steps of new moves."""

    @abstractmethod
    def replicas(
        self, model: Model, outcome: Outcome, data: Dataset, count: int, seed: int
    ) -> Iterator[Dataset]:
        """The moves of the same study over again, were the model true: a parametric bootstrap."""

    @abstractmethod
    def paths(
        self, model: Model, outcome: Outcome, data: Dataset, samples: int, seed: int, drawn: Drawn
    ) -> list[Trajectory]:
        """For each run, `[sample, step, agent]` opinions to lay beside those that were recorded."""


@dataclass(frozen=True)
class Steps(Schedule):
    """Every agent moves at each step, on the graph."""

    @property
    def unit(self) -> str:
        return "step"

    def permutations(
        self, data: Dataset, cluster: str | None, rng: np.random.Generator, together: bool
    ) -> Iterator[Dataset]:
        """The agents take other places on the graph."""

        def moved(run: Run, order: np.ndarray) -> Run:
            kinds = None if run.kinds is None else run.kinds[order]
            stubborn = None if run.stubborn is None else run.stubborn[order]
            return replace(run, opinions=run.opinions[:, order], kinds=kinds, stubborn=stubborn)

        alike = np.zeros(len(data.runs), int) if together else splits.clusters(data, cluster)
        for order in orders(data, rng, alike):
            yield data.with_runs(map(moved, data.runs, order))

    def updates(self, batch: ScenarioBatch, steps: int) -> list[Updates]:
        return [Synchronous(steps)] * len(batch.panels)

    def replicas(
        self, model: Model, outcome: Outcome, data: Dataset, count: int, seed: int
    ) -> Iterator[Dataset]:
        """They have the same starts, graphs and gaps."""

        def recorded(run: Run, path: np.ndarray) -> Run:
            opinions = path[: len(run.steps), : len(run.agents)] + 0 * run.opinions
            return replace(run, opinions=opinions)

        for paths in _repeated(model, outcome, data, count, seed):
            yield data.with_runs(map(recorded, data.runs, paths))

    def paths(
        self, model: Model, outcome: Outcome, data: Dataset, samples: int, seed: int, drawn: Drawn
    ) -> list[Trajectory]:
        batch = ScenarioBatch.of(data)
        updates = [Synchronous(panel.moves) for panel in batch.panels]
        paths = Simulation(model, batch, outcome, updates, drawn).sample(samples, seed)[0]
        return [path[:, : len(run.steps)] for path, run in zip(paths, data.runs, strict=True)]


@dataclass(frozen=True)
class Turns(Schedule):
    """One agent at a time reads a feed, and posts. The defaults are the simulator's.

    Attributes:
        rate: an agent's turns in a step, on average.
        feed: how many items a feed has; None where all neighbours are heard.
        window: how many of its own posts make up an agent's opinion.
        posts: whether a feed is drawn from all earlier posts, and not from present opinions.
    """

    rate: float = 0.5
    feed: int | None = 10
    window: int = 5
    posts: bool = True

    in_turns = True

    def as_in(self, data: Dataset) -> Turns:
        sizes = [
            len(feed)
            for run in data.runs
            if run.posts is not None
            for feed in run.posts["feed"][run.posts["time"] >= 0].dropna()
        ]
        rate = len(sizes) / max(sum(run.opinions[1:].size for run in data.runs), 1)
        events = bool(data.meta.get("events"))
        feed = None if events else max(sizes, default=0)
        return Turns(rate, feed, window_of(data), not (data.answers or events)).on(data)

    @property
    def unit(self) -> str:
        return "event" if self.feed is None else "post"

    @property
    def pace(self) -> float:
        """An opinion is a mean of posts, which are on average (window + 1)/2 turns old."""
        return float(-np.expm1(-2 * self.rate / (self.window + 1)))

    def moves(self, data: Dataset) -> Dataset:
        return as_moves(data)

    def on(self, data: Dataset) -> Turns:
        """The rate and the feed in the simulator's meta.json, where there is one, come first."""
        protocol = data.meta.get("protocol")
        if not isinstance(protocol, dict) or "feed" not in protocol:
            return self
        rate, feed = protocol.get("rate"), protocol["feed"]
        if not (isinstance(feed, int) and feed >= 0 and isinstance(rate or 1, int | float)):
            raise InputError(
                f"meta.json has the protocol {quote(protocol)}. Mend its rate and feed."
            )
        if not rate or data.is_table:
            return replace(self, rate=0.5, feed=feed)
        residents = min(np.count_nonzero(~newcomers(run)) for run in data.runs)
        return replace(self, rate=abs(rate) / max(residents, 1), feed=feed)

    def permutations(
        self, data: Dataset, cluster: str | None, rng: np.random.Generator, together: bool
    ) -> Iterator[Dataset]:
        """Each feed is drawn again, from the other earlier posts of its run."""
        logs = post_logs(data)
        return (as_moves(data, [redrawn(log, rng) for log in logs]) for _ in repeat(None))

    def updates(self, batch: ScenarioBatch, steps: int) -> list[Updates]:
        expected = self.rate * steps
        pool = self.posts * min(4 * int(expected / 4 + np.sqrt(expected) + 2), LONGEST_POOL)
        takers = batch.sizes[0 if pool else 1]  # a newcomer's turn matters only as a post

        def of_stack(panel: Panel) -> Updates:
            own = takers.take(panel.position, mode="clip")
            return RandomTurns.of(panel, steps, own, self.rate, self.feed, self.window, pool)

        return [*map(of_stack, batch.panels)]

    def replicas(
        self, model: Model, outcome: Outcome, data: Dataset, count: int, seed: int
    ) -> Iterator[Dataset]:
        """They have the same posts and feeds, with new scores."""
        logs = post_logs(data)
        for block in self.scores(model, outcome, data, count, seed, {}):
            for scores in zip(*block, strict=True):
                pairs = zip(logs, scores, strict=True)
                yield as_moves(data, [log._replace(score=own) for log, own in pairs])

    def paths(
        self, model: Model, outcome: Outcome, data: Dataset, samples: int, seed: int, drawn: Drawn
    ) -> list[Trajectory]:
        blocks = self.scores(model, outcome, data, samples, seed, drawn)
        scores = map(np.concatenate, zip(*blocks, strict=True))
        return [*map(windowed, scores, post_logs(data), data.runs)]

    def scores(
        self, model: Model, outcome: Outcome, data: Dataset, samples: int, seed: int, drawn: Drawn
    ) -> Iterator[list[Float[np.ndarray, "sample post"]]]:
        """New scores for each run's recorded posts, a block of samples at a time."""
        batch, logs = ScenarioBatch.of(data), post_logs(data)
        updates = [RecordedTurns.of(data.runs, logs, panel) for panel in batch.panels]
        for block, _ in Simulation(model, batch, outcome, updates, drawn).blocks(samples, seed):
            yield [own[:, : len(log.score)] for own, log in zip(block, logs, strict=True)]


@dataclass(frozen=True)
class Trials(Turns):
    """A table of single responses. On a network, each is one turn."""

    has_network = False

    def as_in(self, data: Dataset) -> Turns:
        probed = Trials(feed=None, window=1, posts=False).on(data)
        texts = probed.feed is not None and not data.answers
        return replace(probed, window=window_of(data), posts=True) if texts else probed

    @property
    def unit(self) -> str:
        return "response"

    def moves(self, data: Dataset) -> Dataset:
        return data

    def split(
        self, data: Dataset, holdout: float | None, cluster: str | None, seed: int, resampled: bool
    ) -> Dataset:
        return trials.apportioned(data, holdout, cluster, resampled, seed)

    def permutations(
        self, data: Dataset, cluster: str | None, rng: np.random.Generator, together: bool
    ) -> Iterator[Dataset]:
        """Each trial, or each cluster, has heard what another did."""
        if data.transitions > trials.MOST_SHUFFLED:
            raise InputError(
                f"{option('placebo')} shuffles at most {trials.MOST_SHUFFLED:,} trials, and this "
                f"table has {data.transitions:,}. Use {option('bootstrap')}."
            )
        return trials.shuffled(data, cluster, rng)

    def arrangements(self, data: Dataset, cluster: str | None) -> float:
        if cluster is None:
            return factorial(data.transitions) if data.transitions < 10 else np.inf
        alike = trials.heard_alike(data, cluster)
        log = lgamma(sum(alike) + 1) - sum(lgamma(count + 1) for count in alike)
        return round(np.exp(log)) if log < 15 else np.inf

    def replicas(
        self, model: Model, outcome: Outcome, data: Dataset, count: int, seed: int
    ) -> Iterator[Dataset]:
        """A row has the mean of its trials."""
        tables = [table for _, table in trials.tables(data)]
        for paths in _repeated(model, outcome, data, count, seed):
            yield data.with_runs(
                as_run(replace(table, after=path[1, : len(table.count)], chances=None))
                for table, path in zip(tables, paths, strict=True)
            )


def _repeated(
    model: Model, outcome: Outcome, data: Dataset, count: int, seed: int
) -> Iterator[tuple[np.ndarray, ...]]:
    """For each of so many samples, each run's padded `[step, agent]`, with the data's gaps."""
    batch = ScenarioBatch.of(data)
    updates = [Synchronous(panel.moves, gaps=True) for panel in batch.panels]
    simulation = Simulation(model, batch, outcome, updates)
    for block, _ in simulation.blocks(count, seed, simulation.lanes(LANES)):
        yield from zip(*block, strict=True)
