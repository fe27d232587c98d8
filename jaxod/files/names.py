"""Names of runs, agents and kinds: kept as typed, and in an order that ignores the rows'."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxod.data.errors import some, warn
from jaxod.files.tables import InputTable

DIGITS = 20


def naturally_sorted(names: pd.Index) -> pd.Index:
    """Sorted, with a2 before a10."""
    return in_natural_order(np.arange(0), names)[1]


def in_natural_order(codes: np.ndarray, names: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """The names naturally sorted, and the codes renumbered to match."""
    if (serials := _serials(names)) is not None:
        order = serials.argsort()
    else:
        padded = names.str.replace("([0-9]+)", "0" * DIGITS + r"\1", regex=True)
        padded = padded.str.replace(f"0*([0-9]{{{DIGITS}}})", r"\1", regex=True)
        order = (padded + " " + names).argsort()
    return np.argsort(order).astype(np.int32)[codes], names[order]


def _serials(names: pd.Index) -> np.ndarray | None:
    """The numbers of names such as user7 and user12, which a million sort by ten times faster."""
    stem = "".join(names[:1]).rstrip("0123456789")
    digits = names.str.slice(len(stem))
    if not (names.str.startswith(stem) & digits.str.fullmatch("[0-9]{1,18}")).all():
        return None
    serials = np.asarray(pa.array(digits, pa.large_string()).cast(pa.int64()))
    return serials if np.diff(np.sort(serials)).all() else None


def positions(names: pd.Index, among: pd.Index) -> np.ndarray:
    """Where each name stands among others, or −1. pandas would first make each a Python object."""
    found = pc.index_in(pa.array(names.array), pa.array(among.array))
    return np.asarray(found.fill_null(-1))


def read_names(table: InputTable, *columns: str) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the sorted names. Several columns are joined with a slash."""
    codes, names = _distinct(table, columns[0])
    for column in columns[1:]:
        more, parts = _distinct(table, column)
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(parts) + more)
        names = names[pairs // len(parts)] + "/" + parts[pairs % len(parts)]
        if names.has_duplicates:
            problem = f"gives two runs the name {some(names[names.duplicated()], 1)}. Rename one."
            table.refuse(names.duplicated()[codes], column, problem)
    return in_natural_order(codes, names)


def _distinct(table: InputTable, column: str) -> tuple[np.ndarray, pd.Index]:
    codes, names = table.names(column)
    warn_of_twins(names, table.source, column)
    return codes, names


def plain_names(names: pd.Index) -> pd.Index:
    """Names without the differences that slips make: case, spacing, or a final . or .0."""
    plain = names if names.str.isascii().all() else names.str.normalize("NFKC")
    return plain.str.lower().str.replace(r"[\x00-\x20]+|\.0?$", "", regex=True)


def warn_of_twins(names: pd.Index, source: str, column: str) -> None:
    if names.str.isdecimal().all():
        return
    plain = plain_names(names)
    if plain.has_duplicates:
        twins = names[plain == plain[plain.duplicated()][0]]
        warn(
            f"{source}: {column} has {some(sorted(twins))}, which count as different. "
            "If they are the same, spell them alike."
        )
