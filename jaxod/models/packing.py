"""From a dataset to a batch, padded to a few sizes so that new data seldom compiles new code."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import jax
import numpy as np
from jaxtyping import Int

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.data.run import Run
from jaxod.mapping import lendable, padded
from jaxod.models.batch import FEWEST_RUNS, Batch, slots_for
from jaxod.models.panel import Panel, lay_out
from jaxod.models.post_log import as_moves

LARGE = 2**22
"""Past this many numbers in a stack, padding would cost more time than compiling does."""

TINY = 2**10
"""Runs of no more numbers than this take less time than it takes to start a program."""

# A dataset never changes, so it can pass through `jax.jit` as a constant.
jax.tree_util.register_static(Dataset)

_kept: WeakKeyDictionary[Dataset, Batch] = WeakKeyDictionary()


def pack(data: Dataset) -> Batch:
    """All the runs of `data` as NumPy arrays, each with the weight one."""
    runs = data.runs
    sizes = np.array(
        [(*run.opinions.shape, len(run.edges), run.edges.step is None) for run in runs]
    )
    steps, agents, edges, steady = sizes.T
    moves = np.maximum(steps - 1, 1)
    breadth, panels = 3 * agents + edges // np.where(steady, 1, moves), []
    for members in _classes(moves, breadth):
        shape = len(members), int(moves[members].max()), int(agents[members].max())
        small = shape[0] * shape[1] * breadth[members].max() < LARGE
        shape = (padded(shape[0]), padded(shape[1]), padded(max(shape[2], 16))) if small else shape
        if shape[1] * breadth[members].max() <= TINY:
            shape = max(shape[0], FEWEST_RUNS), *shape[1:]
        position = np.append(members, np.full(shape[0] - len(members), slots_for(len(runs))))
        own = [runs[at] for at in members]
        panels.append(_marked(_stack(own, position, *shape[1:], small), own))
    whole = len(runs), int(steps.max()), int(agents.max())
    return Batch(tuple(panels), np.ones(len(runs)), (), whole, len(data.kinds), traits=data.traits)


def kept(data: Dataset) -> Batch:
    """`pack(data)`, cached for as long as the dataset lives."""
    if data not in _kept:
        _kept[data] = pack(data)
    return _kept[data]


def lean_panels(batch: Batch) -> tuple[Panel, ...]:
    """Its stacks without the spare runs of a tiny study, for work that reads them very often."""
    runs = padded(len(batch.weight))
    return jax.tree.map(lambda part: part[:runs], batch.panels)


def unpack(data: Dataset, stacks: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Turn a `[run, ..., agent]` array for each panel into one for each run, less the padding."""
    by_position: dict[int, np.ndarray] = {}
    for panel, stack in zip(kept(data).panels, stacks, strict=True):
        by_position.update(zip(panel.position.tolist(), stack, strict=True))
    return [by_position[i][..., : len(run.agents)] for i, run in enumerate(data.runs)]


def stacked(panel: Panel, by_run: Sequence[np.ndarray], fill: Any) -> np.ndarray:
    """Turn an `[agent]` array for each run of a dataset into a padded one for a stack of them."""
    stack = np.full(panel.start.shape, fill)
    for slot, at in enumerate(panel.position[panel.position < len(by_run)]):
        stack[slot, : len(by_run[at])] = by_run[at]
    return stack


def batch_of(data: Dataset) -> Batch:
    """The batch that `Dataset.batch` returns. Posts that cannot be fitted are left out."""
    if not data.runs:
        raise InputError("This dataset has no runs to make a batch of.")
    batch, train = pack(data), np.array([run.split == "train" for run in data.runs])
    with suppress(InputError):
        batch = replace(batch, posts=pack(as_moves(data)).panels)
    return batch.weighted(train | ~train.any())


def _classes(moves: np.ndarray, breadth: np.ndarray) -> list[Int[np.ndarray, " member"]]:
    """Group runs so that a large one does not pad many small ones to its own size."""
    if len(moves) * moves.max() * breadth.max() < 4 * (moves @ breadth) + LARGE // 16:
        return [np.arange(len(moves))]
    orders = np.log2([moves, breadth]).astype(int) // 2
    _, label = np.unique(orders, axis=1, return_inverse=True)
    return [np.flatnonzero(label == each) for each in range(label.max() + 1)]


