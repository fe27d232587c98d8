import numpy as np
import pytest

import jaxod
from jaxod import Dataset, InputError, Profile

TRUTH = Profile(0.66, 0.12, 0, 0.22, 0.4)


def test_measurement_error_is_corrected():
    data = jaxod.generate(TRUTH, runs=1, agents=20_000, noise=0.05, measurement_noise=0.15)
    plain, fit = (jaxod.fit(data, "fj+bias", method=m) for m in ("one-step", "instruments"))
    assert plain.values["lambda_self"] < 0.5
    assert fit.values == pytest.approx(TRUTH.summary(), abs=0.02)
    assert fit.noise["measurement"] == pytest.approx(0.15, abs=0.01)


def test_exact_data_give_the_truth_with_homophily():
    truth = Profile(0.5, 0.3, 0.1, 0.1, -0.5, 2.0)
    fit = jaxod.fit(jaxod.generate(truth), method="instruments")
    assert fit.values == pytest.approx(truth.summary(), rel=0.01)


def test_intervals_hold_the_truth():
    data = jaxod.generate(TRUTH, noise=0.05, measurement_noise=0.1)
    ends = jaxod.fit(data, "fj+bias", method="instruments", bootstrap=200).intervals
    assert all(ends[name][0] <= TRUTH.summary()[name] <= ends[name][1] for name in ends)
    assert ends["lambda_neigh"][0] > 0


def test_pure_noise_makes_weak_instruments():
    rng = np.random.default_rng(0)
    opinions = rng.uniform(-1, 1, (24, 11, 30))
    data = Dataset.from_arrays(opinions, 1.0 * (rng.random((24, 30, 30)) < 0.2))
    fit = jaxod.fit(data, "fj+bias", method="instruments")
    assert "lambda_self" in fit.weak
    assert "The instruments are weak" in fit.notes[0]


def test_two_waves_have_no_earlier_reading():
    with pytest.raises(InputError, match="three steps or more"):
        jaxod.fit(jaxod.generate(TRUTH, steps=1), method="instruments")
