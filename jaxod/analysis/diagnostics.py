"""Tests for what is known to mislead a fit. Each gives the size of what it finds, or else zero."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from jaxod.analysis.bootstrap import with_intervals
from jaxod.analysis.fitted import Fitted, fit_all
from jaxod.analysis.moves import changes, misses
from jaxod.data.alignment import orders
from jaxod.data.dataset import Dataset
from jaxod.data.run import Run
from jaxod.estimators.methods import recipe
from jaxod.models.terms import PULLS, Term
from jaxod.results.fit import Fit

PLAIN, RICHEST = "fj+bias", "fj+homo+bias"

UNHEARD = 0.01
"""The share of unheard neighbours from which they bias λ_neigh by enough to matter."""

FORGETFUL = 0.3

DRAWS = 40
"""How many resamples, or shuffles, give the spread of a test's statistic."""


def fitted(data: Dataset, models: Sequence[str], method: str, seed: int = 0) -> Fitted:
    """Some of the paper's models, fitted to all the runs with no more searching than needed."""
    how = recipe(models, 0, method, "adjacency", "auto", seed, data.traits)
    how = how._replace(parts=[(estimator.single_start(), specs) for estimator, specs in how.parts])
    ((family,),) = fit_all(how, [data], None)
    return family


def waves(data: Dataset) -> int:
    """The most opinions that any agent has."""
    return max(int((~np.isnan(run.opinions)).sum(axis=0).max()) for run in data.runs)


def originals(data: Dataset) -> Dataset:
    """The runs without those that repeat an earlier one's opinions.

    Short runs on a coarse scale may be the same by chance, and are all kept.
    """
    seen, runs = set(), []
    for run in data.runs:
        moved = np.count_nonzero(np.nan_to_num(changes(run)))
        telling = moved >= 20 or (moved >= 4 and len(np.unique(run.opinions.round(6))) > 12)
        key = run.opinions.shape, hash(np.nan_to_num(run.opinions, nan=2).tobytes())
        if run.responses is not None or not telling or key not in seen:
            runs.append(run)
        seen.add(key)
    return data.with_runs(runs)


def running_means(data: Dataset) -> float:
    """The share of moves that are exactly zero, if they look like pauses between posts."""
    repeats = (np.count_nonzero(run.opinions[1:] == run.opinions[:-1]) for run in data.runs)
    if not any(repeats):  # which is quick to see
        return 0.0
    still = sum(np.count_nonzero(changes(run) == 0) for run in data.runs)
    # On a coarse scale, or at a fixed point, standing still is no sign of anything.
    restarted = sum(
        np.count_nonzero((z[1:-1] == z[:-2]) & (np.abs(z[2:] - z[1:-1]) > 1e-6))
        for z in (run.opinions for run in data.runs)
    )
    levels = np.unique(np.concatenate([run.opinions.ravel()[-1000:] for run in data.runs[:50]]))
    found = still > data.transitions / 3 and restarted > data.transitions / 8 and len(levels) > 101
    return still / data.transitions if found else 0.0


def missing(data: Dataset) -> float:
    """The share of the ties behind the moves whose source has no opinion at that step.

    An agent with no opinion at any step is not counted, since no method could stand in for it.
    """
    unheard = ties = 0
    for run in data.runs:
        known, edges = ~np.isnan(run.opinions), run.edges
        moving = known[1:] & known[:-1]
        if known.all():
            ties += len(edges) * (len(moving) if edges.step is None else 1)
            continue
        edges = edges.where(known.any(axis=0)[edges.source] & (edges.source != edges.target))
        for t in range(len(moving)):
            counted = moving[t, edges.target] & (True if edges.step is None else edges.step == t)
            ties += int(counted.sum())
            unheard += int((counted & ~known[t, edges.source]).sum())
    return unheard / ties if unheard > UNHEARD * ties else 0.0


