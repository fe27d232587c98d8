import numpy as np
import pytest

import jaxod


def hegselmann_krause(radius, ties, start, steps):
    path = [start]
    for _ in range(steps):
        z = path[-1]
        near = (ties + np.eye(len(z))) * (np.abs(z - z[:, None]) <= radius)
        path.append(near @ z / near.sum(axis=1))
    return np.array(path)


def study(radius, weight=1.0):
    rng = np.random.default_rng(0)
    ties = (rng.random((24, 30, 30)) < 0.2) * (1 - np.eye(30))
    paths = [hegselmann_krause(radius, each, rng.uniform(-1, 1, 30), 10) for each in ties]
    return jaxod.Dataset.from_arrays(np.array(paths), weight * ties)


def test_no_softness_is_the_original_rule_whatever_the_units_of_the_weights():
    data = study(0.4, weight=0.1)
    paths = jaxod.rollout(jaxod.BoundedConfidence(radius=0.4, rate=1, softness=0), data)
    assert np.array(paths) == pytest.approx(np.array([run.opinions for run in data.runs]))


@pytest.mark.parametrize("radius", [0.1, 0.3, 0.6, 1.2])
def test_recovers_the_radius_of_a_hard_threshold(radius):
    fit = jaxod.fit(study(radius), "bounded-confidence")
    assert fit.params.radius == pytest.approx(radius, abs=0.02)
    assert fit.params.rate == pytest.approx(1, abs=0.02)
    assert (fit.model, fit.converged) == ("bounded-confidence", True)
