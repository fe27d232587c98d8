"""From a dataset to panels, padded to a few sizes so that new data seldom compiles new code."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxod.data.dataset import Dataset
from jaxod.data.run import Edges, Run
from jaxod.models.graph import WIDTH
from jaxod.models.panel import Panel, Panels

LARGE = 2**22
"""Past this many numbers in a stack, padding would cost more time than compiling does."""

# A dataset never changes, so it can pass through `jax.jit` as a constant.
jax.tree_util.register_static(Dataset)


class Rows(NamedTuple):
    """One graph, laid out as `Graph` stores it."""

    source: Int[np.ndarray, "width row"]
    weight: Float[np.ndarray, "width row"]
    target: Int[np.ndarray, " row"]


_panels: WeakKeyDictionary[Dataset, Panels] = WeakKeyDictionary()
_rows: WeakKeyDictionary[Edges, list[Rows]] = WeakKeyDictionary()


def padded(size: int) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24, … that holds `size`."""
    power = 1 << max(size - 1, 0).bit_length()
    return 3 * power // 4 if power > 2 and 4 * size <= 3 * power else power


def pack(data: Dataset) -> Panels:
    """The runs of `data` as NumPy panels. They are kept for as long as the dataset is."""
    if data not in _panels:
        _panels[data] = pack_runs(data.runs)
    return _panels[data]


def pack_runs(runs: Sequence[Run], multiple: int = 1) -> Panels:
    """Stack runs of like size, with a number of runs in each stack that `multiple` divides."""
    graphs = [_periods(run) for run in runs]
    sizes = np.array([_size(run, periods) for run, periods in zip(runs, graphs, strict=True)])
    panels, spare = [], len(runs)
    for members in _classes(sizes):
        count, shape = len(members), sizes[members].max(axis=0).tolist()
        moves, agents, rows, changing = shape
        if count * moves * (agents + WIDTH * rows) < LARGE:
            count, moves = padded(count), padded(moves)
            agents, rows = padded(max(agents, 16)), padded(max(rows, 32))
        count += -count % multiple
        position = np.concatenate([members, spare + np.arange(count - len(members))])
        spare += count - len(members)
        panel = _blank(position, moves + 1, agents, moves + 1 if changing else 1, rows)
        for slot, member in enumerate(members):
            _fill(panel, slot, runs[member], graphs[member])
        panels.append(Panel(**panel))
    return tuple(panels)


def unpack(data: Dataset, stacks: Sequence[Any]) -> list[np.ndarray]:
    """Turn a `[run, ..., agent]` array for each panel into one for each run, less the padding."""
    by_position: dict[int, np.ndarray] = {}
    for panel, stack in zip(pack(data), stacks, strict=True):
        by_position.update(zip(panel.position.tolist(), np.asarray(stack), strict=True))
    return [by_position[i][..., : len(run.agents)] for i, run in enumerate(data.runs)]


def _size(run: Run, periods: list[Rows]) -> tuple[int, int, int, bool]:
    steps, agents = run.opinions.shape
    rows = max(len(graph.target) for graph in periods)
    return max(steps - 1, 1), agents, max(rows, 1), len(periods) > 1


def _classes(sizes: Int[np.ndarray, "run 4"]) -> list[Int[np.ndarray, " member"]]:
    """Group runs so that a large one does not pad many small ones to its own size."""
    moves, breadth = sizes[:, 0], sizes[:, 1] + WIDTH * sizes[:, 2]
    if len(sizes) * moves.max() * breadth.max() < 4 * (moves @ breadth) + LARGE // 16:
        return [np.arange(len(sizes))]
    orders = np.log2([moves, breadth]).astype(int) // 2
    _, label = np.unique(orders, axis=1, return_inverse=True)
    return [np.flatnonzero(label == each) for each in range(label.max() + 1)]


def _blank(position: np.ndarray, steps: int, agents: int, periods: int, rows: int) -> dict:
    runs = len(position)
    return {
        "opinions": np.zeros((runs, steps, agents)),
        "known": np.zeros((runs, steps, agents), bool),
        "initial": np.zeros((runs, agents)),
        "start": np.zeros((runs, agents)),
        "present": np.zeros((runs, agents), bool),
        "kind": np.zeros((runs, agents), np.int32),
        "source": np.zeros((runs, periods, WIDTH, rows), np.int32),
        "weight": np.zeros((runs, periods, WIDTH, rows)),
        "target": np.zeros((runs, periods, rows), np.int32),
        "position": position.astype(np.int32),
    }


def _fill(panel: dict, slot: int, run: Run, periods: list[Rows]) -> None:
    steps, agents = run.opinions.shape
    known, initial = ~np.isnan(run.opinions), run.initial
    present = ~np.isnan(initial)
    panel["known"][slot, :steps, :agents] = known
    panel["present"][slot, :agents] = present
    np.copyto(panel["opinions"][slot, :steps, :agents], run.opinions, where=known)
    np.copyto(panel["initial"][slot, :agents], initial, where=present)
    np.copyto(panel["start"][slot, :agents], run.start, where=present)
    if run.kinds is not None:
        panel["kind"][slot, :agents] = run.kinds
    for period in range(panel["target"].shape[1]):
        graph = periods[min(period, len(periods) - 1)]
        rows = len(graph.target)
        panel["source"][slot, period, :, :rows] = graph.source
        panel["weight"][slot, period, :, :rows] = graph.weight
        panel["target"][slot, period, :rows] = graph.target


def _periods(run: Run) -> list[Rows]:
    """The run's graph, or its graph at each step, without self-loops."""
    if run.edges not in _rows:
        loops = run.edges.source == run.edges.target
        edges = run.edges.where(~loops) if loops.any() else run.edges
        if edges.step is None:
            _rows[run.edges] = [_lay_out(edges)]
        else:
            order = np.argsort(edges.step, kind="stable")
            ends = np.cumsum(np.bincount(edges.step))[:-1]
            _rows[run.edges] = [_lay_out(edges.where(part)) for part in np.split(order, ends)]
    periods = _rows[run.edges]
    silent = len(run.opinions) - 1 - len(periods)
    if run.edges.step is not None and silent > 0:
        return periods + [_lay_out(run.edges.where(np.arange(0)))] * silent
    return periods


def _lay_out(edges: Edges) -> Rows:
    order = np.argsort(edges.target, kind="stable")
    degree = np.bincount(edges.target)
    rows = -(-degree // WIDTH)
    unused = WIDTH * rows - degree
    slot = np.arange(len(edges)) + np.repeat(np.cumsum(unused) - unused, degree)
    source, weight = np.zeros(WIDTH * rows.sum(), np.int32), np.zeros(WIDTH * rows.sum())
    source[slot], weight[slot] = edges.source[order], edges.weight[order]
    target = np.repeat(np.arange(len(rows), dtype=np.int32), rows)
    return Rows(source.reshape(-1, WIDTH).T, weight.reshape(-1, WIDTH).T, target)
