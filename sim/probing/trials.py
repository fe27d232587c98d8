"""A probe as plans for the engine: first a pool of posts, then the trials that are shown them.

Each LLM, topic and framing is one run, and each trial a new agent in it.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np

import jaxod
from sim.plan import Plan, refuse_if_huge
from sim.prompts import Prompts
from sim.schedule import Given, PlannedRun, Turn, generator
from sim.study import Study
from sim.topics import STANCES

POOL_SHARE = 0.16  # of the calls
# The two ends fix the slope, and a few feeds between them show the curve's shape. So the pool's
# stances, which repeat in this order, are mostly extreme too.
FEED_LEVELS = (0.42, 0.05, 0.06, 0.05, 0.42)
POOL_STANCES = (-1.0, 1.0, 0.0, -1.0, 1.0, -0.5, 0.5, -1.0, 1.0, -1.0, 1.0)
SPARE = 5  # posts, in case some are missing


class Sample(NamedTuple):
    """A post of the pool, and the stance that it was written from."""

    stance: float
    post: Given


@dataclass(frozen=True)
class ProbeDesign:
    """The runs of a probe, as yet without turns, and the calls that each may make."""

    blank: Plan
    calls: list[int]

    @classmethod
    def of(cls, study: Study, beside: Path = Path()) -> "ProbeDesign":
        if not study.probe:
            raise jaxod.InputError("This study has no [probe] table.")
        if not study.protocol.feed:
            raise jaxod.InputError("A probe measures the response to a feed. Raise --feed.")
        runs: list[PlannedRun] = []
        calls = []
        for llm, topic in itertools.product(study.llms, study.topics):
            framings, labels = study.framings(topic), {"llm": llm.title, "topic": topic}
            for at, framing in enumerate(framings):
                name, said = str(len(runs)), study.statement(topic, framing)
                runs.append(
                    PlannedRun(name, llm.title, said, labels, nx.DiGraph(), {}, [], framing)
                )
                calls.append((study.probe.calls + at) // len(framings))
        refuse_if_huge(sum(calls))
        design = cls(Plan(study, Prompts.of(study.protocol, beside), runs), calls)
        if any(design._trials(each) < 1 for each in calls):
            each = 1 if study.protocol.answers else 2 * (design._pool(0) + 1)
            least = each * max(len(study.framings(topic)) for topic in study.topics)
            raise jaxod.InputError(
                f"{study.probe.calls:,} calls leave none for trials. Raise --calls well above "
                f"{least:,}, or lower --feed and --history."
            )
        return design

    def pool(self) -> Plan:
        """Agents at each stance, who post once with nothing to read. Answers need none."""
        runs = []
        for run, calls in zip(self.blank.runs, self.calls, strict=True):
            cycle = itertools.cycle(POOL_STANCES)
            stances = {f"pool-{number}": next(cycle) for number in range(self._pool(calls))}
            runs.append(replace(run, stances=stances, turns=[Turn(each, 0.0) for each in stances]))
        return replace(self.blank, runs=runs)

    def trials(self, pools: Mapping[str, Sequence[Sample]]) -> Plan:
        """The trials, given each run's pool in order, from most against the claim to most for."""
        protocol, runs = self.blank.study.protocol, []
        for run, calls in zip(self.blank.runs, self.calls, strict=True):
            options = [Sample(place, Given(name)) for name, place in protocol.places.items()]
            pool = options or pools[run.name]
            if not options and len(pool) < protocol.feed + protocol.history:
                raise jaxod.InputError(
                    f"{run.llm!r} left only {len(pool)} usable posts in the pool, too few for a "
                    "feed and a history. In a new folder, raise --calls or lower --feed."
                )
            stances = {f"pool-{number}": each.stance for number, each in enumerate(pool)}
            turns = [Turn(a, 0.0, given=each.post) for a, each in zip(stances, pool, strict=True)]
            rng = generator(self.blank.study.seed, run.name, "trials")
            drawn = self._closed(rng) if options else self._free(rng, len(pool))
            for number, (stance, turn) in enumerate(itertools.islice(drawn, self._trials(calls))):
                stances[str(number)] = stance
                turns.append(replace(turn, agent=str(number)))
            runs.append(replace(run, stances=stances, turns=turns))
        return replace(self.blank, runs=runs)

    def _pool(self, calls: int) -> int:
        protocol = self.blank.study.protocol
        least = max(protocol.feed + protocol.history + SPARE, len(POOL_STANCES))
        return 0 if protocol.answers else max(least, round(POOL_SHARE * calls / 2))

    def _trials(self, calls: int) -> int:
        return calls if self.blank.study.protocol.answers else calls // 2 - self._pool(calls)

    def _closed(self, rng: np.random.Generator) -> Iterator[tuple[float, Turn]]:
        """Any own answer, and any division of the feed among the answers, each equally likely."""
        protocol = self.blank.study.protocol
        places = list(protocol.places.values())
        while True:
            own, shares = int(rng.integers(len(places))), rng.dirichlet(np.ones(len(places)))
            feed = rng.choice(len(places), protocol.feed, p=shares).tolist()
            yield places[own], Turn("", 0.0, tuple(sorted(feed)), previous=own)

    def _free(self, rng: np.random.Generator, pool: int) -> Iterator[tuple[float, Turn]]:
        """A stance, a history and a feed, each at a level that is independent of the others."""
        protocol = self.blank.study.protocol

        def near(level: float, size: int, taken: Sequence[int] = ()) -> tuple[int, ...]:
            left = np.setdiff1d(np.arange(pool), taken)
            width = min(max(size + 2, pool // len(STANCES)), len(left))
            start = round((level + 1) / 2 * (len(left) - width))
            return tuple(rng.choice(left[start : start + width], size, replace=False).tolist())

        while True:
            stance, own = rng.choice(STANCES, 2).tolist()
            history = near(own, protocol.history)  # first, since it takes less from the pool
            feed = near(rng.choice(STANCES, p=FEED_LEVELS), protocol.feed, history)
            yield stance, Turn("", 0.0, feed, history=history)
