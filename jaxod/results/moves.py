"""The moves behind an explanation, one by one, for its remarks and its figures."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

STILL = 1e-12
"""A move or a gap below this is zero."""


class Moves(NamedTuple):
    """Changes of opinion, on the scale [−1, 1].

    Attributes:
        step: the position of the step that each starts from. `step` 0 is there even if the fit
            left it out.
        gap: the mean opinion heard, less the agent's own.
        fitted: the move that the chosen fit expects.
        uncorrected: that of the one-step fit, where the chosen one corrects it.
    """

    step: Int[np.ndarray, " move"]
    gap: Float[Any, " move"]
    move: Float[np.ndarray, " move"]
    fitted: Float[Any, " move"]
    uncorrected: Float[Any, " move"] | None = None

    def where(self, keep: np.ndarray) -> "Moves":
        """The moves that `keep` marks."""
        return Moves(*(part if part is None else part[keep] for part in self))  # type: ignore[arg-type]

    @property
    def still(self) -> float:
        """The share of the moves that are exactly zero."""
        return float(np.mean(np.abs(self.move) < STILL))

    def slope(self) -> tuple[float, float]:
        """The least-squares slope of the move on the gap, and its robust standard error."""
        heard = np.abs(self.gap) > STILL
        if heard.sum() < 3 or np.ptp(self.gap[heard]) < STILL:
            return np.nan, np.nan
        gap, move = (part[heard] - part[heard].mean() for part in (self.gap, self.move))
        slope = gap @ move / (gap @ gap)
        return float(slope), float(np.linalg.norm(gap * (move - slope * gap)) / (gap @ gap))
