"""`jaxod predict`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich_click as click
from click import get_current_context

import jaxod
from jaxod.cli.fit import out_option
from jaxod.cli.output import output, show
from jaxod.cli.reading import FLAGS, reading_options
from jaxod.data.errors import InputError
from jaxod.files.writing import write_table

if TYPE_CHECKING:
    from jaxod import Dataset, Fit


@click.command()
@click.argument("saved", metavar="FIT", type=click.Path(readable=False))
@out_option("The table to write: .csv, .parquet or .jsonl.", required=True)
@click.option(
    "--steps", type=int, metavar="N", help="How far; by default the data's length, or 10."
)
@click.option("--samples", default=0, metavar="N", help="Add 90% bands from N noisy rollouts.")
@click.option("--model", metavar="NAME", help="Which saved fit; by default the best when tested.")
@click.option("--group", multiple=True, metavar="VALUE", help="Which group, for a fit with --by.")
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="For noise."
)
@click.option_panel("Reading", options=FLAGS)
@reading_options
def predict(
    read: Callable[..., Dataset],
    saved: str,
    out: Path,
    steps: int | None,
    samples: int,
    model: str | None,
    group: tuple[str, ...],
    seed: int,
) -> None:
    """Apply FIT, saved by `jaxod fit --out`, to the graph and first opinions of DATA.

    DATA is read on the scale of the fit, unless you give another.
    """
    with output(out) as draft:
        fit = _choose(jaxod.load_fits(saved), saved, model, group)
        given = get_current_context().params
        units: dict[str, Any] = {}
        if not (given["scale"] or given["scale_by_run"]):
            scale = {"scale_by_run": True} if fit.scale is None else {"scale": fit.scale}
            units = scale | {"log": fit.log or given["log"]}
        forecast = jaxod.predict(fit, read(need_transitions=False, **units), steps, samples, seed)
        write_table(draft or out, forecast.table)
    show(f"Mean opinions under {'/'.join([*fit.group.values(), fit.model])}, and steps to halfway:")
    click.echo(forecast)


def _choose(fits: Sequence[Fit], path: str, model: str | None, group: Sequence[str]) -> Fit:
    from jaxod.results.fit import best

    def labels(fit: Fit) -> set[str]:
        return {*fit.group.values(), *(f"{name}={value}" for name, value in fit.group.items())}

    in_group = [fit for fit in fits if set(group) <= labels(fit)]
    if len({tuple(fit.group.values()) for fit in in_group}) != 1:
        choices = dict.fromkeys(" ".join(f"--group {v!r}" for v in f.group.values()) for f in fits)
        remedy = f"Give one of: {'; '.join(choices)}" if any(choices) else "Leave out --group"
        raise InputError(f"Cannot tell which group of {path} to use. {remedy}.")
    named = [fit for fit in in_group if model in (None, fit.model)]
    if not named:
        choices = dict.fromkeys(fit.model for fit in in_group)
        raise InputError(f"{path} has no fit of {model!r}. Choose from: {', '.join(choices)}.")
    return best(named)
