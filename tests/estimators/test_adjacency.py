import json
from dataclasses import replace

import jax
import numpy as np
import pytest

import jaxod
from jaxod import Dataset, Profile
from jaxod.models.profile import LAMBDAS, TERMS
from jaxod.reference import cvxpy_sweep, reference_fit
from jaxod.solvers import simplex

# Table 1 of arXiv 2606.18276: λ_neigh, λ_0, λ_b, b, γ. λ_self is the rest.
TABLE_1 = [
    (0.0290, 0.0055, 0.3441, 0.3483, 0),
    (0.1404, 0.0027, 0.1668, 0.2277, 0),
    (0.0116, 0.0160, 0.3648, 0.5841, 1.2159),
    (0.0002, 0.0195, 0.3243, 0.6699, 0),
    (0, 0.0381, 0.2930, 0.8531, 0),
    (0.0192, 0.0363, 0.2546, 0.5972, 0.0350),
    (0.0821, 0.0036, 0.2125, 0.5370, 1.0886),
    (0.1175, 0, 0.2233, 0.4337, 0.9710),
    (0.2001, 0, 0.2655, 0.4681, 23.160),
]


@pytest.mark.parametrize(
    "name", ["llm_remote_work", "degroot_exact", "human_crowds", "school_panel"]
)
def test_the_reference_fits_of_public_data(shared, name):
    expected = json.loads((shared / name / "expected.json").read_text())
    comparison = jaxod.compare(jaxod.load(shared / name, scale=expected["scale"]))
    assert len(expected["fits"]) == 8
    for model, reference in expected["fits"].items():
        fit = comparison[model]
        assert fit.converged
        assert fit.n == reference["train"]["n"]
        assert fit.sse <= reference["train"]["sse"] * (1 + 1e-6) + 1e-7
        for weight in LAMBDAS:
            assert fit.values[weight] == pytest.approx(reference["params"][weight], abs=1e-3)
        for error, value in (reference["test"] or {}).items():
            assert getattr(fit.test, error) == pytest.approx(value, rel=0.01)


