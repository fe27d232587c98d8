"""From tables to a `Dataset`: the path that files and pandas tables share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxod.data.dataset import Dataset
from jaxod.data.edges import NO_EDGES, match_runs, read_edges, run_keys
from jaxod.data.graphs import graph_table, with_roles
from jaxod.data.options import Options
from jaxod.data.panel import Panel, read_panel
from jaxod.data.posts import read_posts
from jaxod.data.problems import InputError, quote, some, warn
from jaxod.data.run import Run
from jaxod.data.steps import in_natural_order
from jaxod.data.tables import Table


def from_frames(opinions: Any, edges: Any, options: Options, **frames: Any) -> Dataset:
    """See `Dataset.from_frames`."""
    tables = {
        name: Table.from_frame(frame, f"The {name} table", options)
        for name, frame in frames.items()
        if frame is not None
    }
    table = Table.from_frame(opinions, "The opinions table", options)
    return assemble(lambda: table, lambda _: _edge_table(edges, options), options, **tables)


def _edge_table(edges: Any, options: Options) -> Table | None:
    if edges is None:
        return None
    if isinstance(edges, Mapping):
        tables = {str(run): _edge_table(graph, options) for run, graph in edges.items()}
        parts = [table.cells.assign(run=run) for run, table in tables.items() if table]
        if not parts:
            return None
        if any("weight" in part for part in parts):
            parts = [part if "weight" in part else part.assign(weight=1.0) for part in parts]
        return Table(pd.concat(parts), "The graphs", options, unit="edge")
    if hasattr(edges, "is_directed"):
        return graph_table(edges, "The graph", options)
    return with_roles(Table.from_frame(edges, "The edges table", options), options)


def assemble(
    opinions: Callable[[], Table],
    edges: Callable[[Panel], Table | None],
    options: Options,
    runs: Table | None = None,
    agents: Table | None = None,
    posts: Table | None = None,
) -> Dataset:
    """Join the tables. The two large ones are fetched in turn, so only one is ever in memory."""
    panel = read_panel(opinions(), options)
    if runs is not None:
        panel = replace(panel, labels=_labels(runs, panel))
    splits = _splits(panel)
    panel = replace(panel, labels=panel.labels.drop(columns="split", errors="ignore"))
    table = edges(panel)
    graphs = [NO_EDGES] * len(splits) if table is None else read_edges(table, panel, options)
    kinds, kind_names = _kinds(agents, panel)
    written = read_posts(posts, panel, options.log) if posts else {}
    names, steps = panel.agents.to_numpy(object), np.array(panel.steps.labels.tolist(), object)
    labels = panel.labels.to_dict("index")
    data = Dataset(
        tuple(
            Run(
                name=name,
                agents=names[panel.members[at]],
                steps=tuple(steps[panel.visits[at]]),
                opinions=panel.opinions[at],
                edges=graphs[at],
                split=splits[at],
                labels=labels.get(at, {}),
                kinds=kinds[at],
                posts=written.get(at),
            )
            for at, name in enumerate(panel.runs)
        ),
        scale=tuple(panel.ranges[0].tolist()) if (panel.ranges == panel.ranges[0]).all() else None,
        log=options.log,
        kinds=kind_names,
    )
    if options.need_transitions and not data.transitions:
        raise InputError(
            f"{panel.source} has no transitions: no agent has opinions at two steps in a row of "
            "one run. Add a step, or check --step, --agent and --run."
        )
    return data


def _labels(table: Table, panel: Panel) -> pd.DataFrame:
    """The opinions' labels, and those of the runs table. A run that it leaves out has ""."""
    keys = run_keys(table, panel, panel.run_columns)
    if not keys:
        table.require("run")
    row, run = match_runs(table, keys, panel)
    named = (keys or ["run"])[-1]
    if (twice := pd.Index(row).duplicated() & (row >= 0)).any():
        table.refuse(twice, named, "is listed twice. Delete one of the rows.")
    if len(table) and (row < 0).all():
        problem = f"has no opinions; those have the runs {some(panel.runs)}. Spell the names alike."
        table.refuse(row < 0, named, problem)
    if (row < 0).any():
        warn(f"{table.source} lists runs with no opinions: {some(table.text(named)[row < 0])}.")
    table = table.rows(row >= 0)
    at = pd.Index(row[row >= 0]).get_indexer(run)
    if (at < 0).any():
        warn(
            f"{table.source} leaves out the runs {some(panel.runs[at < 0])}, so they are trained on."
        )
    if "split" in table and (bad := ~table.text("split").str.lower().isin(SPLITS)).any():
        table.refuse(bad, "split", "is neither train nor test. Use one of those.")
    columns = [name for name in table.named if name not in (*keys, "run")]
    return panel.labels.assign(**{name: np.append(table.text(name), "")[at] for name in columns})


SPLITS = ("train", "test", "")


def _splits(panel: Panel) -> list[Any]:
    splits = [split.lower() for split in panel.labels.get("split", [""] * len(panel.runs))]
    for name, split in zip(panel.runs, splits, strict=True):
        if split not in SPLITS:
            raise InputError(
                f"{panel.source}: run {quote(name)} has the split {quote(split)}. "
                "Use train or test, or rename the column."
            )
    return [split or "train" for split in splits]


def _kinds(table: Table | None, panel: Panel) -> tuple[list[Any], tuple[str, ...]]:
    """Each run's kinds of agent, and the kinds' names."""
    if not table or "kind" not in table:
        return [None] * len(panel.runs), ()
    row, run = match_runs(table, run_keys(table, panel, panel.run_columns), panel)
    codes, names = table.names("agent")
    agent = panel.agents.get_indexer(names)[codes]
    known = (row >= 0) & (agent >= 0)
    table, keys = table.rows(known), pd.Index((row * len(panel.agents) + agent)[known])
    kind, kinds = in_natural_order(*table.names("kind"))
    if (clash := kind != pd.Series(kind).groupby(keys).transform("first")).any():
        table.refuse(clash, "agent", "has two kinds. Delete one row, or add a 'run' column.")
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
