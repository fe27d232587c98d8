"""From a table of edges to each run's `Edges`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxod.data.graphs import ROLES, tidy_edges, weights
from jaxod.data.options import Options
from jaxod.data.panel import Panel
from jaxod.data.problems import InputError, some, warn
from jaxod.data.run import Edges
from jaxod.data.tables import Table

NO_EDGES = Edges(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))
REMARKS = ("id", "key", "label", "note", "notes", "comment", "color")


def run_keys(table: Table, panel: Panel, labels: Sequence[str]) -> list[str]:
    """The columns by which a table's rows belong to runs: their names, or else labels of theirs."""
    named = [column for column in panel.run_columns if column in table]
    if named and named == panel.run_columns:
        return named
    if "run" not in table:
        return [column for column in labels if column in table]
    if not panel.run_columns and len(table) and (other := table.names("run")[0] > 0).any():
        table.refuse(other, "run", "is a second run, but the opinions have one. Give --run.")
    return ["run"] if panel.run_columns else []


def match_runs(table: Table, keys: list[str], panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """Number the groups of runs that agree on `keys`: each row's group or −1, and each run's."""
    row, run = np.zeros(len(table), np.int64), np.zeros(len(panel.runs), np.int64)
    for key in keys:
        of_runs, values = pd.factorize(panel.labels.get(key, panel.runs))
        codes, names = table.names(key)
        of_rows = values.get_indexer(names)[codes]
        run, pairs = pd.factorize(run * len(values) + of_runs)
        row = pd.Index(pairs).get_indexer(np.where(of_rows < 0, -1, row * len(values) + of_rows))
    return row, run


def read_edges(table: Table, panel: Panel, options: Options) -> list[Edges]:
    """Each run's edges. Runs with the same graph, agents and steps share one object."""
    if not len(table):
        warn(f"{table.source} has no edges, so every agent is alone.")
        return [NO_EDGES] * len(panel.runs)
    (step_column, *_) = options.columns("step") if options.columns("step")[0] in table else ["step"]
    keys = run_keys(table, panel, [name for name in panel.labels if name not in ROLES])
    if unused := [c for c in table.named if c not in (*ROLES, *keys, step_column, "run", *REMARKS)]:
        warn(
            f"{table.source}: {some(unused)} is not used. If it holds the weights, the runs or the "
            "steps, rename it to weight, run or step."
        )
    graph, graph_of_run = match_runs(table, keys, panel)
    ends = [table.names(column) for column in ROLES[:2]]
    source, target = (panel.agents.get_indexer(n).astype(np.int32)[codes] for codes, n in ends)
    del ends
    known = _check_names(table, keys, panel, graph, graph_of_run, source, target)
    layer, depth = graph, 1
    if changing := step_column in table:
        step, depth = panel.steps.locate(table, step_column), len(panel.steps.labels)
        if len(bare := np.setdiff1d(np.arange(depth - 1), pd.unique(step))):
            warn(
                f"{table.source} has no edges at step {some(panel.steps.labels[bare])}, so nobody "
                "hears anybody in the move out of it. An edge holds for its own step alone."
            )
        layer, known = graph * depth + step, known & (step >= 0)
    size = len(panel.agents)
    if (int(graph_of_run.max()) + 1) * depth * size**2 >= 2**63:
        raise InputError(f"{table.source} has too many graphs for {size:,} agents. Split it.")
    layer, source, target, weight = tidy_edges(
        layer[known], source[known], target[known], weights(table)[known], size, options
    )
    heard_by = layer * size + target  # sorted
    del layer, target
    position = np.full(size, -1, np.int32)

    def among(graph: int, members: np.ndarray, visits: np.ndarray) -> Edges:
        # Looking up each member's edges keeps the time linear when many runs share a long list.
        wanted = ((graph * depth + visits)[:, None] * size + members).ravel()
        starts, stops = (np.searchsorted(heard_by, wanted, side) for side in ("left", "right"))
        hearer = np.repeat(np.arange(len(wanted), dtype=np.int32), stops - starts)
        at = np.arange(len(hearer)) + (stops - np.cumsum(stops - starts))[hearer]
        position[members] = np.arange(len(members))
        step, target = np.divmod(hearer, len(members))
        edges = Edges(position[source[at]], target, weight[at], step if changing else None)
        position[members] = -1
        return edges if (edges.source >= 0).all() else edges.where(edges.source >= 0)

    shared: dict[tuple[int, bytes, bytes], Edges] = {}
    found = []
    for at, members, visits in zip(graph_of_run, panel.members, panel.visits, strict=True):
        visits = visits if changing else np.zeros(1, int)
        key = (at, members.tobytes(), visits.tobytes())
        if key not in shared:
            shared[key] = among(at, members, visits)
        found.append(shared[key])
    return found


def _check_names(
    table: Table,
    keys: list[str],
    panel: Panel,
    graph: np.ndarray,
    graph_of_run: np.ndarray,
    *ends: np.ndarray,
) -> np.ndarray:
    """Which rows name a known run, and two agents of it. The rest are reported."""
    size = len(panel.agents)
    members = [at * size + agents for at, agents in zip(graph_of_run, panel.members, strict=True)]
    present = pd.Index(np.concatenate(members)).unique()
    strangers = [(end < 0) | (present.get_indexer(graph * size + end) < 0) for end in ends]
    unknown = strangers[0] | strangers[1]
    if not unknown.any():
        return ~unknown
    if (graph < 0).sum() > unknown.sum() / 2:
        rows = table.rows(np.flatnonzero(graph < 0)[:10_000])
        names = rows.text(keys[0]).str.cat(
            [rows.text(key) for key in keys[1:]] or [[""] * len(rows)], sep="/" * (len(keys) > 1)
        )
        what, valid = "a run that", panel.runs
    else:
        parts = zip(ROLES, strangers, strict=False)
        names = pd.concat(
            table.rows(np.flatnonzero(bad & (graph >= 0))[:10_000]).text(role)
            for role, bad in parts
        ).sort_index(kind="stable")
        what, valid = "an agent that", panel.agents
    message = (
        f"{table.source}: {unknown.sum():,} of {len(table):,} edges name {what} has no opinions"
        f"{' in that run' * (bool(keys) and valid is panel.agents)}, such as {some(names.unique())} "
        f"(first in {table.unit} {names.index[0]})."
    )
    if unknown.mean() > 0.5:
        raise InputError(f"{message} The opinions have {some(valid)}. Spell the names alike.")
    warn(f"{message} These edges are left out.")
    return ~unknown
