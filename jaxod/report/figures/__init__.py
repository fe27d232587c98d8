"""The report's figures. Each function returns a new matplotlib figure, and leaves pyplot alone.

Example:
    jaxod.figures.errors(comparison).savefig("errors.pdf")
"""

from jaxod.report.figures.fits import errors, gamma, profiles
from jaxod.report.figures.graphs import network, weights
from jaxod.report.figures.paths import forecast, trajectories

__all__ = ["errors", "forecast", "gamma", "network", "profiles", "trajectories", "weights"]
