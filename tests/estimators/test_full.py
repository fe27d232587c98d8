from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pytest

import jaxod
from jaxod.models.profile import TERMS
from jaxod.reference import check, reference_fit

CONVEX = ["dg", "fj", "fj+bias"]

NAMES = [name for name in TERMS if "lambda_neigh" in TERMS[name]]


def fit_full(data, models, solver="auto"):
    return jaxod.compare(data, models, weights="full", solver=solver, advice=False).fits


def study(seed, runs=6, steps=5, lambdas=(0.7, 0.1, 0.2), gamma=0, noise=0, missing=0, spread=1):
    """Eight agents with a hub, an isolated agent and a self-loop; and their W. Plain NumPy."""
    rng = np.random.default_rng(seed)
    graph = rng.random((8, 8)) < 0.3
    graph[0], graph[1], graph[2, 2] = True, False, True
    W = (graph + 2 * np.eye(8)) * rng.uniform(0.2, 1, (8, 8))
    W /= W.sum(axis=1, keepdims=True)
    z = np.empty((runs, steps + 1, 8))
    z[:, 0] = spread * rng.uniform(-1, 1, (runs, 8))
    for t in range(steps):
        kernel = W * np.exp(-gamma * np.abs(z[:, t, :, None] - z[:, t, None]))
        average = (kernel * z[:, t, None]).sum(axis=2) / kernel.sum(axis=2)
        mean = lambdas[0] * average + lambdas[1] * z[:, 0] + lambdas[2] * 0.3
        z[:, t + 1] = np.clip(rng.normal(mean, noise), -1, 1)
    z[rng.random(z.shape) < missing] = np.nan
    return jaxod.Dataset.from_arrays(z, 1.0 * graph), W


def assert_sound(fit, data):
    """The parameters are feasible, and have the loss that the fit reports."""
    params, edges = fit.params, data.runs[0].edges
    allowed = np.eye(len(params.W), dtype=bool)
    allowed[edges.target, edges.source] = True
    assert params.W.min() >= 0 and not params.W[~allowed].any()
    assert params.W.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert params.lambda_avg + params.lambda_0 + params.lambda_b == pytest.approx(1, abs=1e-12)
    assert all(value == 0 for name, value in fit.values.items() if name not in TERMS[fit.model])
    with jax.enable_x64():
        assert jaxod.loss(params, data) == pytest.approx(fit.sse, rel=1e-9, abs=1e-20)


@pytest.mark.parametrize(("model", "gamma"), [("fj+bias", 0), ("fj+homo+bias", 2)])
def test_a_known_profile_is_recovered(model, gamma):
    data, W = study(0, gamma=gamma)
    fit = jaxod.fit(data, model, weights="full")
    params = fit.params
    np.testing.assert_allclose(params.W, W, atol=1e-6)
    found = params.lambda_avg, params.lambda_0, params.lambda_b, params.b, params.gamma
    assert found == pytest.approx((0.7, 0.1, 0.2, 0.3, gamma), abs=1e-6)
    assert fit.converged and fit.unidentified == () and fit.agents == tuple("01234567")
    assert fit.restarts == ((12, 12) if gamma else None)


@pytest.mark.parametrize(("seed", "missing"), [(1, 0), (2, 0), (3, 0.05), (4, 0.05)])
def test_every_model_matches_the_reference_and_those_nested_in_it(seed, missing):
    data, _ = study(seed, gamma=seed - 1, noise=0.05, missing=missing)
    fits = dict(zip(NAMES, fit_full(data, NAMES), strict=True))
    for fit in fits.values():
        assert_sound(fit, data)
        assert fit.converged and check(data, fit).passed
    for small, large in product(NAMES, NAMES):
        if set(TERMS[small]) < set(TERMS[large]):
            assert fits[large].sse <= fits[small].sse * (1 + 1e-9)


