import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxod.solvers.descent import Expansion, descend
from jaxod.solvers.quadratic import Region
from jaxod.solvers.restarts import multistart
from jaxod.solvers.solution import Solution


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64():
        yield


def squares(residuals, sign=1):
    """The expansion of 1e4·Σr²."""

    def expand(point):
        r, j = (
            100 * jnp.array(residuals(*point)),
            100 * sign * jnp.array(jax.jacfwd(lambda p: residuals(*p))(point)),
        )
        return Expansion(r @ r, 2 * r @ j, 2 * j.T @ j)

    return expand


def search(expand, highs, starts, **options):
    """A problem for each upper bound on x, each from its own starts."""
    region = Region(jnp.full((len(highs), 2), -3.0), jnp.array([[high, 3.0] for high in highs]))
    ends = multistart(
        lambda i, start: descend(expand, region.take(i), start, **options),
        lambda i, _: (jnp.array(starts, float)[i], jnp.ones(len(starts[0]), bool)),
        lambda lowest: (0 * lowest, 1e-2),
        region.nested,
        jnp.ones(len(highs), bool),
        Solution(jnp.zeros(2), jnp.zeros(()), jnp.array(False), jnp.eye(2)),
        1,
    )
    return jax.device_get(ends)


rosenbrock = squares(lambda x, y: [10 * (y - x * x), 1 - x])


def test_each_problem_ends_in_its_own_region():
    found = search(rosenbrock, [3, 0.5], [[[-1.2, 1]]] * 2).best
    assert found.point == pytest.approx(np.array([[1, 1], [0.5, 0.25]]), abs=1e-4)
    assert found.point[1, 0] == 0.5
    assert found.converged.all()


def test_running_out_of_rounds_is_not_convergence():
    assert not search(rosenbrock, [3], [[[-1.2, 1]]], rounds=2).best.converged[0]


def test_a_wrong_gradient_is_not_convergence():
    found = search(squares(lambda x, y: [x, y], sign=-1), [3], [[[1, 1]]]).best
    assert not found.converged[0]
    assert found.point.tolist() == [[1, 1]]


def test_restarts_are_counted_and_a_nested_problem_shows_the_deeper_valley():
    wells = squares(lambda x, y: [x * x - 1, (x - 1) / 10, y])
    shallow, mixed = [[-2, 1], [-1.5, 1], [-0.5, -1]], [[-2, 1], [1.5, 1], [0.5, -1]]
    ends = search(wells, [3, 2], [shallow, mixed])
    assert ends.best.point == pytest.approx(np.array([[1, 0], [1, 0]]), abs=1e-4)
    assert (ends.agreed.tolist(), ends.starts.tolist()) == ([1, 2], [3, 3])


def test_steps_back_from_where_the_loss_is_undefined():
    found = search(squares(lambda x, y: [jnp.log(10 * x), y]), [3], [[[-1, 0], [2, 1]]]).best
    assert found.point[0] == pytest.approx([0.1, 0], abs=1e-4)
