import re
from dataclasses import replace
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize

import jaxod
from jaxod import Interval, Positive, Profile, Simplex
from jaxod.analysis.errors import baseline_errors
from jaxod.models.profile import TERMS


def fit(data, model, method="one-step"):
    return jaxod.fit(data, model, method=method)


def rollout_sse(params, data):
    paths = zip(jaxod.rollout(params, data), data.runs, strict=True)
    return sum(np.nansum((path - run.opinions)[1:] ** 2) for path, run in paths)


@pytest.fixture(scope="module")
def data():
    return jaxod.generate(Profile(0.6, 0.3, 0, 0.1, -0.5, 2), noise=0.05)


def test_the_how_to_runs_and_recovers_its_model():
    page = Path(__file__).parents[2] / "docs" / "own-model.md"
    code = re.search(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)[1]
    assert len(code.splitlines()) < 25
    names = {"__name__": "how_to"}
    exec(code, names)
    found = names["fit"]
    assert (found.model, found.converged, found.unidentified) == ("Zealots", True, ())
    assert found.values == pytest.approx({"local": 0.4, "crowd": 0.1, "zeal": 2}, rel=0.06)
    assert all(low < found.values[name] < high for name, (low, high) in found.intervals.items())
    assert found.test.mse == pytest.approx(0.02**2, rel=0.15)


def test_a_profile_passed_as_ones_own_reaches_the_exact_optimum(data):
    exact, own = jaxod.compare(data, ["fj+homo+bias", Profile()])
    assert own.sse == pytest.approx(exact.sse, rel=1e-9)
    assert own.values == pytest.approx(exact.values, abs=1e-3)
    assert own.n == exact.n
    assert isinstance(own.params.gamma, np.floating)
    assert not jax.config.jax_enable_x64


class Blend(jaxod.Model):
    weights: list = eqx.field(default_factory=lambda: [1, 1, 1])
    shift: float = 0
    unused: float = 1.0
    sign: int = eqx.field(static=True, default=-1)

    constraints = (Simplex("weights"), Positive("unused"))

    def step(self, z, z0, graph):
        heard = z + graph.average(graph.gaps(z))
        return self.weights @ jnp.stack([z, heard, self.sign * z0]) + self.shift


def test_arrays_settings_and_an_optimum_on_the_boundary():
    found = fit(jaxod.generate(Profile(0.5, 0.3, 0.2), noise=0.01), Blend())
    assert found.params.weights[2] == 0
    assert found.params.weights.sum() == pytest.approx(1, abs=1e-12)
    assert found.params.sign == -1
    assert found.unidentified == ("unused",)
    assert found.converged
    assert found.restarts == (8, 8)


def test_two_waves_cannot_tell_self_from_first(data):
    def first_two(run):
        return replace(run, opinions=np.where(np.arange(11)[:, None] < 2, run.opinions, np.nan))

    for model, method in ((Profile(), "one-step"), ("fj+homo+bias", "rollout")):
        found = fit(data.with_runs(map(first_two, data.runs)), model, method)
        assert found.unidentified == ("lambda_self", "lambda_0")


def model(step=lambda self, z, z0, graph: self.a * z, constraints=(), **fields):
    fields = {"a": 0.5} | fields
    body = {"__annotations__": dict.fromkeys(fields, float), "step": step}
    return type(jaxod.Model)("Mine", (jaxod.Model,), body | {"constraints": constraints})(**fields)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"constraints": Positive("a")}, "needs a comma"),
        ({"constraints": ("a",)}, "holds 'a'"),
        ({"constraints": (Positive("c"),)}, "'c', which is none of its parameters: a"),
        ({"constraints": (Positive("a"), Interval("a", 0, 1))}, "'a' twice"),
        ({"constraints": (Interval("a", 1, 0),)}, "the lower first"),
        ({"constraints": (Interval("a", 0, None),)}, "two numbers"),
        ({"constraints": (Simplex("a"),)}, "could only be 1"),
        ({"constraints": (Simplex("a", "c"),), "c": [1, 2]}, r"a \(\), c \(2,\)"),
        ({"c": "fast"}, "Mine.c is 'fast'"),
        ({"c": np.zeros(200)}, "201 parameters"),
        ({"step": lambda self, z, z0, graph: graph.gaps(z)}, r"returned float64 of shape \(4, "),
        ({"step": lambda self, z, z0, graph: None}, "returned NoneType"),
        ({"step": lambda self, z, z0, graph: z + graph.gaps(z)}, "failed: .*shape"),
        ({"step": lambda self, z, graph: z}, "failed: .*positional"),
        ({"step": lambda self, z, z0, graph: np.tanh(z)}, "Use jax.numpy"),
        ({"step": lambda self, z, z0, graph: z + self.a * z.mean()}, "absent agents"),
        ({"step": lambda self, z, z0, graph: jnp.log(-1 - self.a**2) * z}, "not finite"),
    ],
)
def test_a_wrong_model_gets_a_message(data, wrong, message):
    with pytest.raises(jaxod.InputError, match=message):
        fit(data, model(**wrong))


def test_rollout_reaches_the_optimum_that_scipy_finds(data):
    def loss(x):
        return rollout_sse(Profile(1 - x[0], x[0], gamma=x[1]), data)

    theirs = minimize(loss, [0.3, 1], method="SLSQP", bounds=[(0, 1), (0, 100)], tol=1e-10)
    found = fit(data, "dg+homo", "rollout")
    assert found.sse == pytest.approx(theirs.fun, rel=1e-7)
    assert [found.params.lambda_neigh, found.params.gamma] == pytest.approx(theirs.x, abs=5e-3)


def test_rollout_counts_what_is_observed_and_respects_nesting(data):
    rng = np.random.default_rng(0)
    gappy = data.with_runs(
        replace(run, opinions=np.where(rng.random((11, 30)) < 0.1, np.nan, run.opinions))
        for run in data.runs
    )
    fits = dict(zip(TERMS, jaxod.compare(gappy, method="rollout"), strict=True))
    for name, found in fits.items():
        assert (found.model, found.method, found.converged) == (name, "rollout", True)
        assert found.sse == pytest.approx(rollout_sse(found.params, gappy))
        assert found.n == sum(np.isfinite(run.opinions[1:]).sum() for run in gappy.runs)
        assert all(value == 0 for key, value in found.values.items() if key not in TERMS[name])
        assert all(found.sse <= fits[sub].sse for sub in TERMS if {*TERMS[sub]} <= {*TERMS[name]})


def test_rollout_recovers_exact_data():
    truth = Profile(0.5, 0.3, 0.1, 0.1, 0.4, 7)
    found = fit(jaxod.generate(truth), "fj+homo+bias", "rollout")
    assert found.values == pytest.approx(truth.summary(), abs=1e-6)
    assert found.converged


def test_rollout_beats_the_constant_forecast_on_llm_networks(shared):
    data = jaxod.load(shared / "llm_remote_work", scale=(0, 1))
    constant = baseline_errors(data.train, data.test)["constant"]
    assert jaxod.fit(data, "fj+bias", method="rollout").test.mean_integral < constant.mean_integral
