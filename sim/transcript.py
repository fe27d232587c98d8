"""What has been said so far, and the call that each unfinished turn needs next."""

from collections import Counter
from collections.abc import Iterable

from sim.backends.calls import Call
from sim.journal import Entry
from sim.plan import Plan
from sim.prompts import Stage
from sim.schedule import PlannedRun, seed_of

ATTEMPTS = 3

Key = tuple[str, int]  # a run's name and a post's number


class Transcript:
    """A plan, filled in from journal entries.

    `posts` holds the finished turns: a text, or None where `ATTEMPTS` tries at the justification or
    at the post gave nothing usable. A missing text is shown to nobody, its author included.
    """

    def __init__(self, plan: Plan, entries: Iterable[Entry] = ()) -> None:
        self.plan = plan
        self.runs: dict[str, PlannedRun] = {run.name: run for run in plan.runs}
        self.posts: dict[Key, str | None] = {}
        self.justifications: dict[Key, str] = {}
        self.missing: Counter[str] = Counter()
        self._failures: Counter[tuple[Key, Stage]] = Counter()
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        key = entry.run, entry.post
        if entry.text is None:
            self._failures[key, entry.stage] += 1
            if self._failures[key, entry.stage] == ATTEMPTS:
                self.posts[key] = None
                self.missing[str(entry.problem)] += 1
        elif entry.stage == "justify":
            self.justifications[key] = entry.text
        else:
            self.posts[key] = entry.text

    def retries(self, key: Key) -> int:
        """How many calls of a turn were made again."""
        return sum(min(self._failures[key, stage], ATTEMPTS - 1) for stage in ("justify", "post"))

    def stage(self, key: Key) -> Stage:
        return "post" if key in self.justifications else "justify"

    def feed(self, key: Key) -> list[int]:
        """The posts really shown in a turn: those scheduled, less the missing ones."""
        name, post = key
        scheduled = self.runs[name].turns[post].feed
        return [each for each in scheduled if self.posts[name, each] is not None]

    def history(self, key: Key) -> list[str]:
        """The author's last few justifications before this turn, oldest first."""
        name, post = key
        turns, history = self.runs[name].turns, list[str]()
        earlier = turns[post].previous
        while earlier is not None and len(history) < self.plan.study.protocol.history:
            if (name, earlier) in self.justifications:
                history.insert(0, self.justifications[name, earlier])
            earlier = turns[earlier].previous
        return history

    def call(self, key: Key) -> Call:
        """The next call of a turn whose inputs are finished. Each try has a seed of its own."""
        name, post = key
        run, stage = self.runs[name], self.stage(key)
        messages = self.plan.prompts.render(
            stage,
            run.statement,
            run.stances[run.turns[post].agent],
            post,
            [str(self.posts[name, each]) for each in self.feed(key)],
            self.history(key),
            self.justifications.get(key),
        )
        seed = seed_of(self.plan.study.seed, name, post, stage, self._failures[key, stage])
        return Call(messages, seed % 2**31)  # servers take a signed 32-bit seed

    def row(self, key: Key) -> dict[str, object]:
        """A finished turn as a line of posts.jsonl, not yet scored."""
        name, post = key
        turn = self.runs[name].turns[post]
        return {
            "run": name,
            "post": post,
            "time": turn.time,
            "agent": turn.agent,
            "text": self.posts[key],
            "score": None,
            "feed": self.feed(key),
        }
