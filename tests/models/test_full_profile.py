from dataclasses import fields

import jax
import numpy as np
import pytest

import jaxod

NAN = np.nan
# Agent 0 hears 1 and 2, agent 1 hears only 2, and agent 2 hears only itself.
W = np.array([[0.5, 0.25, 0.25], [0, 0, 1], [0, 0, 1]])


def dataset(*opinions):
    return jaxod.Dataset.from_arrays(np.array(opinions, float), 1.0 * (W > 0))


def test_a_step_worked_by_hand():
    # With γ = 2·ln 2, a gap of 1/2 halves a weight and a gap of 1 quarters it. Agent 0 then has
    # weights 8 : 2 : 1 on the opinions 0, 1/2 and −1, whose mean is 0.
    params = jaxod.FullProfile(W, 0.6, 0.3, 0.1, b=0.5, gamma=2 * np.log(2))
    path = jaxod.rollout(params, dataset([0, 0.5, -1], [0, 0, 0]))[0]
    assert path[1] == pytest.approx([0.05, -0.6 + 0.15 + 0.05, -0.6 - 0.3 + 0.05], abs=1e-12)


def test_a_silent_neighbour_drops_out_and_a_deaf_agent_keeps_its_opinion():
    # Agent 0 predicts (0.5·0.3 + 0.25·0.9)/0.75 = 0.5, and agent 1 its own 0.9.
    data = dataset([0.3, 0.9, NAN], [0, 0, 0])
    assert jaxod.loss(jaxod.FullProfile(W), data) == pytest.approx(0.5**2 + 0.9**2)


def test_the_summary_has_means_over_agents():
    params = jaxod.FullProfile(W, 0.6, 0.3, 0.1, b=0.5, gamma=2.0)
    same = jaxod.Profile(0.3, 0.3, 0.3, 0.1, b=0.5, gamma=2.0)
    rebuilt = jaxod.FullProfile(**{f.name: getattr(params, f.name) for f in fields(params)})
    assert rebuilt.summary() == pytest.approx(same.summary())


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("first", [[1, 1, -1], [0.2, 0.2, 0.2], [0.3, 0.9, NAN]])
def test_gradients_are_finite_at_the_largest_gamma(first, x64):
    params = jaxod.FullProfile(W + 1e-30 * np.eye(3)[::-1], 0.6, 0.3, 0.1, b=0.5, gamma=100.0)
    with jax.enable_x64(x64):
        gradient = jax.grad(jaxod.loss)(params, dataset(first, [0, 0, 0]))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient))


def test_a_distant_only_neighbour_is_heard_in_float32():
    loss = jaxod.loss(jaxod.FullProfile(W, gamma=100.0), dataset([1, 1, -1], [1, -1, -1]))
    assert loss == pytest.approx(0, abs=1e-12)


def test_many_agents_agree_with_a_matrix_product():
    rng = np.random.default_rng(0)
    weights, z = rng.dirichlet(np.ones(70), 70), rng.uniform(-1, 1, (2, 70))
    path = jaxod.rollout(jaxod.FullProfile(weights), jaxod.Dataset.from_arrays(z, weights))[0]
    assert path[1] == pytest.approx(weights @ z[0], abs=1e-12)
