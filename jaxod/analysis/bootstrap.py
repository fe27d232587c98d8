"""Intervals on parameters, from resampled runs or, where runs are few, from simulated ones."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxod.analysis.fitted import Fitted
from jaxod.data.splits import clusters
from jaxod.engine.noise import Noise
from jaxod.engine.outcomes import Numbers
from jaxod.mapping import BLOCK
from jaxod.models.constraints import ranges_of
from jaxod.models.packing import pack
from jaxod.models.profile import NEGLIGIBLE
from jaxod.results.fit import Fit, WeightDraws
from jaxod.results.intervals import FEW, interval, tail

Draws = dict[str, Float[np.ndarray, " resample"]]

MOST_WEIGHTS = 2**24
"""A fit keeps 200 draws of W, or as few as 20 where those would have more entries than this."""

LOG_ODDS_ERROR = 1e-3
"""How far the solver may stop from the best log-odds. Exact chances leave no other error."""


def with_intervals(
    fitted: Fitted, resamples: int, cluster: str | None, seed: int, asymptotic: bool = False
) -> Fitted:
    """The same fits, each with 95% intervals and the draws behind them.

    If `asymptotic`, few runs are simulated only where the estimator knows no quicker way.
    """
    units, rng = int(clusters(fitted.data, cluster).max()) + 1, np.random.default_rng(seed)
    notes, sizes = [], [BLOCK] * -(-resamples // BLOCK)
    estimator, quick = fitted.estimator, None
    few = f"With only {units} {'cluster' if cluster else 'run'}{'s' * (units > 1)} to resample,"
    if units < FEW and (asymptotic or not estimator.simulated):
        quick = estimator.asymptotic_draws(fitted.found, fitted.batch, rng, sizes, fitted.devices)
    if units >= FEW:
        blocks = fitted.schedule.resamples(fitted.data, cluster, rng, BLOCK)
        counts = islice(blocks, len(sizes))
        points = estimator.resample(fitted.found, fitted.batch, counts, fitted.devices)
        draws = _gathered(fitted, list(fitted.fits), points, resamples)
    elif quick is not None:
        draws = _gathered(fitted, list(fitted.fits), quick, resamples)
        notes.append(
            f"{few} the intervals take each agent's errors as independent of the others': read "
            "them as the least uncertainty there is."
        )
    else:
        draws = {}
        for slot, fit in fitted.fits.items():
            # The estimators assume that errors are independent, and that nothing bounds them.
            noise = Noise([fit.noise["shock"]])
            outcome = Numbers.of(noise, fit.noise.get("measurement"), bounded=False)
            copies = fitted.schedule.replicas(fit.params, outcome, fitted.data, resamples, seed)
            refits = estimator.only(slot).refit(fitted.found, map(pack, copies), fitted.devices)
            draws |= _gathered(fitted, [slot], (each.point[None] for each in refits), resamples)
        notes.append(
            f"{few} the intervals come from simulating each fit. They assume that its model is "
            "right, and that its errors are independent: read them as the least uncertainty there "
            "is."
        )
    if resamples < 200:
        notes.append(f"Intervals from {resamples} resamples are rough. Use 1,000 for a paper.")
    fits = {}
    for slot, fit in fitted.fits.items():
        fit = replace(
            fit, notes=(*fit.notes, *notes), conditions={**fit.conditions, "units": units}
        )
        fits[slot] = _with_draws(fit, *draws[slot], tail(units))
    return fitted._replace(fits=fits)


def _gathered(
    fitted: Fitted, slots: list[int], blocks: Iterable[np.ndarray], count: int
) -> dict[int, tuple[Draws, WeightDraws | None]]:
    """The named values of some slots at the first `count` points, and the first draws of any W."""
    rows, parts = islice(chain.from_iterable(blocks), count), []
    first: list[np.ndarray] = []
    while len(points := np.array(list(islice(rows, BLOCK)))):
        values = partial(fitted.estimator.values, batch=fitted.batch, kinds=fitted.data.kinds)
        parts.append([values(points[:, slot]) for slot in slots])
        first += list(points[: 200 - len(first)])
    return {
        slot: (
            {name: np.concatenate([part[name] for part in own]) for name in own[0]},
            _weight_draws(fitted, slot, first),
        )
        for slot, own in zip(slots, zip(*parts, strict=True), strict=True)
    }


def _weight_draws(fitted: Fitted, slot: int, points: list[np.ndarray]) -> WeightDraws | None:
    if not (agents := len(fitted.fits[slot].agents)):
        return None
    points = points[: max(MOST_WEIGHTS // agents**2, 20)]
    models: list[Any] = [fitted.estimator.params(each[slot], fitted.batch) for each in points]
    rows, columns = np.nonzero(np.any([model.W > 0 for model in models], axis=0))
    return WeightDraws(rows, columns, np.array([model.W[rows, columns] for model in models]))


def _with_draws(fit: Fit, draws: Draws, weights: WeightDraws | None, share: float) -> Fit:
    """Give every parameter that a resample, or the data, cannot fix its whole range."""
    draws = dict(draws)
    for name, weight in (("b", "lambda_b"), ("b_framing", "lambda_b"), ("gamma", "lambda_neigh")):
        if name in fit.free and weight in draws:
            draws[name] = np.where(draws[weight] < NEGLIGIBLE, np.nan, draws[name])
    for name in draws.keys() & set(fit.unidentified):
        draws[name] = np.full_like(draws[name], np.nan)
    ranges, intervals = (
        dict.fromkeys(("lambda_self", "lambda_neigh"), (0.0, 1.0)) | ranges_of(fit.params),
        {},
    )
    for name, drawn in draws.items():
        bounds = ranges.get(name.partition("[")[0], (-np.inf, np.inf))
        low, high = np.clip(interval(drawn, share), *bounds).tolist()
        if fit.deviance is not None and name in fit.free and high - low < LOG_ODDS_ERROR:
            low, high = low - LOG_ODDS_ERROR, high + LOG_ODDS_ERROR
        intervals[name] = low, high
    return replace(fit, intervals=intervals, draws=draws, weight_draws=weights)
