"""The errors of a forecast on runs that it was not fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

ERRORS = tuple(
    f"{metric}_{total}" for metric in ("mean", "variance", "w1") for total in ("max", "integral")
)
SINGLE = ("log_loss", "accuracy")
"""With `mse`, these take the place of `ERRORS` where each response is predicted on its own."""


@dataclass(frozen=True, eq=False)
class Errors:
    """How far a forecast is from the held-out runs. Each error is also an attribute.

    Attributes:
        mse: the one-step error.
        by_run: each of `ERRORS` or of `SINGLE`, with a number for each run in `runs`.
        coverage: the share of held-out opinions inside the 90% band of a noisy forecast.
    """

    mse: float
    runs: tuple[str, ...]
    by_run: Mapping[str, Float[np.ndarray, " run"]]
    coverage: float | None = None

    def __getattr__(self, name: str) -> float:
        if name not in (*ERRORS, *SINGLE):
            raise AttributeError(name)
        return float(np.mean(self.by_run.get(name, np.nan)))

    @property
    def measure(self) -> str:
        """The name of the error that models are ranked by."""
        return next(name for name in ("log_loss", "mean_integral", "mse") if name in self.by_run)

    def means(self) -> dict[str, float]:
        """The one-step error, and the others averaged over runs."""
        return {"mse": self.mse} | {name: getattr(self, name) for name in self.by_run}

    def deviations(self) -> dict[str, float]:
        """The standard deviation of each error over runs; NaN for a single run."""
        several = len(self.runs) > 1
        return {
            name: float(np.std(self.by_run[name], ddof=1)) if several else np.nan
            for name in self.by_run
        }
