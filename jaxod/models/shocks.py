"""How far real moves stray from a model's, and how much of that lasts in an agent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

POOLED = 20
"""Each step's variance is drawn towards that of all steps, with the weight of so many moves."""


class Shocks(NamedTuple):
    """The shock to agent i in move t is `sizes[t]`·(√lasting·u_i + √(1 − lasting)·ε_it).

    Both u and ε are standard normal. The last size holds for any later move.
    """

    sizes: Sequence[float]
    lasting: float = 0.0

    @classmethod
    def of(
        cls, errors: Sequence[Float[np.ndarray, "move agent"]], size: float, measured: bool
    ) -> "Shocks":
        """From each run's one-step errors, NaN where there is none, and the shocks' overall size.

        If opinions are `measured` with error, two moves in a row share a reading. Such pairs then
        say nothing of what lasts.
        """
        squares, counts = np.zeros((2, max(map(len, errors))))
        for each in errors:
            squares[: len(each)] += np.nansum(each**2, axis=1)
            counts[: len(each)] += np.sum(~np.isnan(each), axis=1)
        if not (size > 1e-9 and squares.sum() > 0):
            return cls([size])
        variance = squares.sum() / counts.sum()
        relative = np.sqrt((squares / variance + POOLED) / (counts + POOLED))

        def pairs(x: np.ndarray) -> float:
            total = np.sum(x.sum(axis=0) ** 2) - np.sum(x**2)
            return total - 2 * measured * np.sum(x[1:] * x[:-1])

        shared = sum(pairs(np.nan_to_num(each / relative[: len(each), None])) for each in errors)
        covariance = shared / max(sum(pairs(1.0 * ~np.isnan(each)) for each in errors), 1)
        return cls((size * relative).tolist(), float(np.clip(covariance / size**2, 0, 1)))
