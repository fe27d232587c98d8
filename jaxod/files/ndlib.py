"""The iterations of an NDlib model, saved as JSON."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from jaxod.data.errors import InputError, some
from jaxod.files.opinions import MAX_OPINIONS
from jaxod.files.tables import InputTable


def holds_iterations(table: InputTable) -> bool:
    if "iteration" not in table or "status" not in table or not len(table):
        return False
    return all(isinstance(status, dict) for status in table["status"])


def as_opinions(table: InputTable) -> InputTable:
    """A row for each opinion. A node that a later `status` leaves out has not changed."""
    steps = table.numbers("iteration").sort_values()
    statuses = table["status"][steps.index]
    nodes = list(statuses.iloc[0])
    if steps.iloc[0] != 0 or not nodes:
        raise InputError(
            f"{table.source} lacks the status of iteration 0, the only one that lists every node. "
            "Save all of model.iteration_bunch(n, node_status=True)."
        )
    if (skipped := steps.diff() > 1).any():
        problem = "follows a gap, in which changes were lost. Save every iteration."
        table.refuse(skipped.sort_index(), "iteration", problem)
    if len(nodes) * len(steps) > MAX_OPINIONS:
        raise InputError(f"{table.source} holds over {MAX_OPINIONS:,} opinions, the limit.")
    wide = pd.DataFrame(list(statuses), index=steps.index).ffill()
    if len(late := wide.columns.difference(nodes)):
        raise InputError(f"{table.source}: iteration 0 lacks the nodes {some(late)}. Add them.")
    cells = wide.melt(var_name="agent", value_name="opinion", ignore_index=False)
    return replace(table, cells=cells.assign(step=steps))
