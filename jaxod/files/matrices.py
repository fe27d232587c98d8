"""Adjacency matrices in files. As in the models' A[i, j], a row hears its columns."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from jaxod.data.errors import InputError, quote, some, warn
from jaxod.files.cells import as_text
from jaxod.files.options import Options
from jaxod.files.tables import InputTable


def matrix_edges(
    table: InputTable, options: Options, agents: pd.Index | None
) -> tuple[InputTable, list[str]] | None:
    """The edges and the nodes of a square table; None if it is not one.

    Names may head both its rows and its columns, its columns alone, or neither.
    """
    cells = table.cells
    heads = as_text(pd.Series(cells.columns, dtype=object))
    if len(heads) < 2 or cells.empty:
        return None
    if heads.iloc[-1] == "" and (as_text(cells.iloc[:, -1]) == "").all():  # a final separator
        cells, heads = cells.iloc[:, :-1], heads[:-1]
    sides = as_text(cells.iloc[:, 0])
    one_wider = len(heads) == len(cells) + 1
    if one_wider and _all_numbers(heads):
        top = pd.DataFrame([list(heads)], index=[cells.index[0] - 1])
        cells = pd.concat([top, cells.set_axis(top.columns, axis="columns")])
        sides = heads = _unnamed(len(heads), agents, table.source)
    elif one_wider and heads[1:].is_unique and set(heads[1:]) == set(sides):
        cells, heads = cells.iloc[:, 1:], heads[1:]
    elif len(heads) == len(cells) and heads.is_unique and _are_agents(heads, sides, agents):
        sides = heads
    elif heads[0] == "" and 0 < heads.isin(set(sides)).sum() >= len(heads) // 2:
        odd = [*sorted(set(heads[1:]) ^ set(sides)), *sides[sides.duplicated()]]
        raise InputError(
            f"{table.source} looks like a matrix, but its rows and columns differ in {some(odd)}. "
            "Give each agent one row and one column."
        )
    else:
        return None
    size, columns, rows = len(heads), heads.to_numpy(), sides.to_numpy()
    flat = pd.concat([column for _, column in cells.items()]).to_frame("weight")
    weight = replace(table, cells=flat).numbers("weight").fillna(0).to_numpy()
    at = np.flatnonzero(weight)
    edges = {"source": columns[at // size], "target": rows[at % size], "weight": weight[at]}
    matrix = weight.reshape(size, size)[heads.argsort().to_numpy()][:, sides.argsort().to_numpy()]
    if not (options.undirected or options.reverse_edges) and (matrix > matrix.T).any():
        speaker, hearer = np.sort(columns)[np.argwhere(matrix > matrix.T)[0]]
        warn(
            f"{table.source} is read as a matrix in which each row hears its columns, so "
            f"{quote(speaker)} influences {quote(hearer)}. If its rows influence its columns, "
            "as networkx and igraph write them, add --reverse-edges."
        )
    return replace(table, cells=pd.DataFrame(edges, index=flat.index[at])), list(columns)


def _all_numbers(cells: pd.Series) -> bool:
    return bool(pd.to_numeric(cells.str.replace(",", "."), errors="coerce").notna().all())


def _are_agents(heads: pd.Series, sides: pd.Series, agents: pd.Index | None) -> bool:
    """Whether a square table is headed by names, and is not a short list such as from, to."""
    if heads[0] == "":
        return False
    if agents is not None:
        return bool(heads.isin(agents).mean() > 0.5)
    return len(heads) > 3 and _all_numbers(sides)


def _unnamed(size: int, agents: pd.Index | None, source: str) -> pd.Series:
    """Rows without names can only be agents that are numbered from 0, or from 1."""
    for first in (0, 1):
        names = pd.Series(range(first, first + size)).astype(str)
        if agents is None or list(agents) == list(names):
            return names
    raise InputError(
        f"{source} is a {size} × {size} matrix without names, which cannot be matched to the "
        f"agents {some([] if agents is None else agents)}. Name its rows and columns."
    )
