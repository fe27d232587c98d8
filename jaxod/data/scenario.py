"""A change to a network, and what it makes of each run. Forecasts and simulations both obey it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, count, islice
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
from jaxtyping import Shaped
from pydantic import Field, PrivateAttr, model_validator

from jaxod.data.answers import places
from jaxod.data.combinations import Values, combinations_of, titled
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option, quote, some
from jaxod.data.interventions import FeedChanges, Stubborn, TieChanges
from jaxod.data.rewiring import (
    MOST_EDGES,
    among,
    audiences,
    positions,
    ranked,
    rewired,
)
from jaxod.data.run import Run, last_change, newcomers
from jaxod.data.scales import SLACK, rescale
from jaxod.data.settings import Settings

if TYPE_CHECKING:
    import networkx as nx

MOST_NEWCOMERS = 10**7


class Hold(NamedTuple):
    """Agents whose opinion is `opinion`, on [−1, 1], from one step until another, both included.

    `new` ones are newcomers. They hear nobody, and are heard only in the moves out of those steps,
    the last excepted. `until_step` may be infinite.
    """

    agents: Shaped[np.ndarray, " agent"]
    opinion: float
    from_step: int
    until_step: float
    new: bool


class Changed(NamedTuple):
    """A run with a scenario's ties and first opinions. Newcomers are its last agents."""

    run: Run
    holds: tuple[Hold, ...]


class Variant(NamedTuple):
    """One combination of a scenario's lists: its name, the listed values, and what they make."""

    name: str
    values: Values
    scenario: Scenario


