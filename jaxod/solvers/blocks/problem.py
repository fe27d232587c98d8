"""The problem, in which each small simplex is a block.

Each residual depends on the shared unknowns and on one block. The shared unknowns are the corners
of one more simplex, followed by a single number in an interval. The first corner is the blocks'
scale: a block acts only through its product with that corner.

Blocks differ in size, so they are packed side by side into tiles of one width. That wastes little
on padding, and one piece of compiled code serves them all.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxod.solvers.solution import Solution


class Tiles(eqx.Module):
    """The block that each slot belongs to. Unused slots belong to the last, which is a dummy."""

    owner: Int[Any, "tile slot"]
    blocks: int = eqx.field(static=True)

    @property
    def used(self) -> Bool[Array, "tile slot"]:
        return self.owner < self.blocks - 1

    @property
    def together(self) -> Bool[Array, "tile slot slot"]:
        """Whether two slots are in the same block."""
        return self.owner[:, :, None] == self.owner[:, None]

    def total(self, values: Float[Array, "tile slot ..."]) -> Float[Array, "block ..."]:
        """The sum over each block."""
        zeros = jnp.zeros((self.blocks, *values.shape[2:]), values.dtype)
        return zeros.at[self.owner].add(
            values, mode="promise_in_bounds", wrap_negative_indices=False
        )

    def spread(self, values: Float[Array, "block ..."]) -> Float[Array, "tile slot ..."]:
        """Each block's value, in each of its slots."""
        return values.at[self.owner].get(mode="promise_in_bounds", wrap_negative_indices=False)


class Point(NamedTuple):
    """Weights that add up to one in each block, and the shared unknowns; in JAX or in NumPy."""

    weights: Float[Any, "tile slot"]
    shared: Float[Any, " shared"]


class Grams(NamedTuple):
    """Inner products of the residuals and their derivatives at a point.

    Attributes:
        inner: among the derivatives in scale·weights, which stay informative at a scale of zero.
        outer: among the derivatives in the shared unknowns and, last, the residuals themselves.
        cross: between those two groups.
    """

    inner: Float[Array, "tile slot slot"]
    cross: Float[Array, "tile slot shared+1"]
    outer: Float[Array, "block shared+1 shared+1"]

    @classmethod
    def filled(cls, tiles: Tiles, shared: int, value: Any) -> "Grams":
        """Those of a problem with so many shared unknowns, with one value in every entry."""
        (count, width), size = tiles.owner.shape, shared + 1
        shapes = (count, width, width), (count, width, size), (tiles.blocks, size, size)
        return cls(*(value + np.zeros(shape, value.dtype) for shape in shapes))

    @property
    def losses(self) -> Float[Array, " block"]:
        return self.outer[:, -1, -1]


class BlockProblem(NamedTuple):
    """What a solver needs.

    Attributes:
        upper: the largest value of each shared unknown; zero leaves it out. The least is zero.
        unit: a typical diagonal entry of `Grams.inner`, against which other sizes are judged.
    """

    tiles: Tiles
    grams: Callable[[Point], Grams]
    upper: Float[Array, " shared"]
    unit: Float[Array, ""]


BlockSolver = Callable[[BlockProblem, Point], Solution]
"""Takes a problem and a feasible start."""


def place(sizes: Int[np.ndarray, " block"], width: int) -> Int[np.ndarray, " entry"]:
    """Each entry's slot, counted through the tiles. Large blocks go first, wherever they fit."""
    filled, first = np.zeros(len(sizes), int), np.zeros(len(sizes), int)
    for block in np.argsort(-sizes, kind="stable"):
        tile = np.argmax(filled + sizes[block] <= width)
        first[block] = tile * width + filled[tile]
        filled[tile] += sizes[block]
    return np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)


def feasible(problem: BlockProblem, scaled: Float[Array, "tile slot"], near: Point) -> Point:
    """Clip and rescale scale·weights and `near.shared`. An empty block keeps `near.weights`."""
    scaled = jnp.maximum(scaled, 0) * problem.tiles.used
    total = problem.tiles.spread(problem.tiles.total(scaled))
    weights = jnp.where(total > 0, scaled / jnp.where(total > 0, total, 1), near.weights)
    shared = jnp.clip(near.shared, 0, problem.upper)
    return Point(weights, shared.at[:-1].divide(shared[:-1].sum()))


def linearised_loss(
    tiles: Tiles, grams: Grams, change: Float[Array, "tile slot"], move: Float[Array, " shared"]
) -> tuple[Float[Array, " block"], Float[Array, " block"]]:
    """Each block's loss after a step, were residuals linear; and how far they would move, squared.

    `move` is the step in the shared unknowns, and `change` that in the weights times the new scale.
    """
    move = jnp.append(move, 0)
    curved = jnp.sum(grams.inner * change[:, None], axis=-1) + 2 * grams.cross @ move
    shared = grams.outer @ move
    reach = tiles.total(change * curved) + shared @ move
    slope = tiles.total(change * grams.cross[..., -1]) + shared[:, -1]
    return grams.losses + 2 * slope + reach, reach
