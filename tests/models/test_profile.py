import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxod
from jaxod import Dataset, Profile
from jaxod.mapping import padded
from jaxod.models.packing import pack
from jaxod.reference import list_moves

# Agent 0 hears 1 and, three times as often, 2. Agent 1 hears 2. Agent 2 hears nobody.
ASYMMETRIC = [[0, 1, 3], [0, 0, 1], [0, 0, 0]]
PARAMS = Profile(0.4, 0.3, 0.2, 0.1, b=-0.5, gamma=2 * np.log(3))


def test_two_steps_worked_by_hand():
    data = Dataset.from_arrays([[0, 0.5, -1]] * 3, ASYMMETRIC)
    (path,) = jaxod.rollout(PARAMS, data)
    # For agent 0 the kernel is 1·3⁻¹ and 3·3⁻², so its neighbours' mean is (0.5 − 1)/2.
    assert path[1] == pytest.approx([0.3 * -0.25 - 0.05, 0.3 - 0.3 - 0.05, -0.9 - 0.05])
    assert path[2, 1] == pytest.approx(0.4 * -0.05 + 0.3 * -0.95 + 0.2 * 0.5 - 0.05)


def test_a_missing_neighbour_drops_out_and_the_first_known_opinion_anchors():
    data = Dataset.from_arrays([[0, 0.5, np.nan], [0.1, np.nan, 1], [np.nan, 0, 1]], ASYMMETRIC)
    # Only two moves count: agent 0 hearing agent 1 alone, and agent 2 from z(0) = 1.
    assert data.transitions == 2
    expected = (0.1 - (0.3 * 0.5 - 0.05)) ** 2 + (1 - (0.9 - 0.05)) ** 2
    assert jaxod.loss(PARAMS, data) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("double", [False, True])
def test_gradients_are_finite_when_isolated_equal_or_far_apart_at_the_limit_of_gamma(double):
    data = Dataset.from_arrays([[1, -1, -1], [0.5, 0.5, 0.5], [0, 0, 0]], ASYMMETRIC)
    params = Profile(0.5, 0.5, gamma=100.0)
    with jax.enable_x64(double):
        value, gradient = jax.value_and_grad(jaxod.loss)(params, data)
    assert float(value) == pytest.approx(0.5**2 + 2 * 1.5**2 + 3 * 0.5**2)
    assert np.isfinite(jax.tree.leaves(gradient)).all()


def test_the_loss_works_under_grad_vmap_and_jit(ragged):
    data, gammas = ragged(0), np.array([1.999, 2.0, 2.001])

    def at(gamma):
        return jaxod.loss(Profile(0.5, 0.5, gamma=gamma), data)

    moves = list_moves(data)
    expected = [np.sum((moves.after - (moves.now + moves.neighbours(g)) / 2) ** 2) for g in gammas]
    with jax.enable_x64():
        assert np.asarray(jax.vmap(at)(gammas)) == pytest.approx(expected)
        slope = float(jax.grad(at)(2.0))
        jitted = float(jax.jit(jaxod.loss)(Profile(0.5, 0.5, gamma=2.0), data))
    assert slope == pytest.approx((expected[2] - expected[0]) / 0.002, rel=1e-5)
    assert jitted == pytest.approx(expected[1])


def test_a_hub_and_a_large_run_do_not_pad_the_small_ones():
    rng = np.random.default_rng(0)
    star = np.zeros((2000, 2000))
    star[0, 1:] = 1
    opinions = [rng.uniform(-1, 1, (3, 2000 if run == 7 else 3)) for run in range(200)]
    data = Dataset.from_arrays(opinions, [star if run == 7 else ASYMMETRIC for run in range(200)])
    assert sum(panel.source.size for panel in pack(data).panels) < 50_000
    paths = jaxod.rollout(Profile(lambda_neigh=1.0), data)
    assert paths[7][1, 0] == pytest.approx(opinions[7][0, 1:].mean())
    assert paths[8][1, 1] == pytest.approx(opinions[8][0, 2])
    fit = jaxod.fit(data, "fj+bias")
    assert fit.sse == pytest.approx(float(jaxod.loss(fit.params, data)), rel=1e-5)


def test_sizes_are_padded_to_a_short_ladder():
    assert sorted({padded(size) for size in range(1, 49)}) == [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48]


def test_fitting_leaves_the_settings_of_jax_alone():
    code = (
        "import jax; before = dict(jax.config.values); import jaxod;"
        "jaxod.fit(jaxod.generate(jaxod.Profile(0.5, 0.5)), 'dg');"
        "assert dict(jax.config.values) == before; assert jax.numpy.ones(1).dtype == 'float32'"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
