"""A set of runs: what every fit takes.

This package imports no other of jaxod's. The methods that read or write tables, or make a batch,
are conveniences, which look their function up by name when they are called.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxod.data.arrays import runs_from_arrays
from jaxod.data.run import Run

if TYPE_CHECKING:
    from os import PathLike
    from pathlib import Path

    import pandas as pd


class Traits(NamedTuple):
    """What the data settle about a model's terms.

    Attributes:
        answers: the options, where opinions are answers from a list.
        framed: whether the framing varies.
        lacks: which of `before`, `first` and `heard` a table of responses has no column for.
    """

    answers: tuple[str, ...] = ()
    framed: bool = False
    lacks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Runs that may differ in size, in length and in graph. Its arrays are read-only.

    Attributes:
        scale: the range, in the user's units, that was mapped onto [−1, 1]; None where each run
            had its own. With `log`, the logarithm of that range was mapped.
        kinds: the names of the kinds of agent, for mixed populations.
        meta: the contents of `meta.json`.
        answers: the options, where opinions are answers from a list. They sit evenly on [−1, 1].
    """

    runs: tuple[Run, ...]
    scale: tuple[float, float] | None = (-1.0, 1.0)
    log: bool = False
    kinds: tuple[str, ...] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)
    answers: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        opinions: Any,
        adjacency: Any = None,
        *,
        scale: Sequence[float] | None = None,
        split: str | Sequence[str] | None = None,
        agents: Any = None,
        kinds: Any = None,
        names: Sequence[Any] | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> Dataset:
        """Build a dataset from arrays, in which `adjacency[i, j]` is the rate at which i hears j.

        Args:
            opinions: [run, step, agent], [step, agent], or a list of runs; NaN where missing.
            adjacency: [agent, agent], SciPy sparse, or a networkx graph (u → v: u influences v);
                or one of those for each run; or [run, step, agent, agent], if it changes.
            scale: the range to map onto [−1, 1].
            split: "train" or "test", for each run.
            agents, kinds: each agent's name and kind, for all runs or in a list for each.
            names: the runs' names.
            labels: for each label, such as "topic", its value in each run.

        Example:
            >>> Dataset.from_arrays([[0.0, 1.0], [0.5, 1.0]], [[0, 1], [0, 0]]).transitions
            2
        """
        runs, scale, kinds = runs_from_arrays(
            opinions, adjacency, scale, split, agents, kinds, names, labels
        )
        return Dataset(runs, scale, kinds=kinds)

    @classmethod
    def from_frames(
        cls,
        opinions: pd.DataFrame,
        edges: Any = None,
        runs: pd.DataFrame | None = None,
        *,
        agents: pd.DataFrame | None = None,
        posts: pd.DataFrame | None = None,
        **options: Any,
    ) -> Dataset:
        """Build a dataset from pandas tables that are laid out like a dataset folder's files.

        `edges` may also be a networkx graph, or a mapping from each run's name to its graph,
        or a list with any of those for each wave. `options` are those of `jaxod.load`.

        Example:
            >>> Dataset.from_frames(answers, nx.karate_club_graph(), agent="id", scale=(1, 5))
        """
        tables = {"runs": runs, "agents": agents, "posts": posts}
        return resolve_name("jaxod.files.assembly:from_frames")(opinions, edges, tables, **options)

    def to_frames(self) -> dict[str, pd.DataFrame]:
        """The tables that `from_frames` takes, by name, with opinions in [−1, 1]."""
        return resolve_name("jaxod.files.tabulation:to_frames")(self)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write a dataset folder, which `jaxod.load` reads back with no options."""
        return resolve_name("jaxod.files.tabulation:save")(self, folder)

    def batch(self) -> Any:
        """The runs as a `Batch`, for `solve`, `loss` and `rollout` under JAX's transformations.

        Held-out runs have the weight zero, unless there are no others.
        """
        return resolve_name("jaxod.estimators.protocols:batch_of")(self)

    def to_units(self, value: Any) -> Any:
        """A point of [−1, 1] such as b, or an array of them, in the user's units.

        None where each run has a scale of its own.

        Example:
            >>> Dataset.from_arrays([[1], [5]], scale=(1, 5)).to_units(0.5)
            4.0
        """
        if self.scale is None:
            return None
        low, high = np.log(self.scale) if self.log else self.scale
        points = (low + high) / 2 + np.asarray(value, float) * (high - low) / 2
        points = np.exp(points) if self.log else points
        return points if np.ndim(points) else float(points)

    def __repr__(self) -> str:
        if not self.runs:
            return "<Dataset: no runs>"
        if self.is_table:
            return f"<Dataset: {counted([self.transitions], 'response')}>"
        held_out = sum(run.split == "test" for run in self.runs)
        counts = [
            counted([len(self.runs)], "run") + f" ({held_out:,} held out)" * bool(held_out),
            counted([len(run.agents) for run in self.runs], "agent"),
            counted([len(run.steps) for run in self.runs], "step"),
            counted([len(run.edges) for run in self.runs], "edge"),
            counted([self.transitions], "transition"),
        ]
        return f"<Dataset: {', '.join(counts)}>"

    def with_runs(self, runs: Iterable[Run]) -> Dataset:
        """The same dataset, holding other runs."""
        return replace(self, runs=tuple(runs))

    @property
    def is_table(self) -> bool:
        """Whether these are single responses, with no network."""
        return bool(self.runs) and self.runs[0].responses is not None

    @cached_property
    def traits(self) -> Traits:
        """Its answers, whether its framing varies, and the columns that it lacks."""
        signs, lacks = set[Any](), tuple[str, ...]()
        for run in self.runs:
            signs.update(np.unique(run.responses.framing) if run.responses else [run.framing])
        if self.is_table:
            columns = vars(self.runs[0].responses)
            lacks = tuple(name for name in ("before", "first", "heard") if columns[name] is None)
        return Traits(self.answers, len(signs) > 1, lacks)

    @cached_property
    def train(self) -> Dataset:
        """The runs to fit."""
        return self.with_runs(run for run in self.runs if run.split == "train")

    @cached_property
    def test(self) -> Dataset:
        """The held-out runs; there may be none."""
        return self.with_runs(run for run in self.runs if run.split == "test")

    @cached_property
    def transitions(self) -> int:
        """How many moves have an opinion at both ends; with events, how many are responses."""
        return sum(
            int((run.posts["feed"].notna() & (run.posts["time"] >= 0)).sum())
            if self.meta.get("events") and run.posts is not None
            else run.transitions
            for run in self.runs
        )


def counted(sizes: Sequence[int], noun: str) -> str:
    """Such as "1 run" or "34 to 50 agents"."""
    least, most = min(sizes), max(sizes)
    return f"{least:,} to " * (least < most) + f"{most:,} {noun}" + "s" * (most != 1)
