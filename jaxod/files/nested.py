"""Logs whose records are nested, or of several shapes."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from jaxod.data.errors import some, warn
from jaxod.files.formats.request import column_key
from jaxod.files.tables import InputTable


def unnested(table: InputTable, names: Iterable[str]) -> InputTable:
    """The table, in which a name such as `pair.view` is a column if its records have that field.

    The other fields of such a record become columns too.
    """
    for name in names:
        parts = name.split(".")
        for end in range(1, len(parts)):
            if name not in table and (head := ".".join(parts[:end])) in table:
                table = _opened(table, head)
    return table


def _opened(table: InputTable, head: str) -> InputTable:
    records = [cell if isinstance(cell, dict) else {} for cell in table[head]]
    keys = dict.fromkeys(key for record in records for key in record)
    if not keys:
        return table
    cells = table.cells.drop(columns=table[head].name)
    for key in keys:
        column: Any = np.fromiter((record.get(key) for record in records), object, len(records))
        cells[f"{head}.{column_key(key)}"] = column
    return replace(table, cells=cells)


def without_other_records(table: InputTable, names: Iterable[str]) -> InputTable:
    """Without the lines of a JSON log that have none of these fields, such as its summaries."""
    names = [name for name in names if name in table]
    if not names or not table.source.lower().endswith((".json", ".jsonl", ".ndjson")):
        return table
    other = reduce(np.logical_and, (table[name].isna().to_numpy() for name in names))
    if other.all() or not other.any():
        return table
    warn(
        f"{table.source}: {other.sum():,} of {len(other):,} lines have none of {some(names)}, "
        "and are skipped."
    )
    return table.rows(~other)
