"""95% intervals from resampled draws."""

import numpy as np
from jaxtyping import Float

FEW = 8
"""With fewer independent runs or clusters than this, resampling them shows too little spread."""


def tail(units: int) -> float:
    """The share to cut from each end of the draws, for 95% coverage.

    The plain percentile interval is too narrow in small samples, as a normal interval is beside
    Student's. This widens it by the same factor.
    """
    if units < FEW:
        return 0.025
    from scipy.special import ndtr, stdtrit  # slow to import

    return float(ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, 0.025)))


def interval(draws: Float[np.ndarray, " resample"], share: float) -> tuple[float, float]:
    """A percentile interval. A draw that is NaN could be anything, so it counts at both ends."""
    low = np.quantile(np.where(np.isnan(draws), -np.inf, draws), share, method="lower")
    high = np.quantile(np.where(np.isnan(draws), np.inf, draws), 1 - share, method="higher")
    return float(low), float(high)
