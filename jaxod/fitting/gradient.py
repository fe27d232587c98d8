"""Fits by gradient: the methods beyond one-step, and models beyond the paper's."""

from collections.abc import Sequence
from dataclasses import replace

import jax
import numpy as np
from jaxtyping import Bool, Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.fitting import family, latent
from jaxod.fitting.adjacency import fit_adjacency
from jaxod.fitting.posts import as_moves
from jaxod.fitting.problem import Problem, pose
from jaxod.fitting.vetting import require_step
from jaxod.models.extras import EXTRAS
from jaxod.models.model import Model
from jaxod.models.profile import TERMS
from jaxod.results.fit import Fit, Restarts
from jaxod.solvers.descent import SLIGHT, Optimum, descend
from jaxod.solvers.quadratic import Region

STARTS = {"one-step": 8, "rollout": 6, "latent": 2}


def fit_by_gradient(
    data: Dataset, models: Sequence[str | Model], method: str, seed: int
) -> list[Fit]:
    """The fit of each model to all the runs of `data`. A model is a name, or a starting point."""
    if method == "posts":
        moves = as_moves(data)
        if not moves.transitions:
            raise InputError(
                "--method posts found no post with a score, a feed and an author who has opinions. "
                "Score the posts with `jaxod-sim score`, and name the agents as the opinions do."
            )
        fits = _fit_all(moves, models, "one-step", seed)
        return [replace(fit, method=method, noise={"shock": fit.mse**0.5}) for fit in fits]
    if method == "latent":
        latent.require_small(data)
    return _fit_all(data, models, method, seed)


def _fit_all(data: Dataset, models: Sequence[str | Model], method: str, seed: int) -> list[Fit]:
    named = [model for model in models if isinstance(model, str) and model in TERMS]
    own = [
        (model, EXTRAS[model](data)) if isinstance(model, str) else (_title(model), model)
        for model in models
        if not (isinstance(model, str) and model in TERMS)
    ]
    with jax.enable_x64():
        for _, model in own:
            require_step(model, data)
        fits = fit_adjacency([data], named)[0] if named else []
        if fits and method != "one-step":
            fits = _search(data, fits, method, seed)
        for title, model in own:
            start = Fit(title, model, sse=np.nan, n=data.transitions)
            [fit] = _search(data, [start], "one-step", seed)
            fits += [fit] if method == "one-step" else _search(data, [fit], method, seed)
    theirs, ours = iter(fits[: len(named)]), iter(fits[len(named) :])
    return [next(theirs if isinstance(m, str) and m in TERMS else ours) for m in models]


def _title(model: Model) -> str:
    """The name of the class, which must not pass for one of the named models."""
    title = type(model).__name__
    return f"{title} (own)" if title in TERMS or title in EXTRAS else title


def _search(data: Dataset, firsts: Sequence[Fit], method: str, seed: int) -> list[Fit]:
    """Descend from some fits of one layout, and from random starts around them."""
    problem = pose(data, firsts, method)
    starts = problem.starts(STARTS[method], seed)
    found = descend(lambda _, points: problem.objective(points), problem.region, starts)
    if not np.isfinite(found.value).all():
        raise InputError(
            f"{firsts[0].model}.step, or its derivative, is not finite from any start. Look for a "
            "division, root or logarithm at zero: gaps can be zero, and an agent may hear nobody."
        )
    _respect_nesting(problem, found)
    return [_to_fit(problem, first.model, i, found, data.kinds) for i, first in enumerate(firsts)]


def _respect_nesting(problem: Problem, found: Optimum) -> None:
    """Wherever a model lost to one nested in it, go on from that one's optimum."""
    nested = np.all(problem.region.high[:, None] >= problem.region.high, axis=-1)
    for _ in found.value:
        rival = np.where(nested, found.value, np.inf).argmin(axis=1)
        [lost] = np.nonzero(found.value[rival] < found.value)
        if not len(lost):
            return
        starts = found.point[rival[lost], None]
        again = descend(lambda _, at: problem.objective(at), problem.region.take(lost), starts)
        agreed = np.where(again.value > found.value[lost] - SLIGHT, found.agreed[lost], 1)
        for old, new in zip(found, again._replace(agreed=agreed), strict=True):
            old[lost] = new


def _to_fit(problem: Problem, model: str, i: int, found: Optimum, kinds: Sequence[str]) -> Fit:
    objective, params = problem.objective, problem.params(found.point[i])
    flat = _flat(problem.region.take(i), found.curvature[i])
    names = family.NAMES if model in TERMS else params.summary(kinds)
    loose = tuple(name for name, is_flat in zip(names, flat, strict=False) if is_flat)
    noise, notes = {}, []
    if objective.method == "latent":
        shock, measurement = np.sqrt(latent.variances(found.point[i, -2:])).tolist()
        noise = {"shock": shock, "measurement": measurement}
        if flat[-1] and shock + measurement > 1e-5:
            notes.append("These data cannot tell shocks from measurement error.")
    return Fit(
        model,
        params,
        sse=objective.sse(found.value[i]),
        n=int(objective.counts.sum()),
        method=objective.method,
        converged=bool(found.converged[i]),
        unidentified=family.loose_terms(model, params, loose) if model in TERMS else loose,
        restarts=Restarts(int(found.agreed[i]), STARTS[objective.method]),
        noise=noise,
        notes=tuple(notes),
    )


def _flat(
    region: Region, curvature: Float[np.ndarray, "coordinate coordinate"]
) -> Bool[np.ndarray, " coordinate"]:
    """The coordinates that can move, alone or with others, without changing any prediction."""
    free, sums = region.low < region.high, region.sums
    # Penalising a change in a simplex's sum leaves only directions that keep the constraints.
    curvature = curvature + sums.T @ (sums * (1 + sums @ curvature.diagonal())[:, None])
    curvature = curvature[np.ix_(free, free)]
    length = np.sqrt(curvature.diagonal() + 1e-4 * curvature.diagonal().max(initial=0) + 1)
    strength, directions = np.linalg.eigh(curvature / np.outer(length, length))
    flat = np.zeros(len(free), bool)
    flat[free] = np.linalg.norm(directions[:, strength < 1e-11], axis=1) > 1e-4
    return flat
