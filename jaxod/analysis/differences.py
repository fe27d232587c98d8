"""Intervals on differences: between models in held-out error, and between groups in profile."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtrit

from jaxod.analysis.bootstrap import interval
from jaxod.fitting.result import Errors, Fit, derive

COMPARED = ("mean_integral", "variance_integral", "w1_integral")

MOST_GROUPS = 12
"""With more groups than this, each is compared with the first instead of with every other."""


def between_models(errors: Mapping[str, Errors], member: np.ndarray) -> list[dict[str, Any]]:
    """Each pair's difference in each error, with a paired 95% t interval over test clusters.

    Test runs are usually too few to resample. The interval takes the fitted models as given.
    """
    units, rows = member.max() + 1, []
    for (first, ours), (second, theirs) in combinations(errors.items(), 2):
        for error in COMPARED:
            gaps = ours.by_run[error] - theirs.by_run[error]
            mean, half = gaps.mean(), np.nan
            if units > 1:
                spread = np.sum(np.bincount(member, gaps - mean) ** 2) * units / (units - 1)
                half = stdtrit(units - 1, 0.975) * np.sqrt(spread) / len(gaps)
            ends = {"difference": mean, "low": mean - half, "high": mean + half}
            rows.append({"model": first, "versus": second, "error": error, **ends})
    return rows


def between_groups(fits: Sequence[Fit], tails: Sequence[float]) -> list[dict[str, Any]]:
    """The differences between one model's fits in several groups, from their independent draws."""
    pairs = list(combinations(range(len(fits)), 2))
    rows = []
    for i, j in pairs if len(fits) <= MOST_GROUPS else pairs[: len(fits) - 1]:
        ours, theirs = _profile(fits[i]), _profile(fits[j])
        for name, (value, draws) in ours.items():
            other, other_draws = theirs[name]
            low, high = interval(draws - other_draws, min(tails[i], tails[j]))
            about = {"model": fits[i].model, "group": fits[i].group, "versus": fits[j].group}
            ends = {"difference": value - other, "low": low, "high": high}
            rows.append({**about, "parameter": name, **ends})
    return rows


def _profile(fit: Fit) -> dict[str, tuple[float, np.ndarray]]:
    """The estimate and the draws of each free parameter, and of the shares of those."""
    assert fit.draws is not None
    values, draws = fit.values | fit.derived, {**fit.draws, **derive(fit.draws)}
    shares = [name for name in fit.derived if name.replace("share", "lambda") in fit.free]
    ratio = ["social_ratio"] * ({"lambda_neigh", "b"} <= set(fit.free) and bool(fit.derived))
    return {name: (values[name], draws[name]) for name in (*fit.free, *shares, *ratio)}
