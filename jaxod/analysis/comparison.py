"""Several models on several groups of runs, as one result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd
from rich.console import Console
from rich.console import Group as Stack

from jaxod.analysis import display
from jaxod.analysis.findings import findings
from jaxod.data.dataset import Dataset
from jaxod.data.splits import clusters
from jaxod.fitting.result import Errors, Fit
from jaxod.fitting.storage import record, save_fits, to_json


@dataclass(frozen=True, eq=False)
class Group:
    """The runs that share some labels, and the fits to them.

    Attributes:
        data: the group's train and test runs, as they were fitted.
        baselines: the errors of `no change` and `constant`; empty where nothing is held out.
        advice: signs that the estimator or the placebo test is being misled.
    """

    labels: Mapping[str, str]
    data: Dataset
    fits: tuple[Fit, ...]
    baselines: Mapping[str, Errors]
    advice: tuple[str, ...]

    @property
    def title(self) -> str:
        """The labels in a line; empty for a dataset that was not divided."""
        return ", ".join(f"{label} = {value}" for label, value in self.labels.items())

    @property
    def findings(self) -> list[str]:
        """Which term matters, and whether any model beats the baselines."""
        return findings(self.fits, self.baselines)

    @property
    def errors(self) -> dict[str, Errors]:
        """The held-out errors of the models, and then of the baselines."""
        return {fit.model: fit.test for fit in self.fits if fit.test} | dict(self.baselines)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns. It prints as a table, and `comparison["fj"]` is one of its fits."""

    groups: tuple[Group, ...]
    cluster: str | None = None

    @property
    def fits(self) -> list[Fit]:
        """Every fit, group by group."""
        return [fit for group in self.groups for fit in group.fits]

    @property
    def notes(self) -> list[str]:
        """The fits' cautions, each once, and with the fits named unless it holds for all."""
        fits, owners = self.fits, defaultdict(list)
        for fit in fits:
            for note in fit.notes:
                owners[note].append("/".join([*fit.group.values(), fit.model]))
        return [
            note if len(names) == len(fits) else f"{', '.join(names)}: {note}"
            for note, names in owners.items()
        ]

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __getitem__(self, model: str) -> Fit:
        matches = [fit for fit in self.fits if fit.model == model]
        if len(matches) != 1:
            raise KeyError(f"There are {len(matches)} fits of {model!r}. Look in `.groups`.")
        return matches[0]

    def table(self) -> pd.DataFrame:
        """A row for each group and model or baseline: parameters, train error, held-out errors."""
        rows, keys = [], []
        for group in self.groups:
            for fit in group.fits:
                keys.append((*group.labels.values(), fit.model))
                test = fit.test.means() if fit.test else {}
                rows.append({**fit.values, "train_mse": fit.mse, **test})
            for name, errors in group.baselines.items():
                keys.append((*group.labels.values(), name))
                rows.append(errors.means())
        index = pd.MultiIndex.from_tuples(keys, names=[*self.groups[0].labels, "model"])
        table = pd.DataFrame(rows, index if index.nlevels > 1 else index.get_level_values(0))
        return table.rename(columns={"mse": "test_mse"})

    def model_differences(self) -> list[dict[str, Any]]:
        """For each group and pair of models, 95% intervals on the gaps in held-out error."""
        from jaxod.analysis.differences import between_models  # SciPy is slow to import

        return [
            {"group": group.labels, **row}
            for group in self.groups
            if group.baselines
            for row in between_models(group.errors, clusters(group.data.test, self.cluster))
        ]

    def group_differences(self) -> list[dict[str, Any]]:
        """For each model and pair of groups, 95% intervals on the gaps between their profiles.

        It is empty unless the comparison was made with `bootstrap`.
        """
        if self.fits[0].draws is None:
            return []
        from jaxod.analysis.bootstrap import tail
        from jaxod.analysis.differences import between_groups

        tails = [tail(clusters(group.data.train, self.cluster).max() + 1) for group in self.groups]
        by_model = zip(*(group.fits for group in self.groups), strict=True)
        return [row for fits in by_model for row in between_groups(fits, tails)]

    def to_json(self, also: Sequence[Comparison] = (), **more: Any) -> str:
        """What `jaxod fit --json` prints; the fits of other comparisons may follow its own."""
        fits = [record(fit) for comparison in (self, *also) for fit in comparison]
        return to_json({"fits": fits, **self._context(), **more})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fits to a JSON file that `load_fits` and `jaxod predict` read."""
        save_fits(path, self.fits, **self._context())

    def _context(self) -> dict[str, Any]:
        context: dict[str, Any] = {
            "groups": [
                {
                    "group": group.labels,
                    "baselines": {name: errors.means() for name, errors in group.baselines.items()},
                    "findings": group.findings,
                    "advice": group.advice,
                }
                for group in self.groups
            ]
        }
        if self.fits[0].intervals is not None:
            gaps = {"models": self.model_differences(), "groups": self.group_differences()}
            context["differences"] = gaps
        return context

    def __rich__(self) -> Stack:
        return Stack(*display.blocks(self))

    def __repr__(self) -> str:
        console = Console(width=100, color_system=None, force_jupyter=False)
        with console.capture() as capture:
            console.print(self)
        return "\n".join([*map(str.rstrip, capture.get().splitlines()), *self.notes])

    def _repr_html_(self) -> str:
        return display.html(self)
