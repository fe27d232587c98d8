import numpy as np
import pytest

import jaxod
from jaxod import Profile
from jaxod.analysis.synthetic_posts import generate_posts
from jaxod.fitting import refitting
from jaxod.fitting.gradient import fit_by_gradient
from jaxod.fitting.refitting import refitted, reweighted

TRUTH = Profile(0.5, 0.3, 0.1, 0.1, 0.4, 2)
COUNTS = np.random.default_rng(0).multinomial(24, [1 / 24] * 24, 3)


def numbers(models):
    return np.array([[*model.summary().values()] for model in models])


@pytest.mark.parametrize(
    ("model", "method"),
    [(Profile(), "one-step"), ("fj+homo+bias", "rollout"), ("fj+homo+bias", "posts")],
)
def test_every_way_to_a_resamples_optimum_agrees_with_a_fresh_fit(model, method, monkeypatch):
    data = (generate_posts if method == "posts" else jaxod.generate)(TRUTH, noise=0.05)
    copies = [data.with_runs(np.repeat(data.runs, row)) for row in COUNTS]
    fit, *fresh = (fit_by_gradient(each, [model], method, 0)[0] for each in (data, *copies))
    expected = numbers(each.params for each in fresh)
    shift = np.linalg.norm(expected - numbers([fit.params]), axis=0)

    def miss(models):
        return np.max(np.linalg.norm(numbers(models) - expected, axis=0) / shift)

    models, losses = zip(*refitted(fit, copies), strict=True)
    assert losses == pytest.approx([each.sse for each in fresh], rel=1e-8)
    assert miss(models) < 0.02
    assert miss(reweighted(fit, data, COUNTS)) < 0.15
    monkeypatch.setattr(refitting, "BUDGET", 0)
    assert miss(reweighted(fit, data, COUNTS)) < 0.3
