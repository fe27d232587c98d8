import numpy as np
import pandas as pd
import pytest

from sim.scoring.opinions import opinions

STARTS = [0.5, np.nan, -1, 0]


@pytest.mark.parametrize("seed", range(8))
def test_the_window_agrees_with_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    window = int(random.integers(1, 6))
    posts = pd.DataFrame(
        {
            "run": random.choice(["y", "x"], 60),
            "agent": random.choice(["a", "b", "c"], 60),
            "time": random.integers(0, 12, 60) / 2,
            "score": np.where(random.random(60) < 0.2, np.nan, random.uniform(-1, 1, 60)),
        }
    )
    agents = pd.DataFrame(
        [(run, agent, start) for run in "yx" for agent, start in zip("abcd", STARTS, strict=True)],
        columns=["run", "agent", "start"],
    )
    steps = {"y": 6, "x": 4}
    expected = []
    in_order = sorted(posts.dropna().itertuples(), key=lambda post: post.time)
    for run, last in steps.items():
        for step in range(last + 1):
            for agent, start in zip("abcd", STARTS, strict=True):
                said = [p.score for p in in_order if p[1:3] == (run, agent) and p.time < step]
                expected.append((run, step, agent, np.mean(said[-window:]) if said else start))
    found = opinions(posts, agents, pd.Series(steps), window)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected, columns=found.columns))
