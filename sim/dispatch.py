"""Keeping backends as busy as they can be."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from sim.backends.calls import Backend, Call, Reply

K = TypeVar("K")


def dispatch(*lanes: tuple[Backend, Callable[[int], dict[K, Call]]]) -> Iterator[dict[K, Reply]]:
    """Give each backend the calls that its `take(most)` gives, and yield each batch of replies.

    It ends when no `take` has anything and no call is under way. After a failure no call is
    started, but those under way are awaited and yielded: they are paid for.
    """
    outcomes: queue.SimpleQueue[tuple[int, dict[K, Reply] | Exception]] = queue.SimpleQueue()
    under_way = [0] * len(lanes)
    failure: Exception | None = None

    def ask(lane: int, calls: dict[K, Call]) -> None:
        try:
            replies = lanes[lane][0].generate(list(calls.values()))
            outcomes.put((lane, dict(zip(calls, replies, strict=True))))
        except Exception as error:
            outcomes.put((lane, error))

    while True:
        for lane, (backend, take) in enumerate(lanes):
            slots = backend.slots
            while not failure and under_way[lane] < slots and (calls := take(backend.batch)):
                under_way[lane] += 1
                if slots == 1:  # torch aborts the process if it is still busy in a thread at exit
                    ask(lane, calls)
                else:  # an executor's threads would hold up Ctrl-C until their calls time out
                    threading.Thread(target=ask, args=(lane, calls), daemon=True).start()
        if not any(under_way):
            break
        lane, outcome = outcomes.get()
        under_way[lane] -= 1
        if isinstance(outcome, Exception):
            failure = failure or outcome
        else:
            yield outcome
    if failure:
        raise failure
