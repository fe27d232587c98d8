"""One network observed over time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from jaxtyping import Bool, Float, Int, Shaped


def sealed(array: np.ndarray) -> np.ndarray:
    """Make an array of jaxod's own read-only, so that a run can hold it without a copy."""
    for part in (array, array.base):
        if isinstance(part, np.ndarray):
            part.flags.writeable = False
    return array


def _can_change(array: np.ndarray) -> bool:
    base = array.base
    return array.flags.writeable or not (
        base is None or (isinstance(base, np.ndarray) and not _can_change(base))
    )


class _ReadOnly:
    """Holds read-only copies of its arrays, since fits keep what they derive from them."""

    def __post_init__(self) -> None:
        held = vars(self)
        for name, value in held.items():
            if isinstance(value, np.ndarray) and _can_change(value):
                held[name] = sealed(value.copy())

    def __setstate__(self, state: dict[str, Any]) -> None:  # copying and pickling unseal arrays
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, eq=False)
class Edges(_ReadOnly):
    """Who influences whom: `source` is heard by `target`, both as positions among the agents.

    Attributes:
        source: the agent who is heard.
        target: the agent who hears.
        weight: a positive rate of hearing. Repeated edges add up.
        step: the position of the step whose outgoing move an edge applies to, or None for a graph
            that does not change.
    """

    source: Int[np.ndarray, " edge"]
    target: Int[np.ndarray, " edge"]
    weight: Float[np.ndarray, " edge"]
    step: Int[np.ndarray, " edge"] | None = None

    def __len__(self) -> int:
        return len(self.source)

    def where(self, keep: np.ndarray) -> Edges:
        """Select some of the edges.

        Args:
            keep: a mark for each edge, or the positions of those to keep.

        Returns:
            Those edges.
        """
        parts = self.source, self.target, self.weight, self.step
        return Edges(*(sealed(part[keep]) for part in parts if part is not None))


@dataclass(frozen=True, eq=False)
class Responses(_ReadOnly):
    """Single responses, a row for each, on [−1, 1]. A column that a table lacks is None.

    Attributes:
        after: the response.
        count: how many trials the row stands for.
        framing: +1 where the prompt stated the claim, and −1 where it stated the opposite.
        before: the agent's previous opinion.
        first: the agent's first opinion.
        heard: the mean opinion of what was shown; NaN where nothing was.
        shares: of each answer among those shown, where answers come from a list.
        kind: the agent's position in `Dataset.kinds`.
        question: `Run.question`, where the rows are moves in runs that have a right answer.
        labels: the table's other columns, as categories of text.
        chances: the probability with which each answer could have been the response. A model of
            choices is fitted to these in place of `after`.
        pair: a number that the trials of one pair share. They are resampled together.
    """

    after: Float[np.ndarray, " row"]
    count: Int[np.ndarray, " row"]
    framing: Float[np.ndarray, " row"]
    before: Float[np.ndarray, " row"] | None = None
    first: Float[np.ndarray, " row"] | None = None
    heard: Float[np.ndarray, " row"] | None = None
    shares: Float[np.ndarray, "row answer"] | None = None
    kind: Int[np.ndarray, " row"] | None = None
    labels: Mapping[str, Any] = field(default_factory=dict)
    chances: Float[np.ndarray, "row answer"] | None = None
    pair: Int[np.ndarray, " row"] | None = None
    question: Int[np.ndarray, "row 2"] | None = None

    @property
    def own(self) -> Float[np.ndarray, "column row"]:
        """The agents' own opinions, whenever they were given."""
        return np.array([z for z in (self.after, self.before, self.first) if z is not None])

    def take(self, rows: np.ndarray, count: np.ndarray | None = None) -> Responses:
        """Some of the rows, perhaps with other counts."""
        columns = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        columns |= {} if count is None else {"count": count}
        return Responses(**columns, labels={k: v[rows] for k, v in self.labels.items()})


