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
    population: Population = {}
    for row, agent, stance, *rest in table.reindex(columns=COLUMNS, fill_value="").itertuples():
        if not agent or agent in population:
            fault = f"{agent!r} is listed twice" if agent else "the agent has no name"
            raise jaxod.InputError(f"{path}, row {row}: {fault}.")
        persona, kind, llm = ("" if cell == "NA" else cell.strip() for cell in rest)
        stated = stance in protocol.places or stance not in ("", "NA")
        held = _stance(stance, protocol, path, row) if stated else None
        population[agent] = Member(held, persona, kind, llm)
    return population


def _stance(text: str, protocol: Protocol, path: Path, row: int) -> float:
    """The opinion of an answer's name, or of a number."""
    places = {name.casefold(): place for name, place in protocol.places.items()}
    if text.casefold() in places:
        return places[text.casefold()]
    where = f"{path}, row {row}: {text!r}"
    number = pd.to_numeric(text.replace(",", ".").replace("−", "-"), errors="coerce")
    if not -1 <= number <= 1:
        names = f", or one of {', '.join(protocol.places)}" if places else ""
        raise jaxod.InputError(f"{where} should be a number from −1 to 1{names}.")
    if any(math.isclose(a + b, 2 * number) for a, b in itertools.pairwise(places.values())):
        raise jaxod.InputError(f"{where} is midway between two answers. Name one.")
    return nearest_stance(number, protocol, path)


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
