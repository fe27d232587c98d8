"""A set of runs: what every fit takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from jaxod.data.run import Run


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Runs that may differ in size, in length and in graph. It is never changed in place.

    Attributes:
        scale: the range, in the user's units, that was mapped onto [−1, 1]; None where each run
            had its own. With `log`, the logarithm of that range was mapped.
        kinds: the names of the kinds of agent, for mixed populations.
        meta: the contents of `meta.json`.
    """

    runs: tuple[Run, ...]
    scale: tuple[float, float] | None = (-1.0, 1.0)
    log: bool = False
    kinds: tuple[str, ...] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)

    def with_runs(self, runs: Iterable[Run]) -> Dataset:
        """The same dataset, holding other runs."""
        return replace(self, runs=tuple(runs))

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
        """How many moves have an opinion at both ends."""
        return sum(run.transitions for run in self.runs)
