"""A table of agents, each with any of a stance, a persona, a kind and an LLM."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import networkx as nx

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
        held = stance_of(stance, protocol, f"{path}, row {row}", path) if stated else None
        population[agent] = Member(held, persona, kind, llm)
    return population


def stance_of(given: str | float, protocol: Protocol, where: str, source: object) -> float:
    """The opinion of an answer's name, or the nearest to a number that an agent can be given."""
    places = {name.casefold(): place for name, place in protocol.places.items()}
    text = given.casefold() if isinstance(given, str) else f"{given:g}"
    if text in places:
        return places[text]
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        number = float("nan")
    if not -1 <= number <= 1:
        names = f", or one of {', '.join(protocol.places)}" if places else ""
        raise jaxod.InputError(f"{where}: {given!r} should be a number from −1 to 1{names}.")
    levels = list(places.values()) or list(map(float, STANCES))
    nearest, second, *_ = sorted(levels, key=lambda level: (abs(level - number), abs(level)))
    if places and abs(nearest - number) == abs(second - number):
        raise jaxod.InputError(f"{where}: {given!r} lies midway between two answers. Name one.")
    if abs(nearest - number) > 0.01:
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
