import numpy as np
import pytest

import jaxod
from jaxod import aligned
from jaxod.data.run import Edges, Run

OPINIONS = {"a": [0.1, 0.2, 0.3], "b": [0.4, 0.5, 0.6], "c": [0.7, 0.8, 0.9], "d": [0, 0, 0]}


def run(name, agents, edges, weights=None, steps=None):
    """`edges` are words of two letters: the source, and then the target."""
    ends = np.array([[agents.index(end) for end in edge] for edge in edges.split()], np.int32)
    weights = np.ones(len(ends)) if weights is None else np.array(weights, float)
    graph = Edges(*ends.T, weights, None if steps is None else np.array(steps))
    opinions = np.transpose([OPINIONS[agent] for agent in agents])
    return Run(name, np.array(list(agents)), [2020, 2021, 2022], opinions, graph)


def ties(run):
    names = run.agents
    return {names[s] + names[t] for s, t in zip(run.edges.source, run.edges.target, strict=True)}


def test_agents_are_matched_by_name():
    data = jaxod.Dataset((run("1", "ba", "ab"), run("2", "cab", "bc ab")))
    first, second = aligned(data).runs
    assert list(first.agents) == list(second.agents) == ["b", "a", "c"]
    np.testing.assert_array_equal(first.opinions[0], [0.4, 0.1, np.nan])
    np.testing.assert_array_equal(second.opinions[0], [0.4, 0.1, 0.7])
    assert (ties(first), ties(second)) == ({"ab"}, {"ab", "bc"})


def test_a_fit_dictates_the_order():
    (only,) = aligned(jaxod.Dataset((run("1", "ab", "ab"),)), ("c", "b", "a")).runs
    np.testing.assert_array_equal(only.opinions[1], [np.nan, 0.5, 0.2])


def test_repeats_loops_and_a_graph_listed_at_each_step_are_one_graph():
    runs = (
        run("1", "ab", "ab", [2]),
        run("2", "ab", "ab ab aa"),
        run("3", "ab", "ab ab", [2, 2], steps=[0, 1]),
    )
    assert aligned(jaxod.Dataset(runs)).runs[2].edges.step is None


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([run("1", "ab", "ab"), run("2", "ab", "ba")], "'b' to 'a' is absent in run '1'"),
        ([run("1", "ab", "ab"), run("2", "ab", "ab", [3])], "has weight 3 in run '2'"),
        ([run("1", "ab", "ab"), run("2", "cd", "cd")], "'1' and '2' have no agent in common"),
        ([run("1", "ab", "ab", steps=[0])], "is absent at step '2021'"),
    ],
)
def test_differing_graphs_are_refused(runs, message):
    with pytest.raises(jaxod.InputError, match=message):
        aligned(jaxod.Dataset(tuple(runs)))


def test_unknown_agents_are_refused():
    with pytest.raises(jaxod.InputError, match="does not know: 'c'"):
        aligned(jaxod.Dataset((run("1", "abc", "ab"),)), ("a", "b"))


@pytest.mark.parametrize(
    ("agents", "steps", "limit"),
    [(2001, 2, "2,000 agents"), (200, 2, "200,000,000"), (100, 2002, "20,000,000 weights × moves")],
)
def test_a_job_too_large_is_refused(agents, steps, limit):
    graph = np.ones((agents, agents)) if agents < 2000 else np.eye(agents, k=1)
    with pytest.raises(jaxod.InputError, match=f"limited to {limit}"):
        jaxod.fit(jaxod.Dataset.from_arrays(np.zeros((steps, agents)), graph), "dg", weights="full")
