"""Test the fit that `explain` chose. It used all the data, so it is made again without some."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jaxod.analysis.fitting import compare
from jaxod.data.dataset import Dataset
from jaxod.data.errors import DataWarning, InputError
from jaxod.data.run import Run
from jaxod.data.splits import clusters
from jaxod.mapping import concurrently
from jaxod.results.comparison import Comparison
from jaxod.results.explanation import Explanation
from jaxod.results.group import DROPPED, Group

SHARE = 0.25
"""How much is held out where the comparison holds out nothing."""


def all_retested(answers: Sequence[Explanation], comparison: Comparison) -> Comparison:
    """Each answer's fit, tested on held-out data; but for those with too few to hold any out."""

    def tested(found: Explanation) -> Group | None:
        same = (group for group in comparison.groups if group.labels == found.fit.group)
        return retested(found, next(same, None))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # the comparison has given them already
        return Comparison(tuple(filter(None, concurrently(tested, answers))), comparison.cluster)


def retested(found: Explanation, compared: Group | None) -> Group | None:
    """The answer's model and method, fitted to train runs and tested beside the baselines.

    Args:
        found: the answer for one group.
        compared: the same group in a comparison, if that has it. What it holds out is used, and
            so is its own fit, if it has that model by that method.

    Returns:
        A group with that one fit; None if the data are too few to hold any out.
    """
    fit = found.fit
    start = fit.from_step + found.data.meta.get(DROPPED, 0)
    wanted = fit.model, fit.free, fit.method, fit.weights, start
    if compared and compared.baselines and not fit.first_step_offset:
        for own in compared.fits:
            if (own.model, own.free, own.method, own.weights, own.from_step) == wanted:
                return replace(compared, fits=(replace(own, doubts=fit.doubts),), advice=())
    data, options = _divided(found, compared.data.test.runs if compared else ())
    options |= {"method": fit.method, "from_step": fit.from_step, "cluster": fit.cluster}
    try:
        (group,) = compare(data, [fit.model], seed=fit.seed, advice=False, **options).groups
    except InputError:
        return None
    refitted = replace(group.fits[0], group=fit.group, doubts=fit.doubts)
    return replace(group, labels=fit.group, fits=(refitted,)) if group.baselines else None


def _divided(found: Explanation, held_out: Sequence[Run]) -> tuple[Dataset, dict[str, Any]]:
    """The answer's data, and the options of `compare` that hold some of them out."""
    fit, data = found.fit, found.data
    if fit.answers:  # the answer has one model for all kinds of agent
        data = replace(data, kinds=())
    if not fit.schedule.has_network:
        return data, {"holdout": SHARE}
    runs = [run for run in data.runs if len(run.steps) > fit.from_step + 1]
    if names := {run.name for run in held_out if run.past is None}:
        runs = [replace(run, split="test") if run.name in names else run for run in runs]
        return data.with_runs(runs), {}
    data = data.with_runs(runs)
    if held_out:
        return data, {"holdout_steps": len(held_out[0].steps) - 1}
    if clusters(data, fit.cluster).any():
        return data, {"holdout": SHARE}
    moves = min(len(run.steps) for run in runs) - 1 - fit.from_step
    return data, {"holdout_steps": max(round(SHARE * moves), 1)}
