import copy
import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from jaxod import Dataset, DataWarning, InputError, example, load

pytestmark = pytest.mark.filterwarnings("error::jaxod.DataWarning")
A = np.array([[0, 0, 0], [2, 0, 0], [0, 0.5, 1]])
TIES = {("0", "1"): 2, ("1", "2"): 0.5, ("2", "2"): 1}
OUT_OF_ORDER = nx.DiGraph([(2, 2), (1, 2, {"weight": 0.5}), (0, 1, {"weight": 2})])


@pytest.mark.parametrize(
    "adjacency",
    [
        A,
        A.tolist(),
        [A, A],
        np.stack([A, A]),
        sparse.csr_array(A),
        [sparse.csc_matrix(A)] * 2,
        sparse.coo_array(([2, 0.5, 1, 0], ([1, 2, 2, 0], [0, 1, 2, 1]))),
        OUT_OF_ORDER,
        pd.DataFrame(A).iloc[::-1, [1, 0, 2]],
    ],
)
def test_i_hears_j_in_every_form_of_adjacency(ties, adjacency):
    data = Dataset.from_arrays(np.zeros((2, 4, 3)), adjacency)
    assert [ties(run) for run in data.runs] == [TIES, TIES]
    assert data.runs[0].edges.source.dtype == np.int32


def test_ragged_runs_with_everything():
    data = Dataset.from_arrays(
        [[[1, 5, 3], [2, None, 3]], np.full((3, 2), 4)],
        [A, None],
        scale=(1, 5),
        split=["train", "test"],
        agents=[["x", "y", "z"], [7, 8]],
        kinds=[["person", "bot", "bot"], ["person"] * 2],
        names=["one", "two"],
        labels={"topic": ["guns", "climate"], "llm": "small"},
    )
    one, two = data.runs
    assert_array_equal(one.opinions, [[-1, 1, 0], [-0.5, np.nan, 0]])
    assert (data.kinds, list(one.kinds), list(two.agents)) == (
        ("bot", "person"),
        [1, 0, 0],
        ["7", "8"],
    )
    assert (data.test.runs, two.labels) == ((two,), {"topic": "climate", "llm": "small"})
    assert_array_equal(data.to_units(two.opinions), np.full((3, 2), 4))
    assert repr(data) == (
        "<Dataset: 2 runs (1 held out), 2 to 3 agents, 2 to 3 steps, 0 to 3 edges, 6 transitions>"
    )


def test_a_common_graph_is_held_once_and_the_input_is_copied():
    opinions = np.zeros((2, 2, 3))
    first, second = Dataset.from_arrays(opinions, A).runs
    opinions += 1
    assert first.edges is second.edges
    assert not first.opinions.any()


@pytest.mark.parametrize(
    "again", [lambda d: d, copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))]
)
def test_nothing_in_a_dataset_can_be_edited(again):
    run = again(load(example())).runs[0]
    for array in (run.opinions, run.agents, run.edges.source, run.edges.weight):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[1]
    for edit in ["p['score'] = 0", "p.score *= 2", "p.loc[0, 'score'] = 0", "p.iat[0, 0] = 9"]:
        with pytest.raises(ValueError, match="read-only"):
            exec(edit, {"p": run.posts})
    mine = run.posts.copy()
    mine.loc[0, "score"] = 7
    assert run.posts.loc[0, "score"] != 7


def test_a_callers_own_arrays_stay_theirs():
    opinions, matrix = np.zeros((2, 3)), sparse.coo_array(A)
    (run,) = Dataset.from_arrays(opinions, matrix).runs
    changed = replace(run, opinions=np.broadcast_to(opinions, (2, 3)))  # a read-only view
    opinions += 1
    matrix.data *= 2
    matrix.row[0] = 0
    assert not changed.opinions.any()
    assert (run.edges.weight.tolist(), run.edges.target[0]) == ([2, 0.5, 1], 1)


@pytest.mark.parametrize("wrap", [lambda array: array, lambda array: array[None]])
def test_a_graph_for_each_step(ties, wrap):
    (run,) = Dataset.from_arrays(wrap(np.zeros((3, 3))), wrap(np.stack([0 * A, A]))).runs
    assert ties(run) == {(*ends, 1): weight for ends, weight in TIES.items()}


def test_named_nodes_are_matched_to_named_columns(ties):
    graph = nx.DiGraph([("bo", "al")])
    (run,) = Dataset.from_arrays(pd.DataFrame({"al": [0, 1], "bo": [-1, 0]}), graph).runs
    assert (list(run.agents), ties(run)) == (["al", "bo"], {("bo", "al"): 1})
    with pytest.warns(DataWarning, match="order of the graph's nodes: 'bo', 'al'"):
        Dataset.from_arrays(np.zeros((2, 2)), graph)


