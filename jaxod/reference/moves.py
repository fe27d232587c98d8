"""The data as the reference sees it: a flat list of transitions, and of who is heard in each."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxod.data.dataset import Dataset


class MoveRows(NamedTuple):
    """Every transition that counts, and every neighbour with an opinion at its start.

    Attributes:
        move: the transition in which each neighbour is heard.
        gap: that neighbour's opinion, less the listener's.
    """

    agent: Int[np.ndarray, " move"]
    now: Float[np.ndarray, " move"]
    first: Float[np.ndarray, " move"]
    after: Float[np.ndarray, " move"]
    move: Int[np.ndarray, " heard"]
    source: Int[np.ndarray, " heard"]
    weight: Float[np.ndarray, " heard"]
    gap: Float[np.ndarray, " heard"]

    def total(self, values: Float[np.ndarray, " heard"]) -> Float[np.ndarray, " move"]:
        """The sum over those heard in each transition."""
        return np.bincount(self.move, values, len(self.now))

    def neighbours(self, gamma: float) -> Float[np.ndarray, " move"]:
        """H(A, z, γ)·z, or the agent's own opinion where it hears nobody."""
        kernel = self.weight * np.exp(-gamma * np.abs(self.gap))
        mass = self.total(kernel)
        return self.now + self.total(kernel * self.gap) / np.where(mass > 0, mass, 1)

    def anchors(self) -> Float[np.ndarray, "move 3"]:
        """The regressors that ignore the network: the first opinion, +1 and −1."""
        ones = np.ones_like(self.first)
        return np.column_stack([self.first, ones, -ones])


def list_moves(data: Dataset) -> MoveRows:
    """The transitions of all the runs. Self-loops are left out."""
    parts, earlier = [], 0
    for run in data.runs:
        now, after = run.opinions[:-1], run.opinions[1:]
        counted = ~np.isnan(now) & ~np.isnan(after) & (run.counts > 0)
        number = earlier + np.cumsum(counted).reshape(counted.shape) - 1
        edges = run.edges.where(run.edges.source != run.edges.target)
        audible = counted[:, edges.target] & ~np.isnan(now[:, edges.source])
        if edges.step is not None:
            audible &= edges.step == np.arange(len(now))[:, None]
        t, edge = np.nonzero(audible)
        source, target, agent = edges.source[edge], edges.target[edge], np.nonzero(counted)[1]
        moves = agent, now[counted], run.initial[agent], after[counted]
        heard = number[t, target], source, edges.weight[edge], now[t, source] - now[t, target]
        parts.append((*moves, *heard))
        earlier += len(agent)
    return MoveRows(*map(np.concatenate, zip(*parts, strict=True)))