class Scenario(Settings):
    """Stubborn agents, changed ties and a like-minded feed. Empty, it changes nothing.

    A list in place of any number stands for a scenario with each value: see `variants`. The
    attributes are then those of the first.

    Attributes:
        stubborn: the groups of agents who hold an opinion.
        ties: the ties to `add` and to `remove`.
        feed: how much the feed favours the `like_minded`.
        seed: with a run's name and its agents' names, it decides who is picked at random, and who
            hears a newcomer.

    Example:
        jaxod.Scenario.read("bots.toml")
        jaxod.Scenario(stubborn=[{"opinion": -1, "add": 5}], feed={"like_minded": 2})
    """

    stubborn: list[Stubborn] = Field(default_factory=list)
    ties: TieChanges = TieChanges()
    feed: FeedChanges = FeedChanges()
    seed: int = 0
    _listed: tuple[tuple[Values, Scenario], ...] = PrivateAttr(default=())

    @model_validator(mode="wrap")
    @classmethod
    def _with_lists(cls, tables: Any, check: Any) -> Scenario:
        if not (found := combinations_of(tables)):
            return check(tables)
        first = check(found[0][1])
        first._listed = tuple((values, cls.model_validate(own)) for values, own in found)
        return first

    def variants(self, name: str = "") -> list[Variant]:
        """Spell out its lists.

        Args:
            name: what to call it. A combination's values follow that, in brackets.

        Returns:
            The `name`, `values` and `scenario` of each combination; without lists, of itself.
        """
        listed = self._listed or ((Values(), self),)
        return [Variant(titled(name, values), values, each) for values, each in listed]

    @property
    def changes_at(self) -> list[int]:
        """Step 0, and each later one at which its ties or its feed begin or cease to apply."""
        timed = [table for table in (self.ties, self.feed) if table.in_words()]
        return sorted({0, *(at or 0 for t in timed for at in (t.from_step, t.until_step))})

    def in_words(self) -> str:
        """Describe what the scenario changes.

        Returns:
            A phrase such as "3 stubborn hubs at -1; 2 ties added".
        """
        if self._listed:
            return " | ".join(each.in_words() for _, each in self._listed)
        parts = [table.in_words() for table in (*self.stubborn, self.ties, self.feed)]
        return "; ".join(filter(None, parts)) or "none"

    def as_applied(
        self, holds: Sequence[Sequence[Hold]], steps: int, agents: float = np.inf
    ) -> tuple[str, list[str]]:
        """What it really changes in some runs.

        Args:
            holds: those that `on_runs` gave for each run.
            steps: how many moves are made.
            agents: how many the largest run has, without newcomers.

        Returns:
            `in_words` of the parts that take effect, and a sentence on each part that does not.
        """
        kept, idle = [], []
        late = f"that is too late to be heard by step {steps}. Give more {option('steps')}"
        for table, *own in zip(self.stubborn, *holds, strict=True):
            if table.is_empty:
                continue
            if (table.reach or 0) > agents:
                idle.append(
                    f"The scenario asks for a reach of {table.reach:,}, but no run has more than "
                    f"{agents:,} agents, so all hear each newcomer."
                )
                table = table.model_copy(update={"reach": None})
            empty = sum(not len(hold.agents) for hold in own)
            if empty == len(own):
                why = "that comes to nobody"
            elif table.from_step >= steps:
                why = late
            elif table.reach == 0:
                why = "nobody hears them"
            elif table.add and table.until_step == table.from_step:
                why = "they leave at the step when they come, before anybody hears them"
            else:
                kept.append(table)
                why = f"in {empty:,} of the {len(own):,} runs that comes to nobody" if empty else ""
            if why:
                idle.append(f"The scenario asks for {table.in_words()}, but {why}.")
        update: dict[str, Any] = {"stubborn": kept}
        for name, timed in (("ties", self.ties), ("feed", self.feed)):
            if timed.in_words() and (
                timed.from_step >= steps or not timed.acts_at(timed.from_step)
            ):
                why = late if timed.from_step >= steps else "it ends at the step when it begins"
                idle.append(f"The scenario asks for {timed.in_words()}, but {why}.")
                update[name] = type(timed)()
        return self.model_copy(update=update).in_words(), idle

    def holds_in(self, data: Dataset, answers: Sequence[str] = ()) -> list[tuple[Hold, ...]]:
        """Find its stubborn agents in a dataset.

        Args:
            data: the runs to change.
            answers: the list that stubborn opinions are taken from; by default the data's.

        Returns:
            For each run and each of its tables, who is held at which opinion, and when.
        """
        if self._listed:
            raise InputError("This scenario has lists. Apply each of its variants() in turn.")
        if not data.runs:
            raise InputError("This dataset has no runs to change.")
        self._require_known(data)
        opinions = [place(table.opinion, data, answers) for table in self.stubborn]
        return [_holds(self.stubborn, opinions, run, self.seed) for run in data.runs]

    def on_runs(
        self, data: Dataset, answers: Sequence[str] = (), steps: Sequence[int] | None = None
    ) -> list[Changed]:
        """Apply it to a dataset.

        Args:
            data: the runs to change.
            answers: the list that stubborn opinions are taken from; by default the data's.
            steps: those whose outgoing moves to make graphs for, which `Edges.step` then numbers.
                By default one graph serves if it can, and otherwise each of a run's moves has one.

        Returns:
            Each run as the scenario leaves it, with who is held at which opinion, and when.
        """
        results = []
        for run, holds in zip(data.runs, self.holds_in(data, answers), strict=True):
            last = max(last_change(run), len(run.steps) - 2 if self.changes_at[-1] else 0)
            welcome, run = audiences(run, self.stubborn, self.seed), _with_stubborn(run, holds)
            edges = rewired(run, welcome, self.ties, self.feed, steps or range(last + 1))
            results.append(Changed(replace(run, edges=edges), holds))
        return results

    def _require_known(self, data: Dataset) -> None:
        """Runs may differ in agents, so a name or a tie need only be in one of them."""
        named = [name for table in self.stubborn for name in table.agents or ()]
        named += [name for tie in self.ties.add + self.ties.remove for name in tie]
        found = np.any([positions(run, named) >= 0 for run in data.runs], axis=0)
        if not found.all():
            raise InputError(
                f"The scenario names {some(dict.fromkeys(np.array(named)[~found]))}, and the "
                f"network has no such agent. Its agents are {some(data.runs[0].agents)}."
            )
        for source, target in self.ties.remove:
            if not any(among(run, [(source, target)]).any() for run in data.runs):
                raise InputError(
                    f"The scenario removes the tie from {quote(source)} to {quote(target)}, and "
                    "there is none. A tie lists the agent who is heard first."
                )

    def on_graph(
        self,
        graph: nx.DiGraph,
        first: Mapping[str, float],
        run: str = "0",
        answers: Sequence[str] = (),
        step: int = 0,
    ) -> tuple[nx.DiGraph, tuple[Hold, ...]]:
        """Apply it to one graph.

        Args:
            graph: in which u → v means that u influences v.
            first: each agent's first opinion, in [−1, 1].
            run: the run's name, which has a part in who is picked at random.
            answers: the list that stubborn opinions are taken from, if there is one.
            step: the one whose outgoing move the graph is for; see `changes_at`.

        Returns:
            The graph with its newcomers and ties; and who is held at which opinion, and when.
        """
        import networkx as nx

        ties = nx.to_scipy_sparse_array(graph).T
        start = [[first[agent] for agent in graph]]
        data = Dataset.from_arrays(start, ties, agents=list(graph), names=[run])
        ((after, holds),) = self.on_runs(data, answers, [step])
        names, edges, result = after.agents.tolist(), after.edges, nx.DiGraph()
        result.add_nodes_from(names)
        for u, v, weight in sorted(zip(edges.source, edges.target, edges.weight, strict=True)):
            before = result.get_edge_data(names[u], names[v], {"weight": 0.0})["weight"]
            result.add_edge(names[u], names[v], weight=before + float(weight))
        return result, holds


