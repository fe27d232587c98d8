"""Held-out errors: how far the spread of predicted opinions is from the observed one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jax.tree_util import Partial
from jaxtyping import Float

from jaxod.analysis.bands import band, trajectories
from jaxod.analysis.moves import stacked_residuals
from jaxod.analysis.single_errors import are_single, with_single_errors
from jaxod.data.dataset import Dataset
from jaxod.data.run import Run
from jaxod.mapping import sweep
from jaxod.models.packing import kept
from jaxod.models.rollouts import Trajectory
from jaxod.results.fit import Fit
from jaxod.results.held_out import ERRORS, Errors


def with_errors(fit: Fit, test: Dataset, samples: int, seed: int) -> Fit:
    """The fit with the errors of its forecasts of some runs, if there are any."""
    if not test.runs:
        return fit
    if are_single(fit.schedule, test):
        return with_single_errors(fit, test)
    moves = fit.schedule.moves(test)
    stacks = sweep(Partial(stacked_residuals, fit.params), kept(moves).panels)
    sse = sum(np.vdot(errors, errors) for errors in stacks)
    mse = sse / moves.transitions if moves.transitions else np.nan
    fit = replace(fit, test=compare_trajectories(trajectories(fit, test), test, mse))
    if not samples:
        return fit
    paths = trajectories(fit, test, samples=samples, seed=seed)
    errors = replace(compare_trajectories(paths, test, mse), coverage=_coverage(paths, test))
    return replace(fit, forecast=errors)


def _coverage(paths: Sequence[Trajectory], test: Dataset) -> float:
    inside = known = 0
    for run, samples in zip(test.runs, paths, strict=True):
        (low, high), observed = band(samples[:, 1:]), _learnt(run)[1:]
        inside += int(np.sum((low <= observed) & (observed <= high)))
        known += int(np.sum(~np.isnan(observed)))
    return inside / known if known else np.nan


def baseline_errors(train: Dataset, test: Dataset) -> dict[str, Errors]:
    """The errors of two forecasts that need no model."""
    later = [_learnt(run)[1:] for run in train.runs]
    level = sum(np.nansum(z) for z in later) / sum(np.count_nonzero(~np.isnan(z)) for z in later)
    moves = [(run.opinions[:-1], _learnt(run)[1:]) for run in test.runs]
    count = test.transitions or np.nan
    return {
        "no change": compare_trajectories(
            [np.broadcast_to(run.start, run.opinions.shape) for run in test.runs],
            test,
            sum(np.nansum((after - before) ** 2) for before, after in moves) / count,
        ),
        "constant": compare_trajectories(
            [np.broadcast_to(level, run.opinions.shape) for run in test.runs],
            test,
            sum(np.nansum((after - level)[~np.isnan(before)] ** 2) for before, after in moves)
            / count,
        ),
    }


def compare_trajectories(predicted: Sequence[Trajectory], test: Dataset, mse: float) -> Errors:
    """Each run's largest and summed error, over the steps after the first that all runs have."""
    length = min(len(run.steps) for run in test.runs)
    totals = []
    for run, trajectory in zip(test.runs, predicted, strict=True):
        observed = _learnt(run)
        gaps = np.array([_gaps(trajectory[..., t, :], observed[t]) for t in range(1, length)])
        totals.append(np.column_stack([gaps.max(axis=0), gaps.sum(axis=0)]).ravel())
    return Errors(
        mse=float(mse),
        runs=tuple(run.name for run in test.runs),
        by_run=dict(zip(ERRORS, np.transpose(totals), strict=True)),
    )


def _learnt(run: Run) -> Float[np.ndarray, "step agent"]:
    """The opinions that are there to be predicted: not those of stubborn agents."""
    return run.opinions if run.stubborn is None else np.where(run.stubborn, np.nan, run.opinions)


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
