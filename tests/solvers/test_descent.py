import jax
import numpy as np
import pytest

from jaxod.solvers.descent import Expansion, descend
from jaxod.solvers.quadratic import Region


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64():
        yield


def squares(function):
    """The expansion of 1e4·Σr², from a function that gives r and its Jacobian."""

    def expand(_, points):
        r, j = (100 * np.array(part, float) for part in zip(*map(function, *points.T), strict=True))
        return Expansion(np.sum(r**2, 1), 2 * np.einsum("bi,bij->bj", r, j), 2 * j.mT @ j)

    return expand


def box(*highs):
    return Region(np.full((len(highs), 2), -3.0), np.array([[high, 3.0] for high in highs]))


rosenbrock = squares(lambda x, y: ([10 * (y - x * x), 1 - x], [[-20 * x, 10], [-1, 0]]))


def test_each_problem_ends_in_its_own_region():
    found = descend(rosenbrock, box(3, 0.5), np.tile([-1.2, 1], (2, 1, 1)))
    assert found.point == pytest.approx(np.array([[1, 1], [0.5, 0.25]]), abs=1e-4)
    assert found.point[1, 0] == 0.5
    assert found.converged.all()


def test_running_out_of_rounds_is_not_convergence():
    assert not descend(rosenbrock, box(3), np.array([[[-1.2, 1]]]), rounds=2).converged[0]


def test_a_wrong_gradient_is_not_convergence():
    uphill = squares(lambda x, y: ([x, y], -np.eye(2)))
    found = descend(uphill, box(3), np.ones((1, 1, 2)))
    assert not found.converged[0]
    assert found.point.tolist() == [[1, 1]]


def test_restarts_find_the_deeper_valley_and_are_counted():
    wells = squares(lambda x, y: ([x * x - 1, (x - 1) / 10, y], [[2 * x, 0], [0.1, 0], [0, 1]]))
    found = descend(wells, box(3), np.array([[[-2.0, 1], [2, 1], [0.5, -1]]]))
    assert found.point[0] == pytest.approx([1, 0], abs=1e-4)
    assert found.agreed[0] == 2


def test_steps_back_from_where_the_loss_is_undefined():
    with np.errstate(invalid="ignore"):
        logarithm = squares(lambda x, y: ([np.log(10 * x), y], [[1 / x, 0], [0, 1]]))
        found = descend(logarithm, box(3), np.array([[[-1.0, 0], [2, 1]]]))
    assert found.point[0] == pytest.approx([0.1, 0], abs=1e-4)