def _stack(
    runs: Sequence[Run], position: np.ndarray, moves: int, agents: int, small: bool
) -> Panel:
    opinions = np.full((len(position), moves + 1, agents), np.nan)
    kind = np.zeros((len(position), agents), np.int32)
    for slot, run in enumerate(runs):
        opinions[slot, : len(run.opinions), : len(run.agents)] = run.opinions
        if run.kinds is not None:
            kind[slot, : len(run.agents)] = run.kinds
    panel = Panel.of(opinions, kind, _graphs(runs, len(position), moves, agents, small), position)
    panel = panel if small else jax.tree.map(lendable, panel)
    if all(run.past is None for run in runs):
        return panel
    initial, start = np.full((2, *kind.shape), np.nan)
    for slot, run in enumerate(runs):
        initial[slot, : len(run.agents)], start[slot, : len(run.agents)] = run.initial, run.start
    present = ~np.isnan(initial)
    return replace(
        panel, initial=np.nan_to_num(initial), start=np.nan_to_num(start), present=present
    )


def _marked(panel: Panel, runs: Sequence[Run]) -> Panel:
    """With counts, framings and authors, where any run has them; and chances and questions."""

    def filled(name: str, fill: float) -> Any:
        values = np.full(panel.kind.shape, fill)
        for slot, run in enumerate(runs):
            values[slot, : len(run.agents)] = getattr(run, name)
        return values

    if any(run.stubborn is not None or run.responses for run in runs):
        panel = replace(panel, count=filled("counts", 1.0))
    if any(not isinstance(run.framing, float) or run.framing != 1 for run in runs):
        panel = replace(panel, framing=filled("framing", 1.0))
    tables = [run.responses.chances if run.responses else None for run in runs]
    if len(given := [each for each in tables if each is not None]) == len(runs):
        chances: Any = np.zeros((*panel.kind.shape, given[0].shape[1]))
        for slot, each in enumerate(given):
            chances[slot, : len(each)] = each
        panel = replace(panel, chances=chances)
    if runs[0].truth is not None:
        spare = [runs[0].question] * (len(panel.position) - len(runs))
        questions: Any = np.array([run.question for run in runs] + spare, np.int32)
        panel = replace(panel, question=questions)
    return panel if runs[0].authors is None else replace(panel, author=filled("authors", 0))


def _graphs(runs: Sequence[Run], slots: int, moves: int, agents: int, small: bool) -> tuple:
    """Each run's graph, or its graph at each step. A graph that changes stays as it last was."""
    lists, counts = [run.edges for run in runs], np.ones(slots, int)
    for slot, (run, each) in enumerate(zip(runs, lists, strict=True)):
        if each.step is not None:
            counts[slot] = max(each.step.max(initial=0) + 1, len(run.opinions) - 1)
    first, lengths = np.cumsum(counts) - counts, [len(each) for each in lists]
    graph = first[: len(runs)].repeat(lengths)
    if changing := counts.max() > 1:
        graph += np.concatenate(
            [np.zeros(len(e), int) if e.step is None else e.step for e in lists]
        )
    source = np.concatenate([each.source for each in lists])
    target = np.concatenate([each.target for each in lists])
    weight = np.concatenate([each.weight for each in lists], dtype=float)
    if len(weight) and not 1e-30 < weight.min() <= weight.max() < 1e30:
        weight = np.concatenate([_in_range(each.weight) for each in lists])
    room = (lambda rows: padded(max(int(rows), 32))) if small else int
    laid = lay_out((source, target, weight), graph, counts.sum(), agents, room)
    if not changing:
        return tuple(part[:, None] for part in laid)
    at = first[:, None] + np.minimum(np.arange(moves + 1), counts[:, None] - 1)
    return tuple(part[at] for part in laid)


def _in_range(weight: np.ndarray) -> np.ndarray:
    """Averages depend on ratios alone, so weights that would overflow or vanish are rescaled."""
    largest = weight.max(initial=0)
    return weight if 1e-30 < largest < 1e30 or not largest else weight / largest
