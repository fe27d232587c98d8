"""Generation on Dask workers, each with its own copy of the model or its own server.

Only calls and replies travel. The journal stays with the command, so the workers need no shared
disk, and Dask gives the calls of a worker that dies to another.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError

import distributed

import jaxod
from sim import backends
from sim.backends.calls import Backend, Call, Reply
from sim.settings import LLM

_connected: list[tuple[LLM, Backend]] = []  # the one model in a worker's memory
_connecting = threading.Lock()


def _generate(llm: LLM, calls: Sequence[Call]) -> list[Reply]:
    with _connecting:
        if not _connected or _connected[0][0] != llm:
            _release()
            _connected.append((llm, backends.connect(llm)))
        backend = _connected[0][1]
    return backend.generate(calls)


def _release() -> None:
    while _connected:
        backends.release(_connected.pop()[1])


class Workers:
    """An LLM on a cluster: a batch for each worker, or a request for each of its threads."""

    def __init__(self, client: distributed.Client, llm: LLM) -> None:
        self.client, self.llm = client, llm
        self.batch = llm.concurrency if llm.backend == "transformers" else 1

    @property
    def slots(self) -> int:
        """Asked anew each time, since workers come and go. With none, one call waits for them."""
        with _explaining():
            threads = self.client.nthreads()
        return max(1, len(threads) if self.llm.backend == "transformers" else sum(threads.values()))

    def generate(self, calls: Sequence[Call]) -> list[Reply]:
        with _explaining():
            task = functools.partial(_generate, self.llm, calls)
            return self.client.submit(task, pure=False).result()

    def close(self) -> None:
        with _explaining():
            self.client.run(_release, on_error="ignore")


@contextlib.contextmanager
def cluster(address: str) -> Iterator[Callable[[LLM], Backend]]:
    """A stand-in for `backends.connect` whose backends run on the scheduler's workers."""
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise jaxod.InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
    with client:
        yield functools.partial(Workers, client)


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise jaxod.InputError(
            "Several Dask workers died on the same call. Check that the model fits in their memory."
        ) from None
    except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
        raise jaxod.InputError(f"The connection to the Dask cluster was lost: {error}") from None
