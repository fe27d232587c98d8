from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import jaxod
from jaxod import InputError, Profile


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (24, 3)), columns=["before", "heard", "first"])
    table = table.assign(one=1, framing=rng.choice([-1, 1], 24))
    after = table @ [0.4, 0.2, 0.1, -0.05, 0.1] + rng.normal(0, 0.02, 24)
    return table.assign(after=after, count=rng.integers(1, 9, 24))


def least_squares(frame, terms):
    """Where no bound is reached, the bias's weight takes up whatever the others leave."""
    each = frame.loc[frame.index.repeat(frame["count"])]
    return np.linalg.lstsq(each[terms], each.after)[:2]


@pytest.mark.parametrize("lacks", [[], ["first"]])
def test_a_table_with_counts_and_framings_is_weighted_least_squares(frame, lacks, tmp_path):
    terms = [name for name in ("before", "heard", "first", "one", "framing") if name not in lacks]
    weights, (sse,) = least_squares(frame, terms)
    jaxod.fit(jaxod.Dataset.from_frames(frame.drop(columns=lacks)), "fj+bias").save(tmp_path / "f")
    (fit,) = jaxod.load_fits(tmp_path / "f")
    own, heard, first, bias, b, _, b_framing = fit.values.values()
    found = [own, heard, *[first] * (not lacks), bias * b, bias * b_framing]
    assert (found, fit.sse) == (pytest.approx(weights), pytest.approx(sse))
    assert (fit.n, fit.unidentified) == (frame["count"].sum(), ())
    assert ("lambda_0" in fit.free) == (not lacks)


def test_held_out_rows_count_by_their_trials(frame):
    held = frame.assign(split=["train", "test"] * 12)
    (group,) = jaxod.compare(jaxod.Dataset.from_frames(held), "fj+bias").groups
    terms, test = ["before", "heard", "first", "one", "framing"], frame[1::2]
    errors = test.after - test[terms] @ least_squares(frame[::2], terms)[0]
    assert group.fits[0].test.mse == pytest.approx(np.average(errors**2, weights=test["count"]))
    still = np.average((test.after - test.before) ** 2, weights=test["count"])
    assert group.baselines["no change"].mse == pytest.approx(still)


def test_conformity_is_the_curve_that_scipy_finds(frame):
    def curve(x, own, first, slope, bias, framing):
        pull = np.tanh(slope * x[1] + bias + framing * x[3])
        return own * x[0] + first * x[2] + (1 - own - first) * pull

    x, truth = frame[["before", "heard", "first", "framing"]].to_numpy().T, [0.4, 0.1, 3, 0.3, -0.5]
    after = curve(x, *truth) + np.random.default_rng(1).normal(0, 0.02, 24)
    expected = curve_fit(curve, x, after, truth, sigma=frame["count"] ** -0.5)[0]
    fit = jaxod.fit(jaxod.Dataset.from_frames(frame.assign(after=after)), "conformity")
    assert fit.table().estimate.drop("lambda_pull").tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "latent"}, "no steps"),
        ({"from_step": 1}, "no steps"),
        ({"weights": "full"}, "no network"),
        ({"model": "personal"}, "no agents"),
        ({"cluster": "talk", "holdout": 0.5}, "no label 'talk'"),
    ],
)
def test_what_a_table_lacks_is_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        jaxod.fit(jaxod.Dataset.from_frames(frame), **options)


def test_the_dyads_match_their_reference(shared):
    columns = {"before": "x_i", "heard": "x_j", "change": "dx", "first": "init_x_i"}
    data = jaxod.load(shared / "dyads" / "mixtral.csv", **columns, framing="delta", scale=(-2, 2))
    fit = jaxod.fit(data, "fj+bias")
    own, heard, first, bias, b, _, b_framing = fit.values.values()
    assert (fit.n, fit.sse) == (12290, pytest.approx(586.7973, abs=1e-4))
    expected = [0.5785, 0, 0.1221, -0.0586, 0.2408]
    assert [own, heard, first, bias * b, bias * b_framing] == pytest.approx(expected, abs=1e-4)


def test_stubborn_agents_are_heard_and_not_learnt_from():
    ties, stubborn = np.random.default_rng(0).random((6, 6)) * (1 - np.eye(6)), np.arange(6) < 2
    z = [np.linspace(-1, 0.5, 6)]
    for _ in range(4):
        z.append(np.where(stubborn, z[0], 0.7 * z[-1] + 0.3 * ties @ z[-1] / ties.sum(axis=1)))
    data = jaxod.Dataset.from_arrays(z, ties)
    marked = data.with_runs([replace(data.runs[0], stubborn=stubborn)])
    fit = jaxod.fit(marked, "dg")
    assert (fit.n, fit.values["lambda_neigh"]) == (16, pytest.approx(0.3))
    assert jaxod.rollout(Profile(0.7, 0.3), marked)[0] == pytest.approx(np.array(z))
