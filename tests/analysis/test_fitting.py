"""`fit`, `compare` and `fit_many` at their edges."""

from dataclasses import replace

import numpy as np
import pytest

import jaxod
from jaxod import MixedProfile, Profile

TRUTH = Profile(0.5, 0.25, 0.1, 0.15, 0.4, 2.0)
MIXED = MixedProfile([1, 0], [0, 0], [0, 0], [0, 1], [0, 0.5])


@pytest.fixture(scope="module")
def data():
    return jaxod.generate(TRUTH, noise=0.05, shared_graph=True)


def test_two_instances_of_one_model_are_both_fitted(data):
    one = Profile()
    fits = jaxod.compare(data, [one, "dg", Profile(0.5, 0.5), one, "dg"], advice=False).fits
    assert [fit.model for fit in fits] == ["Profile", "dg", "Profile (2)"]


@pytest.mark.parametrize("options", [{"method": "rollout"}, {"weights": "full"}], ids=str)
def test_fitting_many_leaves_nothing_out(data, options):
    (many,), one = jaxod.fit_many([data], **options), jaxod.fit(data, **options)
    assert (many.sse, many.weights, many.noise) == (one.sse, one.weights, one.noise)
    assert many.noise["shock"] == pytest.approx(0.05, rel=0.05)


def test_the_placebo_takes_full_weights_on_runs_with_different_agents(data):
    first = data.runs[0]
    kept = first.edges.where((first.edges.source < 29) & (first.edges.target < 29))
    first = replace(first, agents=first.agents[:29], opinions=first.opinions[:, :29], edges=kept)
    uneven = data.with_runs([first, *data.runs[1:]])
    assert jaxod.fit(uneven, "dg", weights="full", placebo=1).placebo == 0.5


def test_counts_are_whole_numbers_however_written(data):
    assert len(jaxod.fit(data, bootstrap=1e2).draws["b"]) == 100
    for wrong in (2.5, "9", np.nan):
        with pytest.raises(jaxod.InputError, match="whole number"):
            jaxod.fit(data, bootstrap=wrong)


def test_only_the_ratios_of_weights_matter(data):
    huge = data.with_runs(
        replace(run, edges=replace(run.edges, weight=1e308 * run.edges.weight)) for run in data.runs
    )
    assert jaxod.fit(huge).values == pytest.approx(jaxod.fit(data).values)


def test_a_window_of_null_is_the_default():
    data = jaxod.generate_posts(TRUTH)
    blank = replace(data, meta={"window": None})
    assert jaxod.fit(blank, method="posts").sse == jaxod.fit(data, method="posts").sse
    assert "running mean" in " ".join(jaxod.compare(blank, "dg").groups[0].advice)


def test_predict_wants_a_fit(data):
    with pytest.raises(jaxod.InputError, match=r"jaxod\.rollout"):
        jaxod.predict(TRUTH, data)


def test_a_mixed_model_runs_as_all_of_its_kinds(data):
    made = jaxod.generate(MIXED)
    z = made.runs[0].opinions
    assert made.kinds == ("0", "1")
    assert z[-1] == pytest.approx(np.where(np.arange(30) % 2, 0.5, z[0]))
    with pytest.raises(jaxod.InputError, match="each agent's kind"):
        jaxod.rollout(MIXED, data)


class Rates(jaxod.Model):
    rate: list

    def step(self, z, z0, graph):
        return z + self.rate[graph.kind] * graph.average(graph.gaps(z))


@pytest.mark.parametrize("model", [MIXED, Rates([0.1, 0.2])], ids=["mixed", "own"])
def test_a_model_with_too_few_kinds_is_refused(data, model):
    runs = (replace(run, kinds=np.arange(30) % 3) for run in data.runs)
    with pytest.raises(jaxod.InputError, match="3 kinds of agent"):
        jaxod.fit(replace(data.with_runs(runs), kinds=("a", "b", "c")), model)


def test_every_row_of_full_weights_is_a_simplex():
    assert jaxod.Simplex("W") in jaxod.FullProfile.constraints
