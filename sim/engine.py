"""Write every post whose inputs are ready, across all runs at once.

A post waits only for its feed and for its author's previous post. So any order that respects this
gives each call the prompt that it would have had in a one-at-a-time simulation.
"""

import graphlib
import heapq
from collections.abc import Iterator, Sequence

from sim.answers import Answer, clean
from sim.backends.calls import Backend, Call, Reply, token_count
from sim.dispatch import dispatch
from sim.journal import Entry, Journal
from sim.prompts import Stage
from sim.schedule import PlannedRun
from sim.settings import LLM
from sim.transcript import Key, Transcript
from sim.watch import Watch


class Frontier:
    """The unfinished turns whose inputs are finished, earliest first."""

    def __init__(self, runs: Sequence[PlannedRun], transcript: Transcript) -> None:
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
    llm: LLM, runs: Sequence[PlannedRun], backend: Backend, transcript: Transcript, journal: Journal
) -> Iterator[Key]:
    """Finish one LLM's `runs`, yielding each turn once it is finished and in the journal."""
    frontier = Frontier(runs, transcript)
    begun = any(transcript.runs[entry.run].llm == llm.title for entry in journal.entries)
    watch = Watch(llm, proven=begun)  # a journal forgets an LLM that gave nothing usable

    def take(most: int) -> dict[Key, Call]:
        keys = frontier.take(watch.room(most))
        watch.asked(len(keys))
        return {key: transcript.call(key) for key in keys}

    for replies in dispatch(backend, take):
        answers = {key: clean(reply, llm.max_tokens) for key, reply in replies.items()}
        entries = [
            _entry(key, transcript.stage(key), replies[key], answers[key]) for key in replies
        ]
        journal.append(entries)
        for key, entry in zip(replies, entries, strict=True):
            watch.heard(replies[key], answers[key])
            transcript.add(entry)
            frontier.advance(key)
            if key in transcript.posts:
                yield key
    watch.conclude()


def _entry(key: Key, stage: Stage, reply: Reply, answer: Answer) -> Entry:
    return Entry(
        *key,
        stage,
        answer.text,
        answer.problem,
        answer.raw,
        cut=bool(answer.cut),
        prompt_tokens=token_count(reply.prompt_tokens),
        reply_tokens=token_count(reply.reply_tokens),
        adapted=reply.adapted,
    )
