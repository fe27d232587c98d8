"""A scenario's stubborn agents, as the schedule needs them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

INSTANT = 1e-6  # the least time between two posts


class Stint(NamedTuple):
    """A time for which an agent only repeats `text`. A newcomer is there for that time alone."""

    agent: str
    text: str
    start: float
    end: float
    new: bool

    def covers(self, time: float) -> bool:
        return self.start <= time < self.end


class Stints:
    """Those of one run."""

    def __init__(self, stints: Iterable[Stint] = ()) -> None:
        self.of: dict[str, list[Stint]] = {}
        for stint in stints:
            self.of.setdefault(stint.agent, []).append(stint)
        self.newcomers = {agent: first for agent, (first, *_) in self.of.items() if first.new}

    def text(self, agent: str, time: float) -> str | None:
        """What an agent must say, or None if it is free."""
        return next((each.text for each in self.of.get(agent, ()) if each.covers(time)), None)

    def absent(self, agent: str, time: float) -> bool:
        return agent in self.newcomers and not self.newcomers[agent].covers(time)

    def switches(self, steps: int) -> Iterator[tuple[float, Stint]]:
        """When agents turn stubborn in mid-run: just before a step, so that the step shows it."""
        for stints in self.of.values():
            for stint in stints:
                if 0 < stint.start <= steps and not stint.new:
                    yield round(stint.start - INSTANT, 6), stint
