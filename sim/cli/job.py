"""What `run` and `study` share: check, then estimate or generate, then score."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich_click as click
from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from sim import backends, scorers
from sim.cli.score import scoring_bar

if TYPE_CHECKING:
    from sim.plan import Plan
    from sim.study import Study

LOG_EVERY = 60  # seconds between lines of progress, where there is no terminal


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `carry_out`."""
    folder = click.Path(path_type=Path)
    out = click.option(
        "--out", required=True, type=folder, metavar="DIR", help="The folder to write, or resume."
    )
    dry_run = click.option("--dry-run", is_flag=True, help="State the calls and tokens, and stop.")
    stream = click.option("--stream", metavar="redis://…", help="Also publish each post to Redis.")
    key = click.option("--stream-key", metavar="KEY", help="By default, jaxod: and DIR's name.")
    return out(dry_run(stream(key(command))))


def carry_out(
    study: Study,
    beside: Path,
    out: Path,
    dry_run: bool,
    stream: str | None,
    stream_key: str | None,
    scheduler: str | None = None,
) -> bool:
    """Take a study as far as its opinions, and say whether there are any to fit."""
    from sim.plan import Plan
    from sim.scorers.anchors import check_statement
    from sim.simulation import simulate

    for topic in study.topics:
        check_statement(study.statement(topic))
    plan = Plan.draw(study, beside)
    scorer = study.scoring.scorer or scorers.DEFAULT
    judge = None if scorer == "none" else scorers.judge_of(scorer)
    setup = study.scorer_setup(judge)
    if dry_run:
        _print_estimate(plan, out)
        if judge:
            click.echo(f"The judge then makes about one call for each of the {plan.posts:,} posts.")
        if scorer != "none":
            _warn_unless_ready(scorer, setup)
        return False
    if scorer != "none":
        scorers.check(scorer, **setup)

    with contextlib.ExitStack() as stack:
        connect: Callable[..., backends.Backend] = backends.connect
        if scheduler:
            backends.require("--scheduler", ["distributed"], "dask")
            from sim.backends.cluster import cluster

            connect = stack.enter_context(cluster(scheduler))
        advance = stack.enter_context(_posts_bar())
        transcript = simulate(
            plan, out, connect=connect, stream=stream, stream_key=stream_key, progress=advance
        )
    missing = transcript.missing.total()
    click.echo(f"{out} holds {_size(plan)}; {missing:,} missing.")
    if scorer != "none":
        _score(out, scorer, setup, study.scoring.window)
    return scorer != "none"


def _warn_unless_ready(scorer: str, setup: dict[str, Any]) -> None:
    """A dry run may be made on a laptop that lacks the scorer's extra or key."""
    import jaxod

    try:
        scorers.check(scorer, **setup)
    except jaxod.InputError as error:
        click.echo(f"Warning: the real run would stop here. {error}", err=True)


def _score(out: Path, scorer: str, setup: dict[str, Any], window: int) -> None:
    from sim.scoring import score_folder
    from sim.scoring.stored import made_by

    meta = json.loads((out / "meta.json").read_bytes())
    if (
        made_by(meta, scorer, setup)
        and meta.get("window") == window
        and any(out.glob("opinions.*"))
    ):
        click.echo(f"They are already scored with {scorer}.")
        return
    with scoring_bar() as advance:
        report = score_folder(out, scorer=scorer, window=window, progress=advance, setup=setup)
    click.echo(report)


def _size(plan: Plan) -> str:
    return f"{len(plan.runs):,} run{'s' * (len(plan.runs) != 1)}, {plan.posts:,} posts"


def _print_estimate(plan: Plan, out: Path) -> None:
    from sim.estimate import estimate

    rows = {title: dataclasses.astuple(each) for title, each in estimate(plan, out).items()}
    totals = [sum(column) for column in zip(*rows.values(), strict=True)]
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    if len(rows) > 1:
        names = ("runs", "posts", "calls", "tokens in", "tokens out")
        numbers = (Column(name, justify="right", no_wrap=True) for name in names)
        table = Table(Column("LLM", overflow="fold"), *numbers, box=box.SIMPLE_HEAD, pad_edge=False)
        for title, row in rows.items():
            table.add_row(title, *(f"{number:,}" for number in row))
        console.print(table)
    *_, calls, tokens_in, tokens_out = totals
    console.print(
        f"{_size(plan)}: {calls:,} calls to make, with about {tokens_in:,} tokens in and "
        f"{tokens_out:,} out.\nThat is if every answer runs to its limit and none is retried. "
        "Nothing was called or written."
    )


@contextlib.contextmanager
def _posts_bar() -> Iterator[Callable[[int, int], None]]:
    """Posts and time left on standard error: a bar in a terminal, and lines in a log."""
    console = Console(stderr=True)
    bar = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "left",
        console=console,
        speed_estimate_period=900,  # a batch on a CPU can take a minute
        transient=True,
        disable=not console.is_terminal,
    )
    logged = time.monotonic()

    def advance(done: int, total: int) -> None:
        nonlocal logged
        if not bar.tasks:  # posts from before a resume must not count towards the speed
            bar.add_task("Posts", completed=done, total=total)
        task = bar.tasks[0]
        bar.update(task.id, completed=done)
        if bar.disable and time.monotonic() > logged + LOG_EVERY and task.time_remaining:
            logged, left = time.monotonic(), timedelta(seconds=task.time_remaining)
            click.echo(f"Posts {done:,}/{total:,}, {left} left", err=True)

    with bar:
        yield advance