def measurement_error(data: Dataset) -> float:
    """The correlation of successive residuals, which an error of measurement makes negative.

    So can homophily that the model lacks, or weights that missing opinions have biased. The sign
    must therefore outlast the fits that allow for those.
    """
    steps = waves(data)
    later = without_first_move(data) if steps > 3 else data
    fits = [(later, PLAIN, "one-step"), (later, RICHEST, "one-step")]
    if steps < 3 or not later.transitions:
        return 0.0
    found = []
    for part, model, method in fits + [(data, RICHEST, "instruments")] * bool(missing(data)):
        (fit,) = fitted(part, [model], method).fits.values()
        found.append(_echo(fit, later))
        if not found[-1]:
            return 0.0
    return found[0]


def forgetful(data: Dataset) -> bool:
    """Whether agents seem to keep so little that an error of measurement would leave no echo."""
    if waves(data) < 4:
        return False
    (fit,) = fitted(without_first_move(data), [PLAIN], "one-step").fits.values()
    return fit.values["lambda_self"] < FORGETFUL and fit.mse > 1e-8


def _echo(fit: Fit, data: Dataset) -> float:
    errors = misses(fit.params, data)
    pairs = np.hstack([np.reshape([each[:-1], each[1:]], (2, -1)) for each in errors])
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    products, size = pairs.prod(axis=0), np.sum(pairs**2) / 2
    clear = products.sum() < -max(3 * np.linalg.norm(products), 0.03 * size)
    return float(products.sum() / size) if clear and size > 1e-8 * len(products) else 0.0


def without_first_move(data: Dataset) -> Dataset:
    """The same runs and z(0), in arrays of the same shape, but with no move out of step 0."""

    def later(run: Run) -> Run:
        opinions = np.vstack([run.opinions[0] * np.nan, run.opinions[1:]])
        return replace(run, opinions=opinions, past=run.initial[None])

    return data.with_runs(map(later, data.runs))


def first_step(data: Dataset, noisy: bool, seed: int) -> float:
    """How far the first move is from the rule of the later ones: in its mean, or in its slope on
    the first opinion. `noisy` is whether the one-step fit of that rule would be misled."""
    if waves(data) < 4 + noisy:
        return 0.0
    noisy &= not data.traits.framed
    part, method = (data, "instruments") if noisy else (without_first_move(data), "one-step")
    (fit,) = with_intervals(fitted(part, [RICHEST], method), DRAWS, None, seed).fits.values()
    errors, draws = misses(fit.params, data), fit.draws or {}

    def drift(errors: list[np.ndarray], t: int) -> np.ndarray:
        """The mean of the residuals at a step, and their product with the standardised opinion."""
        pairs = zip(errors, data.runs, strict=True)
        r, z = np.hstack([[each[t], run.opinions[t]] for each, run in pairs if t < len(each)])
        r, z = r[~np.isnan(r)], z[~np.isnan(r)]
        if len(r) < 10:
            return np.full(3, np.nan)
        return np.array([r.mean(), r @ (z - z.mean()) / len(r) / (z.std() + 1e-9), z.std()])

    first, *later = (drift(errors, t) for t in range(min(max(map(len, errors)), 20)))
    later = [each[:2] for each in later if not np.isnan(each[0])]
    if not later or np.isnan(first[0]) or "lambda_self" in fit.unidentified:
        return 0.0
    others = np.nan_to_num([*draws.values()]).T
    doubt = np.var([drift(misses(type(fit.params)(*each), data), 0)[:2] for each in others], axis=0)
    mse = np.nanmean(np.concatenate([each[1:].ravel() for each in errors]) ** 2)
    starts = np.concatenate([each[:1].ravel() for each in errors])
    chance = np.nanvar(starts) / np.count_nonzero(~np.isnan(starts))
    doubt += np.maximum(chance, np.mean(np.square(later), axis=0))
    # An error in the first reading tilts the slope too, by no more than this.
    tilt = noisy * mse / (first[2] + 1e-9)
    size = np.array([abs(first[0]), max(first[1], -first[1] - tilt)])
    return float(np.max(size * (size > np.maximum(4 * doubt**0.5, mse**0.5 / 4 + 1e-3))))


