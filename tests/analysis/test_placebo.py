import numpy as np

import jaxod
from jaxod import Dataset, Profile


def test_influence_is_detected_and_its_absence_is_not():
    social = jaxod.generate(Profile(0.7, 0.3), runs=4, noise=0.1)
    assert jaxod.fit(social, "fj+bias", placebo=19).placebo == 1 / 20
    solitary = (
        jaxod.generate(Profile(0.7, 0, 0, 0.3), runs=4, noise=0.1, seed=s) for s in range(30)
    )
    assert sum(jaxod.fit(data, "fj+bias", placebo=19).placebo <= 0.05 for data in solitary) <= 4


def test_a_complete_graph_cannot_be_shuffled():
    opinions = np.random.default_rng(0).uniform(-1, 1, (5, 6))
    fit = jaxod.fit(Dataset.from_arrays(opinions, np.ones((6, 6))), "dg", placebo=19)
    assert fit.placebo == 1
    assert "changes nothing" in fit.notes[0]


def test_like_minded_ties_pose_as_influence_and_get_a_warning():
    rng = np.random.default_rng(0)
    fixed = rng.uniform(-0.6, 0.6, 30)
    data = Dataset.from_arrays(rng.normal(fixed, 0.1, (10, 30)), abs(fixed - fixed[:, None]) < 0.15)
    fit = jaxod.fit(data, "fj+bias", placebo=19)
    assert fit.placebo == 1 / 20
    assert "Ties follow the starting opinions" in fit.notes[0]


def test_public_data(shared):
    llms = jaxod.load(shared / "llm_remote_work", scale=(0, 1))
    assert jaxod.fit(jaxod.load(shared / "human_crowds"), "fj+bias", placebo=39).placebo <= 0.05
    assert jaxod.fit(llms, "fj+bias", placebo=39).placebo == 1
    assert jaxod.fit(llms, "fj+bias", placebo=39, from_step=1).placebo <= 0.05
