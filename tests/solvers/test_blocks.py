import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxod.solvers.blocks.flat import Flat
from jaxod.solvers.blocks.problem import BlockProblem, Point, Tiles, place


@pytest.mark.parametrize("seed", range(5))
def test_each_block_gets_slots_of_its_own_in_one_tile(seed):
    sizes = np.random.default_rng(seed).integers(1, 13, 40)
    slots = place(sizes, 12)
    assert len(set(slots)) == sizes.sum()
    assert all(len(set(block // 12)) == 1 for block in np.split(slots, np.cumsum(sizes)[:-1]))
    assert slots.max() // 12 + 1 <= 11 / 9 * np.ceil(sizes.sum() / 12) + 2


@pytest.mark.parametrize("upper", [[1, 1, 1, 3], [1, 0, 0, 0], [1, 0, 1, 3]])
def test_the_projection_agrees_with_cvxpy(upper):
    owner = np.array([[0, 0, 0, 1], [2, 2, 3, 3]])  # the last block is the dummy
    vectors = np.random.default_rng(0).normal(size=(4, 12)) * [[0.3], [1], [1], [10]]
    with jax.enable_x64():
        problem = BlockProblem(Tiles(jnp.asarray(owner), 4), None, jnp.array(upper, float), 1.0)
        flat = Flat(problem, Point(np.zeros((2, 4)), np.zeros(4)))
        projected = np.asarray(jax.jit(jax.vmap(flat.project))(vectors))
    for vector, ours in zip(vectors, projected, strict=True):
        x = cp.Variable(12, nonneg=True)
        shared = x[8:] / flat.stretch
        sums = [cp.sum(x[:8][owner.ravel() == block]) == shared[0] for block in range(3)]
        limits = [x[6:8] == 0, cp.sum(shared[:3]) == 1, shared <= upper]
        problem = cp.Problem(cp.Minimize(cp.sum_squares(x - vector)), sums + limits)
        problem.solve(solver=cp.OSQP, eps_abs=1e-10, eps_rel=1e-10)
        assert ours == pytest.approx(x.value, abs=1e-6)
