"""Formats whose cells have types of their own: JSON, Parquet and SQLite."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

import pandas as pd
import pyarrow as pa

from jaxod.data.errors import InputError, quote, some
from jaxod.files.formats.access import MAX_ROWS, opening, parse_json, read_json, reading_text
from jaxod.files.formats.request import Contents, Request

PARQUET = (".parquet", ".pq")


def read_objects(path: Path, request: Request) -> Contents:
    """JSON Lines, or a list of objects."""
    if path.suffix.lower() == ".json":
        found = read_json(path, request.encoding)
        records = dict(enumerate(found if isinstance(found, list) else [found], 1))
    else:
        with reading_text(path, request.encoding) as codec, path.open(encoding=codec) as lines:
            numbered = ((row, line.strip()) for row, line in enumerate(lines, 1))
            records = {row: parse_json(line, path, row) for row, line in numbered if line}
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {row}: {quote(record)} should be {{"column": value}}.')
    return Contents(pd.DataFrame(list(records.values()), index=list(records), dtype=object))


def parquet_parts(folder: Path) -> list[Path]:
    """The parts of a table that Spark, Dask or Arrow wrote as a folder, in `KEY=VALUE` ones too."""
    parts: list[Path] = []
    for entry in sorted(folder.glob("[!._]*")):
        if entry.is_dir():
            parts += parquet_parts(entry) if "=" in entry.name else []
        elif entry.suffix.lower() in PARQUET:
            parts.append(entry)
    return parts


def read_parquet(path: Path, request: Request) -> Contents:
    from pyarrow import dataset

    with opening(path, "a Parquet file", float("inf")):
        parts = parquet_parts(path) if path.is_dir() else [path]
        if not parts:
            raise InputError(f"{path} is a folder with no Parquet parts. Give a file.")
        keys = [part.split("=")[0] for part in parts[0].relative_to(path).parts[:-1]]
        as_text = pa.schema(dict.fromkeys(keys, pa.string()))  # or else 007 would become 7
        whole = dataset.dataset(
            list(map(str, parts)),
            partitioning=dataset.partitioning(as_text, flavor="hive"),
            partition_base_dir=str(path),
        )
        if whole.count_rows() > MAX_ROWS:
            raise InputError(f"{path} has over {MAX_ROWS:,} rows, the limit. Split it.")
        # Integers with gaps must not pass through floats: long ids would be rounded.
        exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
        frame = whole.to_table().to_pandas(
            ignore_metadata=True, date_as_object=False, types_mapper=exact.get
        )
        # pandas stores an evenly spaced index, such as agents 1 to n, by its ends alone.
        for index in (whole.schema.pandas_metadata or {}).get("index_columns", []):
            if isinstance(index, dict) and index["name"] not in (None, *frame) and len(parts) == 1:
                frame[index["name"]] = range(index["start"], index["stop"], index["step"])
    frame.index += 1
    return Contents(frame.rename(columns={"__index_level_0__": ""}))


def read_database(path: Path, name: str, query: str | None) -> Contents:
    """A table, a view or a query of an SQLite file, which is opened read-only."""
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            if not query:
                listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
                tables = [each for (each,) in database.execute(listing) if each[:7] != "sqlite_"]
                if {"post", "trace"} <= set(tables) and not name:
                    raise InputError(
                        f"{path} is an OASIS database, which holds posts and no opinions. Score "
                        f"it as it is, with jaxod-sim score {path}; or name a table, as in "
                        f"{path}:post"
                    )
                table = pick(path, name, tables).replace('"', '""')
                query = f'SELECT * FROM "{table}"'
            found = database.execute(f"SELECT * FROM (\n{query.strip().rstrip(';')}\n)")
            columns, rows = [each[0] for each in found.description], found.fetchmany(MAX_ROWS + 1)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path} gives over {MAX_ROWS:,} rows, the limit. Select fewer.")
    return Contents(pd.DataFrame(rows, range(1, len(rows) + 1), columns, dtype=object))


def pick(path: Path, name: str, names: list[str]) -> str:
    """Which of a file's tables, sheets or objects FILE:NAME means. A lone one needs no name."""
    if name in names or (not name and len(names) == 1):
        return name or names[0]
    if not names:
        raise InputError(f"{path} is empty. Save or export it again.")
    lack = f", and no {quote(name)}" * bool(name)
    raise InputError(f"{path} holds {some(names, 12)}{lack}. Name one, as in {path}:{names[0]}")
