"""From a file to its cells: CSV and its kin, Excel, Parquet and JSON Lines.

Each reader gives the header as typed for columns, and the file's row numbers for an index.
"""

from __future__ import annotations

import csv
import re
import unicodedata
import warnings
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from jaxod.data.errors import InputError, quote, some
from jaxod.files.access import (
    MAX_CSV_BYTES,
    MAX_EXCEL_BYTES,
    MAX_PARQUET_ROWS,
    opening,
    parse_json,
    read_json,
)
from jaxod.files.cells import as_text
from jaxod.files.writing import FORMULA

HEAD = 50  # the header is looked for in this many rows
SEPARATORS = "\t;|,"  # the comma, which numbers and text also hold, loses a tie
EXCEL = (".xlsx", ".xlsm")
JSON_LINES = (".jsonl", ".ndjson")
FOREIGN = (".xls", ".ods", ".sav", ".dta", ".rds", ".rdata", ".npy", ".npz", ".mat", ".zip", ".gz")


def column_key(header: object) -> str:
    """The form in which headers are compared: `Subject ID` is `subject_id`."""
    return "_".join(unicodedata.normalize("NFC", str(header)).lower().split())


def read_cells(
    path: Path, encoding: str, expected: Collection[str] = ()
) -> tuple[pd.DataFrame, str]:
    """A file's table, and its separator if it has one. `expected` columns mark the header."""
    suffix = path.suffix.lower()
    if suffix in FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read. Save it as CSV, .xlsx or Parquet.")
    if suffix in (".parquet", ".pq"):
        return _parquet(path), ""
    if suffix in EXCEL:
        return _excel(path, expected), ""
    if suffix in (*JSON_LINES, ".json"):
        return _json(path, encoding), ""
    return _delimited(path, encoding, expected)


def _json(path: Path, encoding: str) -> pd.DataFrame:
    if path.suffix.lower() in JSON_LINES:
        with opening(path, encoding) as codec, path.open(encoding=codec) as lines:
            numbered = ((row, line.strip()) for row, line in enumerate(lines, 1))
            records = {row: parse_json(line, path, row) for row, line in numbered if line}
    else:
        found = read_json(path, encoding)
        records = dict(enumerate(found if isinstance(found, list) else [found], 1))
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {row}: {quote(record)} should be {{"column": value}}.')
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    with opening(path, "utf-8", limit=float("inf")):
        try:
            with parquet.ParquetFile(path) as file:
                if file.metadata.num_rows > MAX_PARQUET_ROWS:
                    raise InputError(
                        f"{path} has over {MAX_PARQUET_ROWS:,} rows, the limit. Split it."
                    )
                # Integers with gaps must not pass through floats: long ids would be rounded.
                whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
                frame = file.read().to_pandas(
                    ignore_metadata=True, date_as_object=False, types_mapper=whole.get
                )
        except pa.ArrowException as error:
            raise InputError(f"{path} is not a Parquet file ({error}). Save it again.") from None
    frame.index += 1
    return frame.rename(columns={"__index_level_0__": ""})


def _excel(path: Path, expected: Collection[str]) -> pd.DataFrame:
    import openpyxl  # not through pandas, which would turn #DIV/0! into a missing value

    book = {}
    with opening(path, "utf-8", MAX_EXCEL_BYTES), warnings.catch_warnings(action="ignore"):
        try:
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as file:
                for sheet in file.worksheets:
                    sheet.reset_dimensions()  # some programs state them wrongly
                    book[sheet.title] = pd.DataFrame(list(sheet.values), dtype=object)
        except Exception as error:  # openpyxl lets zipfile's and the XML parser's errors through
            raise InputError(f"{path} is not an Excel workbook ({error}). Save it again.") from None
    heads = {
        name: sheet[:HEAD].apply(as_text).to_numpy().tolist()
        for name, sheet in book.items()
        if sheet.notna().any(axis=None)
    }
    found = {name: _header(head, expected) for name, head in heads.items()}
    if not found:
        raise InputError(f"{path} is empty. Save or export it again.")
    best = max(matches for matches, _, _ in found.values())
    names = [name for name in found if found[name][0] == best]
    if len(names) > 1 and (best or not expected):
        raise InputError(
            f"{path}: the sheets {some(names)} could each be the table. "
            "Keep one, or stack them in one sheet with a 'run' column."
        )
    return _below(book[names[0]], found[names[0]][2])


