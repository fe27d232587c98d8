import numpy as np
import pytest

from jaxod.solvers.elimination import log_determinant, solve, square_root


@pytest.mark.parametrize("size", [1, 2, 4])
def test_small_matrices_agree_with_numpy(size):
    rng = np.random.default_rng(size)
    slopes = rng.normal(size=(30, size, 3)) * (rng.random((30, size, 3)) < 0.6)
    singular = slopes @ slopes.mT
    skewed, right = np.eye(size) + singular * rng.random(size), rng.normal(size=(30, size, 2))
    root = square_root(singular)
    assert root @ root.mT == pytest.approx(singular, abs=1e-3)
    assert solve(skewed, right) == pytest.approx(np.linalg.solve(skewed, right), abs=1e-4)
    assert log_determinant(skewed) == pytest.approx(np.linalg.slogdet(skewed)[1], abs=1e-4)
