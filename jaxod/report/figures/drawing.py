"""Sharing a page's plots with other processes, since Matplotlib uses one core."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from contextvars import ContextVar

Drawing = Callable[[], str]
"""What gives a plot's SVG."""


class Drawers:
    """A pool takes drawings from the first on. This process, while it waits, takes the last."""

    def __init__(self, pool: Executor) -> None:
        self.pool = pool
        self.offered: list[tuple[Drawing, Future]] = []
        self.own: dict[Future, str] = {}

    def share(self, drawing: Drawing) -> Drawing:
        """The same drawing, which the pool may begin now. It is drawn here if the pool fails."""
        try:
            theirs = self.pool.submit(drawing)
        except RuntimeError:  # one of its processes has died
            return drawing
        self.offered.append((drawing, theirs))

        def result() -> str:
            while self.offered and not theirs.done():
                last, waiting = self.offered.pop()
                if waiting.cancel():
                    self.own[waiting] = last()
            if theirs in self.own:
                return self.own[theirs]
            return drawing() if theirs.exception() else theirs.result()

        return result


_drawers: ContextVar[Drawers | None] = ContextVar("drawers", default=None)


def shared(drawing: Drawing) -> Drawing:
    """The same drawing, offered to the pool of `drawn_with`, if there is one."""
    return drawers.share(drawing) if (drawers := _drawers.get()) else drawing


@contextmanager
def drawn_with(pool: Executor) -> Iterator[None]:
    """Within this block, a pool of processes helps to draw the plots of pages."""
    before = _drawers.set(Drawers(pool))
    try:
        yield
    finally:
        _drawers.reset(before)
