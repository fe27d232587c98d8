"""From a fit, a dataset and a scenario to plays: who takes part, by what rules, and how often."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Bool, Float

from jaxod.analysis.forecasting.applying import offsets
from jaxod.analysis.forecasting.conditions import turn_rules
from jaxod.data.answers import memberships
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.data.run import Run
from jaxod.data.scenario import Changed, Scenario
from jaxod.mapping import CACHE, Static, each, padded, stage, sweep
from jaxod.models.graph import WIDTH
from jaxod.models.model import Drawn, with_fields
from jaxod.models.packing import kept, unpack
from jaxod.models.panel import Panel
from jaxod.models.personal import personalised
from jaxod.models.play import Chance, Clock, Cues, Feeds, Play
from jaxod.results.fit import Fit

MOST_WORK = 2 * 10**11
"""The limit on the edges that are read, over all moves and samples: about an hour."""

LONGEST_POOL = 128
"""A feed of posts reaches back no further than this many by each neighbour."""


@dataclass(frozen=True, eq=False)
class Scene:
    """Runs that are ready to be played.

    Attributes:
        counted: for each run, the agents that figures are about.
        takers: for each run, among how many agents turns are dealt, with and without newcomers.
    """

    data: Dataset
    changed: Sequence[Changed]
    counted: Sequence[Bool[np.ndarray, " agent"]]
    takers: np.ndarray

    @classmethod
    def of(cls, data: Dataset, scenario: Scenario, answers: Sequence[str]) -> Scene:
        changed, counted = scenario.on_runs(data, answers), []
        for run, holds in changed:
            held = np.concatenate([[], *(hold.agents for hold in holds)])
            counted.append(~(np.isnan(run.start) | pd.Index(run.agents).isin(held) | _marked(run)))
            if not counted[-1].any():
                raise InputError(f"In run {run.name!r}, no agent with an opinion is left to move.")
        after = data.with_runs(run for run, _ in changed)
        takers = np.array([[len(run.agents) for run in each.runs] for each in (after, data)])
        return cls(after, changed, counted, takers)

    def without(self, data: Dataset) -> Scene:
        """The unchanged runs, with the same agents counted and the same luck."""
        counted = [own[: len(run.agents)] for own, run in zip(self.counted, data.runs, strict=True)]
        return Scene(data, [Changed(run, ()) for run in data.runs], counted, self.takers)

    @cached_property
    def stacks(self) -> list[tuple[Panel, Cues, np.ndarray, int]]:
        """For each stack of runs: its cues, who is counted, and the most rows of any agent."""
        stacks, count = [], padded(1 + len(self.changed[0].holds))
        for panel in kept(self.data).panels:
            slots, agents = panel.start.shape
            opinion, span = np.full((slots, count, agents), np.nan), np.zeros((slots, count, 2))
            new, counted = np.zeros((2, slots, agents), bool)
            for slot, at in enumerate(panel.position[panel.position < len(self.changed)]):
                (run, holds), size = self.changed[at], len(self.counted[at])
                counted[slot, :size] = self.counted[at]
                opinion[slot, -1, :size] = np.where(_marked(run), run.start, np.nan)
                span[slot, -1] = 0, np.inf
                for number, hold in enumerate(holds):
                    held = pd.Index(run.agents).get_indexer(pd.Index(hold.agents))
                    opinion[slot, number, held], opinion[slot, -1, held] = hold.opinion, np.nan
                    span[slot, number], new[slot, held] = hold[2:4], hold.new
            graphs = np.arange(panel.target[..., 0].size).reshape(slots, -1, 1)
            rows = np.bincount((graphs * agents + panel.target)[panel.weight.any(axis=2)])
            cues: Any = opinion, span, new
            stacks.append((panel, Cues(*cues), counted, padded(int(rows.max(initial=1)))))
        return stacks


def _marked(run: Run) -> np.ndarray:
    """The agents that the data mark as stubborn. They stay where they start."""
    return np.broadcast_to(run.counts == 0, len(run.agents))


class Company:
    """One fit, playing some steps of a scene. A job is a block of samples of a stack of runs.

    With `whole` a sample is `[step, agent]`. Otherwise it is `[step, figure]`: the mean and the
    variance of the counted agents, and then their share of each answer.
    """

    def __init__(self, fit: Fit, scene: Scene, steps: int, noisy: bool = True, whole: bool = False):
        self.fit, self.scene, self.whole = fit, scene, Static(whole)
        self.answers = len(fit.answers)
        rules = turn_rules(fit, scene.data)
        chance = Chance.of(noisy * fit.noise.get("shock", np.sqrt(fit.mse)), self.answers)
        usual = np.add(fit.conditions.get("heard", (-1, 1)), [-0.05, 0.05])
        error = noisy and fit.noise.get("measurement")
        self.play = Play(chance, Chance.of(error) if error else None, None, usual, steps)
        self.rules = rules
        self.offsets = [offsets(fit, scene.data, panel) for panel, *_ in scene.stacks]
        pool = rules.pool(steps, LONGEST_POOL) if rules else 0
        self.takers = scene.takers[0 if pool else 1]  # a newcomer's turn matters only as a post
        self.plays, self.work, self.breadth = [], 0.0, 1
        for panel, _, _, rows in scene.stacks:
            feeds, reads, breadth = None, panel.source[0, 0].size, panel.source[0, 0].size
            if rules:
                rate = rules.rate * self.takers.max()
                room = padded(int(rate + 7 * np.sqrt(rate) + 8))
                feeds = Feeds(rules.feed, rules.window, pool, rows, room)
                breadth = WIDTH * rows * max(pool, 1)
                reads = (10 * rate + panel.start.shape[1]) * (breadth + 50)
                breadth += panel.start.shape[1] * max(pool, 1) // 8
            self.plays.append(replace(self.play, feeds=feeds))
            self.work += reads * steps * np.count_nonzero(panel.present.any(axis=1))
            self.breadth = max(self.breadth, breadth)

    def lanes(self, samples: int, most: int = 128) -> int:
        """How many samples to play at a time; or an error, if all would take too long."""
        if self.work * samples > MOST_WORK:
            raise InputError(
                f"That forecast would take hours: it is {self.work * samples / MOST_WORK:,.1f} "
                "times the limit. Ask for fewer --samples or --steps, or use a smaller network."
            )
        return min(padded(samples), most, padded(max(CACHE // 4 // self.breadth, 1)))

    def jobs(self, drawn: Drawn, first: int, lanes: int, seed: int) -> Iterator[tuple]:
        """The jobs of the samples from `first` on. Their luck rests on `first` and `seed`."""
        rate, samples = self.rules.rate if self.rules else 0, first + np.arange(lanes)
        shape = len(self.takers), lanes, self.play.steps
        turns = np.random.default_rng([seed, first]).poisson(
            rate * self.takers[:, None, None], shape
        )
        drawn = {name: values.take(samples, axis=0, mode="wrap") for name, values in drawn.items()}
        stacks = zip(self.plays, self.offsets, self.scene.stacks, strict=True)
        for play, personal, (panel, cues, counted, _) in stacks:
            own = turns.take(panel.position, axis=0, mode="clip")
            own = np.minimum(own, play.feeds.turns if play.feeds else 0)
            clock: Any = own, own.max(axis=1), self.takers.take(panel.position, mode="clip")
            runs = panel, cues, counted, Clock(*clock), personal
            yield play, self.fit.params, drawn, runs, samples, seed, self.whole

    def gathered(self, results: Iterator[tuple]) -> tuple[list[np.ndarray], np.ndarray]:
        """From the next results, each run's samples; and how many feeds were unusual, of all."""
        paths, tallies = zip(*(next(results) for _ in self.plays), strict=True)
        tally = np.sum([each.sum(axis=(0, 1)) for each in tallies], axis=0)
        if self.whole:
            return unpack(self.scene.data, paths), tally
        position = np.concatenate([panel.position for panel, *_ in self.scene.stacks])
        return list(np.concatenate(paths)[np.argsort(position)[: len(self.takers)]]), tally

    def perform(
        self, drawn: Drawn, samples: int, lanes: int, seed: int
    ) -> tuple[list[np.ndarray], float]:
        """Each run's samples, and the share of feeds that were unlike any that the fit saw."""
        firsts = range(0, samples, lanes)
        results = played(job for first in firsts for job in self.jobs(drawn, first, lanes, seed))
        runs: list[np.ndarray] = []
        tally = np.zeros(2)
        for first in firsts:
            blocks, more = self.gathered(results)
            runs, tally = runs or [np.empty((samples, *b.shape[1:])) for b in blocks], tally + more
            for run, block in zip(runs, blocks, strict=True):
                run[first : first + lanes] = block[: samples - first]
        return runs, tally[0] / max(tally[1], 1)


