"""Telling apart the runs of a study that the simulator made under scenarios."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option, some, warn
from jaxod.data.run import Run, newcomers
from jaxod.data.scenario import Scenario


def unchanged(data: Dataset) -> Dataset:
    """The runs that no scenario changed. If there are none, all runs, less any newcomers."""
    scenarios = _changing(data)
    if plain := [run for run in data.runs if _label(run) not in scenarios]:
        return data if len(plain) == len(data.runs) else data.with_runs(plain)
    used = [scenarios[label] for label in dict.fromkeys(map(_label, data.runs))]
    if any(
        each != Scenario(stubborn=[t for t in each.stubborn if t.add], seed=each.seed)
        for each in used
    ):
        warn(
            "These networks were run under a scenario, so its stubborn agents and its ties are in "
            "the baseline too, and any change comes on top. Give runs that were made without one."
        )
    return data.with_runs(map(_residents, data.runs))


def under_each(wanted: Sequence[Scenario], data: Dataset | None) -> list[Dataset | None]:
    """For each scenario, any of the runs that were made under it, where the data say which."""
    if data is None:
        return [None] * len(wanted)
    scenarios, labels = _scenarios(data), dict.fromkeys(map(_label, data.runs))
    made = [_or_none(scenarios.get(_label(run), Scenario())) for run in data.runs]
    found = [
        [*compress(data.runs, (own == each for own in made))] for each in map(_or_none, wanted)
    ]
    if scenarios and any(found):
        return [data.with_runs(runs) if runs else None for runs in found]
    if scenarios and len(labels) > 1:
        raise InputError(
            f"{option('against')} has runs under the scenarios {some(labels)}, and "
            f"{'this one is none' if len(wanted) == 1 else 'these are none'} of them. Its "
            "meta.json has each in full."
        )
    if len(wanted) > 1:
        raise InputError(
            f"{option('against')} does not say that its runs were made under any of these "
            f"{len(wanted):,} scenarios. Check one scenario at a time."
        )
    if scenarios:
        warn(f"The runs of {option('against')} were made under another scenario, {some(labels)}.")
    return [data]


def left_alone(data: Dataset) -> Dataset | None:
    """The runs that no scenario changed, in a study that has others."""
    scenarios = _changing(data)
    runs = [run for run in data.runs if scenarios and _label(run) not in scenarios]
    return data.with_runs(runs) if runs else None


def _label(run: Run) -> str:
    return run.labels.get("scenario", "none")


def _scenarios(data: Dataset) -> dict[str, Scenario]:
    declared = data.meta.get("scenarios")
    tables = declared.items() if isinstance(declared, dict) else ()
    return {name: Scenario.checked(table, "meta.json") for name, table in tables}


def _changing(data: Dataset) -> dict[str, Scenario]:
    return {name: each for name, each in _scenarios(data).items() if _or_none(each)}


def _or_none(scenario: Scenario) -> Scenario | None:
    """None for one that asks for nothing, as `add = 0` in a list does."""
    rewires = scenario.ties.in_words() or scenario.feed.in_words()
    return scenario if rewires or not all(table.is_empty for table in scenario.stubborn) else None


def _residents(run: Run) -> Run:
    stay = ~(newcomers(run) & (run.counts == 0))
    place, edges = (
        np.cumsum(stay) - 1,
        run.edges.where(stay[run.edges.source] & stay[run.edges.target]),
    )
    names = "agents", "opinions", "kinds", "past", "stubborn"
    parts = {name: part[..., stay] for name in names if (part := getattr(run, name)) is not None}
    edges = replace(edges, source=place[edges.source], target=place[edges.target])
    return replace(run, edges=edges, posts=None, **parts)
