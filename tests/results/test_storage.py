import json
from pathlib import Path

import numpy as np
import pytest

import jaxod
from jaxod.results.documents import to_json
from jaxod.results.fit import record


class Drift(jaxod.Model):
    rate: float = 0.5
    constraints = (jaxod.Interval("rate", 0, 1),)

    def step(self, z, z0, graph):
        return self.rate * z


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("fj+homo+bias", {"bootstrap": 20, "placebo": 3, "samples": 5}),
        ("fj", {"weights": "full"}),
        ("bounded-confidence", {}),
        (Drift(), {}),
    ],
)
def test_a_saved_fit_loads_whole(tmp_path, model, options):
    truth = jaxod.Profile(0.6, 0.2, 0.1, 0.1, 0.5, 1.0)
    data = jaxod.generate(truth, runs=8, test_runs=2, agents=8, shared_graph=True, noise=0.1)
    fit = jaxod.fit(data, model, **options)
    fit.save(tmp_path / "fit.json")
    (loaded,) = jaxod.load_fits(tmp_path / "fit.json")
    assert to_json(record(loaded)) == to_json(record(fit))
    assert np.array_equal(jaxod.rollout(loaded.params, data), jaxod.rollout(fit.params, data))
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "fit.json").read_text()


def test_a_file_of_format_1_still_opens():
    (fit,) = jaxod.load_fits(Path(__file__).with_name("fit_format_1.json"))
    assert fit.values == pytest.approx(jaxod.Profile(0.75, 0.25).summary())
    assert (fit.model, fit.n, fit.scale, fit.test.runs) == ("dg", 12, (-1, 1), ("2",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"format": 2}), "has format 2"),
        ("run,step\n", "not a saved fit"),
        ("[]", "not a saved fit"),
        (json.dumps({"format": 1, "fits": [{"model": "dg"}]}), "not a saved fit"),
    ],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "fit.json").write_text(text)
    with pytest.raises(jaxod.InputError, match=message):
        jaxod.load_fits(tmp_path / "fit.json")


def test_a_class_of_the_same_name_does_not_take_over(tmp_path):
    ours, old = jaxod.Profile, Path(__file__).with_name("fit_format_1.json")

    class Profile(ours):
        def step(self, z, z0, graph):
            return -z

    for kind in (ours, Profile):
        jaxod.Fit("Profile", kind(1.0), 1.0, 1, from_step=2, seed=3).save(tmp_path / "fit.json")
        (loaded,) = jaxod.load_fits(tmp_path / "fit.json")
        assert (type(loaded.params), loaded.from_step, loaded.seed) == (kind, 2, 3)
    assert type(jaxod.load_fits(old)[0].params) is ours

    # The user's fit, as release 0.1.0 stored it.
    document = json.loads((tmp_path / "fit.json").read_text())
    del document["fits"][0]["state"]["module"]
    (tmp_path / "fit.json").write_text(json.dumps(document))
    assert type(jaxod.load_fits(tmp_path / "fit.json")[0].params) is Profile
