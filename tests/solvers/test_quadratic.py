import jax
import numpy as np
import pytest
from scipy.optimize import minimize

from jaxod.solvers.quadratic import Region, solve_quadratic

LOW = np.array([0, 0, 0, 0, 0, -1, -np.inf])
HIGH = np.array([np.inf] * 5 + [1, np.inf])
SIMPLICES = ((0, 1, 2), (3, 4))


def test_projection_keeps_a_held_coordinate_at_zero():
    region = Region(LOW, np.where(np.arange(7) == 1, 0, HIGH), SIMPLICES)
    projected = jax.jit(Region.project)(region, np.array([0.9, 5, 0.5, 2, 0, -3, 7]))
    assert np.asarray(projected) == pytest.approx([0.7, 0, 0.3, 1, 0, -1, 7])


@pytest.mark.parametrize("rank", [7, 3])
def test_no_worse_than_slsqp_on_random_quadratics(rank):
    rng, count = np.random.default_rng(rank), 30
    roots = rng.normal(size=(count, rank, 7)) * 10 ** rng.uniform(-2, 1, (count, 1, 7))
    curvature = roots.mT @ roots
    gradient = np.einsum("bij,bj->bi", curvature, rng.normal(size=(count, 7)))
    origin = np.tile([1.0, 0, 0, 0.5, 0.5, 1, 0], (count, 1))
    region = Region(np.tile(LOW, (count, 1)), np.tile(HIGH, (count, 1)), SIMPLICES)
    with jax.enable_x64():
        points = np.asarray(jax.jit(jax.vmap(solve_quadratic))(region, origin, gradient, curvature))

    assert np.all((points >= LOW) & (points <= HIGH))
    assert points @ region.sums.T == pytest.approx(1, abs=1e-12)
    assert (points == LOW).any()
    for point, start, g, b in zip(points, origin, gradient, curvature, strict=True):

        def value(x, start=start, g=g, b=b):
            return (x - start) @ (g + b @ (x - start) / 2)

        theirs = minimize(
            value,
            start,
            method="SLSQP",
            bounds=list(zip(LOW, HIGH, strict=True)),
            constraints={"type": "eq", "fun": lambda x: region.sums @ x - 1},
            tol=1e-12,
        )
        assert value(point) <= theirs.fun + 1e-7 * (1 + abs(theirs.fun))
