"""Runs as a pytree of arrays: what `solve`, `loss` and `rollout` take."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from jaxod.data.dataset import Traits
from jaxod.data.errors import InputError
from jaxod.mapping import Tree, padded, summed
from jaxod.models.panel import Panel, is_traced, lay_out, namespace

FEWEST_RUNS = 12
"""Tiny runs are padded to so many, so that a study and its parts share their compiled code."""


def slots_for(runs: int) -> int:
    """How many weights a `bare` batch of so many runs has. Padding has this for its position."""
    return padded(max(runs, FEWEST_RUNS))


class Batch(Tree):
    """Runs with a weight for each. It passes through `jax.jit`, `jax.vmap` and `jax.grad`.

    Make one with `from_arrays`, `from_edges` or `Dataset.batch`.

    Attributes:
        panels: the runs, in one stack for each class of size.
        weight: how many times each run counts in a loss or a fit.
        posts: the same runs with a move for each post, where they have posts and feeds.
        shape: the number of runs, and the most steps and agents of any.
        kinds: the number of kinds of agent; zero in an unmixed population.
        dense: whether every pair of agents is listed as an edge, since the matrix was traced.
        traits: those of the dataset that it was made from.
    """

    panels: tuple[Panel, ...]
    weight: Float[Any, " run"]
    posts: tuple[Panel, ...] = ()
    shape: tuple[int, ...] = eqx.field(static=True, default=())
    kinds: int = eqx.field(static=True, default=0)
    dense: bool = eqx.field(static=True, default=False)
    traits: Traits = eqx.field(static=True, default=Traits())

    @classmethod
    def from_arrays(
        cls,
        opinions: Float[ArrayLike, "run step agent"],
        adjacency: Float[ArrayLike, "*run agent agent"],
        *,
        kinds: Int[np.ndarray, "*run agent"] | None = None,
    ) -> Batch:
        """Make a batch from opinions and an adjacency matrix, either of which may be traced.

        Args:
            opinions: `[run, step, agent]` in [−1, 1], NaN where missing.
            adjacency: the rates `[i, j]` at which i hears j, for all runs or for each. A traced
                matrix makes an edge of every pair, so give a large graph to `from_edges`.
            kinds: each agent's kind, numbered from 0, for a mixed population.

        Returns:
            The runs, each with the weight 1.

        Example:
            jax.grad(lambda z: jaxod.solve(Batch.from_arrays(z, ties)).params.gamma)(opinions)
        """
        opinions, adjacency = _array(opinions), _array(adjacency)
        runs, _, agents = _shape(opinions)
        if adjacency.shape not in ((agents, agents), (runs, agents, agents)):
            raise InputError(
                f"adjacency has the shape {adjacency.shape}. For these opinions give "
                f"{(agents, agents)}, or {(runs, agents, agents)} for a graph in each run."
            )
        stack, dense = adjacency.reshape(-1, agents, agents), is_traced(adjacency)
        graph, target, source = np.nonzero(np.ones(stack.shape) if dense else stack)
        edges = source, target, stack[graph, target, source]
        return replace(_assembled(opinions, edges, graph, len(stack), kinds), dense=dense)

    @classmethod
    def from_edges(
        cls,
        opinions: Float[ArrayLike, "run step agent"],
        source: Int[ArrayLike, "*run edge"],
        target: Int[ArrayLike, "*run edge"],
        weight: Float[ArrayLike, "*run edge"] = 1.0,
        *,
        kinds: Int[np.ndarray, "*run agent"] | None = None,
    ) -> Batch:
        """Make a batch from opinions and a list of edges, for all runs or for each.

        Repeated edges add up. Self-loops are ignored, so they can pad a shorter list.

        Args:
            opinions: `[run, step, agent]` in [−1, 1], NaN where missing.
            source: the position of the agent who is heard on each edge.
            target: the position of the agent who hears.
            weight: the rate of hearing on each edge.
            kinds: each agent's kind, numbered from 0, for a mixed population.

        Returns:
            The runs, each with the weight 1.
        """
        opinions, edges = (
            _array(opinions),
            [_array(source, None), _array(target, None), _array(weight)],
        )
        runs, _, agents = _shape(opinions)
        shapes = [part.shape for part in edges]
        shape = max(shapes, key=len)
        if not shape or shape[:-1] not in ((), (runs,)) or {*shapes} - {(), shape, shape[-1:]}:
            raise InputError(
                f"source, target and weight have the shapes {shapes}. Give each as [edge], or as "
                f"[run, edge] for the {runs} runs."
            )
        for ends in edges[:2]:
            wrong = ends.dtype.kind not in "iu"
            if ends.size and (
                wrong or not (is_traced(ends) or 0 <= ends.min() <= ends.max() < agents)
            ):
                raise InputError(f"source and target are whole numbers from 0 to {agents - 1}.")
        source, target, weight = (namespace(p).broadcast_to(p, shape).ravel() for p in edges)
        graphs = runs if len(shape) == 2 else 1
        edges = [source.astype(np.int32), target.astype(np.int32), weight]
        return _assembled(
            opinions, tuple(edges), np.arange(graphs).repeat(shape[-1]), graphs, kinds
        )

    def weighted(self, weight: Float[ArrayLike, " run"]) -> Batch:
        """Give the runs other weights. A bootstrap resample is one vector of counts.

        Args:
            weight: how many times each run counts.

        Returns:
            A batch of the same runs, with those weights.
        """
        weight = _array(weight)
        if weight.shape != self.weight.shape:
            raise InputError(
                f"Give a weight for each run: {self.weight.shape}, not {weight.shape}."
            )
        return replace(self, weight=weight)

    def bare(self) -> Batch:
        """Drop the static fields, so that batches of like size share compiled code.

        Returns:
            A batch with only the panels, and the weights padded with zeros.
        """
        spare = np.zeros(slots_for(len(self.weight)) - len(self.weight))
        return Batch(self.panels, namespace(self.weight).append(self.weight, spare))

    def trimmed(self) -> Batch:
        """Drop the padding, for data on which it would cost more than compiling anew.

        Returns:
            The `bare` batch, without spare runs, steps and agents.
        """
        return Batch(tuple(panel.cut(*self.shape) for panel in self.panels), self.bare().weight)

    def weights_of(self, panel: Panel) -> Float[Array, " run"]:
        """Look up the weights of one stack of runs.

        Args:
            panel: one of `panels`.

        Returns:
            The weight of each of its runs; zero for its padding.
        """
        return jnp.asarray(self.weight).at[panel.position].get(mode="fill", fill_value=0)

    def total(self, function: Callable[[Panel], Any], copies: int = 1) -> Any:
        """Add up a function over the runs.

        Args:
            function: takes one run, and gives a pytree of arrays.
            copies: how many copies of a run's edges it holds at once, for the memory budget.

        Returns:
            The sum of its results, each times its run's weight.
        """

        def weigh(panel: Panel) -> Any:
            weights = self.weights_of(panel)
            return jax.tree.map(lambda x: jnp.tensordot(weights, x, 1), panel.map(function, copies))

        return summed(jax.tree.map(lambda *parts: sum(parts), *map(weigh, self.panels)))

    def per_run(self, function: Callable[[Panel], Any], copies: int = 1) -> Any:
        """Map a function over the runs.

        Args:
            function: takes one run, and gives a pytree of arrays that are zero for an empty run.
            copies: how many copies of a run's edges it holds at once, for the memory budget.

        Returns:
            Its results, stacked along a first axis in the order of `weight`.
        """
        position = jnp.concatenate([panel.position for panel in self.panels])

        def gather(*parts: Array) -> Array:
            blank = jnp.zeros((len(self.weight), *parts[0].shape[1:]), parts[0].dtype)
            return blank.at[position].add(jnp.concatenate(parts), mode="drop")

        return summed(jax.tree.map(gather, *(panel.map(function, copies) for panel in self.panels)))


def _array(values: Any, dtype: type | None = float) -> Any:
    if is_traced(*jax.tree.leaves(values)):
        return jnp.asarray(values, dtype)
    try:
        return np.array(values, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A Batch is made from arrays of numbers ({error}). For ragged runs, sparse matrices "
            "and networkx graphs, use Dataset.from_arrays(...).batch()."
        ) from error


def _shape(opinions: Any) -> tuple[int, ...]:
    if opinions.ndim != 3 or not opinions.size:
        raise InputError(f"opinions has the shape {opinions.shape}; give [run, step, agent].")
    # Noise or a nudge may carry an opinion a little past the end of its scale.
    if not is_traced(opinions) and (np.abs(opinions) > 2).any():
        raise InputError("A Batch takes opinions on the scale [−1, 1]. Rescale them first.")
    return opinions.shape


def _assembled(opinions: Any, edges: tuple, graph: np.ndarray, graphs: int, kinds: Any) -> Batch:
    runs, _, agents = opinions.shape
    if not is_traced(edges[2]) and not (np.isfinite(edges[2]) & (edges[2] >= 0)).all():
        raise InputError("A weight is a rate of hearing: make it finite, and 0 or more.")
    kind = np.zeros(agents, int) if kinds is None else np.asarray(kinds)
    if (
        kind.dtype.kind not in "iu"
        or kind.min() < 0
        or kind.shape not in ((agents,), (runs, agents))
    ):
        raise InputError(f"kinds should number the kind of each of the {agents} agents, from 0.")
    laid = tuple(
        namespace(part).broadcast_to(part[:, None], (runs, 1, *part.shape[1:]))
        for part in lay_out(edges, graph, graphs, agents, padded)
    )
    kind = np.broadcast_to(kind.astype(np.int32), (runs, agents))
    panel = Panel.of(opinions, kind, laid, np.arange(runs))
    count = 0 if kinds is None else int(kind.max()) + 1
    return Batch((panel,), np.ones(runs), shape=opinions.shape, kinds=count)
