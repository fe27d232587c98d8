"""What a fit carries into a forecast, and what the forecast then says."""

import gc
import json
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxod
from jaxod import Dataset, DataWarning, Fit, InputError, Profile, Scenario
from jaxod.analysis.conditions import fingerprint
from jaxod.analysis.forecasting.applying import Applied
from jaxod.engine.interventions import ScenarioBatch
from jaxod.engine.noise import Noise
from jaxod.results.parameter_draws import drawn_fields

pytestmark = pytest.mark.filterwarnings("ignore::jaxod.DataWarning")

RNG = np.random.default_rng(0)
TIES = RNG.uniform(0.5, 2, (6, 6)) * (RNG.random((6, 6)) < 0.6) * (1 - np.eye(6))
START = np.array([-0.6, -0.3, 0.1, 0.2, 0.4, 0.6])
DATA = Dataset.from_arrays([START], TIES)
PARAMS = Profile(0.5, 0.3, 0.1, 0.1, b=0.4)
BOT = Scenario(stubborn=[{"opinion": -1, "agents": ["5"]}])
STEPS = 5


def fit_of(params=PARAMS, **fields):
    return Fit("fj+bias", params, 1.0, 100, **{"noise": {"shock": 0.1}} | fields)


def notes_of_each(fit, data=DATA):
    return [
        " ".join(found.notes)
        for found in (
            jaxod.predict(fit, data, STEPS),
            jaxod.whatif(fit, data, BOT, STEPS, samples=0),
            jaxod.tipping(fit, data, toward=1, steps=1),
            jaxod.leverage(fit, data),
        )
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {
            "params": Profile(0.3, 0.1, 0.0, 0.6, b=1.0),
            "shocks": lambda: Noise([0.4, 0.3], 0.5, [0.2], 0.1),
            "draws": {"b": np.linspace(0.9, 1, 50)},
        },
        {"method": "posts", "conditions": {"rate": 0.5, "feed": None, "window": 1, "posts": False}},
    ],
    ids=["steps", "turns"],
)
def test_predict_samples_as_whatif_does_under_an_empty_scenario(fields):
    """With one agent who is counted, the mean of `whatif` is that agent's opinion."""
    fit, (run,) = fit_of(**fields), DATA.runs
    data = DATA.with_runs([replace(run, stubborn=np.arange(6) > 0)])
    course = jaxod.whatif(fit, data, Scenario(), STEPS, samples=200, seed=3).baseline
    simulation = Applied.of(fit, data).simulation(ScenarioBatch.of(data), STEPS, figures=False)
    (paths,), _ = simulation.sample(200, 3)
    table = jaxod.predict(fit, data, STEPS, samples=200, seed=3).table.query("agent == '0'")
    assert course.mean == pytest.approx(paths[..., 0].mean(axis=0), abs=1e-12)
    assert course.low == pytest.approx(np.quantile(paths[..., 0], 0.025, axis=0), abs=1e-12)
    assert table.low.tolist() == pytest.approx(np.quantile(paths[..., 0], 0.05, axis=0), abs=1e-12)


def test_near_the_end_of_the_scale_the_samples_keep_the_mean():
    fit = fit_of(Profile(0.5, 0.0, 0.0, 0.5, b=0.9), noise={"shock": 0.4})
    sampled = jaxod.whatif(fit, DATA, Scenario(), STEPS, samples=20_000).baseline.mean[-1]
    assert sampled == pytest.approx(0.9 + (START.mean() - 0.9) / 2**STEPS, abs=0.004)


def test_the_band_holds_runs_whose_errors_last_and_are_shared():
    rng, ties = np.random.default_rng(1), 1 - np.eye(30)
    z = np.tile(rng.uniform(-0.4, 0.4, (24, 1, 30)), (1, 11, 1))
    lasting = rng.normal(0, 0.04, (24, 30)) + rng.normal(0, 0.015, (24, 1))
    for t in range(10):
        moved = 0.4 * z[:, t] + 0.2 * z[:, t] @ ties / 29 + 0.4 * 0.2 + lasting
        z[:, t + 1] = rng.normal(moved + rng.normal(0, 0.02, (24, 1)), 0.08)
    data = Dataset.from_arrays(z, np.roll(np.eye(30), 1, axis=0) + np.roll(np.eye(30), 5, axis=0))
    fit = jaxod.fit(data, "fj+bias")
    held = [
        jaxod.whatif(each, data, Scenario(), samples=200, against=data).check.coverage
        for each in (fit, replace(fit, shocks=None))
    ]
    assert 0.9 < held[0] < 0.99 and held[1] < 0.8


