import cvxpy as cp
import jax
import numpy as np
import pytest

from jaxod.solvers.iterative import solve_projected, solve_qp
from jaxod.solvers.simplex import solve_faces

SOLVERS = [solve_faces, jax.jit(solve_projected), jax.jit(solve_qp)]
ALL = [True] * 5

# The point of the corners' hull nearest to the origin: corners, those allowed, squared distance.
PROBLEMS = {
    "inside": ([[1, 0], [-1, 1], [-1, -1], [5, 5], [6, 5]], ALL, 0),
    "on an edge": ([[1, 1], [1, -3], [2, 0], [3, 3], [4, 0]], ALL, 1),
    "at a corner": ([[3, 4], [4, 4], [3, 9], [7, 7], [8, 5]], ALL, 25),
    "best corner barred": ([[0, 0], [2, 0], [0, 2], [0, 0], [9, 9]], [0, 1, 1, 0, 1], 2),
    "repeated corners": ([[1, 1], [1, 1], [1, -1], [1, -1], [1, 0]], ALL, 1),
    "all at the origin": ([[0, 0]] * 5, ALL, 0),
}


def solved(solve, corners, free):
    corners = np.array(corners, float)
    with jax.enable_x64():
        return jax.device_get(solve(corners @ corners.T, np.array(free, bool)))


@pytest.mark.parametrize("solve", SOLVERS, ids=["faces", "projected", "qp"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_known_answers(solve, name):
    corners, free, distance = PROBLEMS[name]
    weights, value, converged, _ = solved(solve, corners, free)
    assert converged
    assert value == pytest.approx(distance, abs=1e-8)
    assert weights.min() >= 0
    assert weights @ np.array(free) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(20))
def test_faces_agree_with_cvxpy_at_any_rank_and_scale(seed):
    rng = np.random.default_rng(seed)
    corners, scale = rng.normal(0.5, 1, (5, 1 + seed % 7)), 10.0 ** rng.integers(-6, 6)
    w = cp.Variable(5, nonneg=True)
    best = cp.Problem(cp.Minimize(cp.sum_squares(w @ corners)), [cp.sum(w) == 1]).solve("CLARABEL")
    assert solved(solve_faces, scale * corners, ALL).value / scale**2 == pytest.approx(
        best, abs=1e-7
    )


def test_ties_go_to_fewer_and_earlier_corners():
    assert solved(solve_faces, [[2], [1], [1], [1], [3]], ALL).point.tolist() == [0, 1, 0, 0, 0]