@dataclass(frozen=True, eq=False)
class Run(_ReadOnly):
    """Opinions in [−1, 1], NaN where missing, and the graph that they moved on.

    Attributes:
        name: the run's name, as text.
        agents: the agents' names, as text.
        steps: the labels of the steps, in order.
        opinions: `[step, agent]`.
        edges: who hears whom.
        split: "train" for a run to fit, and "test" for one that is held out.
        labels: the run's other columns in `runs.csv`, as text.
        kinds: each agent's position in `Dataset.kinds`, for mixed populations.
        posts: `post, time, agent, text, score, feed`, in the order of `post`.
        past: the earlier opinions of a run that continues another, as held-out steps do.
        framing: +1 where the prompt stated the claim, and −1 where it stated the opposite.
        stubborn: the agents whose moves a fit does not learn from. They are still heard.
        responses: the rows of a table of responses, which are the run's first agents.
        authors: where each post is an agent, the position of the first post by the same author.
        options: where the run is a question with a right answer, its own options. They sit at the
            first places of `Dataset.answers`, and only `unnamed` more are open in this run.
        truth: the position of the right answer among `options`.
        unnamed: how many further places are open, for wrong answers that nobody gave. It is zero
            where the options were listed.
    """

    name: str
    agents: Shaped[np.ndarray, " agent"]
    steps: Sequence[Any]
    opinions: Float[np.ndarray, "step agent"]
    edges: Edges
    split: Literal["train", "test"] = "train"
    labels: Mapping[str, str] = field(default_factory=dict)
    kinds: Int[np.ndarray, " agent"] | None = None
    posts: pd.DataFrame | None = None
    past: Float[np.ndarray, "earlier agent"] | None = None
    framing: float | Float[np.ndarray, " agent"] = 1.0
    stubborn: Bool[np.ndarray, " agent"] | None = None
    responses: Responses | None = None
    authors: Int[np.ndarray, " agent"] | None = None
    options: tuple[str, ...] = ()
    truth: int | None = None
    unnamed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.posts is not None:
            from jaxod.data.posts import PostTable  # pandas is slow to import

            if not isinstance(self.posts, PostTable):
                vars(self)["posts"] = PostTable(self.posts, copy=True)

    @property
    def initial(self) -> Float[np.ndarray, " agent"]:
        """z(0): each agent's first known opinion."""
        if self.past is None:
            return _first_known(self.opinions)
        return _first_known(np.concatenate([self.past, self.opinions]))

    @property
    def start(self) -> Float[np.ndarray, " agent"]:
        """Where a rollout begins: the latest opinion known at the first step, or else z(0)."""
        if self.past is None:
            return self.initial
        return _first_known(np.vstack([self.opinions[0], self.past[::-1], self.initial]))

    @property
    def question(self) -> tuple[int, int] | None:
        """The position of the right answer, and how many options are open; None without one."""
        return None if self.truth is None else (self.truth, len(self.options) + self.unnamed)

    @property
    def counts(self) -> Int[np.ndarray, "*agent"]:
        """How many times each agent's moves count in a fit; a single 1 where all do once."""
        if self.responses is not None:
            spare = np.ones(len(self.agents) - len(self.responses.count), int)
            return np.append(self.responses.count, spare)
        return np.array(1) if self.stubborn is None else 1 - self.stubborn

    @property
    def transitions(self) -> int:
        """How many moves have an opinion at both ends, and count."""
        known = ~np.isnan(self.opinions)
        if (counts := self.counts).ndim:
            return int(np.sum(known[1:] & known[:-1], axis=0) @ counts)
        return int(np.count_nonzero(known[1:] & known[:-1]))


def framings(runs: Sequence[Run]) -> list[float]:
    """The framings that some runs were asked in: 1 for the claim, and −1 for its opposite."""
    signs = set[Any]()
    for run in runs:
        signs.update(np.unique(run.responses.framing) if run.responses else [run.framing])
    return sorted(map(float, signs))


def newcomers(run: Run) -> Bool[np.ndarray, " agent"]:
    """The agents that have the name of one whom a scenario added."""
    return np.char.startswith(run.agents.astype(str), "newcomer")


def last_change(run: Run) -> int:
    """The last step whose outgoing move has a graph of its own. Later moves keep that one."""
    step = run.edges.step
    return 0 if step is None else max(int(step.max(initial=0)), len(run.opinions) - 2)


def _first_known(opinions: Float[np.ndarray, "step agent"]) -> Float[np.ndarray, " agent"]:
    return opinions[np.isnan(opinions).argmin(axis=0), np.arange(opinions.shape[1])]
