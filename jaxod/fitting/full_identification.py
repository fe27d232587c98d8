"""Which of the full weights, and of the numbers beside them, the data cannot fix."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxod.fitting.full_problem import Layout
from jaxod.models.full import FullProfile
from jaxod.models.profile import NEGLIGIBLE, TERMS
from jaxod.solvers.blocks import Grams

FLAT = 1e-10
"""A direction changes no prediction when its curvature is below this share of a typical one."""


class Loose(NamedTuple):
    """The names of the unidentified parameters, and the agents whose rows of W are among them."""

    names: tuple[str, ...]
    agents: Int[np.ndarray, " agent"]


def unidentified(
    model: str,
    params: FullProfile,
    free: Bool[np.ndarray, " shared"],
    layout: Layout,
    grams: Grams,
    unit: float,
) -> Loose:
    """What can change without changing any prediction, to first order around the optimum."""
    agents, width = len(params.W), layout.shape[1]
    inners, crosses, outers = map(np.asarray, grams)
    outer = outers.sum(axis=0)[:-1, :-1]
    length = np.sqrt(outer.diagonal() + unit)
    # For each agent: how far its row, and its own weight, can move alone; and how they make up
    # for a change in the shared unknowns.
    alone, own_alone, responses = np.zeros(agents), np.zeros(agents), []
    for agent, slots in enumerate(np.split(layout.slots, np.cumsum(np.bincount(layout.rows))[:-1])):
        tile, at = slots[0] // width, slots % width
        inner, cross = inners[tile][np.ix_(at, at)], crosses[tile, at, :-1]
        curvature, flat, steep = _directions(
            inner, np.ones(len(at)), np.sqrt(inner.diagonal() + unit)
        )
        own = layout.columns[layout.rows == agent] == agent
        alone[agent], own_alone[agent] = np.linalg.norm(flat), np.linalg.norm(flat[own])
        responses.append(-(steep / curvature) @ (steep.T @ cross))
        outer = outer + cross.T @ responses[-1]

    corner = np.append(np.ones(len(free) - 1), 0)
    _, flat, _ = _directions(outer[np.ix_(free, free)], corner[free], length[free])
    moves = np.eye(len(free))[:, free] @ flat
    changes = np.concatenate(responses) @ moves
    own = (
        changes[layout.rows == layout.columns].mean(axis=0) + params.W.diagonal().mean() * moves[0]
    )
    values, drifts = params.summary(), own_alone.max() > 1e-4
    rows = alone + np.bincount(layout.rows, np.linalg.norm(changes, axis=1)) > 1e-4
    if values["lambda_self"] + values["lambda_neigh"] < NEGLIGIBLE:
        rows, drifts = np.bincount(layout.rows) > 1, False
    loose = {
        "lambda_self": drifts or _moved(own),
        "lambda_neigh": drifts or _moved(moves[0] - own),
        "lambda_0": _moved(moves[1]),
        "lambda_b": _moved(moves[2] + moves[3]),
        "b": _moved(moves[2:4]) or values["lambda_b"] < NEGLIGIBLE,
        "gamma": _moved(moves[4]) or values["lambda_neigh"] < NEGLIGIBLE,
    }
    names = tuple(name for name in TERMS[model] if loose[name])
    return Loose((*names, "W") if rows.any() else names, np.flatnonzero(rows))


def _directions(
    gram: Float[np.ndarray, "n n"], total: Float[np.ndarray, " n"], length: Float[np.ndarray, " n"]
) -> tuple[Float[np.ndarray, " steep"], Float[np.ndarray, "n flat"], Float[np.ndarray, "n steep"]]:
    """Split the directions d with total·d = 0: the curvatures, the flat ones, and the steep ones.

    They are judged after scaling each coordinate by its length. The flat ones have norm one.
    """
    basis = np.linalg.svd((total / length)[None])[2][1:].T / length[:, None]
    curvature, directions = np.linalg.eigh(basis.T @ gram @ basis)
    directions, steep = basis @ directions, curvature > FLAT
    flat = directions[:, ~steep]
    return curvature[steep], flat / np.linalg.norm(flat, axis=0), directions[:, steep]


def _moved(changes: np.ndarray) -> bool:
    return bool(np.linalg.norm(changes) > 1e-4)
