"""Excel. Not through pandas, which would turn #DIV/0! into a missing value."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from jaxod.data.errors import InputError, some, warn
from jaxod.files.cells import as_text
from jaxod.files.formats.access import MAX_EXCEL_BYTES, opening
from jaxod.files.formats.records import pick
from jaxod.files.formats.request import HEAD, Contents, Request


def read_workbook(path: Path, name: str, request: Request) -> Contents:
    """The sheet that is named, or else the one that has the expected columns."""
    with _sheets(path, values=True) as sheets:
        tops = {
            title: _grid(sheet.iter_rows(max_row=HEAD, values_only=True))
            for title, sheet in sheets.items()
        }
        found = {
            title: request.find_header(top.apply(as_text).to_numpy().tolist())
            for title, top in tops.items()
            if top.notna().any(axis=None)
        }
        best = max((matches for matches, _, _ in found.values()), default=0)
        rivals = [title for title in found if name or found[title][0] == best]
        if len(rivals) > 1 and not name and (best or not request.expected):
            raise InputError(
                f"{path}: the sheets {some(rivals)} could each be the table. Name one, as in "
                f"{path}:{rivals[0]}, or stack them in one sheet with a 'run' column."
            )
        title = pick(path, name, rivals if name else rivals[:1])
        values, blank = [], set()
        for row in sheets[title].rows:
            values.append([cell.value for cell in row])
            # A formula whose saved value is empty text has the type "str".
            blank |= {(c.row, c.column) for c in row if hasattr(c, "row") and _is_blank(c)}
    grid, (matches, _, header) = _grid(values), found[title]
    cells = grid.iloc[header + 1 :].set_axis(list(as_text(grid.iloc[header])), axis="columns")
    cells.index += 1
    if unsaved := _formulas(path, title, {at for at in blank if at[0] > header}):
        needed = [c for c in unsaved if not matches or request.names(cells.columns[c.column - 1])]
        message = (
            f"{path}: the formula in cell {(needed or unsaved)[0].coordinate} has no saved value. "
            "Open the file in Excel or LibreOffice, and save it again."
        )
        if needed:
            raise InputError(message)
        warn(message)
    return Contents(cells)


def _grid(rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(zip_longest(*rows))), dtype=object)


def _is_blank(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n"


def _formulas(path: Path, title: str, places: set[tuple[int, int]]) -> list[Any]:
    if not places:
        return []
    with _sheets(path, values=False) as sheets:
        cells = (cell for row in sheets[title].rows for cell in row if cell.data_type == "f")
        return [cell for cell in cells if (cell.row, cell.column) in places]


@contextmanager
def _sheets(path: Path, values: bool) -> Iterator[dict[str, Any]]:
    import openpyxl

    with (
        opening(path, "an Excel workbook", MAX_EXCEL_BYTES),
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) as file,
    ):
        for sheet in file.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
        yield {sheet.title: sheet for sheet in file.worksheets}
