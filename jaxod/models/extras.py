"""Models beyond the paper's that can be asked for by name."""

from collections.abc import Callable

from jaxod.data.dataset import Dataset
from jaxod.models.model import Model

EXTRAS: dict[str, Callable[[Dataset], Model]] = {}
"""For each name, what makes the starting point of a fit to a dataset."""
