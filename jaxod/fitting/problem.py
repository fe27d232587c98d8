"""From fits and a dataset to what the optimiser takes, and back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxod.data.dataset import Dataset
from jaxod.fitting.coordinates import coordinates, scatter
from jaxod.fitting.family import NAMES, CornerProfile, free_coordinates
from jaxod.fitting.latent import NOISE_BOUNDS
from jaxod.fitting.objective import Objective
from jaxod.models.model import Model
from jaxod.models.profile import TERMS
from jaxod.results.fit import Fit
from jaxod.solvers.quadratic import Region


class Problem(NamedTuple):
    """One objective, with a region and a point for each of some models."""

    objective: Objective
    region: Region
    points: Float[np.ndarray, "model coordinate"]

    def starts(self, count: int, seed: int) -> Float[np.ndarray, "model start coordinate"]:
        """Each model's own point, and then random ones."""
        starts = np.array(
            [
                scatter(self.region.take(i), point, count, np.random.default_rng(seed))
                for i, point in enumerate(self.points)
            ]
        )
        if self.objective.method == "latent":
            starts[..., -2] = starts[:, :1, -2]  # the size of the noise is roughly known
        if isinstance(self.objective.layout.model(self.points[0]), CornerProfile):
            # The loss has several valleys in γ, so the starts cover its range evenly.
            at = NAMES.index("gamma")
            top = self.region.high[:, at, None]
            turned = starts[:, :1, at] + top * np.arange(count) / count
            starts[..., at] = np.where(turned > top, turned - top, turned)
        return starts

    def params(self, point: Float[np.ndarray, " coordinate"]) -> Model:
        """The model at a point, as its user knows it."""
        model = self.objective.layout.model(point)
        return model.profile() if isinstance(model, CornerProfile) else model


def pose(data: Dataset, fits: Sequence[Fit], method: str) -> Problem:
    """The problem of going on from some fits: any of the named models, or else a single one."""
    bounds, points = [], []
    for fit in fits:
        named = fit.model in TERMS
        layout, region, point = coordinates(CornerProfile.of(fit.params) if named else fit.params)
        ends = np.array([region.low, region.high])
        if named:
            ends = np.where(free_coordinates(fit.model), ends, 0)
        if method == "latent":
            ends, point = np.hstack([ends, NOISE_BOUNDS]), np.append(point, _noise(fit))
        bounds.append(ends)
        points.append(np.clip(point, *ends))
    low, high = np.stack(bounds, axis=1)
    region = replace(region, low=low, high=high)
    return Problem(Objective(data, method, layout), region, np.array(points))


def _noise(fit: Fit) -> tuple[float, float]:
    """The coordinates of a fit's noise; for a one-step fit, an even split of its error."""
    if "measurement" not in fit.noise:
        return np.log(0.8 * fit.mse + 1e-100), 0.5
    total = fit.noise["shock"] ** 2 + fit.noise["measurement"] ** 2
    return np.log(total), fit.noise["measurement"] ** 2 / total
