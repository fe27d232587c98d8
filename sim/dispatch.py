"""Keeping a backend as busy as it can be."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from sim.backends.calls import Backend, Call, Reply

K = TypeVar("K")


def dispatch(backend: Backend, take: Callable[[int], dict[K, Call]]) -> Iterator[dict[K, Reply]]:
    """Make the calls that `take(most)` gives, and yield each batch of replies as it arrives.

    It ends when `take` has nothing and no call is under way. After a failure no call is started,
    but those under way are awaited and yielded: they are paid for.
    """
    outcomes: queue.SimpleQueue[dict[K, Reply] | Exception] = queue.SimpleQueue()
    under_way = 0
    failure: Exception | None = None

    def ask(calls: dict[K, Call]) -> None:
        try:
            outcomes.put(dict(zip(calls, backend.generate(list(calls.values())), strict=True)))
        except Exception as error:
            outcomes.put(error)

    while True:
        slots = backend.slots
        while not failure and under_way < slots and (calls := take(backend.batch)):
            under_way += 1
            if slots == 1:  # torch aborts the process if it is still busy in a thread at exit
                ask(calls)
            else:  # an executor's threads would hold up Ctrl-C until their calls time out
                threading.Thread(target=ask, args=(calls,), daemon=True).start()
        if not under_way:
            break
        outcome = outcomes.get()
        under_way -= 1
        if isinstance(outcome, Exception):
            failure = failure or outcome
        else:
            yield outcome
    if failure:
        raise failure
