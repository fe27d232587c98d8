"""Who hears whom under a scenario: newcomers, changed ties and the feed, step by step."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from jaxod.data.errors import InputError
from jaxod.data.interventions import FeedChanges, Stubborn, TieChanges
from jaxod.data.run import Edges, Run, last_change

MOST_EDGES = 5 * 10**7
"""The limit on the edges that a scenario makes in a run."""


def positions(run: Run, names: Sequence[str]) -> Int[np.ndarray, " name"]:
    """Where each name is among the run's agents, or −1."""
    return pd.Index(run.agents).get_indexer(pd.Index(names)) if len(names) else np.zeros(0, int)


def _ends(run: Run, ties: Sequence[tuple[str, str]]) -> Int[np.ndarray, "2 tie"]:
    """The sources and targets of those ties whose agents the run has."""
    ends = positions(run, [name for tie in ties for name in tie]).reshape(-1, 2)
    return ends[(ends >= 0).all(axis=1)].T


def among(run: Run, ties: Sequence[tuple[str, str]]) -> Bool[np.ndarray, " edge"]:
    """Which of a run's edges are these ties."""
    (source, target), size = _ends(run, ties), np.int64(len(run.agents))
    return np.isin(run.edges.source * size + run.edges.target, source * size + target)


def ranked(run: Run, hubs: bool, seed: int) -> Int[np.ndarray, " agent"]:
    """The agents in a random order that rests on names alone; hubs are those most heard."""
    names = np.char.add(f"{seed}/{run.name}/", run.agents.astype(str))
    lots, edges = pd.util.hash_array(names.astype(object)), run.edges
    heard = np.bincount(edges.source, edges.weight * (edges.source != edges.target), len(lots))
    return np.lexsort((lots, -heard * hubs))


def audiences(run: Run, tables: Sequence[Stubborn], seed: int) -> Int[np.ndarray, "2 edge"]:
    """The sources and targets of the newcomers' edges. They are numbered after the run's agents.

    A table's first newcomers have the same audiences, however many follow them.
    """
    size = first = len(run.agents)
    order = ranked(run, False, seed) if any(table.reach for table in tables) else np.arange(size)
    parts = [np.zeros((2, 0), int)]
    for number, table in enumerate(tables):
        added, reach = table.add or 0, table.audience(size)
        if reach == size:
            heard_by = np.tile(np.arange(size), added)
        else:
            rng = np.random.default_rng(crc32(f"{seed}/{run.name}/{number}".encode()))
            drawn = [rng.choice(size, reach, replace=False) for _ in range(added)]
            heard_by = order[np.array(drawn, int).ravel()]
        parts.append(np.array([first + np.arange(added).repeat(reach), heard_by]))
        first += added
    return np.hstack(parts)


def rewired(
    run: Run,
    welcome: Int[np.ndarray, "2 edge"],
    ties: TieChanges,
    feed: FeedChanges,
    steps: Sequence[int],
) -> Edges:
    """The graphs of the moves out of some steps. Of several, each edge's `step` says which.

    Args:
        run: with its newcomers and its first opinions under the scenario.
        welcome: the newcomers' edges.
    """
    removed, added, last = among(run, ties.remove), _ends(run, ties.add), last_change(run)
    own = len(run.edges) // (last + 1)
    if len(steps) > 1 and (size := len(steps) * (own + welcome.shape[1])) > MOST_EDGES + len(
        removed
    ):
        raise InputError(
            f"This scenario needs {len(steps):,} graphs with {size:,} edges in all, and the limit "
            f"is {MOST_EDGES:,}. Change the ties and the feed at fewer steps."
        )

    def at(step: int) -> tuple[np.ndarray, ...]:
        keep = ~(removed & ties.acts_at(step))
        if run.edges.step is not None:
            keep &= run.edges.step == min(step, last)
        edges = run.edges if keep.all() else run.edges.where(keep)
        new = np.hstack([added, welcome]) if ties.acts_at(step) else welcome
        source = np.concatenate([edges.source, new[0]], dtype=np.int32)
        target = np.concatenate([edges.target, new[1]], dtype=np.int32)
        weight = np.append(edges.weight, np.ones(new.shape[1]))
        if feed.like_minded and feed.acts_at(step):
            gaps = np.nan_to_num(np.abs(run.initial[source] - run.initial[target]))
            weight *= np.exp(-feed.like_minded * gaps)
        return source, target, weight

    graphs = [*map(at, steps)]
    if len(graphs) == 1:
        return Edges(*graphs[0])
    source, target, weight = map(np.concatenate, zip(*graphs, strict=True))
    which = np.arange(len(graphs), dtype=np.int32).repeat([len(each[0]) for each in graphs])
    return Edges(source, target, weight, which)
