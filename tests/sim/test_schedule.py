from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from sim import feeds
from sim.graphs import random_graph
from sim.schedule import draw_stances, draw_turns
from sim.settings import Protocol
from sim.topics import INITS, STANCES

GRAPH = random_graph("chung-lu", 30, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(5))
def test_a_feed_is_as_many_earlier_posts_of_in_neighbours_as_fit(seed):
    turns = draw_turns(GRAPH, Protocol(), seed)
    for post, turn in enumerate(turns):
        pool = {i for i in range(post) if GRAPH.has_edge(turns[i].agent, turn.agent)}
        own = [i for i in range(post) if turns[i].agent == turn.agent]
        assert set(turn.feed) <= pool
        assert len(set(turn.feed)) == len(turn.feed) == min(10, len(pool))
        assert turn.previous == (own[-1] if own else None)


def test_random_agents_post_at_poisson_times_from_zero():
    turns = draw_turns(GRAPH, Protocol(steps=200, feed=0), 0)
    times = [turn.time for turn in turns]
    assert times[0] == 0 and times[-1] < 200
    assert stats.kstest(np.diff(times), stats.expon(scale=1 / 15).cdf).pvalue > 0.01
    assert stats.chisquare(list(Counter(turn.agent for turn in turns).values())).pvalue > 0.01
    assert len(draw_turns(GRAPH, Protocol(steps=200, feed=0, rate=2), 0)) == pytest.approx(
        400, 0.15
    )


def test_the_control_without_a_feed_keeps_who_posts_when():
    with_feed, without = (draw_turns(GRAPH, Protocol(feed=feed), 3) for feed in (10, 0))
    assert [(t.agent, t.time) for t in with_feed] == [(t.agent, t.time) for t in without]
    assert not any(turn.feed for turn in without)


def test_a_heavier_edge_is_read_more_and_old_posts_as_much_as_new():
    graph = nx.DiGraph([("loud", "reader", {"weight": 3}), ("soft", "reader", {"weight": 1})])
    turns = draw_turns(graph, Protocol(steps=1500, feed=1), 0)
    reads = [(post, turn.feed[0]) for post, turn in enumerate(turns) if turn.feed]
    assert np.mean([turns[read].agent == "loud" for _, read in reads]) == pytest.approx(0.75, 0.07)
    assert np.mean([read / post for post, read in reads]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("init", INITS)
def test_stances_follow_their_distribution(init):
    counts = Counter(draw_stances(nx.empty_graph(5000), init, 0).values())
    assert [counts[stance] / 5000 for stance in STANCES] == pytest.approx(INITS[init], abs=0.025)


def test_there_are_nine_distributions_and_each_anti_mirrors_its_pro():
    assert len(INITS) == 9
    for kind in ("skew", "consensus"):
        assert INITS[f"{kind}-anti"] == INITS[f"{kind}-pro"][::-1]
        assert np.dot(INITS[f"{kind}-pro"], STANCES) > 0


@pytest.mark.parametrize("by_post", [False, True])
def test_feeds_are_the_draws_of_numpys_choice(monkeypatch, by_post):
    if by_post:
        monkeypatch.setattr(feeds, "_by_source", lambda *_: None)
    cases, ours, numpys = (np.random.default_rng(seed) for seed in (0, 1, 1))
    for _ in range(300):
        counts, size = cases.integers(0, 30, 6) * (cases.random(6) < 0.8), cases.integers(12)
        weights = cases.lognormal(sigma=cases.choice([0, 1, 12]), size=6)
        posts, each = np.arange(counts.sum()), np.repeat(weights, counts)
        pools = [pool.tolist() for pool in np.split(posts, counts.cumsum()[:-1])]
        if len(posts) > size:
            posts = numpys.choice(posts, size, replace=False, p=each / each.sum())
        assert feeds.draw_feed(pools, weights.tolist(), size, ours) == tuple(sorted(posts))
