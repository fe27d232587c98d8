"""What a fit remembers of its data for forecasts: the noise, the feeds, and who its agents were."""

from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from jax.tree_util import Partial

from jaxod.analysis.moves import stacked_residuals, unweighed
from jaxod.data.dataset import Dataset
from jaxod.data.run import Run
from jaxod.engine.noise import Noise
from jaxod.engine.schedules import Schedule
from jaxod.mapping import sweep
from jaxod.models.batch import Batch
from jaxod.models.model import Model
from jaxod.models.panel import Panel

MOST_ROWS, MOST_STEPS = 2**15, 65
"""The range of feeds is read from about so many rows of edges, and steps, in each stack of runs."""

MOST_ERRORS, MOST_POSTS = 2**18, 64
"""The noise is read from about so many moves in each stack, and so many posts of an author."""


class Shocks:
    """Gives a fit's `Noise`, which it estimates at the first call from the arguments of `noise_of`.

    It holds their batch only until then, and a pickle never does.
    """

    def __init__(self, *arguments: Any) -> None:
        self._give: Callable[[], Noise] = partial(noise_of, *arguments)

    def __call__(self) -> Noise:
        self._give = partial(Noise, *self._give())
        return self._give()

    def __reduce__(self) -> tuple:
        return partial, (Noise, *self())


def noise_of(
    params: Model, sizes: Mapping[str, float], batch: Batch, schedule: Schedule, personal: bool
) -> Noise:
    """What a fit's errors on the batch of its own moves say of the shocks.

    Args:
        sizes: `Fit.noise`.
        personal: whether its shock leaves out how agents differ, which is then put back.
    """
    errors: list[np.ndarray] = []
    expected = []
    stacks = sweep(Partial(stacked_residuals, params), batch.panels)
    for panel, found in zip(batch.panels, stacks, strict=True):
        some = slice(None, None, 1 + found.size // MOST_ERRORS * (panel.author is None))
        own = unweighed(found, panel, some)
        expected.append((panel.opinions[:, 1:, some] - own)[~np.isnan(own)])
        errors += [own] if panel.author is None else map(_by_author, own[:, 0], panel.author)
    if not (predictions := np.concatenate(expected)).size:
        return Noise([sizes["shock"]])
    size = sizes["shock"]
    if personal:
        size = float(np.sqrt(sum(np.nansum(each**2) for each in errors) / predictions.size))
    noise = Noise.of(errors, size, "measurement" in sizes, predictions)
    if not schedule.has_network:
        return Noise([size], expected=noise.expected)
    # An author's second post is in no one step, so nothing in particular is known of steps.
    return noise._replace(sizes=[size], shared=[noise.common]) if schedule.in_turns else noise


def _by_author(errors: np.ndarray, author: np.ndarray) -> np.ndarray:
    """The errors of a run's posts as `[an author's first, second, …, author]`."""
    known = ~np.isnan(errors)
    who, names = pd.factorize(author[known])
    turn = pd.Series(who).groupby(who).cumcount().to_numpy()
    table = np.full((min(turn.max(initial=0) + 1, MOST_POSTS), len(names)), np.nan)
    table[turn[turn < MOST_POSTS], who[turn < MOST_POSTS]] = errors[known][turn < MOST_POSTS]
    return table


def subject_of(data: Dataset) -> dict[str, str]:
    """The `llm` and the `question` of some runs, where their labels or meta.json name just one."""
    llms, statements = data.meta.get("llms"), data.meta.get("statements")
    statements = statements if isinstance(statements, dict) else {}
    tables = [each for each in llms if isinstance(each, dict)] if isinstance(llms, list) else []
    studied = {"llm": [each.get("label") or each.get("name") for each in tables]}
    found = {}
    for label, key in (("llm", "llm"), ("topic", "question")):
        values = {run.labels[label] for run in data.runs if label in run.labels}
        values = values or {str(each) for each in studied.get(label, statements) if each}
        if len(values) == 1:
            (value,) = values
            found[key] = str(statements.get(value, value) if label == "topic" else value)
    return found


def fingerprint(run: Run) -> str:
    """A digest of a run's first opinions, in the order of its agents' names."""
    opinions = np.nan_to_num(run.initial[np.argsort(run.agents.astype(str))], nan=9)
    return sha256(np.rint(opinions * 2**14).astype("<i4").tobytes()).hexdigest()[:16]


def feeds_of(batch: Batch) -> dict[str, Any]:
    """The part of `Fit.conditions` that has the range of the feeds' means in a batch of moves."""
    heard = np.concatenate([_heard(panel) for panel in batch.panels])
    return {"heard": [float(heard.min()), float(heard.max())]} if len(heard) else {}


def _heard(panel: Panel) -> np.ndarray:
    """The mean opinion heard in the moves that count: in all, or in an even spread of the runs."""
    rows = min(panel.target.shape[-1], MOST_ROWS)
    stride = max(panel.target[..., :rows].size // MOST_ROWS, 1)
    source, weight, target = (
        part[::stride, ..., :rows] for part in (panel.source, panel.weight, panel.target)
    )
    (runs, periods, _), known = target.shape, panel.known[::stride]
    counted = known & np.roll(known, -1, axis=1)
    counted[:, -1] = False
    opinions, steps = panel.opinions[::stride], known.shape[1]
    if periods == 1 and steps > MOST_STEPS:  # opinions change fastest at first
        some = np.geomspace(
            1, np.flatnonzero(counted.any(axis=(0, 2))).max(initial=0) + 1, MOST_STEPS
        )
        opinions, known, counted = (x[:, some.astype(int) - 1] for x in (opinions, known, counted))
    # Each agent of each graph gets a line with all of that graph's steps, and is fetched once.
    agents, lines = (
        known.shape[2],
        np.stack([opinions, known, counted], -1, dtype="f"),
    )
    lines = (
        lines.reshape(runs, periods, -1, agents, 3)
        .swapaxes(2, 3)
        .reshape(runs * periods * agents, -1)
    )
    first = agents * np.arange(runs * periods).reshape(runs, periods, 1)
    heard = weight.astype("f").mT[..., None, :] @ lines.take(source.mT + first[..., None], axis=0)
    target = (target + first).ravel()
    starts = np.flatnonzero(np.diff(target, prepend=-1))
    total, mass, _ = np.add.reduceat(heard.reshape(len(target), -1, 3), starts).T
    counts = (mass > 0) & (lines[target[starts], 2::3].T > 0)
    return total[counts] / mass[counts]
