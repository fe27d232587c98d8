"""A fit's rollouts, with and without noise, and the bands that the noisy ones give."""

import numpy as np
from jaxtyping import Float

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.estimators.methods import METHODS
from jaxod.mapping import BUDGET
from jaxod.models.rollouts import Trajectory
from jaxod.results.fit import Fit

MOST_NUMBERS = 2 * 10**8
"""The limit on samples × steps × agents, over all runs."""


def trajectories(
    fit: Fit, data: Dataset, steps: int | None = None, samples: int = 0, seed: int = 0
) -> list[Trajectory]:
    """What the fit expects in each run: `[step, agent]`, or noisy `[sample, step, agent]`."""
    moves = max(len(run.steps) for run in data.runs) if steps is None else steps
    size = max(samples, 1) * moves * sum(len(run.agents) for run in data.runs)
    if samples or steps:
        require_room(size)
    return METHODS[fit.method].protocol.trajectories(fit, data, steps, samples, seed)


def band(samples: Float[np.ndarray, "sample ..."]) -> Float[np.ndarray, "2 ..."]:
    """The ends of the range that holds the middle 90% of the samples."""
    parts = np.array_split(
        samples, 1 + samples.size // BUDGET * 8, axis=1
    )  # each is copied to sort it
    return np.concatenate(
        [np.quantile(part, [0.05, 0.95], axis=0) for part in parts if part.size], axis=1
    )


def require_room(size: int) -> None:
    """Refuse a forecast of more numbers than the limit."""
    if size > MOST_NUMBERS:
        raise InputError(
            f"That forecast has {size:,} numbers, and the limit is {MOST_NUMBERS:,}. "
            "Ask for fewer --samples or --steps."
        )
