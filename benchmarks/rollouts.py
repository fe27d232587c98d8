"""A Friedkin-Johnsen rollout of 100 steps on 10,000 agents, against NDlib."""

import json
from statistics import median

import networkx as nx
import numpy as np
from ndlib.models.ModelConfig import Configuration
from ndlib.models.opinions import FJModel
from timing import require_same, timed

import jaxod

AGENTS, STEPS, STUBBORNNESS = 10_000, 100, 0.1  # the last is NDlib's default


def measure() -> dict[str, float]:
    """Seconds for the steps alone, on a graph that each side has already taken in."""
    graph = nx.barabasi_albert_graph(AGENTS, 5, seed=0)
    model = FJModel(graph)
    model.set_initial_status(Configuration())
    start = [model.status[node] for node in graph]
    theirs, _ = timed(model.iteration_bunch, STEPS + 1)  # its first iteration is the start

    data = jaxod.Dataset.from_arrays([start], nx.to_scipy_sparse_array(graph))
    params = jaxod.Profile(lambda_neigh=1 - STUBBORNNESS, lambda_0=STUBBORNNESS)
    cold, (path,) = timed(jaxod.rollout, params, data, STEPS)
    require_same(np.abs(path[-1] - [model.status[node] for node in graph]).max() + 1, 1, 1e-12)
    warm = median(timed(jaxod.rollout, params, data, STEPS)[0] for _ in range(21))
    return {"cold": cold, "warm": warm, "ndlib": theirs}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
