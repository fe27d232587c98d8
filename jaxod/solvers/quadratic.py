"""Convex quadratics over boxes and simplices, minimised exactly."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from jaxod.mapping import Tree
from jaxod.solvers.solution import attainable


class Region(Tree):
    """Bounds on each coordinate, and groups of coordinates that add up to one.

    Those in a group have the bounds 0 and ∞. Equal bounds hold a coordinate still, so problems
    that leave different coordinates free share their compiled code.
    """

    low: Float[Any, "*problem coordinate"]
    high: Float[Any, "*problem coordinate"]
    simplices: tuple[tuple[int, ...], ...] = eqx.field(static=True, default=())

    @property
    def sums(self) -> Float[np.ndarray, "simplex coordinate"]:
        """One where a coordinate belongs to a simplex."""
        sums = np.zeros((len(self.simplices), self.low.shape[-1]))
        for row, members in zip(sums, self.simplices, strict=True):
            row[list(members)] = 1
        return sums

    def take(self, problem: ArrayLike) -> Region:
        """The region of one problem among several."""
        return replace(self, low=self.low[problem], high=self.high[problem])

    @property
    def nested(self) -> Array:
        """Among several problems, whether the region of each column lies within that of a row."""
        return ((self.high[:, None] >= self.high) & (self.low[:, None] <= self.low)).all(axis=-1)

    def project(self, point: Float[ArrayLike, " coordinate"]) -> Float[Array, " coordinate"]:
        """The nearest point of the region."""
        import optax  # it is slow to import

        nearest = optax.projections.projection_box(jnp.asarray(point), self.low, self.high)
        touching = attainable(1e-14, nearest, 2)
        allowed = jnp.where(self.high > 0, point, -1e30)
        for size in sorted({len(members) for members in self.simplices}):
            alike = np.array([members for members in self.simplices if len(members) == size])
            weights = jax.vmap(optax.projections.projection_simplex)(allowed[alike])
            nearest = nearest.at[alike].set(weights)
        nearest = jnp.where(nearest - self.low < touching, self.low, nearest)
        return jnp.where(self.high - nearest < touching, self.high, nearest)

    def face(self, point: Float[Array, " coordinate"]) -> Int[Array, " coordinate"]:
        """−1 for a coordinate on its lower bound, 1 on its upper, and 0 between them."""
        return jnp.where(point <= self.low, -1, point >= self.high)


def solve_quadratic(
    region: Region,
    origin: Float[Array, " coordinate"],
    gradient: Float[Array, " coordinate"],
    curvature: Float[Array, "coordinate coordinate"],
) -> Float[Array, " coordinate"]:
    """The point origin + d of the region at which gᵀd + ½·dᵀBd is least.

    Newton steps go to the optimum of the present face, or stop at a bound on the way. From that
    optimum, a projected gradient step leaves the bounds that no longer hold it.
    """
    size, sums = len(origin), region.sums
    unit = jnp.max(jnp.diag(curvature)) + 1e-9
    gradient, curvature = gradient / unit, curvature / unit
    curvature += jnp.diag(attainable(1e-11, unit) * (jnp.diag(curvature) + 1e-4))
    # B ≤ size·diag(B), so this step descends. A projection needs one length for a whole simplex.
    together = sums.T @ sums + np.eye(size) > 0
    length = 1 / (size * jnp.max(together * jnp.diag(curvature), axis=1))

    def improve(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        point, _, count = state
        free, slope = region.face(point) == 0, gradient + curvature @ (point - origin)
        block, rows = jnp.where(jnp.outer(free, free), curvature, jnp.eye(size)), sums * free
        system = jnp.block([[block, rows.T], [rows, jnp.zeros((len(sums),) * 2)]])
        step = jnp.linalg.solve(system, jnp.append(-slope * free, 1 - sums @ point))[:size] * free
        wall = jnp.where(step < 0, region.low, region.high)
        room = jnp.where(step != 0, (wall - point) / step, jnp.inf)
        share = jnp.minimum(room.min(), 1)
        point = jnp.where(room <= share, wall, point + share * step)
        released = region.project(point - length * (gradient + curvature @ (point - origin)))
        done = (share == 1) & jnp.all(region.face(released) == region.face(point))
        return jnp.where(done | (share < 1), point, released), done, count + 1

    state = origin, jnp.array(False), jnp.array(0)
    return jax.lax.while_loop(lambda s: ~s[1] & (s[2] < 4 * size + 20), improve, state)[0]
