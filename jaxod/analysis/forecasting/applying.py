"""What must hold before a fit is applied to other networks, and how far it is taken."""

from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxod.data.alignment import aligned
from jaxod.data.answers import places
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, some, whole
from jaxod.data.scenario import Scenario, place
from jaxod.models.panel import Panel
from jaxod.models.personal import Personal
from jaxod.results.fit import Fit


def matched(fit: Fit, data: Dataset) -> Dataset:
    """The data, with agents, kinds and answers in the order that the fit's parameters have."""
    if not isinstance(fit, Fit):
        raise InputError(
            f"Expected a Fit, not {type(fit).__name__}. To roll bare parameters forward, use "
            "jaxod.rollout(params, data)."
        )
    if not isinstance(data, Dataset) or not data.runs:
        raise InputError("Expected a Dataset with a run or more. Make one with jaxod.load.")
    if data.is_table:
        raise InputError(
            "That is a table of responses, which has no network. Give each agent's first opinion "
            "in the columns agent and opinion, with --edges or --complete."
        )
    if fit.answers:
        data = replace(in_order(data, fit.answers), scale=fit.scale, log=fit.log)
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


def in_order(data: Dataset, answers: tuple[str, ...]) -> Dataset:
    """The data with each answer at its place among these. Numbers must be at such places."""
    if not answers or data.answers == answers:
        return data
    own = places(len(data.answers or answers))
    new = np.array([place(name, data, answers) for name in data.answers]) if data.answers else own

    def moved(z: np.ndarray) -> np.ndarray:
        at = np.rint((np.nan_to_num(z) + 1) / 2 * (len(own) - 1)).astype(int)
        if (between := np.abs(z - own[at]) > 1e-6).any():
            raise InputError(
                f"The fit is of the answers {some(answers, 12)}, and the data have the opinion "
                f"{z[between][0]:g} on [−1, 1], which is none of them."
            )
        return new[at] + 0 * z

    runs = (
        replace(
            run, opinions=moved(run.opinions), past=None if run.past is None else moved(run.past)
        )
        for run in data.runs
    )
    return replace(data.with_runs(runs), answers=answers)


def offsets(fit: Fit, data: Dataset, panel: Panel) -> dict[str, Float[np.ndarray, "run agent"]]:
    """How far each agent's own parameters are from the population's; zero for a stranger."""
    if fit.by_agent is None or not isinstance(fit.params, Personal):
        return {}
    table = fit.by_agent.set_index(["run", "agent"])
    found = np.zeros((table.shape[1], *panel.start.shape))
    for slot, at in enumerate(panel.position[panel.position < len(data.runs)]):
        run = data.runs[at]
        own = table.reindex(pd.MultiIndex.from_product([[run.name], run.agents]))
        found[:, slot, : len(own)] = np.nan_to_num(own - [fit.values[name] for name in own]).T
    return dict(zip(table, found, strict=True))


def strangers(fit: Fit, data: Dataset) -> list[str]:
    """A caution, if some agents have no parameters of their own under a fit that has such."""
    if fit.by_agent is None:
        return []
    known = set(zip(fit.by_agent["run"], fit.by_agent["agent"], strict=True))
    used = [(run.name, agent) in known for run in data.runs for agent in run.agents]
    if not isinstance(fit.params, Personal):
        return ["Every agent is given the population's parameters, and not its own."]
    return [
        f"The fit has not seen {used.count(False):,} of the {len(used):,} agents, by run and "
        "name. They are given the population's parameters."
    ] * (not all(used))


def horizon(data: Dataset, steps: int | None) -> int:
    """`steps`; by default as far as the longest run goes, or 10 where there is only a start."""
    longest = max(len(run.steps) for run in data.runs) - 1
    return whole("steps", (longest or 10) if steps is None else steps, 1, 2**31)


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