def test_full_weights_carry_the_uncertainty_of_w(tmp_path):
    truth = Profile(0.5, 0.3, 0.1, 0.1, 0.2)
    data = jaxod.generate(truth, runs=8, agents=8, noise=0.1, shared_graph=True)
    fit = jaxod.fit(data, "fj+bias", weights="full", bootstrap=50)
    fit.save(tmp_path / "fit.json")
    (opened,) = jaxod.load_fits(tmp_path / "fit.json")
    drawn = drawn_fields(opened)
    assert drawn["W"].sum(axis=2) == pytest.approx(1)
    own = drawn["lambda_avg"] * np.trace(drawn["W"], axis1=1, axis2=2) / 8
    assert own == pytest.approx(fit.draws["lambda_self"])
    whole, without = (
        jaxod.whatif(each, data, BOT, samples=200)
        for each in (opened, replace(fit, weight_draws=None))
    )
    assert np.ptp(whole.effect[1:]) > 2 * np.ptp(without.effect[1:])
    assert whole.doubted and not without.doubted and "no resamples of W" in " ".join(without.notes)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"doubts": ("These are running means.",)}, "These are running means."),
        ({"converged": False}, "did not converge"),
        ({"weak": ("lambda_neigh",)}, "weak for lambda_neigh"),
        ({"left_out": ("lambda_neigh", "gamma")}, "does not say what was heard"),
        ({"scale": (0.0, 1.0)}, "read them with scale=(0, 1)"),
        ({"scale": None}, "read them with scale_by_run=True"),
        ({"conditions": {"framings": [-1.0]}}, "only prompts that state the opposite"),
    ],
)
def test_every_forecast_repeats_the_reasons_to_doubt_its_fit(fields, said, tmp_path):
    fit_of(**fields).save(tmp_path / "fit.json")
    (fit,) = jaxod.load_fits(tmp_path / "fit.json")
    assert all(said in notes for notes in notes_of_each(fit))
    with pytest.warns(DataWarning) as warned:
        jaxod.predict(fit, DATA, STEPS)
    assert said in str(warned[0].message)


@pytest.mark.parametrize(
    ("reading", "warned"),
    [
        ({"scale": (1, 1000), "log": True}, False),
        ({"log": True}, True),
        ({"scale": (1, 1000)}, True),
        ({"scale_by_run": True}, True),
    ],
)
def test_a_fit_on_a_log_scale_notices_any_other_reading(reading, warned):
    table = pd.DataFrame({"agent": range(6), "opinion": [20, 25, 30, 35, 40, 50]})
    data = Dataset.from_frames(table, complete=True, **reading)
    notes = " ".join(Applied.of(fit_of(scale=(1.0, 1000.0), log=True), data).notes)
    assert ("read them with scale=(1, 1000) and log=True" in notes) == warned


def test_a_sound_fit_needs_no_word():
    assert notes_of_each(fit_of()) == [""] * 4


def test_the_offset_of_step_0_is_taken_off_the_start_and_the_anchor():
    fit, off = fit_of(first_step_offset=0.3, from_step=1), Dataset.from_arrays([START + 0.3], TIES)
    expected = jaxod.rollout(PARAMS, DATA, STEPS)[0]
    assert jaxod.predict(fit, off, STEPS).table.opinion.tolist() == pytest.approx(expected.ravel())
    outlook = jaxod.whatif(fit, off, Scenario(), STEPS, samples=0)
    assert outlook.baseline.mean == pytest.approx(expected.mean(axis=1))
    assert "0.30 too high" in outlook.notes[0]


def test_where_each_run_has_its_own_scale_the_output_says_how_an_opinion_is_read():
    fit, data = fit_of(scale=None), replace(DATA, scale=None)
    assert ["read on [−1, 1]" in each for each in notes_of_each(fit, data)] == [0, 1, 1, 0]
    with pytest.raises(InputError, match=r"from -1 to 1\. Each run has a scale of its own"):
        jaxod.whatif(fit, data, Scenario(stubborn=[{"opinion": 50, "count": 1}]))


def test_a_forecast_says_which_framing_it_took():
    fit, (run,) = fit_of(jaxod.FramedProfile(0.0, 0.0, 0.0, 1.0, 0.1, b_framing=0.5)), DATA.runs
    for sign, said in ((1.0, "state the claim"), (-1.0, "state the opposite claim")):
        forecast = jaxod.predict(fit, DATA.with_runs([replace(run, framing=sign)]), STEPS)
        assert forecast.table.opinion.iloc[-1] == pytest.approx(0.1 + 0.5 * sign)
        assert said in repr(forecast) and 'framing="COLUMN"' in forecast.framing
    assert "state the claim" in jaxod.whatif(fit, DATA, BOT, STEPS, samples=0).method
    assert "framing" not in repr(jaxod.predict(fit_of(), DATA, STEPS))