@pytest.mark.parametrize(
    ("opinions", "options", "message"),
    [
        ([[0, 0], [0, 3]], {}, r"opinions\[1, 1\] = 3 is outside .* scale=\(low, high\)\.$"),
        ([0, 1], {}, r"not of shape \(2,\)"),
        ([[0, "high"]], {}, "array of numbers"),
        (np.zeros((3, 2)), {"adjacency": A}, r"shape \(3, 3\), but the opinions have 2 agents"),
        (np.zeros((2, 3)), {"adjacency": -A}, r"adjacency\[1, 0\] = -2"),
        (np.zeros((2, 2, 3)), {"adjacency": [A] * 3}, "each of the 2 runs"),
        (np.zeros((5, 3)), {"adjacency": [A] * 2}, "each of the 4 moves"),
        (np.zeros((2, 2)), {"adjacency": nx.Graph(["ax"]), "agents": ["a", "b"]}, "nodes 'x'"),
        (np.zeros((2, 2)), {"agents": ["a", "a"]}, "agents repeats 'a'"),
        (np.zeros((2, 2)), {"kinds": ["bot"]}, "each of 2 agents"),
        (np.zeros((2, 2)), {"split": "valid"}, "not 'valid'"),
    ],
)
def test_bad_arrays_are_explained(opinions, options, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_arrays(opinions, **options)


def test_frames_take_an_index_and_a_graph_for_each_run(ties):
    index = pd.MultiIndex.from_product(
        [[1, 2], [0, 1], [0.0, 1.0, 2.0]], names=["Run", "step", "id"]
    )
    frame = pd.DataFrame({"opinion": 0.5}, index)
    one, two = Dataset.from_frames(frame, {1: OUT_OF_ORDER, 2: nx.Graph([(0, 1)])}, agent="id").runs
    assert (ties(one), ties(two)) == (TIES, {("0", "1"): 1, ("1", "0"): 1})


def test_an_ordered_categorical_orders_the_steps():
    step = pd.Categorical(["post", "pre"], ["pre", "post"], ordered=True)
    data = Dataset.from_frames(pd.DataFrame({"step": step, "agent": "a", "opinion": [1, 0]}))
    assert_array_equal(data.runs[0].opinions, [[0], [1]])


def random_dataset(seed):
    rng = np.random.default_rng(seed)
    pool = ["007", "7", "NA", "=1+1", "'@x", "-3", "a,b", 'say "hi"', "Zoë", "李", "a10", "a2"]
    shapes = rng.integers([3, 2], [6, 7], (3, 2))
    opinions = [np.where(rng.random(s) < 0.1, np.nan, rng.uniform(1, 5, s)) for s in shapes]
    sizes = [((steps,) if seed % 2 else ()) + (n, n) for steps, n in shapes]
    return Dataset.from_arrays(
        opinions,
        [rng.random(size) * (rng.random(size) < 0.6) for size in sizes],
        scale=(1, 5),
        split=["train", "test", "train"],
        agents=[rng.choice(pool, n, replace=False) for _, n in shapes],
        kinds=[rng.choice(["bot", "person"], n) for _, n in shapes],
        labels={"topic": rng.choice(pool, 3)},
    )


@pytest.mark.parametrize("seed", range(6))
def test_saving_and_loading_loses_nothing(tmp_path, ties, seed):
    data = random_dataset(seed)
    back = load(data.save(tmp_path / "new"))
    assert (back.scale, back.kinds) == (data.scale, data.kinds)
    for run, loaded in zip(data.runs, back.runs, strict=True):
        order = pd.Index(loaded.agents).get_indexer(run.agents)
        assert_array_equal(loaded.opinions[:, order], run.opinions)
        assert_array_equal(loaded.kinds[order], run.kinds)
        assert (ties(loaded), loaded.split, loaded.labels) == (ties(run), run.split, run.labels)


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_rows_changes_nothing(seed):
    tables = random_dataset(seed).to_frames()
    shuffled = {name: table.sample(frac=1, random_state=seed) for name, table in tables.items()}
    one, other = Dataset.from_frames(**tables), Dataset.from_frames(**shuffled)
    for run, same in zip(one.runs, other.runs, strict=True):
        np.testing.assert_equal(
            vars(run) | vars(run.edges) | {"edges": 0}, vars(same) | vars(same.edges) | {"edges": 0}
        )


def test_saving_keeps_named_steps_logs_and_posts(tmp_path):
    wide = pd.DataFrame({"agent": ["a"], "pre": [1], "post": [100]})
    posts = pd.DataFrame({"post": [0], "time": 0.5, "agent": "a", "score": 10, "feed": [[]]})
    data = Dataset.from_frames(wide, posts=posts, opinion="pre,post", log=True)
    back = load(data.save(tmp_path))
    assert (back.runs[0].steps, back.to_units(0)) == (("pre", "post"), pytest.approx(10))
    assert_allclose(back.runs[0].posts["score"], [0], atol=1e-12)


def test_saving_will_not_mix_with_another_dataset(tmp_path):
    Dataset.from_arrays(np.zeros((2, 3)), A).save(tmp_path)
    with pytest.raises(InputError, match=r"holds 'edges\.csv' of another dataset"):
        Dataset.from_arrays(np.zeros((2, 3))).save(tmp_path)