def played(jobs: Iterable[tuple]) -> Iterator[tuple]:
    """The result of each of `Company.jobs`."""
    return sweep(jax.tree_util.Partial(_job), jobs)


def figures_of(z: Any, counted: Any, answers: int) -> Float[Any, "... figure"]:
    """The mean, the variance and the share of each answer, among the counted agents."""
    xp = jnp if isinstance(z, jax.Array) else np
    share = counted / xp.maximum(counted.sum(axis=-1, keepdims=True), 1)
    z = xp.where(counted, z, 0)
    mean = (share * z).sum(axis=-1, keepdims=True)
    gives = xp.moveaxis(memberships(z, answers), -1, 0) if answers else ()
    return xp.stack([(share * x).sum(axis=-1) for x in (z, (z - mean) ** 2, *gives)], axis=-1)


@stage
def _job(job: tuple) -> tuple[Array, Array]:
    play, params, drawn, runs, samples, seed, whole = job

    def of_run(parts: tuple) -> tuple[Array, Array]:
        run, cues, counted, clock, personal = parts

        def sample(values: dict, number: Array, turns: Array) -> tuple[Array, Array]:
            key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), run.position), number)

            def watch(z: Array) -> Array:
                return z if whole else figures_of(z, counted, play.chance.answers)

            model = personalised(with_fields(params, values), personal)
            return play(model, run, cues, clock._replace(turns=turns), key, watch)

        return jax.vmap(sample)(drawn, samples, clock.turns)

    return each(of_run, runs, CACHE, wanted=runs[0].present.any(axis=1))
