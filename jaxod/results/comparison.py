"""Several models on several groups of runs, as one result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd
from rich.console import RenderableType

from jaxod.results import passages
from jaxod.results.differences import between_groups, between_models
from jaxod.results.display import passages_of
from jaxod.results.documents import to_json, write_json
from jaxod.results.fit import Fit, record, saved_record
from jaxod.results.group import Group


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
            for name, errors in group.comparable_baselines.items():
                keys.append((*group.labels.values(), name))
                rows.append(errors.means())
        index = pd.MultiIndex.from_tuples(keys, names=[*self.groups[0].labels, "model"])
        table = pd.DataFrame(rows, index if index.nlevels > 1 else index.get_level_values(0))
        return table.rename(columns={"mse": "test_mse"})

    def model_differences(self) -> list[dict[str, Any]]:
        """For each group and pair of models, 95% intervals on the gaps in held-out error."""
        return [row for group in self.groups for row in between_models(group, self.cluster)]

    def group_differences(self) -> list[dict[str, Any]]:
        """For each model and pair of groups, 95% intervals on the gaps between their profiles.

        It is empty unless the comparison was made with `bootstrap`.
        """
        return between_groups(self.groups, self.cluster)

    def to_json(self, also: Sequence[Comparison] = (), **more: Any) -> str:
        """What `jaxod fit --json` prints; the fits of other comparisons may follow its own."""
        fits = [record(fit) for comparison in (self, *also) for fit in comparison]
        return to_json({"fits": fits, **self._context(), **more})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fits to a JSON file that `load_fits` and `jaxod predict` read."""
        write_json(path, {"fits": [saved_record(fit) for fit in self], **self._context()})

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

    def __rich__(self) -> RenderableType:
        return passages.for_terminal(passages_of(self.groups, self.cluster))

    def __repr__(self) -> str:
        return "\n".join([passages.as_text(passages_of(self.groups, self.cluster)), *self.notes])

    def _repr_html_(self) -> str:
        notes = map(passages.Line, self.notes)
        return passages.for_notebook([*passages_of(self.groups, self.cluster), *notes])