HARD = {
    "one move": {"runs": 1, "steps": 1, "noise": 0.1},
    "fewer moves than neighbours": {"runs": 1, "steps": 3, "noise": 0.1},
    "exact and short": {"runs": 1, "steps": 3},
    "converging": {"runs": 1, "steps": 30, "lambdas": (1, 0, 0), "noise": 1e-6},
    "consensus": {"spread": 0},
    "nearly consensus": {"spread": 1e-4, "noise": 1e-5},
    "no averaging": {"lambdas": (0, 0.4, 0.6)},
    "no averaging, noisy": {"lambdas": (0, 0.4, 0.6), "noise": 0.1},
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", HARD)
def test_degenerate_convex_problems_are_solved(case, seed):
    data, _ = study(seed, **HARD[case])
    for fit in fit_full(data, CONVEX):
        assert_sound(fit, data)
        assert fit.converged and check(data, fit).passed


@pytest.mark.parametrize("model", CONVEX)
def test_full_weights_do_no_worse_than_the_adjacency_form(model):
    data, _ = study(5, noise=0.1)
    assert jaxod.fit(data, model, weights="full").sse <= jaxod.fit(data, model).sse


def test_the_order_of_agents_in_a_run_changes_nothing():
    data, _ = study(6, gamma=1, noise=0.05)
    first, *rest = data.runs
    edges = replace(first.edges, source=7 - first.edges.source, target=7 - first.edges.target)
    rest = [
        replace(r, agents=r.agents[::-1], opinions=r.opinions[:, ::-1], edges=edges) for r in rest
    ]
    (plain,), (mixed,) = (fit_full(d, ["fj+homo"]) for d in (data, data.with_runs([first, *rest])))
    np.testing.assert_allclose(mixed.params.W, plain.params.W, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "case", "names"),
    [
        ("fj+homo+bias", {"lambdas": (0, 0.4, 0.6)}, ("gamma", "W")),
        ("fj+bias", {"lambdas": (0.8, 0.2, 0)}, ("b",)),
        ("fj", {"runs": 20, "steps": 1, "noise": 0.01}, ("lambda_self", "lambda_0", "W")),
        ("dg", {"runs": 1, "steps": 3, "noise": 0.1}, ("lambda_self", "lambda_neigh", "W")),
        ("dg+homo", {"spread": 0}, ("lambda_self", "lambda_neigh", "gamma", "W")),
    ],
)
def test_what_the_data_cannot_fix_is_listed(model, case, names):
    (fit,) = fit_full(study(7, **case)[0], [model])
    assert fit.unidentified == names
    assert any("cannot fix the weights" in note for note in fit.notes) == ("W" in names)


@pytest.mark.parametrize(
    ("solver", "models"),
    [("qp", CONVEX), ("projected-gradient", ["dg", "fj+bias", "fj+homo+bias"])],
)
def test_the_other_solvers_reach_the_same_optimum(solver, models, monkeypatch):
    monkeypatch.setattr("jaxod.estimators.full.estimator.RANDOM_STARTS", 1)
    data, _ = study(8, gamma=1, noise=0.05)
    for ours, theirs in zip(fit_full(data, models), fit_full(data, models, solver), strict=True):
        assert_sound(theirs, data)
        assert theirs.converged and theirs.sse == pytest.approx(ours.sse, rel=1e-7)


@pytest.mark.parametrize(
    ("model", "missing", "cause"), [("fj+homo", 0, "homophily"), ("dg", 0.1, "missing opinions")]
)
def test_qp_refuses_what_is_not_convex(model, missing, cause):
    with pytest.raises(jaxod.InputError, match=cause):
        fit_full(study(0, missing=missing)[0], [model], "qp")


@pytest.mark.parametrize("name", ["degroot_exact", "llm_remote_work"])
def test_single_public_runs_match_the_reference(shared, name):
    data = jaxod.load(shared / name, scale=(0, 1))
    data = data.with_runs(data.runs[:1])
    for fit in fit_full(data, CONVEX):
        assert fit.converged and check(data, fit).passed


def test_a_first_step_past_a_corner_does_not_end_the_search(shared):
    data = jaxod.load(shared / "llm_remote_work", scale=(0, 1))
    data = data.with_runs(replace(run, split="train") for run in data.runs if run.name == "KC_P")
    for fit in fit_full(data, CONVEX):
        assert fit.converged
        assert fit.sse == pytest.approx(reference_fit(data, fit.model, "full").sse, rel=1e-6)
