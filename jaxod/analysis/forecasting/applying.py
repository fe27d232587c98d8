"""What must hold before a fit is applied to other networks, and how far it is taken."""

from dataclasses import replace

import numpy as np

from jaxod.analysis.bands import MOST_NUMBERS
from jaxod.data.alignment import aligned
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, whole
from jaxod.data.scenario import Scenario
from jaxod.results.fit import Fit


def matched(fit: Fit, data: Dataset) -> Dataset:
    """The data, with agents and kinds in the order that the fit's parameters have."""
    if not isinstance(fit, Fit):
        raise InputError(
            f"Expected a Fit, not {type(fit).__name__}. To roll bare parameters forward, use "
            "jaxod.rollout(params, data)."
        )
    if not isinstance(data, Dataset) or not data.runs:
        raise InputError("Expected a Dataset with a run or more. Make one with jaxod.load.")
    if fit.weights == "full":
        return aligned(data, fit.agents)
    if not any(name.endswith(f"[{kind}]") for kind in fit.kinds[:1] for name in fit.values):
        return data
    if not data.kinds or not set(data.kinds) <= set(fit.kinds):
        raise InputError(
            f"The fit knows the kinds {list(fit.kinds)}, but the data has {list(data.kinds)}. "
            "Give each agent one of the fit's kinds in agents.csv."
        )
    place = np.array([fit.kinds.index(kind) for kind in data.kinds])
    runs = (replace(run, kinds=place[run.kinds]) for run in data.runs)
    return replace(data.with_runs(runs), kinds=fit.kinds)


def horizon(data: Dataset, steps: int | None) -> int:
    """`steps`; by default as far as the longest run goes, or 10 where there is only a start."""
    longest = max(len(run.steps) for run in data.runs) - 1
    return whole("steps", (longest or 10) if steps is None else steps, 1, MOST_NUMBERS)


def require_able(fit: Fit, scenario: Scenario) -> None:
    """Full weights take the place of the edges, so they can follow no change to those."""
    rewires = scenario.ties.add or scenario.ties.remove or scenario.feed.like_minded
    if fit.weights == "full" and (rewires or any(table.add for table in scenario.stubborn)):
        raise InputError(
            "Full weights hold only for the ties that they were fitted to, and this changes who "
            "hears whom. Use a fit with --weights adjacency."
        )


def unusual_feeds(fit: Fit, share: float) -> list[str]:
    """A caution, if more than a twentieth of the feeds were unlike any that the fit saw."""
    if share <= 0.05:
        return []
    low, high = fit.conditions.get("heard", (-1, 1))
    return [
        f"In {share:.0%} of the moves, the mean of an agent's feed lies outside the range that the "
        f"fit saw, {low:z.2f} to {high:z.2f}. There the forecast is an extrapolation, which the "
        "intervals do not allow for. A probe (jaxod-sim probe) covers the whole range."
    ]
