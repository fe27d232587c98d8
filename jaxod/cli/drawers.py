"""Processes that help to draw a report's plots."""

import atexit
import gc
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from threading import Thread

from click import get_current_context

from jaxod.report.figures.drawing import drawn_with

MOST = 3
"""Each takes a quarter of a gigabyte."""


def start_drawers() -> None:
    """Until the command ends, draw on the other cores too. They get ready during the fits.

    Each process imports the main module again, so there are none if that is a user's script.
    """
    from jaxod.mapping import cores

    context, count = get_current_context(), min(cores() - 1, MOST)
    if not (count and context.obj == {"own_process": True}):
        return
    # They import nothing from the working folder, and leave Ctrl-C and its messages to the command.
    os.environ["PYTHONSAFEPATH"] = "1"
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        pool = ProcessPoolExecutor(count, get_context("spawn"), _get_ready)
        for _ in range(count):
            pool.submit(int)  # a process is started only for a task
    except (OSError, NotImplementedError):  # this system allows none
        return
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    context.call_on_close(lambda: pool.shutdown(wait=False, cancel_futures=True))
    context.with_resource(drawn_with(pool))


def _get_ready() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # which only Unix hands down
    Thread(target=_end_with_command, daemon=True).start()
    atexit.register(os._exit, 0)
    gc.set_threshold(1_000_000)
    import jaxod.report.page  # noqa: F401


def _end_with_command() -> None:
    """A command that is killed cannot end its pool."""
    if command := parent_process():
        command.join()
        os._exit(1)
