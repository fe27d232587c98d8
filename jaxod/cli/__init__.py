"""The `jaxod` command. Nothing heavy is imported until a subcommand runs."""

import atexit
import gc
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

import rich_click as click

from jaxod.cli import cache
from jaxod.cli.contrast import contrast
from jaxod.cli.debate import debate
from jaxod.cli.demo import demo
from jaxod.cli.explain import explain
from jaxod.cli.fit import fit, report
from jaxod.cli.inspect import inspect
from jaxod.cli.predict import predict
from jaxod.cli.progress import bar
from jaxod.cli.repeats import StrictCommands
from jaxod.cli.whatif import leverage, tipping, whatif
from jaxod.data.errors import DataWarning, InputError
from jaxod.data.progress import shown_by


class FittingCommands(StrictCommands):
    """Bad input ends in one message and exit code 2, and a warning is one line."""

    def invoke(self, context: Any) -> Any:
        with warnings.catch_warnings(), shown_by(bar):
            warnings.simplefilter("default", DataWarning)
            warnings.showwarning = _warn
            try:
                return super().invoke(context)
            except InputError as error:
                click.echo(f"Error: {error}", err=True)
                context.exit(2)


def _warn(message: Warning | str, *_: Any, **__: Any) -> None:
    if not cache.mended(str(message)):
        click.echo(f"Warning: {message}", err=True)


@click.group(cls=FittingCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jaxod")
def main() -> None:
    """Fit opinion-dynamics models to networks of LLM agents or people."""
    cache.use_cache()
    # JAX would take 75% of a card's memory at once, and leave none for a local LLM.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # jaxod gives each core its own work. OpenBLAS's threads would spin, and take the cores from it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Without the lines of Python that they came from, programs are quicker to make and to load.
    os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
    # Importing and tracing make many objects and little garbage, so collect rarely.
    gc.set_threshold(1_000_000)


for command in (
    explain,
    contrast,
    fit,
    report,
    demo,
    predict,
    whatif,
    tipping,
    leverage,
    debate,
    inspect,
):
    main.add_command(command)


def run() -> None:
    """Run `main` as a process of its own, which may start others, and which ends quickly.

    After an error or Ctrl-C it ends at once, whatever its threads are working on. Otherwise it does
    what jaxod and JAX left for the exit, but does not spend a tenth of a second unloading them.
    """

    def end() -> None:
        if isinstance(code, int):
            with suppress(OSError, ValueError):  # Python then reports the output that was lost
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(code)

    code: object = None
    atexit.register(end)
    try:
        main(prog_name="jaxod", obj={"own_process": True})
    except SystemExit as ending:
        if code := ending.code:
            end()
        raise
