"""Who reads whom. In every graph, `source → target` means that target reads source."""

import warnings
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.optimize import brentq

import jaxod
from sim.settings import MAX_AGENTS, unknown
from sim.study import GRAPHS

MEAN_DEGREE = 6
LARGEST_COMPLETE = 500
BLOCKS = 5
BLOCK_CONTRAST = 10  # a tie is this many times likelier within a block than between two


def random_graph(family: str, agents: int, rng: np.random.Generator) -> nx.DiGraph:
    """A directed graph on the agents "0", "1", …, in which everybody reads somebody.

    The mean in-degree is near 6, or half the agents where there are fewer than 12. Each of the
    three families is a block model: one block, a block for each Chung-Lu weight, or five blocks.
    """
    if family == "complete":
        return _complete(agents)
    degree = min(MEAN_DEGREE, agents / 2)
    if family == "erdos-renyi":
        sizes, affinity = np.array([agents]), np.ones((1, 1), int)
    elif family == "chung-lu":
        weights, sizes = np.unique(rng.geometric(1 / degree, agents), return_counts=True)
        affinity = np.outer(weights, weights)
    else:
        sizes = np.bincount(np.arange(agents) % BLOCKS)
        affinity = 1 + (BLOCK_CONTRAST - 1) * np.eye(len(sizes))

    # Probabilities are capped at 1, so the scale that gives the mean degree has no closed form.
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    scale = brentq(lambda c: (pairs * np.minimum(c * affinity, 1)).sum() - degree * agents, 0, 1)
    drawn = nx.stochastic_block_model(
        sizes.tolist(),
        np.minimum(scale * affinity, 1).tolist(),
        directed=True,
        seed=int(rng.integers(2**32)),
    )
    edges = list(drawn.edges)
    for agent in range(agents):
        if not drawn.in_degree(agent):
            edges.append(((agent + int(rng.integers(1, agents))) % agents, agent))

    graph = nx.DiGraph()
    graph.add_nodes_from(map(str, range(agents)))
    graph.add_edges_from(((str(u), str(v)) for u, v in sorted(edges)), weight=1.0)
    return graph


def _complete(agents: int) -> nx.DiGraph:
    if agents > LARGEST_COMPLETE:
        raise jaxod.InputError(f"A complete graph takes up to {LARGEST_COMPLETE} agents.")
    graph = nx.complete_graph(map(str, range(agents)), nx.DiGraph)
    nx.set_edge_attributes(graph, 1.0, "weight")
    return graph


def own_graph(path: Path) -> nx.DiGraph:
    """A user's graph, less the edges that can carry no post: self-loops and zero weights."""
    if not path.exists():
        raise jaxod.InputError(
            f"{unknown('graph', path.name, list(GRAPHS))} There is no file {path}."
        )
    graph = jaxod.read_graph(path)
    if not 2 <= len(graph) <= MAX_AGENTS:
        raise jaxod.InputError(
            f"{path} has {len(graph):,} agents; a simulation takes from 2 to {MAX_AGENTS:,}."
        )
    graph.remove_edges_from([(u, v) for u, v, w in graph.edges(data="weight") if u == v or not w])
    if alone := [agent for agent, degree in graph.in_degree if not degree]:
        warnings.warn(
            f"{path}: {len(alone)} of {len(graph)} agents, such as {alone[0]!r}, are the target of "
            "no edge, so their feeds stay empty.",
            jaxod.DataWarning,
            stacklevel=2,
        )
    return graph