@pytest.mark.parametrize("row", TABLE_1)
def test_the_papers_profiles_come_back_from_noise_free_runs(row):
    truth = Profile(1 - sum(row[:3]), *map(float, row))
    for fit in jaxod.fit_many(jaxod.generate(truth, seed=seed) for seed in range(3)):
        assert fit.unidentified == (() if truth.lambda_neigh else ("gamma",))
        assert fit.values == pytest.approx(truth.summary(), abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_agreement_with_cvxpy_on_ragged_data(ragged, seed):
    data = ragged(seed)
    comparison = jaxod.compare(data)
    for model in ("dg", "fj+bias", "bias+init", "fj+homo+bias"):
        assert comparison[model].sse == pytest.approx(reference_fit(data, model).sse, rel=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_gamma_is_exact_where_weights_span_orders_of_magnitude(ragged, seed):
    data = ragged(seed)
    data = data.with_runs(
        replace(run, edges=replace(run.edges, weight=run.edges.weight**4)) for run in data.runs
    )
    assert jaxod.fit(data, "dg+homo").sse <= reference_fit(data, "dg+homo").sse * (1 + 1e-8)


def test_the_curve_is_the_loss_at_each_gamma(ragged):
    gamma, sse = jaxod.fit(ragged(1), "fj+homo").gamma_curve
    assert (gamma[0], gamma[-1]) == (0, 100)
    assert sse[::13] == pytest.approx(cvxpy_sweep(ragged(1), "fj+homo", gamma[::13]), rel=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_no_model_loses_to_one_nested_in_it_and_each_reports_its_true_loss(ragged, seed):
    data = ragged(seed)
    fits = jaxod.compare(data, advice=False).fits
    for fit in fits:
        assert all(fit.sse <= f.sse + 1e-10 for f in fits if set(f.free) <= set(fit.free))
        assert all(value == 0 for name, value in fit.values.items() if name not in fit.free)
        with jax.enable_x64():
            assert fit.sse == pytest.approx(float(jaxod.loss(fit.params, data)), rel=1e-11)


@pytest.mark.parametrize("seed", range(3))
def test_renaming_agents_and_shuffling_rows_changes_nothing(ragged, seed):
    tables = ragged(seed).to_frames()
    names = {
        str(i): f"agent {n}" for i, n in enumerate(np.random.default_rng(seed).permutation(12))
    }
    opinions, edges = (
        tables[name].astype(dict.fromkeys(columns, str)).replace(dict.fromkeys(columns, names))
        for name, columns in (("opinions", ["agent"]), ("edges", ["source", "target"]))
    )
    mixed = Dataset.from_frames(*(t.sample(frac=1, random_state=seed) for t in (opinions, edges)))
    assert mixed.runs[0].agents[0].startswith("agent")
    assert jaxod.fit(mixed).values == pytest.approx(jaxod.fit(ragged(seed)).values, abs=1e-5)


@pytest.mark.parametrize("solver", ["projected-gradient", "qp"])
def test_the_other_solvers_reach_the_same_optimum(ragged, solver):
    exact = jaxod.compare(ragged(2))
    for fit in jaxod.compare(ragged(2), solver=solver):
        assert fit.converged
        assert fit.sse == pytest.approx(exact[fit.model].sse, rel=1e-8)


def test_a_solve_that_did_not_converge_says_so(ragged, monkeypatch):
    def gives_up(gram, free, solve=simplex.solve_faces):
        return solve(gram, free)._replace(converged=gram[0, 0] < 0)

    monkeypatch.setattr(simplex, "solve_faces", gives_up)
    fit = jaxod.fit(ragged(0), "dg")
    assert not fit.converged
    assert "did not converge" in repr(fit)


def test_fitting_many_equals_fitting_each(ragged):
    datasets = [ragged(seed) for seed in range(5)]
    assert [fit.sse for fit in jaxod.fit_many(datasets)] == pytest.approx(
        [jaxod.fit(data).sse for data in datasets], rel=1e-12
    )


def test_a_large_graph():
    truth = Profile(0.5, 0.3, 0.1, 0.1, 0.2, 3.0)
    fit = jaxod.fit(jaxod.generate(truth, runs=1, agents=12_000, steps=2))
    assert fit.values == pytest.approx(truth.summary(), abs=1e-5)


def test_unidentified_parameters():
    truth = Profile(0.5, 0.2, 0.1, 0.2, 0.5, 2.0)
    assert jaxod.fit(jaxod.generate(truth, steps=1)).unidentified == ("lambda_self", "lambda_0")
    assert jaxod.fit(jaxod.generate(Profile(0.5, 0.5, gamma=1.0))).unidentified == ("b",)
    # With one neighbour each, there is nobody to prefer.
    assert jaxod.fit(jaxod.generate(truth, degree=1)).unidentified == ("gamma",)
    data = jaxod.generate(truth)
    alone = data.with_runs(replace(run, edges=run.edges.where(np.arange(0))) for run in data.runs)
    assert jaxod.fit(alone).unidentified == ("lambda_self", "lambda_neigh", "gamma")
    assert jaxod.fit(alone, "bias+init").unidentified == ()


@pytest.mark.parametrize("level", [0.0, 0.3, 1.0])
def test_a_frozen_consensus_fixes_nothing(level):
    fit = jaxod.fit(Dataset.from_arrays(np.full((4, 3), level), np.ones((3, 3))))
    assert fit.values["lambda_self"] == 1
    assert fit.unidentified == TERMS["fj+homo+bias"]


def test_gamma_at_its_limit_is_flagged():
    fit = jaxod.fit(jaxod.generate(Profile(0.5, 0.5, gamma=500.0)), "dg+homo")
    assert fit.params.gamma == 100
    assert "upper limit" in fit.notes[0]
