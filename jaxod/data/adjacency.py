"""From a matrix or a networkx graph in memory to `Edges`."""

from __future__ import annotations

from typing import Any

import numpy as np

from jaxod.data.errors import InputError, some
from jaxod.data.run import Edges, sealed

NO_EDGES = Edges(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))


def is_graph(value: Any) -> bool:
    """Whether a value is a networkx graph, without the cost of importing networkx."""
    return hasattr(value, "is_directed")


def as_floats(values: Any, name: str) -> np.ndarray:
    try:
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(float), np.nan)
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should be an array of numbers ({error}).") from None


def stacked(parts: list[Edges]) -> Edges:
    """A changing graph, from the edges of each step."""
    return Edges(
        np.concatenate([part.source for part in parts]),
        np.concatenate([part.target for part in parts]),
        np.concatenate([part.weight for part in parts]),
        np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts]),
    )


def edges_of(graph: Any, agents: np.ndarray) -> Edges:
    """An edge j → i for each A[i, j] above 0."""
    if graph is None:
        return NO_EDGES
    if is_graph(graph):
        graph = _matrix_of(graph, agents)
    elif hasattr(graph, "columns") and set(map(str, graph.columns)) == set(agents):
        graph = graph.rename(index=str, columns=str)
        named = set(graph.index) == set(agents)
        graph = (graph if named else graph.set_axis(graph.columns)).loc[agents, agents]
    if not hasattr(graph, "tocoo"):
        graph = as_floats(graph, "adjacency")
    if graph.shape != (len(agents), len(agents)):
        raise InputError(
            f"adjacency has shape {graph.shape}, but the opinions have {len(agents)} agents. "
            "Check that they are [run, step, agent] or [step, agent]."
        )
    if isinstance(graph, np.ndarray):
        target, source = np.nonzero(graph)
        weight = graph[target, source]
    else:
        entries = graph.tocoo(copy=False)
        target, source, weight = entries.row, entries.col, entries.data.astype(float)
    if (bad := ~np.isfinite(weight) | (weight < 0)).any():
        at = bad.argmax()
        raise InputError(
            f"adjacency[{target[at]}, {source[at]}] = {weight[at]:g}. "
            "A weight is a rate of hearing: make it finite, and 0 or more."
        )
    edges = Edges(*map(sealed, (source.astype(np.int32), target.astype(np.int32), weight)))
    return edges if weight.all() else edges.where(weight > 0)


def _matrix_of(graph: Any, agents: np.ndarray) -> Any:
    """Nodes are the agents' names, or else their positions."""
    from scipy import sparse

    position = {name: at for at, name in enumerate(agents)}
    if strangers := [node for node in graph if str(node) not in position]:
        if not set(graph) <= set(range(len(agents))):
            raise InputError(f"The graph's nodes {some(strangers)} are not among the agents.")
        position = {str(at): at for at in range(len(agents))}
    arcs = graph.to_directed(as_view=True).edges(data="weight", default=1)
    rows = as_floats([(position[str(u)], position[str(v)], w) for u, v, w in arcs], "The weights")
    source, target, weight = rows.reshape(-1, 3).T
    return sparse.coo_array((weight, (target.astype(int), source.astype(int))), (len(agents),) * 2)
