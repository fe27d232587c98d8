"""Trying a user's `step` once before a fit, so that a fault gets a message of its own."""

import jax
import numpy as np

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.fitting.coordinates import coordinates, scatter
from jaxod.models.graph import Graph
from jaxod.models.model import Model
from jaxod.models.packing import pack

_REMEDY = "graph.average and graph.total go from edges to agents."


def require_step(model: Model, data: Dataset) -> None:
    """Refuse a model that is wrongly declared, or whose `step` does not keep its contract."""
    layout, region, point = coordinates(model)
    title, rng = type(model).__name__, np.random.default_rng(0)
    run = jax.tree.map(lambda array: array[0], pack(data)[0])
    present = run.present & (np.arange(len(run.present)) != 1)
    graph = Graph(run.source[0], run.weight[0], run.target[0], run.kind, present).among(present)
    model = layout.model(scatter(region, point, 3, rng)[1])  # no term is switched off here
    z, z0, junk = rng.uniform(-1, 1, (3, len(present)))
    try:
        result = _step(model, z, z0, graph)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise InputError(
            f"JAX cannot trace {title}.step ({type(error).__name__}). Use jax.numpy in place of "
            "numpy and math, and jax.numpy.where in place of `if` and of masks."
        ) from error
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{title}.step(z, z0, graph) failed: {cause}. Here z has the shape {z.shape}, padded "
            f"with absent agents, and graph.gaps(z) has {graph.source.shape}. {_REMEDY}"
        ) from error
    shape = getattr(result, "shape", None)
    if shape != z.shape or result.dtype.kind != "f":
        found = type(result).__name__ if shape is None else f"{result.dtype} of shape {shape}"
        raise InputError(
            f"{title}.step returned {found}, but must return floats in the shape of z, here "
            f"{z.shape}. {_REMEDY}"
        )
    again = _step(model, np.where(present, z, junk), np.where(present, z0, junk), graph)
    if np.any(np.abs(np.asarray(result) - np.asarray(again))[present] > 1e-9):
        raise InputError(
            f"{title}.step reads the opinions of absent agents, which pad z and stand in for "
            "missing ones. Leave them out, as in z.mean(where=graph.present)."
        )


@jax.jit
def _step(model: Model, z: jax.Array, z0: jax.Array, graph: Graph) -> jax.Array:
    return model.step(z, z0, graph)
