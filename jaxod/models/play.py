"""Playing any model forward by chance, with some agents held: in steps, or turn by turn."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int
from scipy.special import ndtr

from jaxod.data.answers import memberships
from jaxod.models.graph import WIDTH, Graph, OneReader
from jaxod.models.model import Model
from jaxod.models.panel import Panel
from jaxod.models.personal import for_agents


class Cues(NamedTuple):
    """A run's holds as arrays. `opinion` is NaN for the agents that a hold leaves alone."""

    opinion: Float[Array, "hold agent"]
    span: Float[Array, "hold 2"]
    new: Bool[Array, " agent"]

    def held(self, first: ArrayLike, last: ArrayLike) -> Float[Array, " agent"]:
        """The opinion of each agent who is held from one step to another; else NaN."""
        active = (self.span[:, :1] <= first) & (last <= self.span[:, 1:])
        return jnp.nanmax(jnp.where(active, self.opinion, jnp.nan), axis=0)

    def pinned(self, z: Float[Array, " agent"], t: ArrayLike) -> Float[Array, " agent"]:
        """The opinions at a step, with the held ones put in place."""
        held = self.held(t, t)
        return jnp.where(jnp.isnan(held), z, held)

    def graph(self, run: Panel, t: Array) -> Graph:
        """The graph of a move, without the newcomers who have yet to come, or have left."""
        return run.graph(t, run.present & ~(self.new & jnp.isnan(self.held(t, t + 1))))


class Chance(eqx.Module):
    """Draws a next opinion from one uniform number, so that two plays can share their luck.

    Its mean is always the model's `step`. So a Gaussian shock, which has to be clipped to [−1, 1],
    is centred where clipping brings the mean back: `centres[i]` gives `means[i]`.
    """

    shock: float
    centres: Float[np.ndarray, " knot"]
    means: Float[np.ndarray, " knot"]
    answers: int = eqx.field(static=True)

    @classmethod
    def of(cls, shock: float, answers: int = 0) -> Chance:
        shock = max(shock, 1e-13)
        centres = np.sort(np.add.outer([-1, 1], shock * np.linspace(-6, 6, 97)), axis=None)

        def excess(x: np.ndarray) -> np.ndarray:  # the mean of max(x + ε, 0)
            return x * ndtr(x) + np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)

        means = shock * (excess((centres + 1) / shock) - excess((centres - 1) / shock)) - 1
        return cls(shock, centres, np.maximum.accumulate(means), answers)

    def expect(self, model: Model, z: Array, z0: Array, graph: Graph) -> Float[Array, "agent ..."]:
        """What `draw` takes: each agent's chance of each answer, or else its mean next opinion."""
        if hasattr(model, "probabilities"):
            return model.probabilities(z, z0, graph)
        mean = model.step(z, z0, graph)
        return memberships(jnp.clip(mean, -1, 1), self.answers) if self.answers else mean

    def draw(self, expected: Array, luck: Array) -> Array:
        """The next opinions, from a number in (0, 1) for each."""
        if self.answers:
            passed = jnp.cumsum(expected, axis=-1)[..., :-1] < luck[..., None]
            return passed.sum(axis=-1) * 2 / (self.answers - 1) - 1
        centre = jnp.interp(expected, self.means, self.centres)
        return jnp.clip(centre + self.shock * jax.scipy.special.ndtri(luck), -1, 1)


class Feeds(eqx.Module):
    """How turns are taken.

    Attributes:
        size: how many items a feed has; None where all neighbours are heard, by weight.
        window: how many of its own posts make up an agent's opinion.
        pool: how many of a neighbour's latest posts a feed is drawn from. With 0 it is drawn
            from their opinions, which are there before anybody has posted.
        rows, turns: room for an agent's rows of edges, and for the turns of a step.
    """

    size: int | None = eqx.field(static=True)
    window: int = eqx.field(static=True)
    pool: int = eqx.field(static=True)
    rows: int = eqx.field(static=True)
    turns: int = eqx.field(static=True)


class Clock(NamedTuple):
    """How many turns each step has, the most that it has in any sample, and among how many."""

    turns: Int[Array, " step"]
    most: Int[Array, " step"]
    agents: Int[Array, ""]