def place(opinion: float | str, data: Dataset, answers: Sequence[str] = ()) -> float:
    """An answer, or an opinion in the data's units, as a point of [−1, 1]."""
    text = opinion if isinstance(opinion, str) else f"{opinion:.15g}"
    if answers := answers or data.answers:
        spots = places(len(answers)).tolist()
        by_name = {_spelled(str(at)): at for at in spots} | dict(
            zip(map(_spelled, answers), spots, strict=True)
        )
        if _spelled(text) not in by_name:
            raise InputError(f"{quote(text)} is not one of the answers: {some(answers, 12)}.")
        return by_name[_spelled(text)]
    low, high = data.scale or (-1.0, 1.0)
    value = np.array([pd.to_numeric(text, errors="coerce")], float)
    if not low - SLACK <= value[0] <= high + SLACK:
        why = (
            "" if data.scale else " Each run has a scale of its own, so give a point of that range."
        )
        raise InputError(
            f"The opinion {quote(text)} is not a number from {low:g} to {high:g}.{why}"
        )
    return float(np.clip(rescale(value, low, high, data.log and bool(data.scale)), -1, 1)[0])


def _spelled(answer: str) -> str:
    """The form in which answers are compared: `yes` is `Yes`, and `1.0` is `+1`."""
    number = pd.to_numeric(answer, errors="coerce")
    return normalize("NFC", answer.strip().casefold()) if np.isnan(number) else f"{number:z.9g}"


def _holds(tables: list[Stubborn], opinions: list[float], run: Run, seed: int) -> tuple[Hold, ...]:
    """Whom each table holds. Nobody is picked twice, or picked and named."""
    present = ~np.isnan(run.start)
    free = present & ~np.isin(run.agents, [name for each in tables for name in each.agents or ()])
    taken = set(run.agents[newcomers(run)])
    fresh = (name for n in count(1) if (name := f"newcomer{n}") not in taken)
    added = sum(table.add or 0 for table in tables)
    edges = sum((table.add or 0) * table.audience(len(run.agents)) for table in tables)
    if edges > MOST_EDGES:
        raise InputError(
            f"{added:,} newcomers need {edges:,} edges, and the limit is {MOST_EDGES:,}. Add "
            "fewer, give them a smaller reach, or make agents stubborn with count or share."
        )
    if added > MOST_NEWCOMERS:
        raise InputError(f"That is {added:,} newcomers, and the limit is {MOST_NEWCOMERS:,}.")
    holds = []
    for table, opinion in zip(tables, opinions, strict=True):
        if table.add is not None:
            agents = np.array(list(islice(fresh, table.add)), object)
        elif table.agents is not None:
            agents = run.agents[np.isin(run.agents, table.agents)]
        else:
            wanted = table.count or int((table.share or 0) * present.sum() + 0.5)
            if wanted > free.sum():
                raise InputError(
                    f"The scenario picks {wanted:,} stubborn agents, and run {quote(run.name)} has "
                    f"{free.sum():,} to pick from."
                )
            order = ranked(run, table.pick == "hubs", seed)
            chosen = np.sort(order[free[order]][:wanted])
            agents, free[chosen] = run.agents[chosen], False
        until = np.inf if table.until_step is None else table.until_step
        holds.append(Hold(agents, opinion, table.from_step, until, table.add is not None))
    for one, other in combinations(holds, 2):
        step = max(one.from_step, other.from_step)
        both = sorted(set(one.agents) & set(other.agents))
        if both and step <= min(one.until_step, other.until_step):
            raise InputError(f"At step {step}, two [[stubborn]] tables hold {some(both)}.")
    return tuple(holds)


def _with_stubborn(run: Run, holds: Sequence[Hold]) -> Run:
    agents = np.concatenate([run.agents, *(hold.agents for hold in holds if hold.new)])
    added = (0, len(agents) - len(run.agents))
    earlier = np.zeros((0, len(run.agents))) if run.past is None else run.past
    opinions, past = (
        np.pad(part, [(0, 0), added], constant_values=np.nan) for part in (run.opinions, earlier)
    )
    for hold in holds:
        if hold.new or not hold.from_step:
            held = pd.Index(agents).get_indexer(pd.Index(hold.agents))
            opinions[0, held], past[:, held] = hold.opinion, np.nan
    return replace(
        run,
        agents=agents,
        opinions=opinions,
        past=None if run.past is None else past,
        kinds=None if run.kinds is None else np.pad(run.kinds, added),
        stubborn=None if run.stubborn is None else np.pad(run.stubborn, added),
    )
