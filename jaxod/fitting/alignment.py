"""Full weights belong to named pairs of agents, so all runs need one graph and one order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Int

from jaxod.data.dataset import Dataset
from jaxod.data.problems import InputError, quote, some
from jaxod.data.run import Edges, Run


def aligned(data: Dataset, agents: Sequence[str] | None = None) -> Dataset:
    """The same runs, each with the same agents in the same order.

    The order is that of `agents`, or else of first appearance. An agent that a run lacks has no
    opinions there. Runs must agree on the ties between the agents that they have in common; the
    strengths of ties play no part, since full weights replace them.

    Example:
        jaxod.rollout(fit.params, aligned(data, fit.agents))
    """
    if not data.runs:
        return data
    every = np.concatenate([run.agents for run in data.runs]) if agents is None else agents
    names = pd.Index(every).unique()
    places = [names.get_indexer(pd.Index(run.agents)) for run in data.runs]
    for run, place in zip(data.runs, places, strict=True):
        if (place < 0).any():
            raise InputError(
                f"Run {quote(run.name)} has agents that the fit does not know: "
                f"{some(run.agents[place < 0])}. Full weights hold only for the agents that they "
                "were fitted to; use --weights adjacency to carry a fit to other agents."
            )
    order = np.arange(len(names))
    runs = [
        _steady(run if np.array_equal(place, order) else _reordered(run, names.to_numpy(), place))
        for run, place in zip(data.runs, places, strict=True)
    ]
    _require_one_graph(runs)
    return data if tuple(runs) == data.runs else data.with_runs(runs)


def support(data: Dataset) -> tuple[Int[np.ndarray, " entry"], Int[np.ndarray, " entry"]]:
    """The rows and columns where W may be above zero, row by row, for aligned runs."""
    size = len(data.runs[0].agents)
    ties = [_ties(edges, size) for edges in {run.edges for run in data.runs}]
    return np.divmod(np.unique(np.concatenate([np.arange(size) * (size + 1), *ties])), size)


def _ties(edges: Edges, size: int) -> Int[np.ndarray, " tie"]:
    """Each pair of different agents with an edge, as its place in a flattened W."""
    places = edges.target.astype(np.int64) * size + edges.source
    return np.unique(places[edges.source != edges.target])


def _reordered(run: Run, names: np.ndarray, place: Int[np.ndarray, " agent"]) -> Run:
    def spread(values: np.ndarray, blank: float) -> np.ndarray:
        wide = np.full((*values.shape[:-1], len(names)), blank)
        wide[..., place] = values
        return wide

    place = place.astype(np.int32)
    return replace(
        run,
        agents=names,
        opinions=spread(run.opinions, np.nan),
        edges=replace(run.edges, source=place[run.edges.source], target=place[run.edges.target]),
        kinds=None if run.kinds is None else spread(run.kinds, 0),
        past=None if run.past is None else spread(run.past, np.nan),
    )


def _require_one_graph(runs: Sequence[Run]) -> None:
    size = len(runs[0].agents)
    ties = {edges: _ties(edges, size) for edges in {run.edges for run in runs}}
    union = np.unique(np.concatenate(list(ties.values())))
    for run in runs:
        if len(ties[run.edges]) == len(union):
            continue
        # An agent without any opinion is never heard, so its ties may be left out.
        present = ~np.isnan(run.initial)
        lacking = np.setdiff1d(union, ties[run.edges], assume_unique=True)
        lacking = lacking[present[lacking // size] & present[lacking % size]]
        if len(lacking):
            other = next(other for other in runs if lacking[0] in ties[other.edges])
            raise InputError(
                f"Full weights need one graph for all runs, but {_describe(run, lacking[0])} is "
                f"in run {quote(other.name)} and not in run {quote(run.name)}. Use --weights "
                "adjacency, or --by with a label that keeps each graph's runs together."
            )


def _steady(run: Run) -> Run:
    """The run with one graph, if it lists the same ties for every move."""
    edges, size, moves = run.edges, len(run.agents), len(run.opinions) - 1
    if edges.step is None:
        return run
    union = _ties(edges.where(edges.step < max(moves, 1)), size)
    for t in range(moves):
        lacking = np.setdiff1d(union, _ties(edges.where(edges.step == t), size))
        if len(lacking):
            raise InputError(
                f"Full weights need a graph that does not change, but in run {quote(run.name)} "
                f"{_describe(run, lacking[0])} is absent at step {quote(run.steps[t])} and "
                "present at another. Use --weights adjacency."
            )
    return replace(run, edges=replace(edges.where(edges.step == 0), step=None))


def _describe(run: Run, tie: int) -> str:
    target, source = divmod(tie, len(run.agents))
    return f"the edge from {quote(run.agents[source])} to {quote(run.agents[target])}"
