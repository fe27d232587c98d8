"""Whether a curve predicts held-out answers better than the line, and so is for forecasts."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from jaxod.analysis.bootstrap import with_intervals
from jaxod.analysis.fitted import Fitted, fit_all
from jaxod.analysis.single_errors import log_chances
from jaxod.data.answers import memberships
from jaxod.data.errors import option
from jaxod.data.responses import joined, responses_in
from jaxod.data.splits import clusters
from jaxod.estimators.gradient.curves import is_straight
from jaxod.estimators.methods import recipe
from jaxod.mapping import BLOCK
from jaxod.models.choice import Choice
from jaxod.results.explanation import Explanation

FEWEST = 200
"""Fewer answers than this seldom show a bend, and the curve is not tried."""

RESAMPLES = 1000


def with_curve(found: Explanation) -> Explanation:
    """An explanation of answers with its `curve`, if that wins by a standard error or more.

    Args:
        found: any explanation. Its verdicts and its fit stay those of the line.

    Returns:
        The same, and a remark on the curve where there is one.
    """
    line, data = found.fit, replace(found.data, kinds=())
    if data.has_truth:  # debates are forecast by the line
        return found
    if not data.answers or line.n < FEWEST or found.verdicts["neighbours"].answer == "no":
        return found
    fold = clusters(data, line.cluster) % BLOCK
    if "beta_neigh" not in line.free or "beta_neigh" in line.unidentified or not fold.any():
        return found
    how = recipe(["choice", "curve"], 0, line.method, "adjacency", "auto", line.seed, data.traits)
    ((straight, bent),) = fit_all(how, [data], None)
    if is_straight(bent.fits[0].params):
        return found
    without, within = (held_out_losses(each, fold) / line.n for each in (straight, bent))
    gains = without - within
    if not gains.sum() > gains.std(ddof=1) * len(gains) ** 0.5:
        return found
    shared = "group", "from_step", "cluster", "seed", "conditions", "doubts"
    curve = with_intervals(bent, RESAMPLES, line.cluster, line.seed).fits[0]
    remark = (
        "The response to the feed bends: a curve predicts held-out answers better than the line "
        f"(log loss {within.sum():.3f} against {without.sum():.3f}). It is saved after the line, "
        f"and forecasts take it unless you give {option('model', 'choice')}."
    )
    curve = replace(curve, **{name: getattr(line, name) for name in shared})
    return replace(found, curve=curve, remarks=(*found.remarks, remark))


def held_out_losses(fitted: Fitted, fold: Int[np.ndarray, " run"]) -> Float[np.ndarray, " fold"]:
    """Cross-validation: each fold's summed log loss, under the fit to the other folds."""
    moves, estimator = fitted.schedule.moves(fitted.data), fitted.estimator
    counts = 1 * (np.arange(BLOCK)[:, None] != fold)
    points = np.concatenate([*estimator.resample(fitted.found, fitted.batch, [counts], None)])
    parts, losses = [responses_in(run, len(moves.answers)) for run in moves.runs], []
    for at in np.unique(fold):
        model = estimator.params(points[at, 0], fitted.batch)
        assert isinstance(model, Choice)
        rows = joined([parts[run] for run in np.flatnonzero(fold == at)])
        given = memberships(rows.after, len(moves.answers))
        given = given if rows.chances is None else rows.chances
        losses.append(-rows.count @ np.sum(given * log_chances(model, rows), axis=1))
    return np.array(losses)
