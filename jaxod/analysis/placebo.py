"""Does the network matter? Refit with the agents shuffled on the graph, and compare the loss."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxod.analysis.refits import refit
from jaxod.data.alignment import graph_numbers
from jaxod.data.dataset import Dataset
from jaxod.data.run import Run
from jaxod.results.fit import Fit

TIE = 1e-9
"""A shuffled loss this near the real one counts as just as good."""


def with_placebo(fits: Sequence[Fit], data: Dataset, shuffles: int, seed: int) -> list[Fit]:
    """The fits of `data`, each with the share of shuffled graphs that explain it as well."""
    rng = np.random.default_rng(seed)
    graphs = graph_numbers(data.runs)
    copies = (_shuffled(data, graphs, rng) for _ in range(shuffles))
    tested = []
    for fit, results in zip(fits, refit(fits, data, copies), strict=True):
        as_good = sum(loss <= fit.sse + TIE * max(1, fit.sse) for _, loss in results)
        tested.append(replace(fit, placebo=(1 + as_good) / (1 + shuffles)))
    return tested


def placebo_cautions(data: Dataset, shuffles: int, seed: int) -> list[str]:
    """What stands between this test and a claim of influence, in these data."""
    rng = np.random.default_rng(seed)
    graphs = graph_numbers(data.runs)

    def gaps(values: list[np.ndarray]) -> tuple[float, np.ndarray]:
        """The mean distance across ties, as it is and under shuffles."""
        orders = (_orders(data, graphs, rng) for _ in range(40))
        shuffled = [[z[at] for z, at in zip(values, order, strict=True)] for order in orders]
        return _distance(data, values), np.array([_distance(data, each) for each in shuffled])

    cautions = []
    if shuffles < 19:
        cautions.append(f"With {shuffles} shuffles, p cannot reach 0.05. Use --placebo 199.")
    real, shuffled = gaps([rng.random(len(run.agents)) for run in data.runs])
    if np.allclose(shuffled, real, rtol=1e-9):
        cautions.append(
            "Shuffling the agents changes nothing on these graphs, as on a complete or an empty "
            "one, so the placebo test cannot detect influence."
        )
        return cautions
    real, shuffled = gaps([run.initial for run in data.runs])
    if real < shuffled.mean() - 2.5 * shuffled.std() - TIE:
        cautions.append(
            f"Ties follow the starting opinions: neighbours begin {real:.2f} apart, and shuffled "
            f"ones {shuffled.mean():.2f}. A small placebo p may then reflect who is tied to whom, "
            "not influence."
        )
    return cautions


def _distance(data: Dataset, values: Sequence[np.ndarray]) -> float:
    total = mass = 0.0
    for run, z in zip(data.runs, values, strict=True):
        source, target = run.edges.source, run.edges.target
        gap = np.abs(z[source] - z[target])
        counted = ~np.isnan(gap) & (source != target)
        total += run.edges.weight[counted] @ gap[counted]
        mass += run.edges.weight[counted].sum()
    return total / mass if mass else 0.0


def _orders(data: Dataset, graphs: list[int], rng: np.random.Generator) -> list[np.ndarray]:
    sizes = {graph: len(run.agents) for graph, run in zip(graphs, data.runs, strict=True)}
    orders = {graph: rng.permutation(size) for graph, size in sizes.items()}
    return [orders[graph] for graph in graphs]


def _shuffled(data: Dataset, graphs: list[int], rng: np.random.Generator) -> Dataset:
    """Moving the opinions among the graph's places spares laying the edges out again."""

    def move(run: Run, order: np.ndarray) -> Run:
        kinds = None if run.kinds is None else run.kinds[order]
        return replace(run, opinions=run.opinions[:, order], kinds=kinds)

    return data.with_runs(map(move, data.runs, _orders(data, graphs, rng)))
