"""`jaxod-sim score`, and the options that it shares with `stance`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rich_click as click

from sim import scorers


def scoring_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--scorer`, and the flags that say how a table is spelled."""
    kinds = ", ".join(scorers.KINDS)
    options = [
        click.option(
            "--scorer",
            default=scorers.DEFAULT,
            show_default=True,
            metavar="NAME",
            help=f"One of {kinds}. KIND:MODEL names another model, and A+B averages two.",
        ),
        click.option("--encoding", default="utf-8", metavar="NAME", help="Such as cp1252."),
        click.option("--decimal", metavar=".|,", help="The decimal mark, if 1,234 is ambiguous."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@contextmanager
def scoring_bar() -> Iterator[Callable[[int, int], None]]:
    """A progress bar on standard error, where that is a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Loading the scorer", total=None)
        yield lambda done, total: bar.update(
            task, description="Scoring", completed=done, total=total
        )


@click.command()
@click.argument("source", metavar="DIR|LOG", type=click.Path(readable=False))
@click.option("--statement", metavar="TEXT", help="The claim to score against. Positive agrees.")
@click.option(
    "--step-length",
    metavar="TIME",
    help="A span such as 15min, 6h or 1d; a number, where times are numbers.",
)
@click.option(
    "--window",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    metavar="N",
    help="An opinion is the mean score of this many latest posts.",
)
@click.option("--edges", metavar="FILE", help="Who influences whom: source, target.")
@click.option("--out", metavar="DIR", help="Write to another folder.")
@scoring_options
@click.option("--dayfirst/--monthfirst", default=None, help="How to read a date like 01/02/2024.")
def score(source: str, **options: Any) -> None:
    """Turn posts into opinions that `jaxod fit` can read.

    Give a folder from `jaxod-sim run` to score it again, or your own log with the columns agent,
    time and text, together with --statement and --step-length. A log is never changed.
    """
    from sim.scoring import score_folder

    with scoring_bar() as progress:
        report = score_folder(source, progress=progress, **options)
    click.echo(report)
