"""From a study to its runs: every graph, stance and schedule, ready for the engine."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx

import jaxod
from sim.graphs import own_graph, random_graph
from sim.prompts import Prompts
from sim.schedule import PlannedRun, draw_stances, draw_turns, generator, seed_of
from sim.settings import FAMILIES, MAX_POSTS
from sim.study import Runs, Study


@dataclass(frozen=True)
class Plan:
    """A study with its prompts read and its runs drawn."""

    study: Study
    prompts: Prompts
    runs: list[PlannedRun]

    @classmethod
    def draw(cls, study: Study, beside: Path = Path()) -> "Plan":
        """Draw a study's runs. The files that it names are looked for in `beside`."""
        prompts = Prompts.load(study.protocol.prompts, beside)
        files = {
            runs.graph: own_graph(beside / runs.graph) for runs in study.runs if runs.from_file
        }
        _refuse_if_huge(study, files)
        drawn: list[PlannedRun] = []
        for llm, topic in itertools.product(study.llms, study.topics):
            drawn.extend(_draw_group(study, llm.title, topic, files, first=len(drawn)))
        return cls(study, prompts, drawn)

    @property
    def posts(self) -> int:
        return sum(len(run.turns) for run in self.runs)

    @property
    def llm_of(self) -> dict[str, int]:
        """For each run, the place of its LLM in the study's list."""
        titles = [llm.title for llm in self.study.llms]
        return {run.name: titles.index(run.llm) for run in self.runs}

    def under(self, settings: dict[str, Any]) -> "Plan":
        """The plan with its LLMs as a journal has them."""
        pairs = zip(self.study.llms, settings["llms"], strict=True)
        llms = [llm.model_copy(update=table) for llm, table in pairs]
        return replace(self, study=self.study.model_copy(update={"llms": llms}))

    def settings(self) -> dict[str, Any]:
        """All that decides what is written. A folder resumes only if none of it has changed."""
        digest = hashlib.sha256()
        for run in self.runs:
            digest.update(repr((list(run.graph.edges.data()), run.stances, run.turns)).encode())
        # Files count by their contents, wherever they have moved to.
        settings = self.study.model_dump(exclude={"protocol": {"prompts"}})
        for runs, table in zip(self.study.runs, settings["runs"], strict=True):
            table["graph"] = "file" if runs.from_file else runs.graph
        return settings | {
            "statements": {topic: self.study.statement(topic) for topic in self.study.topics},
            "prompts": self.prompts.model_dump(),
            "schedule": digest.hexdigest(),
        }


def _draw_group(
    study: Study, llm: str, topic: str, files: dict[str, nx.DiGraph], first: int
) -> Iterator[PlannedRun]:
    """The runs of one LLM on one topic, which take the initial distributions in turn."""
    made: Counter[str] = Counter()
    for runs in study.runs:
        if not runs.covers(llm, topic):
            continue
        start = first + made.total()
        for split in ["train"] * runs.train + ["test"] * runs.test:
            number = first + made.total()
            inits = runs.train_inits if split == "train" else runs.test_inits
            init = inits[made[split] % len(inits)]
            made[split] += 1
            if runs.from_file:
                family, graph = "file", files[runs.graph]
            else:
                family, graph = _draw_graph(study, runs, start if runs.same_graph else number)
            seed = seed_of(study.seed, number)
            design = "same-graph" if runs.same_graph or runs.from_file else "new-graph"
            yield PlannedRun(
                name=str(number),
                llm=llm,
                statement=study.statement(topic),
                labels={
                    "split": split,
                    "llm": llm,
                    "topic": topic,
                    "graph": family,
                    "init": init,
                    "design": design,
                },
                graph=graph,
                stances=draw_stances(graph, init, seed),
                turns=draw_turns(graph, study.protocol, seed),
            )


def _draw_graph(study: Study, runs: Runs, number: int) -> tuple[str, nx.DiGraph]:
    rng = generator(study.seed, number, "graph")
    family = FAMILIES[rng.integers(len(FAMILIES))] if runs.graph == "mixed" else runs.graph
    return family, random_graph(family, study.protocol.agents, rng)


def _refuse_if_huge(study: Study, files: dict[str, nx.DiGraph]) -> None:
    protocol, posts = study.protocol, 0.0
    for llm, topic, runs in itertools.product(study.llms, study.topics, study.runs):
        if runs.covers(llm.title, topic):
            agents = len(files[runs.graph]) if runs.from_file else protocol.agents
            posts += (runs.train + runs.test) * (1 + (protocol.rate or agents / 2) * protocol.steps)
    if posts > MAX_POSTS:
        raise jaxod.InputError(
            f"That is about {posts:,.0f} posts, and one folder takes {MAX_POSTS:,}. "
            "Ask for fewer runs, agents or steps."
        )
