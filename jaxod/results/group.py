"""The runs that share some labels, with the fits to them."""

from collections.abc import Mapping
from dataclasses import dataclass

from jaxod.data.dataset import Dataset
from jaxod.results.findings import findings
from jaxod.results.fit import Fit
from jaxod.results.held_out import Errors


@dataclass(frozen=True, eq=False)
class Group:
    """The runs that share some labels, and the fits to them.

    Attributes:
        data: the group's train and test runs, as they were fitted.
        baselines: the errors of `no change` and `constant`; empty where nothing is held out.
        advice: signs that the estimator or the placebo test is being misled.
    """

    labels: Mapping[str, str]
    data: Dataset
    fits: tuple[Fit, ...]
    baselines: Mapping[str, Errors]
    advice: tuple[str, ...]

    @property
    def title(self) -> str:
        """The labels in a line; empty for a dataset that was not divided."""
        return ", ".join(f"{label} = {value}" for label, value in self.labels.items())

    @property
    def findings(self) -> list[str]:
        """Which term matters, and whether any model beats the baselines."""
        return findings(self.fits, self.baselines)

    @property
    def errors(self) -> dict[str, Errors]:
        """The held-out errors of the models, and then of the baselines."""
        return {fit.model: fit.test for fit in self.fits if fit.test} | dict(self.baselines)
