"""`--check`: the same problems, solved again by the paper's own stack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import rich_click as click

from jaxod.data.errors import InputError

if TYPE_CHECKING:
    from jaxod import Comparison

Row = dict[str, Any]


def require_checkable(models: Sequence[str], method: str) -> None:
    """Refuse, before any work, what the paper's stack does not fit."""
    from jaxod.estimators.catalogue import EXTRAS

    if method != "one-step" or EXTRAS.keys() & set(models):
        raise InputError("--check applies only to the one-step fit of the eight standard models.")


def run_checks(comparison: Comparison, seed: int) -> list[Row]:
    """Both optima of every fit, and whether ours is at least as good."""
    from rich.console import Console
    from rich.progress import track

    from jaxod.reference import check

    require_checkable([], comparison.fits[0].method)
    console = Console(stderr=True)
    jobs = [(group.data.train, fit) for group in comparison.groups for fit in group.fits]
    progress = track(jobs, "Checking", console=console, disable=not console.is_terminal)
    return [
        {"group": fit.group, "model": fit.model, **check(data, fit, seed)._asdict()}
        for data, fit in progress
    ]


def show_checks(rows: Sequence[Row]) -> None:
    """Print a line for each fit."""
    width = max(len(_name(row)) for row in rows)
    click.echo(f"\n{'train sse':{width}}  {'jaxod':>16}  {'CVXPY and SciPy':>16}")
    for row in rows:
        verdict = "ok" if row["passed"] else "WORSE" if "better" in row["fault"] else "WRONG"
        click.echo(
            f"{_name(row):{width}}  {row['ours']:16.10g}  {row['reference']:16.10g}  {verdict}"
        )


def fail_if_worse(rows: Sequence[Row]) -> None:
    """Exit with 1 where the reference found a lower loss, or a fit is not what it claims."""
    faults = defaultdict(list)
    for row in rows:
        if not row["passed"]:
            faults[row["fault"]].append(_name(row))
    for fault, names in faults.items():
        click.echo(f"Check failed: {fault} for {', '.join(names)}.", err=True)
    if faults:
        raise SystemExit(1)


def _name(row: Row) -> str:
    return "/".join([*row["group"].values(), row["model"]])
