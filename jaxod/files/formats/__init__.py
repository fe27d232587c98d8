"""From a file to its cells, under their headers as typed and indexed by row number."""

from __future__ import annotations

from pathlib import Path

from jaxod.data.errors import InputError
from jaxod.files.formats import delimited, records, statistical, workbooks
from jaxod.files.formats.access import is_database
from jaxod.files.formats.request import Contents, Request
from jaxod.files.paths import split_name

READERS = {
    **dict.fromkeys(records.PARQUET, records.read_parquet),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), records.read_objects),
    **dict.fromkeys((".sav", ".zsav", ".dta"), statistical.read_labelled),
}
R_SUFFIXES = (".rdata", ".rda", ".rds")
EXCEL = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *READERS, *R_SUFFIXES, *EXCEL)
FOREIGN = (".xls", ".ods", ".npy", ".npz", ".mat", ".zip", ".gz")


def read_contents(given: Path, request: Request) -> list[Contents]:
    """The table in FILE or FILE:NAME. Only R's lists and arrays of matrices make several."""
    path, name = split_name(given)
    suffix = path.suffix.lower()
    if is_database(path):
        return [records.read_database(path, name, request.query)]
    if request.query:
        raise InputError(f"{path} is not an SQLite file, so it cannot be queried.")
    if suffix in R_SUFFIXES:
        return statistical.read_r(path, name, request)
    if suffix in EXCEL:
        return [workbooks.read_workbook(path, name, request)]
    if name:
        raise InputError(f"{path} holds one table, so leave out :{name}.")
    if suffix in FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read. Save it as CSV, .xlsx or Parquet.")
    read = records.read_parquet if path.is_dir() else READERS.get(suffix, delimited.read_delimited)
    return [read(path, request)]