class Play(eqx.Module):
    """The rules of a play.

    Attributes:
        reading: the error with which opinions are measured, if the fit has found any.
        usual: the range of the feeds' means that the fit has seen.
    """

    chance: Chance
    reading: Chance | None
    feeds: Feeds | None
    usual: Float[np.ndarray, "2"]
    steps: int = eqx.field(static=True)

    def __call__(
        self,
        model: Model,
        run: Panel,
        cues: Cues,
        clock: Clock,
        key: Array,
        watch: Callable[[Array], Array],
    ) -> tuple[Float[Array, "step ..."], Float[Array, "2"]]:
        """What `watch` sees at each step, 0 included; and how many feeds were unusual, of all."""
        start, feeds = cues.pinned(run.start, 0), self.feeds
        depth = max(feeds.window, feeds.pool) if feeds else 1
        posts = jnp.tile(start[:, None], depth), jnp.zeros(len(start), int)

        def move(state: tuple, t: Array) -> tuple[tuple, tuple]:
            z, posts = state
            graph, luck = cues.graph(run, t), jax.random.fold_in(key, t)
            held = cues.held(t, t + 1)
            if feeds is None:
                z, tally = self._together(model, z, run.initial, graph, held, luck)
            else:
                now = Clock(clock.turns[t], clock.most[t], clock.agents)
                z, posts, tally = self._in_turns(
                    model, z, posts, run.initial, graph, held, now, luck
                )
            z = seen = cues.pinned(z, t + 1)
            if self.reading is not None:
                seen = self.reading.draw(z, _uniform(jax.random.fold_in(luck, 2**31), z.shape))
            return (z, posts), (watch(seen), tally)

        path, tally = run.scan(move, (start, posts), self.steps)[1]
        return jnp.concatenate([watch(start)[None], path]), tally.sum(axis=0)

    def _tally(self, z: Array, graph: Graph, free: Array) -> Bool[Array, "agent 2"]:
        heard, hears = z + graph.average(graph.gaps(z)), free & (graph.total(1.0) > 0)
        return jnp.stack([hears & ((heard < self.usual[0]) | (heard > self.usual[1])), hears], -1)

    def _together(
        self, model: Model, z: Array, z0: Array, graph: Graph, held: Array, key: Array
    ) -> tuple[Array, Array]:
        moved = self.chance.draw(self.chance.expect(model, z, z0, graph), _uniform(key, z.shape))
        return moved, self._tally(z, graph, graph.present & jnp.isnan(held)).sum(axis=0)

    def _in_turns(
        self,
        model: Model,
        z: Array,
        posts: tuple[Array, Array],
        z0: Array,
        graph: Graph,
        held: Array,
        clock: Clock,
        key: Array,
    ) -> tuple[Array, tuple[Array, Array], Array]:
        feeds = self.feeds
        assert feeds is not None
        sources, weights = _lists(graph, feeds.rows)
        lots = _uniform(key, (feeds.turns, 2))

        def turn(at: Array, state: tuple) -> tuple:
            z, (texts, written), tally = state
            who = (lots[at, 0] * clock.agents).astype(int)
            taken = (at < clock.turns) & graph.present.at[who].get(mode="fill", fill_value=False)
            source, weight = sources[who], weights[who]
            heard = z[source]
            if feeds.pool:
                there = jnp.arange(feeds.pool) < written[source][:, None]
                heard, weight = texts[source, : feeds.pool], weight[:, None] * there
                source = jnp.repeat(source, feeds.pool)
            if feeds.size is not None:
                shown, weight = _drawn(weight.ravel(), feeds.size, jax.random.fold_in(key, at))
                source, heard = source[shown], heard.ravel()[shown]
            everyone, local = jnp.append(who, source), jnp.append(z[who], heard)
            framing = jnp.broadcast_to(graph.framing, z.shape)[who]
            feed = OneReader.of(weight, graph.kind[everyone], framing)
            expected = self.chance.expect(for_agents(model, who), local, z0[everyone], feed)[0]
            free = jnp.isnan(held[who])
            score = jnp.where(free, self.chance.draw(expected, lots[at, 1]), held[who])
            tally += self._tally(local, feed, taken & free)[0]
            who, opinion = jnp.where(taken, who, len(z)), score  # past the end, nothing is written
            if texts.shape[1] > 1 or feeds.pool:
                own = jnp.append(score, texts[who, :-1])
                latest = jnp.arange(len(own)) <= jnp.minimum(written[who], feeds.window - 1)
                opinion = jnp.where(free, own.mean(where=latest), score)
                texts, written = texts.at[who].set(own), written.at[who].add(1)
            return z.at[who].set(opinion), (texts, written), tally

        return jax.lax.fori_loop(0, clock.most, turn, (z, posts, jnp.zeros(2, int)))


def _uniform(key: Array, shape: tuple[int, ...]) -> Array:
    """Numbers in (0, 1). A longer first axis only adds more, so padding changes no luck."""
    return jax.random.uniform(key, shape, minval=1e-12, maxval=1 - 1e-7)


def _lists(graph: Graph, rows: int) -> tuple[Int[Array, "agent slot"], Float[Array, "agent slot"]]:
    """Whom each agent hears, and with what weight. An agent's rows lie side by side."""
    agents, count = jnp.arange(len(graph.kind)), len(graph.target)
    first = jnp.full(len(agents), count).at[graph.target].min(jnp.arange(count))
    row = first[:, None] + jnp.arange(rows)
    own = (row < count) & (graph.target[row] == agents[:, None])
    source, weight = graph.source.T[row], graph.weight.T[row] * own[..., None]
    return source.reshape(len(agents), -1), weight.reshape(len(agents), -1)


def _drawn(weight: Float[Array, " item"], size: int, key: Array) -> tuple[Any, Array]:
    """Up to `size` items, without replacement and in proportion to weight. Each counts once."""
    if size >= len(weight):
        return slice(None), (weight > 0).astype(float)
    room = min(len(weight), -(-max(size, 1) // WIDTH) * WIDTH)
    keys, shown = jax.lax.top_k(weight / -jnp.log(_uniform(key, weight.shape)), room)
    return shown, ((keys > 0) & (jnp.arange(room) < size)).astype(float)
