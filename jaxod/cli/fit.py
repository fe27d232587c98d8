"""`jaxod fit` and `jaxod report`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich_click as click

import jaxod
from jaxod.cli import checking
from jaxod.cli.cache import load_ahead
from jaxod.cli.output import data_name, output, show
from jaxod.cli.reading import FLAGS, reading_options
from jaxod.data.progress import task

if TYPE_CHECKING:
    from jaxod import Comparison, Dataset

# Each flag's name is that of a keyword of `jaxod.compare`, which checks the values.
PANELS: dict[str, dict[str, dict[str, Any]]] = {
    "What to fit": {
        "--model": {
            "multiple": True,
            "metavar": "NAME",
            "help": "dg, fj, fj+bias, dg+homo, fj+homo, fj+homo+bias, bias or bias+init; by "
            "default all eight. Also choice (the default for --answers), curve, conformity, "
            "personal, bounded-confidence and mixed. May be repeated.",
        },
        "--weights": {
            "default": "adjacency",
            "metavar": "NAME",
            "help": "adjacency (the default), or full to fit a weight for each edge.",
        },
        "--method": {
            "default": "one-step",
            "metavar": "NAME",
            "help": "one-step (the default), rollout, latent, instruments or posts.",
        },
        "--solver": {
            "default": "auto",
            "metavar": "NAME",
            "help": "auto (the default), projected-gradient or qp.",
        },
        "--by": {
            "multiple": True,
            "metavar": "LABEL",
            "help": "Fit each value of this column of runs.csv apart. May be repeated.",
        },
        "--from-step": {"default": 0, "metavar": "K", "help": "Drop the first K steps."},
    },
    "Testing and uncertainty": {
        "--holdout": {
            "type": float,
            "metavar": "SHARE",
            "help": "Test on this share of the runs; 0 fits them all.",
        },
        "--holdout-steps": {"type": int, "metavar": "K", "help": "Test on the last K steps."},
        "--cluster": {"metavar": "LABEL", "help": "Keep runs that share this label together."},
        "--bootstrap": {"default": 0, "metavar": "N", "help": "95% intervals from N resamples."},
        "--placebo": {"default": 0, "metavar": "N", "help": "Test against N shuffled graphs."},
        "--samples": {"default": 0, "metavar": "N", "help": "Also forecast by N noisy rollouts."},
        "--seed": {"default": 0, "metavar": "N", "help": "For splits, restarts and resamples."},
        "--check": {
            "is_flag": True,
            "help": "Solve again with CVXPY and SciPy, and exit with 1 if they do better.",
        },
    },
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


def out_option(text: str, required: bool = False) -> Callable[..., Any]:
    kind = click.Path(path_type=Path, readable=False)
    return click.option("--out", type=kind, metavar="FILE", required=required, help=text)


def fitting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that `fit` and `report` share."""
    command = click.option_panel("Reading", options=FLAGS)(json_option(reading_options(command)))
    for title, options in reversed(PANELS.items()):
        command = click.option_panel(title, options=list(options))(command)
        for flag, settings in reversed(options.items()):
            command = click.option(flag, **settings)(command)
    return command


@click.command()
@out_option("Save the fits as JSON, for `jaxod predict` and `jaxod.load_fits`.")
@fitting_options
def fit(**options: Any) -> None:
    """Fit models to DATA, a dataset folder or a table of opinions, and compare them."""
    _run(lambda comparison, draft: comparison.save(draft), **options)


@click.command()
@out_option("The HTML file to write.", required=True)
@fitting_options
def report(**options: Any) -> None:
    """Explain DATA, compare models on it, and write it all as one HTML page."""

    def write(comparison: Comparison, draft: Path) -> None:
        jaxod.write_report(comparison, draft, name=data_name())

    _run(write, draws=True, **options)


def _show(comparison: Comparison) -> None:
    """Print all but the fits' cautions, which go to the standard error."""
    from jaxod.results.display import comparison_blocks
    from jaxod.results.rendering.text import for_terminal

    show(for_terminal(comparison_blocks(comparison.groups, comparison.cluster)))


def _run(
    write: Callable[[Comparison, Path], object],
    read: Callable[[], Dataset],
    model: tuple[str, ...],
    check: bool,
    as_json: bool,
    out: Path | None,
    draws: bool = False,
    **options: Any,
) -> None:
    if check:
        checking.require_checkable(model, options["method"])
    with output(out) as draft:
        data = read()  # first, so that a bad file is refused without importing JAX
        load_ahead()
        if draws:
            from jaxod.cli.drawers import start_drawers

            start_drawers()
        comparison = jaxod.compare(data, model, **options)
        checks = {"checks": checking.run_checks(comparison, options["seed"])} if check else {}
        if not as_json:
            _show(comparison)
            show("For a verdict on each term, by the method that these data permit: jaxod explain")
            if check:
                checking.show_checks(checks["checks"])
        if draft:
            with task("files", 1, "to write"):
                write(comparison, draft)
    if as_json:
        click.echo(comparison.to_json((), **checks))
    for note in comparison.notes:
        click.echo(f"Warning: {note}", err=True)
    if check:
        checking.fail_if_worse(checks["checks"])
