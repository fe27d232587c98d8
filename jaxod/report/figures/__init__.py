"""The report's figures. Each function returns a new matplotlib figure, and leaves pyplot alone.

Each takes a `width` in inches, at which its text is 8 points high. Axes of opinions are marked in
the data's units, or with `units=False` from −1 to 1.

Example:
    jaxod.figures.errors(comparison, width=6.5).savefig("errors.pdf")
"""

from jaxod.report.figures.answers import analyses, residuals, response
from jaxod.report.figures.fits import errors, gamma, profiles
from jaxod.report.figures.graphs import network, weights
from jaxod.report.figures.outlooks import whatif
from jaxod.report.figures.paths import forecast, trajectories

__all__ = [
    "analyses",
    "errors",
    "forecast",
    "gamma",
    "network",
    "profiles",
    "residuals",
    "response",
    "trajectories",
    "weights",
    "whatif",
]
