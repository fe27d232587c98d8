"""A table of agents, each with any of a stance, a persona, a kind and an LLM."""

import itertools
import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import pandas as pd

import jaxod
from sim.settings import MAX_AGENTS, Protocol, unknown
from sim.topics import STANCES

COLUMNS = ["agent", "stance", "persona", "kind", "llm"]


@dataclass(frozen=True)
class Member:
    """One agent. With no `stance` it draws one, and with no `llm` it has its run's."""

    stance: float | None = None
    persona: str = ""
    kind: str = ""
    llm: str = ""


Population = dict[str, Member]


def read_population(path: Path, protocol: Protocol) -> Population:
    """The agents of a file, by name. Without a column `agent` they are numbered from 0."""
    table = jaxod.read_table(path)
    for column in table.columns.difference(COLUMNS):
        warnings.warn(
            f"{path}: {unknown('column', column, COLUMNS)} It is ignored.",
            jaxod.DataWarning,
            stacklevel=2,
        )
    if not table.columns.isin(COLUMNS).any() or not 1 <= len(table) <= MAX_AGENTS:
        raise jaxod.InputError(
            f"{path} should have a row for each of up to {MAX_AGENTS:,} agents, "
            f"and some of the columns {', '.join(COLUMNS)}."
        )
    if "agent" not in table:
        table["agent"] = [str(number) for number in range(len(table))]
    table["stance"] = _stances(path, table, protocol) if "stance" in table else math.nan
    population: Population = {}
    for row, agent, stance, *rest in table.reindex(columns=COLUMNS, fill_value="").itertuples():
        if not agent or agent in population:
            fault = f"{agent!r} is listed twice" if agent else "the agent has no name"
            raise jaxod.InputError(f"{path}, row {row}: {fault}.")
        held = None if math.isnan(stance) else nearest_stance(stance, protocol, path)
        population[agent] = Member(held, *("" if cell == "NA" else cell for cell in rest))
    return population


def _stances(path: Path, table: pd.DataFrame, protocol: Protocol) -> pd.Series:
    """The column `stance`, which holds numbers or else answers, as opinions. NaN where empty."""
    places = {name.casefold(): place for name, place in protocol.places.items()}
    stances = table.stance.str.casefold().map(places).astype(float)
    if stances.notna().any():
        for row, text in table.stance[stances.isna() & ~table.stance.isin(["", "NA"])].items():
            fault = unknown("answer", text, list(protocol.places))
            raise jaxod.InputError(f"{path}, row {row}: {fault}")
        return stances
    stances = jaxod.read_table(path, numbers=["stance"]).stance
    midpoints = [round((low + high) / 2, 6) for low, high in itertools.pairwise(places.values())]
    for wrong, fault in (
        (stances.abs() > 1, "is outside −1 to 1"),
        (stances.round(6).isin(midpoints), "is midway between two answers. Name one"),
    ):
        for row, stance in stances[wrong].items():
            raise jaxod.InputError(f"{path}, row {row}: the stance {stance:g} {fault}.")
    return stances


def nearest_stance(opinion: float, protocol: Protocol, source: object) -> float:
    """The nearest opinion that a prompt can give an agent: an answer's, or one of five stances."""
    levels = list(protocol.places.values()) or list(map(float, STANCES))
    nearest = min(levels, key=lambda level: (abs(level - opinion), abs(level)))
    if abs(nearest - opinion) > 0.01:
        warnings.warn(
            f"{source}: an agent can only be given one of the opinions "
            f"{', '.join(f'{level:.2g}' for level in levels)}, so each gets the nearest.",
            jaxod.DataWarning,
            stacklevel=1,
        )
    return nearest


def require_agents(population: Population, graph: nx.DiGraph, path: Path) -> None:
    """Raise `InputError` for an agent that a user's own graph lacks."""
    for agent in population:
        if agent not in graph:
            raise jaxod.InputError(
                f"{path} lists {agent!r}, who is not in the graph. "
                f"Use the graph's names, such as {next(iter(graph))!r}."
            )
