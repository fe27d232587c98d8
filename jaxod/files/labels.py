"""What the tables of runs and of agents add: labels, splits and kinds."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from jaxod.data.errors import InputError, quote, some, warn
from jaxod.files.joins import match_runs, run_keys
from jaxod.files.names import read_names, warn_of_twins
from jaxod.files.opinions import OpinionPanel
from jaxod.files.tables import InputTable

SPLITS = ("train", "test", "")


def read_labels(table: InputTable, panel: OpinionPanel) -> pd.DataFrame:
    """The opinions' labels, and those of the runs table, which are "" for a run that it omits."""
    keys = run_keys(table, panel)
    name = (keys or ["run"])[-1]
    table.require(name)
    row, run = match_runs(table, keys, panel)
    if (twice := pd.Index(row).duplicated() & (row >= 0)).any():
        table.refuse(twice, name, "is listed twice. Delete one of the rows.")
    if len(table) and (row < 0).all():
        problem = f"has no opinions; those have the runs {some(panel.runs)}. Spell the runs alike."
        table.refuse(row < 0, name, problem)
    if (row < 0).any():
        warn(f"{table.source} lists runs with no opinions: {some(table.text(name)[row < 0])}.")
    if "split" in table and (bad := ~table.text("split").str.lower().isin(SPLITS)).any():
        table.refuse(bad, "split", "is neither train nor test. Use one of those.")
    table, at = table.rows(row >= 0), pd.Index(row[row >= 0]).get_indexer(run)
    if (at < 0).any():
        warn(f"{table.source} omits {some(panel.runs[at < 0])}: these runs train, without labels.")
    labels = panel.labels.copy()
    for column in (column for column in table.named if column not in (*keys, "run")):
        labels[column] = np.append(table.text(column), "")[at]
        if column != "split":
            warn_of_twins(pd.Index(labels[column].unique()), table.source, column)
    return labels


def read_splits(panel: OpinionPanel) -> list[Any]:
    splits = [split.lower() for split in panel.labels.get("split", [""] * len(panel.runs))]
    for name, split in zip(panel.runs, splits, strict=True):
        if split not in SPLITS:
            raise InputError(
                f"{panel.source}: run {quote(name)} has the split {quote(split)}. "
                "Use train or test, or rename the column."
            )
    return [split or "train" for split in splits]


def read_kinds(
    table: InputTable, panel: OpinionPanel, agent_column: str
) -> tuple[list[Any], tuple[str, ...]]:
    """For each run, its agents' positions among the kinds; and the kinds."""
    column = agent_column if agent_column in table else "agent"
    row, run = match_runs(table, run_keys(table, panel), panel)
    codes, names = table.names(column)
    agent = panel.agents.get_indexer(names)[codes]
    known = (row >= 0) & (agent >= 0)
    table, keys = table.rows(known), pd.Index((row * len(panel.agents) + agent)[known])
    kind, kinds = read_names(table, "kind")
    if (clash := kind != pd.Series(kind).groupby(keys).transform("first")).any():
        table.refuse(clash, column, "has two kinds. Delete one row, or add a 'run' column.")
    kind, keys = kind[~keys.duplicated()], keys.unique()
    found = []
    for name, group, members in zip(panel.runs, run, panel.members, strict=True):
        at = keys.get_indexer(group * len(panel.agents) + members)
        if (at < 0).any():
            raise InputError(
                f"{table.source} gives no kind for {some(panel.agents[members[at < 0]])} in run "
                f"{quote(name)}. Add a row for each agent."
            )
        found.append(kind[at])
    return found, tuple(kinds)
