"""A comparison as it shows itself, in a terminal and in a notebook."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from jaxod.fitting.result import AS_TEXT, Errors, Fit
from jaxod.models.profile import TERMS

if TYPE_CHECKING:
    from jaxod.analysis.comparison import Comparison, Group

HEADINGS = {
    "lambda_self": "self",
    "lambda_neigh": "neigh",
    "lambda_0": "z(0)",
    "lambda_b": "bias",
    "b": "b",
    "gamma": "γ",
}
INTEGRALS = {"mean_integral": "mean", "variance_integral": "var", "w1_integral": "W1"}


class Grid(NamedTuple):
    """A table of text, whose first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Line(NamedTuple):
    """A sentence, and its style in a terminal."""

    text: str
    style: str = ""


def blocks(comparison: Comparison) -> Iterator[Table | Text]:
    """The comparison for rich. Labels are `Text`, so that none is read as markup."""
    for part in _parts(comparison):
        if isinstance(part, Line):
            yield Text(part.text, part.style)
            continue
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        for i, heading in enumerate(part.header):
            table.add_column(Text(heading), justify="right" if i else "left", overflow="fold")
        for row in part.rows:
            table.add_row(*map(Text, row))
        yield table


def html(comparison: Comparison) -> str:
    """The comparison for a notebook."""

    def cells(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    parts = []
    for part in (*_parts(comparison), *map(Line, comparison.notes)):
        if isinstance(part, Grid):
            body = "".join(cells("td", row) for row in part.rows)
            parts.append(f"<table><thead>{cells('th', part.header)}</thead>{body}</table>")
        elif part.text:
            text = escape(part.text)
            parts.append(f"<p><b>{text}</b></p>" if "bold" in part.style else f"<p>{text}</p>")
    return AS_TEXT.format("".join(parts))


def _parts(comparison: Comparison) -> Iterator[Line | Grid]:
    for i, group in enumerate(comparison.groups):
        if i:
            yield Line("")
        yield from _group(group)
    if comparison.fits[0].intervals is not None:
        yield from _differences(comparison)


def _group(group: Group) -> Iterator[Line | Grid]:
    fits, train, test = group.fits, group.data.train, group.data.test
    if group.title:
        yield Line(group.title, "bold underline")
    continued = bool(test.runs) and test.runs[0].past is not None
    tested = "their last steps" if continued else _count(len(test.runs), "run")
    by_post = fits[0].method == "posts"
    size = _count(fits[0].n, "post") if by_post else _count(train.transitions, "transition")
    yield Line(
        f"{fits[0].method} fit, {fits[0].weights} weights: {_count(len(train.runs), 'run')}, {size}"
        + f"; tested on {tested}" * bool(test.runs)
    )
    yield Line("")
    errors = [*INTEGRALS.values()] if group.baselines else []
    rows = [
        [fit.model, *_estimates(fit), f"{fit.mse:#.3g}", *_integrals(fit.test)] for fit in fits
    ] + [[name, *[""] * 7, *_integrals(each)] for name, each in group.baselines.items()]
    yield Grid(["model", *(f"{heading} " for heading in HEADINGS.values()), "mse", *errors], rows)
    yield Line(
        "self to bias: weights λ.  mse: train error."
        + "  mean, var, W1: held-out errors of a free rollout, summed over steps." * bool(errors)
        + "  ?: the data cannot fix it." * any(fit.unidentified for fit in fits),
        "dim",
    )
    for fit in fits:
        if fit.model not in TERMS:
            yield Line(f"{fit.model}: " + ", ".join(_described(fit, name) for name in fit.free))
    yield from _intervals(fits)
    yield from _extras(group)
    yield Line("")
    yield from (Line(finding, "bold") for finding in group.findings)
    yield from (Line(line, "yellow") for line in group.advice)


def _intervals(fits: Sequence[Fit]) -> Iterator[Line | Grid]:
    rows = [
        [fit.model, *(_span(*fit.intervals[n]) if n in fit.free else "" for n in HEADINGS)]
        for fit in fits
        if fit.intervals is not None and fit.model in TERMS
    ]
    if rows:
        yield Line("")
        yield Grid(["95% interval", *HEADINGS.values()], rows)


def _extras(group: Group) -> Iterator[Line | Grid]:
    """The columns that only some options and methods bring."""
    rows = {}
    for fit in group.fits:
        row: dict[str, str] = {}
        if "b" in fit.free and "b" not in fit.unidentified and (fit.scale != (-1, 1) or fit.log):
            units = group.data.to_units(fit.values["b"])
            row |= {} if units is None else {"b in your units": f"{units:.4g}"}
        if "measurement" in fit.noise:
            row |= {f"{name} sd": f"{value:.3f}" for name, value in fit.noise.items()}
        if fit.restarts is not None:
            row["starts agreed"] = f"{fit.restarts.agreed}/{fit.restarts.total}"
        if fit.placebo is not None and (fit.model not in TERMS or "lambda_neigh" in fit.free):
            row["placebo p"] = f"{fit.placebo:.3f}"
        if fit.forecast is not None:
            noisy = [f"noisy {heading}" for heading in INTEGRALS.values()]
            row |= dict(zip(noisy, _integrals(fit.forecast), strict=True))
            row["in 90% band"] = f"{fit.forecast.coverage:.0%}"
        if row:
            rows[fit.model] = row
    header = list(dict.fromkeys(heading for row in rows.values() for heading in row))
    if header == ["b in your units"]:
        pairs = [f"{row[header[0]]} ({model})" for model, row in rows.items()]
        yield Line(f"b in your units: {', '.join(pairs)}.", "dim")
    elif header:
        yield Line("")
        body = [[model, *(row.get(each, "") for each in header)] for model, row in rows.items()]
        yield Grid(["model", *(f" {heading}" for heading in header)], body)


def _differences(comparison: Comparison) -> Iterator[Line | Grid]:
    """Every model against the best one, and the groups' shares under the richest model."""
    gaps = [row for row in comparison.model_differences() if row["error"] == "mean_integral"]
    for group in comparison.groups:
        if not group.baselines:
            continue
        best = min((fit.model for fit in group.fits), key=lambda m: group.errors[m].mean_integral)
        rows = []
        for gap in gaps:
            if gap["group"] == group.labels and best in (gap["model"], gap["versus"]):
                sign, other = (1, gap["model"]) if gap["versus"] == best else (-1, gap["versus"])
                ends = sorted([sign * gap["low"], sign * gap["high"]])
                rows.append([other, _number(sign * gap["difference"]), _span(*ends)])
        yield Line("")
        yield Line(
            f"Integral mean error, less that of {best}" + f" ({group.title})" * bool(group.title)
        )
        yield Grid(["model", " difference", " 95% interval"], rows)
    richest = max(comparison.groups[0].fits, key=lambda fit: len(fit.free)).model
    rows = [
        [
            " − ".join("/".join(gap[side].values()) for side in ("group", "versus")),
            f" {gap['parameter']}",
            _number(gap["difference"]),
            _span(gap["low"], gap["high"]),
        ]
        for gap in comparison.group_differences()
        if gap["model"] == richest and (richest not in TERMS or "share" in gap["parameter"])
    ]
    if rows:
        yield Line("")
        yield Line(f"Differences between groups in {richest}; a share is λ/(1 − λ_self)")
        yield Grid(["groups", "", " difference", " 95% interval"], rows)


def _estimates(fit: Fit) -> list[str]:
    values = fit.values if fit.model in TERMS else {}
    return [
        _number(values[name]) + ("?" if name in fit.unidentified else " ")
        if name in fit.free and values
        else ""
        for name in HEADINGS
    ]


def _described(fit: Fit, name: str) -> str:
    span = "" if fit.intervals is None else f" ({_span(*fit.intervals[name]).strip()})"
    return f"{name} {_number(fit.values[name])}{'?' * (name in fit.unidentified)}{span}"


def _integrals(errors: Errors | None) -> list[str]:
    return [] if errors is None else [_number(getattr(errors, name)) for name in INTEGRALS]


def _number(value: float, width: int = 4) -> str:
    """About `width` digits, in fixed notation."""
    if not np.isfinite(value):
        return "?"
    decimals = max(width - len(str(int(abs(value)))), 0)
    return f"{value:z.{decimals}f}"


def _span(low: float, high: float) -> str:
    return f"{_number(low, 3)}…{_number(high, 3)}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
