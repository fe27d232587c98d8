"""A table as the page sets it: rounded, with whiskers under their numbers and the best in bold."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from jaxod.report.blocks import address
from jaxod.report.export import Table
from jaxod.results.notation import page_number

METRICS = {"mean": "mean", "variance": "variance", "w1": "W1"}
HEADINGS: dict[str, tuple[str, str]] = {
    "lambda_self": (Markup("λ<sub>self</sub>"), "own"),
    "lambda_neigh": (Markup("λ<sub>neigh</sub>"), "neighbours"),
    "lambda_0": (Markup("λ<sub>0</sub>"), "first opinion"),
    "lambda_b": (Markup("λ<sub>b</sub>"), "bias"),
    "b": ("b", "its target"),
    "b_in_units": ("b", "your units"),
    "gamma": ("γ", "homophily"),
    "social_ratio": ("social", "ratio"),
    "share_neigh": ("share", "neighbours"),
    "share_0": ("share", "first opinion"),
    "share_b": ("share", "bias"),
    "train_mse": ("mse", "train"),
    "test_mse": ("mse", "test"),
    "shock_noise": ("noise sd", "shocks"),
    "measurement_noise": ("noise sd", "measurement"),
    "coverage": ("inside", "90% band"),
    **{f"{key}_max": (name, "max") for key, name in METRICS.items()},
    **{f"{key}_integral": (name, "integral") for key, name in METRICS.items()},
    **{f"noisy_{key}_integral": (name, "with noise") for key, name in METRICS.items()},
}
SHARES = ("coverage", "missing")


class Cell(NamedTuple):
    text: str
    under: str = ""
    bold: bool = False
    numeric: bool = False


class Grid(NamedTuple):
    """Rows in bands, each band under its group's name, and the whole table as two files."""

    lead: str
    caption: str
    headings: Sequence[tuple[str, str, bool]]
    bands: Sequence[tuple[str, Sequence[Sequence[Cell]]]]
    csv: str
    latex: str


def grid(
    lead: str,
    caption: str,
    table: Table,
    labels: int,
    hide: Sequence[str] = (),
    bold: str = "",
) -> list[Grid]:
    """The table as one block, or as none if it is empty.

    Args:
        labels: how many of the first columns name the group.
        bold: `lowest` marks each group's least errors, `pairs` the lesser of each two rows, and
            `clear` the intervals that leave out zero.
    """
    if table.empty:
        return []
    body = pd.DataFrame(table.iloc[:, labels:])
    whiskers = {f"{name}_{end}" for name in body for end in ("sd", "low", "high")}
    shown = [name for name in body if name not in {*whiskers, *hide, "unidentified"}]
    numeric = {name: body[name].dtype.kind in "iuf" for name in shown}
    forms = {name: _form(name, body[name]) if numeric[name] else "" for name in shown}
    rows = zip(table.iloc[:, :labels].to_numpy().tolist(), body.to_dict("records"), strict=True)
    bands = [
        (
            " · ".join(value or "(blank)" for value in key),
            list(_cells([row for _, row in band], forms, bold)),
        )
        for key, band in groupby(rows, key=lambda pair: pair[0])
    ]
    titles = {name: HEADINGS.get(name, (name.replace("_", " "), "")) for name in shown}
    headings = [(title, under, numeric[name]) for name, (title, under) in titles.items()]
    if labels and len(bands) == len(table):
        headings.insert(0, (" · ".join(table.columns[:labels]), "", False))
        bands = [("", [[Cell(name), *row] for name, (row,) in bands])]
    files = address("text/csv", table.to_csv() or ""), address("text/x-tex", table.to_latex() or "")
    return [Grid(lead, caption, headings, bands, *files)]


def _cells(rows: list[dict[str, Any]], forms: dict[str, str], bold: str) -> Iterator[list[Cell]]:
    for at, row in enumerate(rows):
        rivals = {"lowest": rows, "pairs": rows[at - at % 2 :][:2]}.get(bold, [])
        yield [_cell(row, name, form, rivals, bold == "clear") for name, form in forms.items()]


def _cell(row: dict[str, Any], name: str, form: str, rivals: list[dict], clear: bool) -> Cell:
    value, low, high, sd = (row.get(name + end, np.nan) for end in ("", "_low", "_high", "_sd"))
    if not form:
        words = ("no", "yes")[value] if isinstance(value, bool) else value
        return Cell("" if pd.isna(words) else words)
    if np.isnan(value):
        return Cell("–", numeric=True)
    text = page_number(value, form) + "†" * (name in row.get("unidentified", "").split(", "))
    under = "" if np.isnan(sd) else f"± {page_number(sd, form)}"
    if not np.isnan(low):
        under = f"{page_number(low, form)} to {page_number(high, form)}"
    bold = clear and (low > 1e-9 or high < -1e-9)
    if len(rivals) > 1 and name.endswith(("_mse", "_max", "_integral")):
        bold = page_number(value, form) == page_number(
            np.nanmin([other[name] for other in rivals]), form
        )
    return Cell(text, under, bold, numeric=True)


def _form(name: str, column: pd.Series) -> str:
    """One format for a column, so that its digits line up."""
    if column.dtype.kind in "iu":
        return ",d"
    if name in SHARES:
        return ".0%"
    top = column[np.isfinite(column)].abs().max()
    power = int(np.floor(np.log10(top))) if top > 0 else 0
    if name.endswith("_mse") or (name == "b_in_units" and power < -1):
        return ".2e" if power < -4 else f".{3 - power}f"
    return f",.{np.clip(3 - power, 0, 3)}f"
