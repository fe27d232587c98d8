import numpy as np
import pytest

from jaxod.models.shocks import Shocks


def test_sizes_by_step_and_the_lasting_share_are_recovered():
    rng = np.random.default_rng(0)
    sizes, own = np.array([0.3, 0.1, 0.1, 0.05]), rng.normal(size=20_000)
    errors = sizes[:, None] * (0.5 * own + 0.75**0.5 * rng.normal(size=(4, 20_000)))
    errors[rng.random(errors.shape) < 0.2] = np.nan
    found = Shocks.of(np.split(errors, 2, axis=1), np.sqrt(np.mean(sizes**2)), measured=False)
    assert found.sizes == pytest.approx(sizes, rel=0.03)
    assert found.lasting == pytest.approx(0.25, abs=0.02)


def test_a_shared_reading_does_not_hide_what_lasts():
    rng = np.random.default_rng(0)
    shocks = 0.5**0.5 * (rng.normal(size=20_000) + rng.normal(size=(5, 20_000)))
    errors = shocks + np.diff(rng.normal(size=(6, 20_000)), axis=0)
    assert Shocks.of([errors], 1.0, measured=True).lasting == pytest.approx(0.5, abs=0.04)
