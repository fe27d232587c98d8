"""Write every post whose inputs are ready, across all runs at once.

A post waits only for its feed and for its author's previous post. So any order that respects this
gives each call the prompt that it would have had in a one-at-a-time simulation.
"""

import graphlib
import heapq
import queue
import threading
from collections.abc import Iterator, Sequence

from sim.answers import clean
from sim.backends.calls import Backend, Call, Reply
from sim.journal import Entry, Journal
from sim.prompts import Stage
from sim.schedule import Run
from sim.transcript import Key, Transcript

Outcome = tuple[list[Key], list[Reply] | BaseException]


class Frontier:
    """The unfinished turns whose inputs are finished, earliest first."""

    def __init__(self, runs: Sequence[Run], transcript: Transcript) -> None:
        self.transcript = transcript
        self.order: graphlib.TopologicalSorter[Key] = graphlib.TopologicalSorter()
        for run in runs:
            for post, turn in enumerate(run.turns):
                inputs = [*turn.feed, *([] if turn.previous is None else [turn.previous])]
                if (run.name, post) not in transcript.posts:
                    waits = {(run.name, each) for each in inputs}
                    self.order.add(
                        (run.name, post), *(k for k in waits if k not in transcript.posts)
                    )
        self.order.prepare()
        self.ready: dict[Stage, list[tuple[int, str]]] = {"post": [], "justify": []}
        self._admit(self.order.get_ready())

    def take(self, size: int) -> list[Key]:
        """Up to `size` turns at one stage, since prompts of like length need little padding."""
        heap = max(self.ready.values(), key=lambda heap: min(len(heap), size))
        taken = [heapq.heappop(heap) for _ in range(min(len(heap), size))]
        return [(name, post) for post, name in taken]

    def advance(self, key: Key) -> None:
        """After a call: queue the turn's next call or, if it is finished, what waited for it."""
        if key in self.transcript.posts:
            self.order.done(key)
            self._admit(self.order.get_ready())
        else:
            self._admit([key])

    def _admit(self, keys: Sequence[Key]) -> None:
        for name, post in keys:
            heapq.heappush(self.ready[self.transcript.stage((name, post))], (post, name))


def converse(
    runs: Sequence[Run], backend: Backend, transcript: Transcript, journal: Journal
) -> Iterator[Key]:
    """Finish `runs`, yielding each turn once it is finished and in the journal.

    After a failure no call is started, but those under way are awaited and kept: they are paid for.
    """
    frontier = Frontier(runs, transcript)
    outcomes: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
    under_way = 0
    failure: BaseException | None = None

    def ask(keys: list[Key], calls: list[Call]) -> None:
        try:
            outcomes.put((keys, backend.generate(calls)))
        except Exception as error:
            outcomes.put((keys, error))

    while True:
        slots = backend.slots
        while not failure and under_way < slots and (keys := frontier.take(backend.batch)):
            calls = [transcript.call(key) for key in keys]
            under_way += 1
            if slots == 1:  # torch aborts the process if it is still busy in a thread at exit
                ask(keys, calls)
            else:  # an executor's threads would hold up Ctrl-C until their calls time out
                threading.Thread(target=ask, args=(keys, calls), daemon=True).start()
        if not under_way:
            break
        keys, replies = outcomes.get()
        under_way -= 1
        if isinstance(replies, BaseException):
            failure = failure or replies
            continue
        entries = [
            _entry(key, transcript.stage(key), reply)
            for key, reply in zip(keys, replies, strict=True)
        ]
        journal.append(entries)
        for key, entry in zip(keys, entries, strict=True):
            transcript.add(entry)
            frontier.advance(key)
            if key in transcript.posts:
                yield key
    if failure:
        raise failure


def _entry(key: Key, stage: Stage, reply: Reply) -> Entry:
    answer = clean(reply)
    return Entry(
        *key,
        stage,
        answer.text,
        answer.problem,
        raw=reply.text if answer.problem else None,
        cut=reply.cut,
        prompt_tokens=reply.prompt_tokens,
        reply_tokens=reply.reply_tokens,
    )
