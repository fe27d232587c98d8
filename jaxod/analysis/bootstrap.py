"""Intervals on parameters, from resampled runs or, where runs are few, from simulated ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from jaxod.analysis.refits import is_standard, refit
from jaxod.analysis.synthetic import replicate
from jaxod.data.dataset import Dataset
from jaxod.data.splits import clusters
from jaxod.fitting.adjacency import resample_adjacency
from jaxod.models.constraints import Interval, Simplex
from jaxod.models.model import Model
from jaxod.models.profile import NEGLIGIBLE
from jaxod.results.fit import Fit
from jaxod.results.intervals import FEW, interval, tail

Draws = dict[str, Float[np.ndarray, " resample"]]


def with_intervals(
    fits: Sequence[Fit], data: Dataset, resamples: int, cluster: str | None, seed: int
) -> list[Fit]:
    """The fits of `data`, each with 95% intervals and the draws behind them."""
    member = clusters(data, cluster)
    units = int(member.max()) + 1
    notes = []
    if units >= FEW:
        counts = np.random.default_rng(seed).multinomial(units, [1 / units] * units, resamples)
        draws = _resampled(fits, data, member, counts)
    else:
        draws = [_simulated(fit, data, resamples, seed) for fit in fits]
        notes.append(
            f"With only {units} {'cluster' if cluster else 'run'}{'s' * (units > 1)} to resample, "
            "the intervals come from simulating each fit. They assume that its model is right, "
            "and that its errors are independent: read them as the least uncertainty there is."
        )
    if resamples < 200:
        notes.append(f"Intervals from {resamples} resamples are rough. Use 1,000 for a paper.")
    return [
        _with_draws(replace(fit, notes=(*fit.notes, *notes)), drawn, tail(units))
        for fit, drawn in zip(fits, draws, strict=True)
    ]


def _resampled(
    fits: Sequence[Fit], data: Dataset, member: np.ndarray, counts: np.ndarray
) -> list[Draws]:
    draws: dict[Fit, Draws] = {}
    standard = [fit for fit in fits if is_standard(fit)]
    if standard and standard[0].weights == "adjacency":
        ends = np.cumsum(np.bincount(member))[:-1]
        parts = np.split(np.argsort(member, kind="stable"), ends)
        found = resample_adjacency([_taking(data, part) for part in parts], counts)
        draws |= {fit: {k: getattr(found[fit.model], k) for k in fit.values} for fit in standard}
    elif standard:
        copies = (_taking(data, np.arange(len(member)).repeat(row[member])) for row in counts)
        for fit, results in zip(standard, refit(standard, data, copies), strict=True):
            draws[fit] = _stacked(fit, [params for params, _ in results])
    for fit in fits:
        if fit not in draws:
            from jaxod.fitting.refitting import reweighted  # optax is slow to import

            draws[fit] = _stacked(fit, reweighted(fit, data, counts[:, member]))
    return [draws[fit] for fit in fits]


def _taking(data: Dataset, positions: np.ndarray) -> Dataset:
    return data.with_runs(data.runs[i] for i in positions)


def _simulated(fit: Fit, data: Dataset, resamples: int, seed: int) -> Draws:
    def copies() -> Iterator[Dataset]:
        for each in np.random.default_rng(seed).integers(2**31, size=resamples).tolist():
            if fit.method == "posts":
                from jaxod.fitting.posts import simulate_posts

                yield simulate_posts(fit.params, data, fit.noise["shock"], each)
            else:
                yield replicate(fit.params, data, each, **fit.noise)

    return _stacked(fit, [params for params, _ in refit([fit], data, copies())[0]])


def _stacked(fit: Fit, models: Sequence[Model]) -> Draws:
    rows = [model.summary(fit.kinds) for model in models]
    return {name: np.array([row[name] for row in rows]) for name in fit.values}


def _with_draws(fit: Fit, draws: Draws, share: float) -> Fit:
    """Give every parameter that a resample, or the data, cannot fix its whole range."""
    draws = dict(draws)
    for name, weight in (("b", "lambda_b"), ("gamma", "lambda_neigh")):
        if name in fit.free and weight in draws:
            draws[name] = np.where(draws[weight] < NEGLIGIBLE, np.nan, draws[name])
    for name in draws.keys() & set(fit.unidentified):
        draws[name] = np.full_like(draws[name], np.nan)
    ranges, intervals = _ranges(fit.params), {}
    for name, drawn in draws.items():
        bounds = ranges.get(name.partition("[")[0], (-np.inf, np.inf))
        low, high = np.clip(interval(drawn, share), *bounds).tolist()
        intervals[name] = low, high
    return replace(fit, intervals=intervals, draws=draws)


def _ranges(model: Model) -> Mapping[str, tuple[float, float]]:
    ranges = {"lambda_self": (0.0, 1.0), "lambda_neigh": (0.0, 1.0)}
    for constraint in model.constraints:
        if isinstance(constraint, Simplex):
            ranges |= dict.fromkeys(constraint.names, (0.0, 1.0))
        elif isinstance(constraint, Interval):
            ranges[constraint.name] = constraint.low, constraint.high
        else:
            ranges[constraint.name] = 0.0, np.inf
    return ranges
