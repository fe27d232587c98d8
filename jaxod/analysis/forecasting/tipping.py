"""How many stubborn newcomers it takes to bring a network over to their side."""

from collections.abc import Generator, Sequence
from functools import cache

import numpy as np

from jaxod.analysis.forecasting.applying import matched, require_able, unusual_feeds
from jaxod.analysis.forecasting.scenes import Company, Scene, played
from jaxod.analysis.forecasting.studied import unchanged
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, quote, warn, whole
from jaxod.data.scenario import Scenario, place
from jaxod.results.fit import Fit
from jaxod.results.tipping import TippingPoint, TippingPoints

LANES, MOST_SAMPLES, SURE = 32, 256, 3.0
"""A count is tried on blocks of samples, until its mean is `SURE` standard errors from zero."""

Search = Generator[tuple[int, int], np.ndarray, int | None]


def tipping(
    fits: Fit | Sequence[Fit], data: Dataset, toward: float | str, steps: int = 10, seed: int = 0
) -> TippingPoints:
    """For each fit, the fewest newcomers at `toward` who bring the others' mean to their side.

    That is the expected mean, averaged over the runs, after `steps`. Up to as many
    newcomers as there are agents are tried. The search takes it that more never do less.

    Example:
        jaxod.tipping(jaxod.load_fits("fits.json"), jaxod.load("town"), toward="Banned")
    """
    fits = [fits] if isinstance(fits, Fit) else list(fits)
    steps, seed = whole("steps", steps, 1, 100_000), whole("seed", seed, 0, 2**31 - 1)
    if not fits:
        raise InputError("There is no fit to find a tipping point for.")
    staged: dict[tuple, Dataset] = {}
    for fit in fits:
        if _layout(fit) not in staged:
            staged[_layout(fit)] = unchanged(matched(fit, data))
        require_able(fit, _newcomers(toward, 1))
    sides = [np.sign(place(toward, data, _layout(fit)[0])) for fit in fits]
    if not all(sides):
        raise InputError(f"--toward {quote(toward)} is the middle of the scale, and has no side.")

    @cache
    def scene(layout: tuple, count: int) -> Scene:
        return Scene.of(staged[layout], _newcomers(toward, count), layout[0])

    most = max(len(run.agents) for each in staged.values() for run in each.runs)
    searches = {at: _search(most) for at in range(len(fits))}
    asked = {at: next(search) for at, search in searches.items()}
    found: dict[int, int | None] = {}
    tallies: dict[tuple[int, int | None], np.ndarray] = {}
    while asked:  # all the fits take each round of their searches in one sweep
        rounds = []
        for at, (count, first) in asked.items():
            company = Company(fits[at], scene(_layout(fits[at]), count), steps)
            rounds.append((at, company, first, company.lanes(LANES, LANES)))
        results = played(
            job for _, each, first, lanes in rounds for job in each.jobs({}, first, lanes, seed)
        )
        for at, company, _, _ in rounds:
            runs, tallies[at, asked[at][0]] = company.gathered(results)
            try:
                asked[at] = searches[at].send(sides[at] * np.mean(runs, axis=0)[:, -1, 0])
            except StopIteration as end:
                found[at] = end.value
                del asked[at]
    points, notes = [], []
    for at, fit in enumerate(fits):
        unusual, feeds = tallies[at, most if found[at] is None else found[at]]
        notes += (own := unusual_feeds(fit, unusual / max(feeds, 1)))
        points.append(TippingPoint(dict(fit.group), fit.model, found[at], bool(own)))
    if notes:
        warn(f"For {len(notes)} of {len(fits)} fits, such as this: " * (len(fits) > 1) + notes[0])
    return TippingPoints(tuple(points), toward, steps, most)


def _layout(fit: Fit) -> tuple:
    """What `matched` depends on."""
    return fit.answers, fit.kinds, fit.agents, fit.model


def _newcomers(toward: float | str, count: int) -> Scenario:
    return Scenario.checked({"stubborn": [{"opinion": toward, "add": count}]}, "--toward")


def _search(most: int) -> Search:
    """Bisection. It asks for a count and a first sample, and gets the samples' means."""
    if (yield from _tips(0)):
        return 0
    low, high = 0, min(most, 16)
    while not (yield from _tips(high)):
        if high == most:
            return None
        low, high = high, min(most, 2 * high)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if (yield from _tips(middle)) else (middle, high)
    return high


def _tips(count: int) -> Generator[tuple[int, int], np.ndarray, bool]:
    means = yield count, 0
    while len(means) < MOST_SAMPLES:
        mean, doubt = means.mean(), SURE * means.std() / np.sqrt(len(means))
        if len(means) >= 8 and abs(mean) >= doubt:
            break
        means = np.concatenate([means, (yield count, len(means))])
    return bool(means.mean() > 1e-9)
