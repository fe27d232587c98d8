from dataclasses import replace

import jax
import numpy as np
import pytest

import jaxod
from jaxod.models.packing import pack

FIELDS = {
    "lambda_self": [0.7, 0.3],
    "lambda_neigh": [0.15, 0.25],
    "lambda_0": [0.15, 0.05],
    "lambda_b": [0, 0.4],
    "b": [0, -0.8],
}


@pytest.fixture(scope="module")
def network():
    rng, kind = np.random.default_rng(0), np.arange(100) % 2
    ties = (rng.random((100, 100)) < 0.1) * (1 - np.eye(100))
    own, neighbours, first, bias, b = np.array([*FIELDS.values()])[:, kind]
    path = [rng.uniform(-1, 1, 100)]
    for _ in range(20):
        heard = ties @ path[-1] / ties.sum(axis=1)
        shock = rng.normal(0, 0.01, 100)
        path.append(own * path[-1] + neighbours * heard + first * path[0] + bias * b + shock)
    data = jaxod.Dataset.from_arrays(np.array([path]), ties)
    return replace(data, runs=(replace(data.runs[0], kinds=kind),), kinds=("human", "bot"))


def test_recovers_two_profiles_from_one_network(network):
    fit = jaxod.fit(network, "mixed")
    for name in list(FIELDS)[:4]:
        assert getattr(fit.params, name) == pytest.approx(FIELDS[name], abs=0.02)
    assert fit.params.b[1] == pytest.approx(-0.8, abs=0.02)
    assert fit.converged


def test_the_filters_formula_is_the_step_and_its_slopes(network):
    run = jax.tree.map(lambda array: array[0], pack(network).panels[0])
    state = run.start / 2, run.initial, run.graph(0)
    with jax.enable_x64():
        linear, curved = jaxod.MixedProfile(**FIELDS), jaxod.MixedProfile(**FIELDS, gamma=3.0)
        _, by_z, by_z0 = jax.device_get(jax.jit(jaxod.Model.linearise)(linear, *state))
        quick = jax.jit(jaxod.MixedProfile.linearise)
        ours, moved = jax.device_get((quick(linear, *state), quick(curved, *state)[0]))
        assert moved == pytest.approx(np.asarray(jax.jit(jaxod.MixedProfile.step)(curved, *state)))
    assert np.allclose(ours[1], by_z)
    assert np.allclose(np.diag(ours[2]), by_z0)


def test_needs_kinds(network):
    with pytest.raises(jaxod.InputError, match=r"agents\.csv"):
        jaxod.fit(replace(network, kinds=()), "mixed")
