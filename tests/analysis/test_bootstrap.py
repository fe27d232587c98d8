import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

import jaxod
from jaxod import Profile

TRUTH = Profile(0.5, 0.25, 0.1, 0.15, 0.4, 2.0)


@pytest.mark.parametrize("runs", [24, 1])
def test_intervals_cover_the_truth_about_as_often_as_they_claim(runs):
    covered = []
    for seed in range(20):
        data = jaxod.generate(TRUTH, runs=runs, noise=0.05, seed=seed)
        fit = jaxod.fit(data, bootstrap=100, seed=seed)
        covered += [
            fit.intervals[k][0] <= v <= fit.intervals[k][1] for k, v in TRUTH.summary().items()
        ]
        assert any("simulating" in note for note in fit.notes) == (runs == 1)
    assert 0.87 <= np.mean(covered) < 1


def test_copies_of_a_run_in_one_cluster_add_no_confidence():
    data = jaxod.generate(TRUTH, runs=8, noise=0.1)
    tripled = data.with_runs(
        replace(r, labels={"team": r.name}) for r in data.runs for _ in range(3)
    )
    once = jaxod.fit(data, "fj", bootstrap=100).intervals["lambda_neigh"]
    thrice = jaxod.fit(tripled, "fj", bootstrap=100, cluster="team").intervals["lambda_neigh"]
    assert thrice == pytest.approx(once)


def test_the_counts_of_all_resamples_are_never_held_at_once():
    data = jaxod.Dataset.from_arrays(np.random.default_rng(0).uniform(-1, 1, (2000, 2, 2)), None)
    jaxod.fit(data, "bias", bootstrap=50)
    peaks = []
    for resamples in (500, 3000):
        tracemalloc.start()
        jaxod.fit(data, "bias", bootstrap=resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2500 * 2000 * 8 / 4


def test_what_the_data_cannot_fix_gets_its_whole_range():
    data = jaxod.generate(Profile(0.7, 0, 0, 0.3, 0.4), steps=1, noise=0.1)
    intervals = jaxod.fit(data, bootstrap=100).intervals
    assert intervals["lambda_self"] == intervals["lambda_0"] == (0, 1)
    assert intervals["gamma"] == (0, 100)


@pytest.mark.parametrize("options", [{"weights": "full"}, {"method": "rollout"}])
@pytest.mark.parametrize("runs", [8, 2])
def test_other_kinds_of_fit_get_intervals(options, runs):
    data = jaxod.generate(
        Profile(0.6, 0.3, 0.1), runs=runs, agents=8, shared_graph=True, noise=0.02
    )
    low, high = jaxod.fit(data, "fj", bootstrap=40, **options).intervals["lambda_0"]
    assert 0.03 < low < high < 0.17


def test_differences_between_models_and_groups():
    def labelled(llm, truth):
        runs = jaxod.generate(truth, test_runs=8, noise=0.05).runs
        return [replace(run, name=llm + run.name, labels={"llm": llm}) for run in runs]

    runs = labelled("a", Profile(0.5, 0.4, 0, 0.1, 0.5)) + labelled(
        "b", Profile(0.5, 0.1, 0, 0.4, 0.5)
    )
    comparison = jaxod.compare(
        jaxod.Dataset(tuple(runs)), ["fj+bias", "dg"], by="llm", bootstrap=200
    )
    gap = comparison.model_differences()[0]
    first, second = (fit.test.by_run["mean_integral"] for fit in comparison.groups[0].fits)
    assert (gap["low"], gap["high"]) == pytest.approx(
        ttest_rel(first, second).confidence_interval()
    )
    gaps = {g["parameter"]: g for g in comparison.group_differences() if g["model"] == "fj+bias"}
    assert 0.5 < gaps["share_neigh"]["low"] < 0.8 - 0.2 < gaps["share_neigh"]["high"] < 0.7
    assert gaps["b"]["low"] < 0 < gaps["b"]["high"]
    assert "Differences between groups in fj+bias" in repr(comparison)
