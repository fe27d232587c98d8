"""From arrays and graphs in memory to a `Dataset`, without pandas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NoReturn

import numpy as np

from jaxod.data.dataset import Dataset
from jaxod.data.problems import InputError, some
from jaxod.data.run import Edges, Run
from jaxod.data.scales import checked_scale, rescale, within_range


def from_arrays(
    opinions: Any,
    adjacency: Any,
    scale: Sequence[float] | None,
    split: Any,
    agents: Any,
    kinds: Any,
    names: Any,
    labels: Any,
) -> Dataset:
    """See `Dataset.from_arrays`."""
    low, high = checked_scale(scale)
    panels = _panels(opinions, low, high)
    count = len(panels)
    runs = _names(names, count, "names")
    splits = _each(split if split is not None else "train", count, "split", 0)
    if wrong := set(splits) - {"train", "test"}:
        raise InputError(f"A split is 'train' or 'test', not {some(sorted(map(str, wrong)))}.")
    graphs = _each(
        adjacency,
        count,
        "adjacency",
        2 + (count == 1 and _depth(adjacency) == 3 and len(adjacency) > 1),
    )
    members = _each(agents, count, "agents", 1)
    sorts = [
        None if k is None else np.asarray(k).astype(str) for k in _each(kinds, count, "kinds", 1)
    ]
    kind_names = np.unique(np.concatenate([[], *(k for k in sorts if k is not None)]))
    columns = {key: _each(values, count, key, 0) for key, values in (labels or {}).items()}
    shared: dict[tuple[int, int, int], tuple[np.ndarray, Edges]] = {}
    built = []
    for at, panel in enumerate(panels):
        steps, size = panel.shape
        key = (id(graphs[at]), id(members[at]), size)
        if key not in shared:
            shared[key] = _graph(graphs[at], members[at], size)
        people, edges = shared[key]
        if edges.step is not None and len(graphs[at]) not in (steps - 1, steps):
            raise InputError(
                f"A changing adjacency has a matrix for each of the {steps - 1} moves, "
                f"not {len(graphs[at])}. Check that opinions are [run, step, agent]."
            )
        kind = sorts[at]
        if kind is not None and len(kind) != size:
            raise InputError(f"kinds has {len(kind)} entries. Give one for each of {size} agents.")
        built.append(
            Run(
                runs[at],
                people,
                range(steps),
                panel,
                edges,
                splits[at],
                {key: str(values[at]) for key, values in columns.items()},
                None if kind is None else np.searchsorted(kind_names, kind).astype(np.int32),
            )
        )
    return Dataset(tuple(built), (low, high), kinds=tuple(kind_names.tolist()))


def _depth(value: Any) -> int:
    """How many axes a value has, going by its first entries. A graph has two."""
    if hasattr(value, "is_directed"):
        return 2
    if isinstance(value, list | tuple | range) or getattr(value, "dtype", None) == np.dtype(object):
        return 1 + (_depth(next(iter(value))) if len(value) else 0)
    return getattr(value, "ndim", 0)


def _each(value: Any, runs: int, name: str, depth: int) -> list[Any]:
    """A value for each run, from those or from one, of `depth` axes, for all."""
    if value is None or _depth(value) <= depth:
        return [value] * runs
    if len(value) != runs:
        raise InputError(f"{name} has {len(value)} entries. Give one for each of the {runs} runs.")
    return list(value if isinstance(value, list | tuple) else np.asarray(value))


def _floats(values: Any, name: str) -> np.ndarray:
    try:
        return (
            np.ma.filled(values.astype(float), np.nan)
            if np.ma.isMA(values)
            else np.asarray(values, float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should be an array of numbers ({error}).") from None


def _panels(opinions: Any, low: float, high: float) -> list[np.ndarray]:
    depth = _depth(opinions)
    ragged = depth == 3 and getattr(opinions, "ndim", 0) != 3
    panels: list[np.ndarray] = []
    for at, block in enumerate(opinions if ragged else [opinions]):
        values = _floats(block, "opinions")
        if values.ndim not in ((2,) if ragged else (2, 3)) or not values.size:
            raise InputError(
                f"opinions should be [run, step, agent] or [step, agent], not of shape {values.shape}."
            )
        refuse = partial(_refuse, f"opinions[{at}]" if ragged else "opinions", values)
        mapped = within_range(rescale(values, low, high), values, (low, high), refuse)
        panels += list(mapped) if mapped.ndim == 3 else [mapped]
    return panels


def _refuse(name: str, values: np.ndarray, bad: np.ndarray, problem: str) -> NoReturn:
    at = np.unravel_index(bad.argmax(), bad.shape)
    advice = problem.replace("--scale LO HI", "scale=(low, high)").split(", or use")[0]
    raise InputError(f"{name}{list(map(int, at))} = {values[at]:g} {advice}.")


@lru_cache(maxsize=4)
def _numbered(size: int) -> np.ndarray:
    names = np.array(list(map(str, range(size))), object)
    names.flags.writeable = False
    return names


def _names(given: Any, size: int, name: str) -> np.ndarray:
    if given is None:
        return _numbered(size)
    names = [str(each) for each in given]
    if len(names) != size:
        raise InputError(f"{name} has {len(names)} entries, but the opinions call for {size}.")
    if len(set(names)) != size:
        twice = (each for each, count in Counter(names).items() if count > 1)
        raise InputError(f"{name} repeats {some(twice)}. Make each name different.")
    return np.array(names, object)


def _graph(graph: Any, agents: Any, size: int) -> tuple[np.ndarray, Edges]:
    """The agents' names, and the edges of a graph or of a sequence of graphs."""
    changing = _depth(graph) == 3
    first = graph[0] if changing else graph
    # Nodes 0 to n − 1 are positions, in whatever order they entered the graph.
    if hasattr(first, "is_directed") and agents is None and not set(first) <= set(range(size)):
        agents = _names(first, size, "The graph's list of nodes")
    names = _names(agents, size, "agents")
    if not changing:
        return names, Edges(*_edges(graph, names))
    parts = [_edges(each, names) for each in graph]
    step = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part[0]) for part in parts])
    source, target, weight = map(np.concatenate, zip(*parts, strict=True))
    return names, Edges(source, target, weight, step)


