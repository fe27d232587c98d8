"""Held-out errors: how far the spread of predicted opinions is from the observed one."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float

from jaxod.analysis.rollouts import Trajectory, rollout
from jaxod.data.dataset import Dataset
from jaxod.fitting.result import ERRORS, Errors
from jaxod.models.dynamics import squared_errors
from jaxod.models.model import Model
from jaxod.models.packing import pack


def model_errors(params: Model, test: Dataset) -> Errors:
    """The errors of a model's free rollout, and its one-step error."""
    with jax.enable_x64():
        sse = np.sum(np.asarray(squared_errors(params, pack(test))))
    return compare_trajectories(rollout(params, test), test, sse)


def baseline_errors(train: Dataset, test: Dataset) -> dict[str, Errors]:
    """The errors of two forecasts that need no model."""
    later = [run.opinions[1:] for run in train.runs]
    level = sum(np.nansum(z) for z in later) / sum(np.count_nonzero(~np.isnan(z)) for z in later)
    moves = [(run.opinions[:-1], run.opinions[1:]) for run in test.runs]
    return {
        "no change": compare_trajectories(
            [np.broadcast_to(run.start, run.opinions.shape) for run in test.runs],
            test,
            sum(np.nansum((after - before) ** 2) for before, after in moves),
        ),
        "constant": compare_trajectories(
            [np.broadcast_to(level, run.opinions.shape) for run in test.runs],
            test,
            sum(np.nansum((after - level)[~np.isnan(before)] ** 2) for before, after in moves),
        ),
    }


def compare_trajectories(predicted: Sequence[Trajectory], test: Dataset, sse: float) -> Errors:
    """Each run's largest and summed error, over the steps after the first that all runs have."""
    length = min(len(run.steps) for run in test.runs)
    totals = []
    for run, trajectory in zip(test.runs, predicted, strict=True):
        gaps = np.array([_gaps(trajectory[..., t, :], run.opinions[t]) for t in range(1, length)])
        totals.append(np.column_stack([gaps.max(axis=0), gaps.sum(axis=0)]).ravel())
    return Errors(
        mse=float(sse / test.transitions) if test.transitions else np.nan,
        runs=tuple(run.name for run in test.runs),
        by_run=dict(zip(ERRORS, np.transpose(totals), strict=True)),
    )


def _gaps(
    predicted: Float[np.ndarray, "*sample agent"], observed: Float[np.ndarray, " agent"]
) -> tuple[float, float, float]:
    """The differences of means and of variances, and Wasserstein-1, over the agents observed."""
    known = ~np.isnan(observed)
    if not known.any():
        return 0, 0, 0
    # Sorted, each observed opinion faces as many predictions as there are samples.
    ours = np.sort(predicted[..., known], axis=None).reshape(known.sum(), -1)
    theirs = np.sort(observed[known])[:, None]
    return (
        abs(ours.mean() - theirs.mean()),
        abs(ours.var() - theirs.var()),
        np.abs(ours - theirs).mean(),
    )
