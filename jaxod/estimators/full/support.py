"""Where W may be above zero, and where each of those entries lies in the solver's tiles."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxod.data.alignment import AGENT_LIMIT, one_graph_remedy, require_within
from jaxod.data.errors import InputError
from jaxod.mapping import padded
from jaxod.models.batch import Batch
from jaxod.models.panel import is_traced
from jaxod.solvers.blocks.problem import place

SIZE_LIMIT = 20_000_000
"""The most that the number of weights, times the number of moves, may be. It bounds the memory."""

WORK_LIMIT = 200_000_000
"""The same for the number of weights times the longest row squared. It bounds a step's time."""


class Support(NamedTuple):
    """Each entry's row, its column and its slot, counted through the tiles; row by row."""

    rows: Int[np.ndarray, " entry"]
    columns: Int[np.ndarray, " entry"]
    slots: Int[np.ndarray, " entry"]
    shape: tuple[int, int]

    @classmethod
    def of(cls, batch: Batch) -> Support:
        """The diagonal and the edges of any run, unless the job is too large."""
        runs, steps, agents = batch.shape
        require_within(agents, AGENT_LIMIT, "agents")
        if batch.dense or is_traced(*(panel.source for panel in batch.panels)):
            raise InputError(
                "Full weights must know where the edges are. Make the Batch inside the transformed "
                "function, from NumPy arrays for the adjacency or for the edges' ends."
            )
        allowed = np.eye(agents, dtype=bool)
        for panel in batch.panels:
            allowed[np.asarray(panel.target)[:, :, None], panel.source] = True
        rows, columns = np.nonzero(allowed)
        sizes, moves = np.bincount(rows), runs * (steps - 1)
        if not is_traced(*(panel.known for panel in batch.panels)):
            moves = sum(int(panel.known[:, 1:].any(axis=2).sum()) for panel in batch.panels)
        require_within(len(rows) * moves, SIZE_LIMIT, "weights × moves")
        require_within(
            len(rows) * sizes.max() ** 2, WORK_LIMIT, "weights × (weights of one agent)²"
        )
        slots = place(sizes, width := padded(max(int(sizes.max()), 8)))
        fewest = 12 if width <= 12 else 8  # so that small graphs share their compiled code
        return cls(rows, columns, slots, (rounded(max(slots.max() // width + 1, fewest)), width))

    def tiled(self, values: np.ndarray, blank: float = 0) -> np.ndarray:
        """From `[entry]` to `[tile, slot]`."""
        flat = np.full(self.shape[0] * self.shape[1], blank, values.dtype)
        flat[self.slots] = values
        return flat.reshape(self.shape)

    def require_shared(self, batch: Batch) -> None:
        """Refuse runs that lack an edge between two agents of theirs which another run has."""
        for panel in batch.panels:
            real = np.broadcast_to(
                (np.asarray(panel.position) < batch.shape[0])[:, None], panel.kind.shape
            )
            present = real if is_traced(panel.present) else np.asarray(panel.present)
            for has, source, target in zip(present, panel.source, panel.target, strict=True):
                ties = np.eye(len(has), dtype=bool)
                ties[target[:, None], source] = True
                if (has[self.rows] & has[self.columns] & ~ties[self.rows, self.columns]).any():
                    raise InputError(
                        f"Full weights need one graph for all runs. {one_graph_remedy()}"
                    )


def rounded(size: int) -> int:
    """The next of four sizes in each doubling, so that like datasets share compiled code."""
    step = 1 << max(int(size).bit_length() - 3, 0)
    return -(-int(size) // step) * step
