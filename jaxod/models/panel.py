"""Runs as arrays of a fixed shape, which compiled code can map over."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxod.models.graph import Graph

WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
"""Compiler options for passes that are mostly exponentials: use AVX-512 where a CPU has it."""


class Panel(eqx.Module):
    """One run, padded with agents and steps that are never known; or a stack of such runs.

    Missing opinions are stored as zero, and marked in `known`. The `period` axis has one entry
    for a graph that never changes, and otherwise one for each step.
    """

    opinions: Float[Array, "*run step agent"]
    known: Bool[Array, "*run step agent"]
    initial: Float[Array, "*run agent"]
    start: Float[Array, "*run agent"]
    present: Bool[Array, "*run agent"]
    kind: Int[Array, "*run agent"]
    source: Int[Array, "*run period width row"]
    weight: Float[Array, "*run period width row"]
    target: Int[Array, "*run period row"]
    position: Int[Array, "*run"]

    @property
    def moves(self) -> int:
        """How many steps have a next one."""
        return self.opinions.shape[-2] - 1

    def scan(self, move: Callable[[Any, Array], Any], state: Any, steps: int | None = None) -> Any:
        """`lax.scan` of `move(state, t)` over the run's moves, or over `steps` of them."""

        # t is counted, not sliced from a range: in JAX 0.10, fusing that slice with the ones
        # that vmap makes can fail to compile on the CPU, through a clash of names.
        def counting(carry: tuple, _: None) -> tuple[tuple, Any]:
            state, output = move(*carry)
            return (state, carry[1] + 1), output

        length = self.moves if steps is None else steps
        (state, _), outputs = jax.lax.scan(counting, (state, jnp.uint32(0)), length=length)
        return state, outputs

    def graph(self, t: Int[ArrayLike, ""]) -> Graph:
        """The graph of the move out of step `t`. The last one holds for all later moves."""
        periods = len(self.target)
        at = jnp.minimum(t, periods - 1) if periods > 1 else 0
        return Graph(self.source[at], self.weight[at], self.target[at], self.kind, self.present)

    def counted(self, t: Int[ArrayLike, ""]) -> Bool[Array, " agent"]:
        """The agents with an opinion at both ends of the move out of step `t`."""
        return self.known[t] & self.known[t + 1]

    def map(self, function: Callable[..., Any], copies: int = 1, *more: Array) -> Any:
        """Apply `function` to each run of a stack, to as many at once as suits the device.

        `copies` is how many numbers the function holds for each edge. `more` are further
        arguments, with an entry for each run.
        """
        room = 2**18 if jax.default_backend() == "cpu" else 2**24
        runs, _, width, rows = self.source.shape
        most = max(1, min(runs, room // (width * rows * copies)))
        # A remainder would be compiled a second time.
        together = next(size for size in range(most, 0, -1) if runs % size == 0)
        batch = together if together > 1 else None
        return jax.lax.map(lambda each: function(*each), (self, *more), batch_size=batch)


Panels = tuple[Panel, ...]
"""A dataset's runs, in one stack for each class of size."""


def per_run(function: Callable[[Panel], Any], panels: Panels, copies: int = 1) -> Any:
    """The results of `function` on every run, in the dataset's order and then on the padding."""
    results = [panel.map(function, copies) for panel in panels]
    if len(panels) == 1:
        return results[0]
    order = jnp.argsort(jnp.concatenate([panel.position for panel in panels]))
    return jax.tree.map(lambda *parts: jnp.concatenate(parts)[order], *results)
