"""From fits and a dataset to what the optimiser takes, and back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxod.data.dataset import Dataset
from jaxod.data.problems import InputError
from jaxod.fitting.coordinates import coordinates
from jaxod.fitting.family import Corners, free_coordinates
from jaxod.fitting.latent import NOISE_BOUNDS
from jaxod.fitting.objective import Objective
from jaxod.fitting.result import Fit
from jaxod.models.model import Model
from jaxod.models.packing import pack
from jaxod.models.panel import Panel
from jaxod.models.profile import TERMS
from jaxod.solvers.quadratic import Region


class Problem(NamedTuple):
    """One objective, with a region and a point for each of some models."""

    objective: Objective
    region: Region
    points: Float[np.ndarray, "model coordinate"]

    def params(self, point: Float[np.ndarray, " coordinate"]) -> Model:
        """The model at a point, as its user knows it."""
        model = self.objective.layout.model(point)
        return model.profile() if isinstance(model, Corners) else model


def pose(data: Dataset, fits: Sequence[Fit], method: str) -> Problem:
    """The problem of going on from some fits: any of the named models, or else a single one."""
    bounds, points = [], []
    for fit in fits:
        named = fit.model in TERMS
        layout, region, point = coordinates(Corners.of(fit.params) if named else fit.params)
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


def require_step(model: Model, data: Dataset) -> None:
    """Refuse a model that is wrongly declared, or whose `step` gives no opinion for each agent."""
    layout, _, point = coordinates(model)
    title, run = type(model).__name__, jax.tree.map(lambda array: array[0], pack(data)[0])

    def step(point: jax.Array, run: Panel) -> jax.Array:
        return layout.model(point).step(run.start, run.initial, run.graph(0))

    try:
        result = jax.eval_shape(step, point, run)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise InputError(
            f"JAX cannot trace {title}.step ({type(error).__name__}). Use jax.numpy in place of "
            "numpy and math, and jax.numpy.where in place of `if` and of masks."
        ) from error
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{title}.step(z, z0, graph) failed: {str(error).partition(chr(10))[0]} Here z has "
            f"the shape {run.start.shape}, padded with unused agents, and graph.gaps(z) has "
            f"{run.source.shape[1:]}. graph.average and graph.total go from edges to agents."
        ) from error
    shape = getattr(result, "shape", None)
    if shape != run.start.shape or result.dtype.kind != "f":
        found = type(result).__name__ if shape is None else f"{result.dtype} of shape {shape}"
        raise InputError(
            f"{title}.step returned {found}, but must return floats in the shape of z, here "
            f"{run.start.shape}. graph.average and graph.total go from edges to agents."
        )


def _noise(fit: Fit) -> tuple[float, float]:
    """The coordinates of a fit's noise; for a one-step fit, an even split of its error."""
    if "measurement" not in fit.noise:
        return np.log(0.8 * fit.mse + 1e-100), 0.5
    total = fit.noise["shock"] ** 2 + fit.noise["measurement"] ** 2
    return np.log(total), fit.noise["measurement"] ** 2 / total
