"""Models beyond the paper's that can be asked for by name."""

from collections.abc import Callable

from jaxod.data.dataset import Dataset
from jaxod.models.confidence import BoundedConfidence
from jaxod.models.mixed import MixedProfile
from jaxod.models.model import Model

EXTRAS: dict[str, Callable[[Dataset], Model]] = {
    "bounded-confidence": lambda data: BoundedConfidence(),
    "mixed": MixedProfile.even,
}
"""For each name, what makes the starting point of a fit to a dataset."""
