"""Held-out errors of single responses, and of answers from a list: each is predicted on its own."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from jaxod.analysis.moves import misses
from jaxod.data.answers import memberships, places
from jaxod.data.dataset import Dataset
from jaxod.data.responses import joined, learnt_from, responses_in, responses_of
from jaxod.data.run import Responses
from jaxod.estimators.methods import METHODS
from jaxod.models.choice import Choice
from jaxod.models.model import Model
from jaxod.results.fit import Fit
from jaxod.results.held_out import Errors

DOUBT = 0.01
"""A model of numbers gives the answers next to its prediction all the chance but this."""

Chances = Float[np.ndarray, "row answer"]


def are_single(data: Dataset) -> bool:
    """Whether the data are tested response by response, and not by a rollout."""
    return data.is_table or bool(data.answers)


def with_single_errors(fit: Fit, test: Dataset) -> Fit:
    """The fit with its errors on some held-out runs."""
    moves = METHODS[fit.method].protocol.moves(test)
    return replace(fit, test=_scored(moves, *predictions(fit.params, moves)))


def predictions(
    params: Model, moves: Dataset
) -> tuple[list[Responses], Float[np.ndarray, " row"], Chances | None]:
    """Each run's responses; and for all of them the expected one, and any answers' chances."""
    count = len(moves.answers)
    parts = [responses_in(run, count) for run in moves.runs]
    if isinstance(params, Choice):
        chances = np.exp(log_chances(params, joined(parts)))
        return parts, chances @ places(count), chances
    pairs = zip(misses(params, moves), moves.runs, strict=True)
    expected = joined(parts).after - np.concatenate([each[learnt_from(run)] for each, run in pairs])
    if not count:
        return parts, expected, None
    return parts, expected, (1 - DOUBT) * memberships(expected.clip(-1, 1), count) + DOUBT / count


def log_chances(model: Choice, rows: Responses) -> Chances:
    """What the model makes of each row."""
    count = len(model.answers)
    own, first = (
        np.zeros((len(rows.after), count)) if z is None else memberships(z, count)
        for z in (rows.before, rows.first)
    )
    heard, kind = (0 if part is None else part for part in (rows.shares, rows.kind))
    return model.log_chances(own, heard, first, kind, rows.framing)


def single_baselines(train: Dataset, test: Dataset, method: str) -> dict[str, Errors]:
    """The errors of the rules that need no model. Each is as sure as it was right in training."""
    moves, count = METHODS[method].protocol.moves(test), len(test.answers)
    seen = responses_of(METHODS[method].protocol.moves(train))
    parts = [responses_in(run, count) for run in moves.runs]
    rows, level = joined(parts), np.average(seen.after, weights=seen.count)
    if not count:
        rules = {"no change": rows.before, "constant": np.full(len(rows.after), level)}
        return {name: _scored(moves, parts, z, None) for name, z in rules.items() if z is not None}
    given, errors = memberships(seen.after, count), {}
    for (name, picked), earlier in zip(
        _picks(rows, count).items(), _picks(seen, count).values(), strict=True
    ):
        right = (seen.count @ np.sum(earlier * given, axis=1) + 1) / (seen.count.sum() + 2)
        chances = right * picked + (1 - right) * (1 - picked) / (count - 1)
        errors[name] = _scored(moves, parts, picked @ places(count), chances, picked)
    usual = (seen.count @ given + 1) / (seen.count.sum() + count)
    chances = np.broadcast_to(usual, (len(rows.after), count))
    return errors | {"constant": _scored(moves, parts, np.full(len(chances), level), chances)}


def _picks(rows: Responses, count: int) -> Mapping[str, Chances]:
    picks = {} if rows.before is None else {"no change": memberships(rows.before, count)}
    if rows.heard is not None and rows.shares is not None:
        picks["follow the majority"] = _most(rows.shares)
    return picks


def _most(shares: Chances) -> Chances:
    """The answers with the largest share, which split a tie."""
    top = shares >= shares.max(axis=1, keepdims=True) - 1e-12
    return top / top.sum(axis=1, keepdims=True)


def _scored(
    moves: Dataset,
    parts: list[Responses],
    expected: np.ndarray,
    chances: Chances | None,
    picked: Chances | None = None,
) -> Errors:
    """Each run's sum is divided by the mean size of a run, so their mean is that over trials."""
    rows = joined(parts)
    losses = {"mse": (rows.after - expected) ** 2}
    if chances is not None:
        given = memberships(rows.after, chances.shape[1])
        losses["log_loss"] = -np.log(np.maximum(np.sum(given * chances, axis=1), 1e-300))
        losses["accuracy"] = np.sum(given * (_most(chances) if picked is None else picked), axis=1)
    run = np.arange(len(parts)).repeat([len(part.after) for part in parts])
    size = rows.count.sum() / len(parts) or np.nan
    by_run = {
        name: np.bincount(run, rows.count * z, len(parts)) / size for name, z in losses.items()
    }
    return Errors(float(by_run["mse"].mean()), tuple(run.name for run in moves.runs), by_run)
