"""From a study to its runs: every graph, stance and schedule, ready for the engine."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jaxod
from sim.casting import Cast
from sim.prompts import Prompts
from sim.schedule import PlannedRun
from sim.settings import MAX_POSTS
from sim.study import Study

MOST_NEW_TIES = 250_000


@dataclass(frozen=True)
class Plan:
    """A study with its prompts read and its runs drawn."""

    study: Study
    prompts: Prompts
    runs: list[PlannedRun]
    scenarios: dict[str, jaxod.Scenario] = field(default_factory=dict)

    @classmethod
    def draw(cls, study: Study, beside: Path = Path()) -> "Plan":
        """Draw a study's runs. The files that it names are looked for in `beside`."""
        if study.probe:
            raise jaxod.InputError("This study is a probe. Give it to sim.probing.ProbeDesign.of.")
        prompts = Prompts.of(study.protocol, beside)
        casts = [Cast.read(study, runs, beside) for runs in study.runs]
        groups = list(itertools.product([llm.title for llm in study.llms], study.topics))
        refuse_if_huge(sum(_posts(c) for c in casts for group in groups if c.covers(*group)))
        drawn: list[PlannedRun] = []
        for llm, topic in groups:
            covering = [cast for cast in casts if cast.covers(llm, topic)]
            drawn.extend(_draw_group(covering, llm, topic, first=len(drawn)))
        return cls(study, prompts, drawn, _scenarios(casts))

    @property
    def posts(self) -> int:
        """How many posts the LLMs write."""
        return sum(1 for run in self.runs for _ in run.asked)

    @property
    def framed(self) -> bool:
        """Whether any prompt states the opposite of its claim."""
        return any(run.framing < 0 for run in self.runs)

    @cached_property
    def named(self) -> dict[str, PlannedRun]:
        return {run.name: run for run in self.runs}

    def writer(self, run: str, post: int) -> int:
        """The place, in the study's list, of the LLM that writes a post; −1 if there is none."""
        if run not in self.named or not 0 <= post < len(self.named[run].turns):
            return -1
        title = self.named[run].llm_of(self.named[run].turns[post].agent)
        return [llm.title for llm in self.study.llms].index(title)

    def under(self, settings: dict[str, Any]) -> "Plan":
        """The plan with its LLMs as a journal has them."""
        pairs = zip(self.study.llms, settings["llms"], strict=True)
        llms = [llm.model_copy(update=table) for llm, table in pairs]
        return replace(self, study=self.study.model_copy(update={"llms": llms}))

    def settings(self) -> dict[str, Any]:
        """All that decides what is written. A folder resumes only if none of it has changed.

        What a study does not use is left out, so that a journal from before it goes on.
        """
        study = self.study
        # Files count by their contents, wherever they have moved to.
        settings = study.model_dump(exclude={"protocol": {"prompts"}, "opposites": True})
        for runs, table in zip(study.runs, settings["runs"], strict=True):
            table["graph"] = "file" if runs.from_file else runs.graph
            del table["population"], table["scenario"]
        del settings["runs" if study.probe else "probe"]
        for key, unused in (("answers", not study.protocol.answers), ("framing", not self.framed)):
            if unused:
                del settings["protocol"][key]
        if self.framed:
            turned = [topic for topic in study.topics if -1 in study.framings(topic)]
            settings["opposites"] = {topic: study.statement(topic, -1) for topic in turned}
        return settings | {
            "statements": {topic: study.statement(topic) for topic in study.topics},
            "prompts": self.prompts.model_dump(exclude_defaults=True),
            "schedule": self._digest(),
        }

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for run in self.runs:
            digest.update(repr((list(run.graph.edges.data()), run.stances, run.turns)).encode())
            rest = [(turn.given, turn.history) for turn in run.turns if turn.given or turn.history]
            if rest or run.population or run.framing < 0:
                digest.update(repr((rest, run.population, run.framing)).encode())
            if run.stubborn:
                digest.update(repr(sorted(run.stubborn)).encode())
        return digest.hexdigest()


def _draw_group(casts: list[Cast], llm: str, topic: str, first: int) -> Iterator[PlannedRun]:
    """The runs of one LLM on one topic, which take the initial distributions in turn."""
    made: Counter[str] = Counter()
    for cast in casts:
        runs, framings, start = cast.runs, cast.study.framings(topic), first + made.total()
        if runs.train + runs.test < len(framings):
            raise jaxod.InputError("Runs take the two framings in turn, so ask for two or more.")
        for split in ["train"] * runs.train + ["test"] * runs.test:
            number = first + made.total()
            inits = runs.train_inits if split == "train" else runs.test_inits
            rounds, init = divmod(made[split], len(inits))
            made[split] += 1
            # An even number of distributions would otherwise each keep to one framing.
            turn = number - first + (0 if len(inits) % 2 else rounds)
            labels = {"split": split, "topic": topic, "init": inits[init]}
            yield cast.draw(llm, number, start, framings[turn % len(framings)], labels)


def _scenarios(casts: list[Cast]) -> dict[str, jaxod.Scenario]:
    named: dict[str, jaxod.Scenario | None] = {}
    for cast in casts:
        if named.setdefault(cast.change, cast.scenario) != cast.scenario:
            raise jaxod.InputError(f"Two scenarios would be called {cast.change!r}. Rename a file.")
    return {name: scenario for name, scenario in named.items() if scenario}


def _posts(cast: Cast) -> float:
    protocol = cast.study.protocol
    added = sum(each.add or 0 for each in cast.scenario.stubborn) if cast.scenario else 0
    if added * cast.agents > MOST_NEW_TIES:
        raise jaxod.InputError(
            f"{cast.runs.scenario} adds {added:,} newcomers to {cast.agents:,} agents, and a "
            f"simulation takes {MOST_NEW_TIES:,} ties from newcomers. Add fewer."
        )
    turns = (protocol.rate / cast.agents if protocol.rate else 0.5) * protocol.steps
    each = 1 + (cast.agents + added) * (bool(protocol.answers) + turns)
    return (cast.runs.train + cast.runs.test) * each


def refuse_if_huge(posts: float) -> None:
    """Raise `InputError` for more posts than a folder takes."""
    if posts > MAX_POSTS:
        raise jaxod.InputError(
            f"That is about {posts:,.0f} posts, and one folder takes {MAX_POSTS:,}. "
            "Ask for fewer runs, agents, steps or calls."
        )
