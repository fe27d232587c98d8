"""Many samples of many runs: `simulate`, mapped over them a block at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxod.data import progress
from jaxod.data.errors import InputError, option
from jaxod.engine.few_samples import FEW, representative
from jaxod.engine.interventions import ScenarioBatch
from jaxod.engine.outcomes import Context, Outcome
from jaxod.engine.simulation import SAMPLE_AXIS, Updates, simulate
from jaxod.mapping import BUDGET, CACHE, Effort, cores, each, padded, stage, sweep
from jaxod.models.model import Drawn, Model, with_fields
from jaxod.models.packing import stacked
from jaxod.models.panel import Panel
from jaxod.models.personal import personalised

MOST_WORK = 2 * 10**11
"""The limit on the edges that are read, over all moves and samples: some minutes."""

MOST_FIGURES, MOST_OPINIONS = 5 * 10**7, 2 * 10**8
"""The limits on samples × steps × runs where figures are kept, and × agents where opinions are."""

FEWEST, QUICK = 12, 5 * 10**8
"""By default there are as many samples as read `QUICK` edges, but no fewer than `FEWEST`."""

LONG = 3 * 10**7
"""A job that reads so many edges is worth the time that the fastest code takes to compile."""

Offsets = Mapping[str, Float[np.ndarray, " agent"]]
"""How far each agent's own parameters are from the population's; NaN for one who has none."""


@dataclass(frozen=True, eq=False)
class Simulation:
    """One model on some runs. A job is a block of samples of a stack of runs.

    Attributes:
        updates: the schedule of each of the batch's stacks.
        drawn: other values of the model's fields, which the samples take in turn.
        offsets: for each run, where agents have parameters of their own.
        usual: the range of the feeds' means that the model was fitted to.
        figures: whether a sample is `Outcome.figures` by step, and not every agent's opinion.
    """

    model: Model
    batch: ScenarioBatch
    outcome: Outcome
    updates: Sequence[Updates]
    drawn: Drawn = field(default_factory=dict)
    offsets: Sequence[Offsets] = ()
    usual: tuple[float, float] = (-1.0, 1.0)
    figures: bool = False

    @cached_property
    def work(self) -> float:
        """About how many edges one sample of all the runs reads."""
        return sum(
            updates.cost(panel)[0] * np.count_nonzero(panel.present.any(axis=1))
            for updates, panel in zip(self.updates, self.batch.panels, strict=True)
        )

    @property
    def most_samples(self) -> int:
        """How many samples stay within the limits on time and on memory."""
        runs, steps = self.batch.data.runs, max(updates.steps for updates in self.updates)
        room = MOST_OPINIONS // sum(len(run.agents) for run in runs)
        room = MOST_FIGURES // len(runs) if self.figures else room
        return int(min(MOST_WORK // max(self.work, 1), room // max(steps, 1)))

    def usual_samples(self, most: int) -> int:
        """How many samples to take by default: `most`, or fewer on a large network."""
        quick = min(QUICK // max(self.work, 1), self.most_samples)
        return int(np.clip(quick, FEWEST, most))

    def require_room(self, samples: int) -> None:
        """Refuse more than `most_samples`, and say what would pass."""
        if samples <= (most := self.most_samples):
            return
        fewer = f"fewer {option('steps')}"
        raise InputError(
            f"That forecast would take too long, or too much memory: the limit is {most:,} "
            f"sample{'s' * (most > 1)} here. Give {option('samples', most)} or less, or {fewer}."
            if most
            else f"Even one sample of that forecast is past the limit on time or on memory. Give "
            f"{fewer}, or a smaller network."
        )

    def lanes(self, samples: int, most: int = 128) -> int:
        """How many samples to take at a time."""
        pairs = list(zip(self.updates, self.batch.panels, strict=True))
        at_once = max(updates.cost(panel)[1] for updates, panel in pairs)
        at_once += sum(values[0].size for values in self.drawn.values())
        kept = 1 if self.figures else max(each.steps * panel.start.size for each, panel in pairs)
        room = min(CACHE // 4 // at_once, BUDGET // 16 // kept)
        return min(padded(samples), most, padded(max(room, 1)))

    @cached_property
    def _stacks(self) -> list[tuple]:
        """For each stack of runs, the arrays that have an entry for each run."""
        runs, stacks = self.batch.data.runs, []
        earlier = np.array([0 if run.past is None else len(run.past) for run in runs])
        for panel, updates in zip(self.batch.panels, self.updates, strict=True):
            offsets, known = stacked_offsets(panel, self.offsets)
            context = Context(earlier.take(panel.position, mode="clip"), known)
            counted = stacked(panel, self.batch.counted, False) if self.figures else None
            interventions = self.batch.interventions(panel)
            stacks.append((panel, updates, interventions, context, counted, offsets))
        return stacks

    def blocks(
        self, samples: int, seed: int, lanes: int | None = None, first: int = 0
    ) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
        """So many samples, numbered from `first`, a block at a time. Agents are padded.

        A block is each run's samples, and how many of their feeds were unusual, of all. A sample's
        random numbers depend only on the seed, on its number and on its run's.
        """
        lanes, usual = lanes or self.lanes(samples), np.array(self.usual, float)
        drawn = (
            representative(self.drawn, samples) if self.figures and samples < FEW else self.drawn
        )

        def job(start: int, runs: tuple) -> tuple:
            numbers = first + start + np.arange(lanes)
            own = {name: each.take(numbers, axis=0, mode="wrap") for name, each in drawn.items()}
            return self.model, self.outcome, usual, own, numbers, seed, runs

        starts = range(0, samples, lanes)
        jobs = (job(start, runs) for start in starts for runs in self._stacks)
        program = _long_job if self.work * lanes > LONG * len(self.batch.counted) else _short_job
        results = sweep(jax.tree_util.Partial(program), jobs, abreast=min(cores(), 4))
        for start in starts:
            by_position: dict[int, np.ndarray] = {}
            tally = np.zeros(2)
            for panel in self.batch.panels:
                records, tallies = (part[:, : samples - start] for part in next(results))
                by_position.update(zip(panel.position.tolist(), records, strict=True))
                tally += tallies.sum(axis=(0, 1))
            progress.done("samples", min(lanes, samples - start))
            yield [by_position[at] for at in range(len(self.batch.counted))], tally

    def sample(
        self, samples: int, seed: int, lanes: int | None = None
    ) -> tuple[list[np.ndarray], float]:
        """Each run's samples, and the share of feeds that lay outside `usual`.

        A sample is `[step, figure]`; or `[step, agent]`, with NaN for an agent without opinions.
        """
        self.require_room(samples)
        found: list[np.ndarray] = []
        runs, done, tally = self.batch.data.runs, 0, np.zeros(2)
        for block, more in self.blocks(samples, seed, lanes):
            if not self.figures:
                pairs = zip(block, runs, strict=True)
                block = [part[..., : len(run.agents)] + 0 * run.start for part, run in pairs]
            found = found or [np.empty((samples, *part.shape[1:])) for part in block]
            for whole, part in zip(found, block, strict=True):
                whole[done : done + len(part)] = part
            done, tally = done + len(block[0]), tally + more
        return found, tally[0] / max(tally[1], 1)


def stacked_offsets(panel: Panel, offsets: Sequence[Offsets]) -> tuple[dict, np.ndarray]:
    """The `[run, agent]` offsets of a stack, zero for an agent who has none; and who has some."""
    names = offsets[0] if offsets else ()
    own = {name: stacked(panel, [run[name] for run in offsets], np.nan) for name in names}
    known = ~np.isnan(sum(own.values())) if own else np.zeros(panel.start.shape, bool)
    return jax.tree.map(np.nan_to_num, own), known


def _sampled(job: tuple) -> tuple[Array, Array]:
    params, outcome, usual, drawn, samples, seed, runs = job

    def of_run(parts: tuple) -> tuple[Array, Array]:
        run, updates, interventions, context, counted, offsets = parts

        def sample(values: dict[str, Any], number: Array) -> tuple[Array, Array]:
            key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), run.position), number)
            model = personalised(with_fields(params, values), offsets)
            return simulate(
                model, run, outcome, updates, interventions, key, context, usual, counted
            )

        return jax.vmap(sample, axis_name=SAMPLE_AXIS)(drawn, samples)

    return each(of_run, runs, CACHE, wanted=runs[0].present.any(axis=1))


_short_job, _long_job = stage(_sampled), stage(_sampled, Effort.MOST)
