"""A gradient fit made again, on resampled runs or on other datasets, from where it ended."""

from collections.abc import Iterable
from dataclasses import replace

import jax
import numpy as np
from jaxtyping import Float

from jaxod.data.dataset import Dataset
from jaxod.fitting.adjacency import fit_adjacency, resample_adjacency
from jaxod.fitting.gradient import STARTS
from jaxod.fitting.posts import as_moves
from jaxod.fitting.problem import Problem, pose
from jaxod.models.model import Model
from jaxod.models.profile import TERMS
from jaxod.results.fit import Fit
from jaxod.solvers.descent import SLIGHT, Expansion, descend, newton_points

BUDGET = 2**28
"""The most work, over resamples and coordinates, for which each resample is descended in full."""


def reweighted(fit: Fit, data: Dataset, counts: Float[np.ndarray, "resample run"]) -> list[Model]:
    """The optimum for each row of `counts`, which says how often each run of `data` is taken.

    One pass gives each run's gradient and curvature, and so a constrained Newton step for every
    resample. Where the data are small enough, each resample then descends on its true loss.
    """
    if fit.method == "posts":
        fit, data = replace(fit, method="one-step"), as_moves(data)
    if fit.method == "one-step" and fit.model in TERMS:
        found = resample_adjacency([data.with_runs([run]) for run in data.runs], counts)[fit.model]
        return [jax.tree.map(lambda part, i=i: part[i], found) for i in range(len(counts))]
    with jax.enable_x64():
        problem = pose(data, [fit], fit.method)
        objective, every = problem.objective, np.zeros(len(counts), int)
        region, points = problem.region.take(every), problem.points[every]
        by_run = objective.by_run(problem.points)
        summed = Expansion(*(np.tensordot(counts, part[0], 1) for part in by_run))
        points = newton_points(
            region, points, *objective.deviance(summed, counts @ objective.counts)[1:]
        )
        if fit.method != "latent" and points.size * objective.work <= BUDGET:
            points = descend(
                lambda rows, at: objective(at, counts[rows]), region, points[:, None], SLIGHT
            ).point
    return [problem.params(point) for point in points]


def refitted(fit: Fit, datasets: Iterable[Dataset]) -> list[tuple[Model, float]]:
    """The optimum on each dataset, and the `sse` there. Datasets of one shape share their code."""
    if fit.method == "posts":
        fit, datasets = replace(fit, method="one-step"), map(as_moves, datasets)
    if fit.method == "one-step" and fit.model in TERMS:
        return [(again.params, again.sse) for [again] in fit_adjacency([*datasets], [fit.model])]
    # The real data had the benefit of restarts. Without any, shuffled data would look worse.
    starts = 1 if fit.model in TERMS and "gamma" not in fit.free else min(STARTS[fit.method], 3)
    with jax.enable_x64():
        return [_continued(pose(data, [fit], fit.method), starts) for data in datasets]


def _continued(problem: Problem, starts: int) -> tuple[Model, float]:
    found = descend(lambda _, at: problem.objective(at), problem.region, problem.starts(starts, 0))
    return problem.params(found.point[0]), problem.objective.sse(found.value[0])
