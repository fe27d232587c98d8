import numpy as np
import pytest

import jaxod
from jaxod import InputError


def society(low, high, seed):
    """40 agents for 60 steps, and their self weights, which lie between `low` and `high`."""
    rng = np.random.default_rng(seed)
    ties = sum(np.roll(np.eye(40), shift, axis=1) for shift in (1, 3, 11, 17))
    own, z = rng.uniform(low, high, 40), [rng.uniform(-1, 1, 40)]
    for _ in range(60):
        pull = 0.6 * ties @ z[-1] / 4 + 0.2 * z[0] + 0.2 * 0.3
        z.append(np.clip(own * z[-1] + (1 - own) * pull + rng.normal(0, 0.1, 40), -1, 1))
    return jaxod.Dataset.from_arrays(z, ties), own


@pytest.mark.parametrize("seed", range(3))
def test_personal_tells_who_is_stubborn_and_finds_no_spread_where_none_is(seed, tmp_path):
    data, own = society(0.3, 0.9, seed)
    jaxod.fit(data, "personal").save(tmp_path / "fit.json")
    (fit,) = jaxod.load_fits(tmp_path / "fit.json")
    assert fit.by_agent.agent.tolist() == data.runs[0].agents.tolist()
    assert np.corrcoef(own, fit.by_agent.lambda_self)[0, 1] > 0.75
    assert fit.by_agent.filter(like="lambda").sum(axis=1).to_numpy() == pytest.approx(1)
    assert fit.alike < 1e-6
    alike = jaxod.fit(society(0.6, 0.6, seed)[0], "personal")
    assert alike.by_agent.lambda_self.std() < 0.03
    assert alike.values["lambda_self"] == pytest.approx(0.6, abs=0.05)


class Drift(jaxod.Model):
    speed: float = 0.0
    per_agent = ("speed",)

    def step(self, z, z0, graph):
        return z + self.speed


def test_an_own_parameter_is_shrunk_as_in_a_one_way_analysis_of_variance():
    rng = np.random.default_rng(0)
    moves = rng.normal(rng.normal(0.02, 0.06, 16), 0.04, (4, 16))
    fit = jaxod.fit(jaxod.Dataset.from_arrays(np.cumsum([0 * moves[0], *moves], axis=0)), Drift())
    means, within = moves.mean(axis=0), moves.var(axis=0, ddof=1).mean()
    expected = means.mean() + (1 - within / 4 / means.var()) * (means - means.mean())
    assert fit.by_agent.speed.to_numpy() == pytest.approx(expected, abs=1e-4)
    assert fit.noise["shock"] ** 2 == pytest.approx(within, rel=1e-3)


def test_per_agent_names_a_parameter():
    class Misspelt(Drift):
        per_agent = ("sped",)

    with pytest.raises(InputError, match="per_agent lists 'sped'"):
        jaxod.fit(society(0.6, 0.6, 0)[0], Misspelt())
