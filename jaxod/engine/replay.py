"""Recorded turns: the same posts in the same order and with the same feeds, with new scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxod.data.run import Run
from jaxod.engine.interventions import Interventions
from jaxod.engine.simulation import Agents, Updates, uniform
from jaxod.mapping import padded
from jaxod.models.graph import WIDTH, Readers
from jaxod.models.panel import Panel
from jaxod.models.post_log import NONE, PostLog, authors_of


class RecordedTurns(Updates):
    """The posts of a `PostLog`, padded. Its record is the score of each post, not a path."""

    score: Float[Any, "*run post"]
    counted: Bool[Any, "*run post"]
    author: Int[Any, "*run post"]
    step: Int[Any, "*run post"]
    initial: Float[Any, "*run post"]
    kind: Int[Any, "*run post"]
    own: Int[Any, "*run post window"]
    feed: Int[Any, "*run post feed"]

    @classmethod
    def of(cls, runs: Sequence[Run], logs: Sequence[PostLog], panel: Panel) -> RecordedTurns:
        """Those of the runs in a stack."""
        members = panel.position[panel.position < len(runs)]
        length = padded(max(64, *(len(logs[at].score) + 1 for at in members)))
        window = max(logs[at].own.shape[1] for at in members)
        feed = WIDTH * padded(-(-max(logs[at].feed.shape[1] for at in members) // WIDTH))

        def columns(run: Run, log: PostLog) -> tuple[np.ndarray, ...]:
            step = log.time.clip(0, panel.moves - 1).astype(int)
            return (
                log.score,
                log.counted,
                log.author,
                step,
                *authors_of(run, log),
                log.own,
                log.feed,
            )

        def stacked(parts: Sequence[np.ndarray], *width: int) -> np.ndarray:
            stack = np.full(
                (len(panel.position), length, *width), NONE * len(width), parts[0].dtype
            )
            for slot, part in zip(stack, parts, strict=False):
                slot[tuple(map(slice, part.shape))] = part
            return stack

        *plain, own, shown = zip(*(columns(runs[at], logs[at]) for at in members), strict=True)
        parts: Any = *map(stacked, plain), stacked(own, window), stacked(shown, feed)
        return cls(panel.moves, *parts)

    def cost(self, panel: Panel) -> tuple[float, int]:
        return self.feed[0].size, self.score.shape[-1]

    def __call__(
        self, agents: Agents, run: Panel, interventions: Interventions, key: Array
    ) -> tuple[Array, Array]:
        responses, framing = uniform(key, self.score.shape), jnp.ravel(run.graph(0).framing)[0]

        def write(post: Array, scores: Array) -> Array:
            own, feed = self.own[post], self.feed[post]
            written, everyone = own != NONE, jnp.append(post, feed)
            window = jnp.where(written.any(), scores[own].mean(where=written), self.initial[post])
            graph = Readers.one(feed != NONE, self.kind[everyone], framing)
            z, z0 = jnp.append(window, scores[feed]), self.initial[everyone]
            who = self.author[everyone]
            (score,) = agents.respond(self.step[post], who, z, z0, graph, responses[post, None])
            return scores.at[post].set(jnp.where(self.counted[post], score, scores[post]))

        return jax.lax.fori_loop(0, len(self.score), write, self.score), jnp.zeros(2, int)