def changed_by_first_step(data: Dataset) -> tuple[Term, float, float] | None:
    """The term whose share of the pull most depends on the first step, and that share with the
    step and without. None unless the two are over a quarter apart."""
    # A blank step 0 is `from_step=1` in arrays of the same shape, so nothing compiles again.
    later = data.with_runs(
        replace(run, opinions=np.vstack([run.opinions[0] * np.nan, run.opinions[1:]]))
        for run in data.runs
    )
    whole, rest = (
        fit for part in (data, later) for fit in fitted(part, [PLAIN], "one-step").fits.values()
    )
    if any(name.startswith("lambda") for name in (*whole.unidentified, *rest.unidentified)):
        return None
    shares = [(t, whole.derived[t.share], rest.derived[t.share]) for t in PULLS.values()]
    term, before, after = max(shares, key=lambda each: abs(each[1] - each[2]))
    return (term, before, after) if abs(before - after) > 0.25 else None


def first_step_offset(fit: Fit, data: Dataset) -> float:
    """How far step 0 lies above the opinions that would bring the first move under a fit's rule.

    Args:
        fit: of the later moves.
        data: the runs with their step 0. Any `past` is ignored.
    """
    whole = data.with_runs(replace(run, past=None) for run in data.runs)
    first = np.concatenate([each[:1].ravel() for each in misses(fit.params, whole)])
    return float(-np.nanmean(first) / max(1 - fit.values["lambda_b"], 0.2))


def reanchored(data: Dataset, later: Dataset) -> Dataset | None:
    """The data with step 0, less an offset, as z(0); if that fits the moves of `later` better.

    Without step 0, agents would be taken to hold on to the opinion of step 1. The offset is the
    one that brings the first move, on average, under the rule of the others.
    """

    def fit_of(part: Dataset) -> Fit:
        return next(iter(fitted(part, [PLAIN], "one-step").fits.values()))

    def shifted(offset: float) -> Dataset:
        return data.with_runs(replace(run, past=run.initial[None] - offset) for run in data.runs)

    offset = -np.nanmean(np.concatenate([changes(run)[:1].ravel() for run in data.runs]))
    for _ in range(4):
        fit = fit_of(without_first_move(shifted(offset)))
        first = np.concatenate([each[:1].ravel() for each in misses(fit.params, shifted(offset))])
        kept = fit.values["lambda_self"] + fit.values["lambda_neigh"]
        offset -= (np.nanmean(first) + kept * offset) / max(kept + fit.values["lambda_0"], 0.2)
    plain = fit_of(later)
    clear = plain.n * np.log((plain.mse + 1e-12) / (fit.mse + 1e-12)) > 10
    return shifted(offset) if clear and fit.values["lambda_0"] > 0.02 else None


def like_minded(data: Dataset, seed: int) -> tuple[float, float] | None:
    """How far apart neighbours start, and shuffled agents; None unless neighbours are nearer."""
    free = [np.where(run.counts > 0, run.initial, np.nan) for run in data.runs]  # not the stubborn
    real, shuffled = distances(data, free, seed)
    near = real < shuffled.mean() - 2.5 * shuffled.std() - 1e-9
    return (real, float(shuffled.mean())) if near else None


def distances(data: Dataset, values: Sequence[np.ndarray], seed: int) -> tuple[float, np.ndarray]:
    """The mean distance in some values across the ties, as it is and under shuffles."""
    starts = np.cumsum([0, *map(len, values)])[:-1]
    ties = [run.edges.where(run.edges.source != run.edges.target) for run in data.runs]
    source, target = np.hstack(
        [np.add([each.source, each.target], at) for each, at in zip(ties, starts, strict=True)]
    )
    weight = np.concatenate([each.weight for each in ties])

    def distance(parts: Iterable[np.ndarray]) -> float:
        z = np.concatenate([*parts])
        gap = np.abs(z[source] - z[target])
        counted = ~np.isnan(gap)
        return weight[counted] @ gap[counted] / weight[counted].sum() if counted.any() else 0.0

    drawn = islice(orders(data, np.random.default_rng(seed)), DRAWS)
    return distance(values), np.array([distance(map(np.take, values, order)) for order in drawn])
