"""Who posts, when, and what they see: all drawn from the seed, before any text exists."""

import hashlib
from dataclasses import dataclass

import networkx as nx
import numpy as np

from sim.feeds import draw_feed
from sim.settings import Protocol
from sim.topics import INITS, STANCES


@dataclass(frozen=True)
class Turn:
    """One post to be written. `feed` and `previous` (its author's last) number earlier posts."""

    agent: str
    time: float
    feed: tuple[int, ...]
    previous: int | None


@dataclass(frozen=True)
class PlannedRun:
    """Everything about one run but its text. `labels` become its row of runs.csv."""

    name: str
    llm: str
    statement: str
    labels: dict[str, str]
    graph: nx.DiGraph
    stances: dict[str, float]
    turns: list[Turn]


def seed_of(*key: object) -> int:
    """A seed for one named purpose, so that changing one draw leaves all the others alone."""
    return int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:8])


def generator(*key: object) -> np.random.Generator:
    """The random numbers of one named purpose."""
    return np.random.default_rng(seed_of(*key))


def draw_stances(graph: nx.DiGraph, init: str, seed: int) -> dict[str, float]:
    """Each agent's stance, drawn independently from one of the initial distributions."""
    stances = generator(seed, "stances").choice(STANCES, len(graph), p=INITS[init])
    return dict(zip(graph, stances.tolist(), strict=True))


def draw_turns(graph: nx.DiGraph, protocol: Protocol, seed: int) -> list[Turn]:
    """The posts of a run: the first at time 0, then a Poisson process up to the last step.

    A feed is drawn without replacement from all earlier posts of the agent's in-neighbours, each
    post in proportion to the weight of its edge.
    """
    clock, reading = generator(seed, "times"), generator(seed, "feeds")
    count = clock.poisson((protocol.rate or len(graph) / 2) * protocol.steps)
    times = [0.0, *np.sort(clock.uniform(0, protocol.steps, count)).round(6).tolist()]
    agents = list(graph)
    written: dict[str, list[int]] = {agent: [] for agent in agents}
    turns = []
    for post, time in enumerate(times):
        agent = agents[clock.integers(len(agents))]
        sources = graph.pred[agent]
        pools = [written[source] for source in sources]
        feed = draw_feed(pools, [e["weight"] for e in sources.values()], protocol.feed, reading)
        previous = written[agent][-1] if written[agent] else None
        turns.append(Turn(agent, time, feed, previous))
        written[agent].append(post)
    return turns