def _delimited(path: Path, encoding: str, expected: Collection[str]) -> tuple[pd.DataFrame, str]:
    with opening(path, encoding, MAX_CSV_BYTES) as codec:
        with path.open(encoding=codec) as file:
            lines = file.readlines(100_000)
        if not lines:
            raise InputError(f"{path} is empty. Save or export it again.")
        heads = {mark: _head(lines, mark) for mark in SEPARATORS + " "}
        found = {mark: _header(head, expected) for mark, head in heads.items()}
        mark = max(SEPARATORS, key=lambda mark: found[mark][:2])
        if expected and (found[" "][0] > max(found[mark][0], 1) or found[mark][:2] == (0, 0)):
            mark = " "
        header = found[mark][2]
        try:
            grid = pd.read_csv(
                path,
                sep=mark,
                header=None,
                names=range(max(map(len, heads[mark])) + 1),  # one spare, to catch long rows
                dtype=pd.ArrowDtype(pa.large_string()),  # several times faster than str
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                encoding=codec,
            ).astype(str)
        except pd.errors.ParserError as error:
            cause = re.sub(r"row (\d+)", lambda row: f"row {int(row[1]) + 1}", str(error))
            raise InputError(
                f"{path}: {cause.split('error: ')[-1].strip()}. "
                f"Close every quotation mark, and put quotes around text that holds {mark!r}."
            ) from None
        if any(cells.str.contains("\n", regex=False).any() for _, cells in grid.items()):
            _check_quotes(path, codec, mark)
    width = len(heads[mark][header])
    for column in grid.columns[width:]:
        cells = grid[column][header:]
        if len(spill := cells[cells != ""]):
            raise InputError(
                f"{path}, row {spill.index[0] + 1}: {quote(spill.iloc[0])} lies beyond the "
                f"header's {width} columns. Give every column a header, and put quotes around "
                f"text or numbers that hold {mark!r}."
            )
    grid = grid.iloc[:, :width]
    for column, cells in grid.items():
        if cells.str.startswith("'").any():
            grid[column] = cells.str.replace(f"^'({FORMULA})", r"\1", regex=True)
    return _below(grid, header), mark


def _check_quotes(path: Path, codec: str, mark: str) -> None:
    """A stray quotation mark makes one cell of the rows up to the next, and pandas allows it."""
    done = 0
    with path.open(encoding=codec) as file:
        try:
            for _ in csv.reader(file, delimiter=mark, skipinitialspace=True, strict=True):
                done += 1
        except csv.Error as error:
            if "field limit" not in str(error):
                raise InputError(
                    f"{path}, row {done + 1}: text goes on after a closing quotation mark. Put "
                    "the whole cell in quotes, and double the quotation marks inside it."
                ) from None


def _head(lines: list[str], mark: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a cell past the csv module's limit, which pandas does not have
        rows.extend(islice(csv.reader(lines, delimiter=mark, skipinitialspace=True), HEAD))
    return rows or [[]]


def _header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, int, int]:
    """The header's count of expected names, how many rows are as wide as it, and its position.

    Failing any expected name, it is the first row about as full as the fullest: titles are not.
    """
    matches = [len(set(map(column_key, row)) & set(expected)) for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    enough = max(max(filled) - 1, min(max(filled), 2))
    at = max(range(len(rows)), key=lambda at: (matches[at], filled[at] >= enough))
    return matches[at], sum(len(row) == len(rows[at]) > 1 for row in rows), at


def _below(grid: pd.DataFrame, header: int) -> pd.DataFrame:
    frame = grid.iloc[header + 1 :].set_axis(list(as_text(grid.iloc[header])), axis="columns")
    frame.index += 1
    return frame
