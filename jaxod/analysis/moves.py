"""Each move beside what was heard before it, and beside what a fit expects."""

from collections.abc import Sequence

import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float

from jaxod.data.dataset import Dataset
from jaxod.data.run import Run
from jaxod.mapping import stage, sweep
from jaxod.models.dynamics import residuals
from jaxod.models.model import Model
from jaxod.models.packing import kept, unpack
from jaxod.models.panel import Panel
from jaxod.models.profile import Profile
from jaxod.results.moves import Moves

LISTENER = Profile(*np.array([0.0, 1.0, 0.0, 0.0, 0.0, 0.0]))
"""Its prediction is the mean of what an agent hears."""


def changes(run: Run) -> Float[np.ndarray, "move agent"]:
    """Each opinion less the one before it; NaN where a move does not count."""
    return np.where(run.counts > 0, np.diff(run.opinions, axis=0), np.nan)


def misses(params: Model, data: Dataset) -> list[Float[np.ndarray, "move agent"]]:
    """For each run, each opinion less its one-step prediction; NaN where a move does not count."""
    panels = kept(data).panels
    found = unpack(data, map(unweighed, sweep(Partial(stacked_residuals, params), panels), panels))
    return [errors[: len(run.steps) - 1] for errors, run in zip(found, data.runs, strict=True)]


def unweighed(
    residuals: np.ndarray, panel: Panel, agents: slice = slice(None)
) -> Float[np.ndarray, "run move agent"]:
    """Some agents' `stacked_residuals`, as errors of one move; NaN where a move does not count."""
    count = 1.0 if panel.count is None else panel.count[:, None, agents]
    counted = panel.known[:, 1:, agents] & panel.known[:, :-1, agents] & (count > 0)
    return np.where(counted, residuals[..., agents] / np.sqrt(np.maximum(count, 1)), np.nan)


def moves_of(
    data: Dataset, steps: Sequence[np.ndarray], corrected: Model, plain: Model | None
) -> Moves:
    """The moves that count, given the step of each and the fits to draw through them."""
    change = [*map(changes, data.runs)]

    def flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(arrays, change, strict=True)
        return np.concatenate(
            [np.broadcast_to(a, move.shape)[~np.isnan(move)] for a, move in pairs]
        )

    move = flat(change)
    gap, fitted, uncorrected = (
        model and move - flat(misses(model, data)) for model in (LISTENER, corrected, plain)
    )
    return Moves(flat(steps), gap, move, fitted, uncorrected)


@stage
def stacked_residuals(params: Model, panel: Panel) -> Float[Array, "run move agent"]:
    """`residuals` of each run of a stack."""
    return panel.map(lambda run: residuals(params, run))
