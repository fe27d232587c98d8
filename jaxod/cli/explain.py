"""`jaxod explain`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich_click as click

import jaxod
from jaxod.cli.cache import load_ahead
from jaxod.cli.fit import json_option, out_option
from jaxod.cli.output import output, show
from jaxod.cli.reading import FLAGS, reading_options

if TYPE_CHECKING:
    from jaxod import Dataset


@click.command()
@click.option(
    "--by", multiple=True, metavar="LABEL", help="Explain each value of this label apart."
)
@click.option("--cluster", metavar="LABEL", help="Resample runs that share this label together.")
@click.option("--seed", default=0, metavar="N", help="For the resamples.")
@out_option("Save the chosen fit as JSON, for `jaxod predict` and `jaxod.load_fits`.")
@click.option_panel("Reading", options=FLAGS)
@json_option
@reading_options
def explain(read: Callable[[], Dataset], as_json: bool, out: Path | None, **options: Any) -> None:
    """Say what moves the opinions in DATA, and how sure that is. Start here."""
    with output(out) as draft:
        data = read()  # first, so that a bad file is refused without importing JAX
        load_ahead()
        found = jaxod.explain(data, **options)
        if draft:
            found.save(draft)
    if as_json:
        click.echo(found.to_json())
    else:
        show(found)