@pytest.mark.parametrize(
    ("table", "why"),
    [
        ({"share": 0.02}, "comes to nobody"),
        ({"count": 1, "from_step": STEPS}, "too late to be heard"),
        ({"add": 1, "from_step": 2, "until_step": 2}, "before anybody hears them"),
    ],
)
def test_a_scenario_without_effect_is_not_described_as_applied(table, why):
    outlook = jaxod.whatif(fit_of(), DATA, Scenario(stubborn=[{"opinion": 1} | table]), STEPS, 0)
    assert (outlook.change, outlook.effect) == ("none", (0, 0, 0))
    assert why in outlook.notes[0] and repr(outlook).startswith("The scenario changes nothing.")


def test_without_samples_there_is_no_interval_to_cover_anything():
    real = Dataset.from_arrays(jaxod.rollout(PARAMS, DATA, STEPS), TIES)
    outlook = jaxod.whatif(fit_of(), DATA, Scenario(), samples=0, against=real)
    assert json.loads(outlook.to_json())["coverage"] is None
    assert "interval" not in repr(outlook) and outlook.check.error == pytest.approx(0)


def test_agents_who_are_only_numbered_alike_are_strangers():
    def study(seed, names=None):
        data = jaxod.generate(PARAMS, runs=1, agents=6, steps=1, seed=seed)
        return data if names is None else data.with_runs([replace(data.runs[0], agents=names)])

    def forecast(fitted, data):
        (run,), b = fitted.runs, np.linspace(-0.5, 0.5, 6)
        fit = fit_of(
            jaxod.Personal(0.0, 0.0, 0.0, 1.0, 0.0),
            by_agent=pd.DataFrame({"run": "0", "agent": run.agents, "b": b}),
            fingerprints={"0": fingerprint(run)},
        )
        found = jaxod.predict(fit, data, STEPS)
        return found.table.opinion.iloc[-1], " ".join(found.notes)

    names = np.array(["ann", "bo", "cy", "di", "ed", "flo"])
    assert forecast(study(0), study(0)) == (0.5, "")
    assert forecast(study(0, names), study(1, names)) == (0.5, "")
    opinion, said = forecast(study(0), study(1))
    assert opinion == 0 and "taken for strangers" in said


def test_a_fit_holds_none_of_its_data():
    data = jaxod.generate(PARAMS, noise=0.1)
    data = data.with_runs(replace(run, labels={"note": "private"}) for run in data.runs)
    fit, run = jaxod.fit(data, "fj+bias"), weakref.ref(data.runs[0])
    stored = pickle.dumps(fit)
    assert len(stored) < 10_000 and b"private" not in stored
    assert pickle.loads(stored).shocks() == fit.shocks()
    del data
    gc.collect()
    assert run() is None


def test_fits_past_the_limit_on_memory_hold_no_arrays_and_have_the_same_noise(monkeypatch):
    monkeypatch.setattr("jaxod.analysis.fitted.MOST_IN_ALL", 250_000)
    first, second = jaxod.fit_many([jaxod.generate(PARAMS, noise=0.1)] * 2, "fj+bias")
    assert [fit.shocks._give.func.__name__ for fit in (first, second)] == ["noise_of", "Noise"]
    assert first.shocks() == second.shocks()


def test_a_start_that_was_measured_with_error_is_not_taken_as_exact():
    """Agents who never move, read twice: the second reading lies in its 90% band that often."""
    rng = np.random.default_rng(0)
    readings = rng.normal(rng.normal(0, 0.2, (300, 1, 16)), 0.1, (300, 2, 16)).clip(-1, 1)
    fit = fit_of(Profile(0.5, 0.0, 0.5), noise={"shock": 0.0, "measurement": 0.1})
    data = Dataset.from_arrays(readings, np.zeros((16, 16)))
    band = jaxod.predict(fit, data, samples=200).table.query("step == 1")
    again = readings[:, 1].ravel()
    assert np.mean((band.low <= again) & (again <= band.high)) == pytest.approx(0.9, abs=0.03)


def test_a_plain_fit_to_running_means_warns_its_forecasts():
    data = jaxod.generate_posts(PARAMS)
    bare = data.with_runs(replace(run, posts=None) for run in data.runs)
    for each in (data, bare):
        assert "running means" in jaxod.predict(jaxod.fit(each, "fj+bias"), DATA, STEPS).notes[0]
    assert not jaxod.fit(data, "fj+bias", method="posts").doubts


def test_a_forecast_repeats_that_its_fits_draws_are_rough():
    fit = jaxod.fit(jaxod.generate(PARAMS, runs=4, noise=0.1), "fj+bias", bootstrap=10)
    said = " ".join(jaxod.whatif(fit, DATA, BOT, STEPS, samples=200).notes)
    assert "only 4 runs" in said and "only 10 resamples" in said