def _edges(graph: Any, names: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = len(names)
    if graph is None:
        return np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0)
    if hasattr(graph, "is_directed"):
        graph = _matrix_of(graph, names)
    elif not hasattr(graph, "tocoo"):
        graph = _floats(graph, "adjacency")
    if graph.shape != (size, size):
        raise InputError(
            f"adjacency has shape {graph.shape}, but the opinions have {size} agents. "
            "Check that they are [run, step, agent] or [step, agent]."
        )
    if isinstance(graph, np.ndarray):
        target, source = np.nonzero(graph)
        weight = graph[target, source]
    else:
        entries = graph.tocoo(copy=False)
        target, source, weight = entries.row, entries.col, entries.data.astype(float)
    if (bad := ~np.isfinite(weight) | (weight < 0)).any():
        at = bad.argmax()
        raise InputError(
            f"adjacency[{target[at]}, {source[at]}] = {weight[at]:g}. "
            "A weight is a rate of hearing: make it finite, and 0 or more."
        )
    keep = slice(None) if weight.all() else weight > 0
    return source[keep].astype(np.int32), target[keep].astype(np.int32), weight[keep]


def _matrix_of(graph: Any, names: np.ndarray) -> Any:
    """A[i, j] is the weight of the edge j → i."""
    from scipy import sparse

    position: dict[Any, int] = {name: at for at, name in enumerate(names)}
    if not all(str(node) in position for node in graph):
        if not set(graph) <= set(range(len(names))):
            strangers = (node for node in graph if str(node) not in position)
            raise InputError(f"The graph's nodes {some(strangers)} are not among the agents.")
        position = {str(at): at for at in range(len(names))}
    arcs = graph.to_directed(as_view=True).edges(data="weight", default=1)
    rows = _floats([(position[str(u)], position[str(v)], w) for u, v, w in arcs], "The weights")
    source, target, weight = rows.reshape(-1, 3).T
    return sparse.coo_array((weight, (target.astype(int), source.astype(int))), (len(names),) * 2)
