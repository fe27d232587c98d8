from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import jaxod
from jaxod import Profile
from jaxod.estimators.methods import recipe

LAMBDAS = ("lambda_self", "lambda_neigh", "lambda_0", "lambda_b")


def fit(data, model="fj+bias", method="latent"):
    return jaxod.fit(data, model, method=method)


def brute_force(run, params, shock, measurement):
    """−2·log-density of the later opinions given the first, from their joint covariance."""
    (steps, n), y = run.opinions.shape, run.opinions.ravel()
    ties = np.zeros((n, n))
    np.add.at(ties, (run.edges.target, run.edges.source), run.edges.weight)
    move = params.lambda_self * np.eye(n) + params.lambda_neigh * ties / ties.sum(1, keepdims=True)
    spread = run.initial.var(ddof=1)
    real = 1 / sum((measurement**2 / spread) ** k for k in range(5))
    first = np.isfinite(y[:n])
    means = [run.initial.mean() + first * real * (run.initial - run.initial.mean())]
    # Each z(t) as a linear function of independent standard normals, n for each step.
    loads = [
        np.sqrt(real * np.where(first, measurement**2, spread))[:, None] * np.eye(n, steps * n)
    ]
    for t in range(1, steps):
        means.append(move @ means[-1] + params.lambda_0 * means[0] + params.lambda_b * params.b)
        fresh = shock * np.eye(n, steps * n, t * n)
        loads.append(move @ loads[-1] + params.lambda_0 * loads[0] + fresh)
    seen = np.isfinite(y) & (np.arange(len(y)) >= n)
    load = np.vstack(loads)[seen]
    covariance = load @ load.T + measurement**2 * np.eye(len(load))
    density = multivariate_normal(np.concatenate(means)[seen], covariance).logpdf(y[seen])
    return -2 * density - len(load) * np.log(2 * np.pi)


def blanked(run, where):
    return replace(run, opinions=np.where(where, np.nan, run.opinions))


@pytest.mark.parametrize(
    ("model", "start"),
    [("fj+bias", [0.5, 0.25, 0.15, 0.065, 0.035, 0]), (Profile(), [0.5, 0.25, 0.15, 0.1, 0.3, 0])],
)
def test_the_filter_and_its_gradient_match_the_joint_density(model, start):
    params, rng = Profile(0.5, 0.25, 0.15, 0.1, 0.3), np.random.default_rng(0)
    runs = []
    for agents, steps in ((5, 4), (4, 2)):
        [run] = jaxod.generate(params, runs=1, agents=agents, steps=steps, degree=2, noise=0.2).runs
        gaps = np.zeros(run.opinions.shape, bool)
        gaps[0, 1] = gaps[2, 0] = True
        edges = replace(run.edges, weight=rng.uniform(0.5, 2, len(run.edges)))
        runs.append(replace(blanked(run, gaps), edges=edges))
    [(estimator, _)] = recipe([model], 0, "latent", "adjacency", "auto", 0).parts
    batch = estimator.prepare(jaxod.Dataset(tuple(runs)).batch())
    point = np.append(start, [np.log(0.1**2 + 0.2**2), 0.8])
    with jax.enable_x64():
        expand = jax.jit(
            lambda at: jax.tree.map(jnp.asarray, batch).total(partial(estimator.expand, at))
        )
        here = jax.device_get(expand(point))
        slopes = [
            (expand(point + d).value - expand(point - d).value) / 2e-6 for d in 1e-6 * np.eye(8)
        ]
    assert here.value == pytest.approx(sum(brute_force(r, params, 0.1, 0.2) for r in runs))
    assert here.gradient == pytest.approx(np.array(slopes), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("truth", [Profile(0.85, 0.15), Profile(0.66, 0.12, 0, 0.22, 0.4)])
def test_sees_through_the_noise_that_misleads_one_step(truth):
    data = jaxod.generate(truth, noise=0.03, measurement_noise=0.2)
    found, plain = fit(data), fit(data, method="one-step")
    assert max(abs(found.values[name] - truth.summary()[name]) for name in LAMBDAS) < 0.05
    assert truth.lambda_self - plain.params.lambda_self > 0.3
    assert found.noise == pytest.approx({"shock": 0.03, "measurement": 0.2}, abs=0.02)
    assert (found.method, found.converged, found.n) == ("latent", True, 7200)


def test_recovers_homophily_with_a_fifth_of_later_opinions_missing():
    truth, rng = Profile(0.6, 0.4, gamma=3), np.random.default_rng(0)
    data = jaxod.generate(truth, noise=0.05, measurement_noise=0.1)
    gaps = (np.vstack([np.zeros(30), rng.random((10, 30)) < 0.2]) for _ in data.runs)
    data = data.with_runs(map(blanked, data.runs, gaps))
    found = fit(data, "dg+homo")
    assert found.params.lambda_neigh == pytest.approx(0.4, abs=0.05)
    assert found.params.gamma == pytest.approx(3, abs=0.6)


def test_without_measurement_error_it_is_the_one_step_fit():
    data = jaxod.generate(Profile(0.7, 0.3), noise=0.05)
    plain = fit(data, "dg", "one-step")
    point = np.array([*[*plain.values.values()][:2], 0, 0, 0, 0, np.log(plain.mse), 0])
    [(estimator, _)] = recipe(["dg"], 0, "latent", "adjacency", "auto", 0).parts
    with jax.enable_x64():
        sse = jax.jit(type(estimator).loss)(estimator, point, estimator.prepare(data.batch()))
    assert float(sse) == pytest.approx(plain.sse)


def test_a_profile_of_ones_own_has_the_likelihood_of_the_named_model():
    data = jaxod.generate(
        Profile(0.5, 0.3, 0.1, 0.1, 0.4, 3), runs=3, agents=12, noise=0.05, measurement_noise=0.1
    )
    named, own = jaxod.compare(data, ["fj+homo+bias", Profile()], method="latent")
    assert own.sse == pytest.approx(named.sse, rel=1e-7)
    assert own.values == pytest.approx(named.values, abs=5e-3)


@pytest.mark.parametrize(
    ("shape", "message"), [((1, 2, 301), "at most 300 agents"), ((4, 11, 300), "here it is 1.1e")]
)
def test_refuses_what_is_too_large(shape, message):
    data = jaxod.Dataset.from_arrays(np.zeros(shape), np.roll(np.eye(shape[-1]), 1, axis=0))
    with pytest.raises(jaxod.InputError, match=message):
        fit(data)
