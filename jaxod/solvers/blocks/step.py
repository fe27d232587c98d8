"""The damped Gauss-Newton step of a block problem, by a primal-dual active-set method.

A step changes the shared unknowns by d, and takes scale·weights to (scale + d₀)·weights + e, where
e adds up to zero in each block. On a given face, e is an affine function of d, found block by
block. What is left for d is the Schur complement: one small system.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxod.solvers.blocks.problem import BlockProblem, Grams, Point, Tiles
from jaxod.solvers.elimination import solve
from jaxod.solvers.solution import attainable

ROUNDS = 6


class Face(NamedTuple):
    """The weights and the shared unknowns that are off their bounds, and the bound of the rest."""

    weights: Bool[Array, "tile slot"]
    shared: Bool[Array, " shared"]
    bound: Float[Array, " shared"]


class Damping(NamedTuple):
    """Levenberg-Marquardt factors. Each block has its own, so a hard one holds no other back."""

    blocks: Float[Array, " block"]
    shared: Float[Array, ""]


class Step(NamedTuple):
    """The optimum on one face, and the face to try next: the same, if the step is exact.

    Attributes:
        scaled, shared: the new scale·weights and shared unknowns; out of bounds unless exact.
        change: the e of each weight.
        unsettled: the blocks whose face was wrong.
    """

    scaled: Float[Array, "tile slot"]
    shared: Float[Array, " shared"]
    change: Float[Array, "tile slot"]
    face: Face
    unsettled: Bool[Array, " block"]
    exact: Bool[Array, ""]


def stiffnesses(
    problem: BlockProblem, grams: Grams
) -> tuple[Float[Array, "tile slot"], Float[Array, " shared"]]:
    """The curvature along each unknown, with a floor. Damping is in proportion to it."""
    inner, outer = (jnp.diagonal(gram, axis1=1, axis2=2) for gram in (grams.inner, grams.outer))
    return inner + problem.unit, outer.sum(axis=0)[:-1] + problem.unit


def damped_step(
    problem: BlockProblem, point: Point, grams: Grams, damping: Damping, face: Face
) -> Step:
    """Solve on a face, swap every unknown whose value or multiplier is negative, and repeat."""
    tiles, unit, width = problem.tiles, problem.unit, point.weights.shape[1]
    stiffness, shared_stiffness = stiffnesses(problem, grams)
    # Since e adds up to zero, a constant added to a block changes nothing but makes it regular.
    inner = grams.inner + unit * tiles.together
    inner += (tiles.spread(damping.blocks) * stiffness)[..., None] * jnp.eye(width)
    outer = grams.outer.sum(axis=0)
    outer += jnp.diag(jnp.append(damping.shared * shared_stiffness, 0))
    noise = attainable(1e-12, outer) * jnp.sqrt(outer[-1, -1] + 1e-4 * unit)

    def solve_on(state: tuple[Step, int]) -> tuple[Step, int]:
        face = state[0].face
        response, slopes = _responses(tiles, point, inner, grams.cross, face)
        reduced = outer + jnp.einsum("tsi,tsj->ij", grams.cross, response)
        reduced += jnp.einsum("tsi,tsj->ij", response, slopes)
        move, shared_slopes = _shared_move(reduced, point, face, unit)
        change, slope = response @ move, slopes @ move
        shared = jnp.where(face.shared, point.shared + move[:-1], face.bound)
        scaled = jnp.where(face.weights, shared[0] * point.weights + change, 0)

        size = jnp.sqrt(stiffness)
        free = jnp.where(face.weights, scaled * size >= -noise, slope < -noise * size) & tiles.used
        free = jnp.where(tiles.spread(tiles.total(free * 1)) > 0, free, face.weights)
        unsettled = tiles.total((free != face.weights) * 1) > 0

        size = jnp.sqrt(shared_stiffness)
        # A corner is capped only by the others, so that their sum always has one that is free.
        nearest = jnp.clip(shared, 0, problem.upper.at[:-1].multiply(1e30))
        inside = jnp.abs(shared - nearest) * size <= noise
        inwards = jnp.where(face.bound > 0, -shared_slopes, shared_slopes) < -noise * size
        following = Face(
            free, jnp.where(face.shared, inside, inwards & (problem.upper > 0)), nearest
        )
        exact = ~unsettled.any() & jnp.all(following.shared == face.shared)
        return Step(scaled, shared, change, following, unsettled, exact), state[1] + 1

    blank = Step(*point, point.weights, face, jnp.zeros(tiles.blocks, bool), jnp.array(False))
    return jax.lax.while_loop(lambda s: ~s[0].exact & (s[1] < ROUNDS), solve_on, (blank, 0))[0]


def _responses(
    tiles: Tiles, point: Point, inner: Array, cross: Array, face: Face
) -> tuple[Float[Array, "tile slot shared+1"], Float[Array, "tile slot shared+1"]]:
    """e, and the multipliers of the weights' bounds, as matrices to multiply (d, 1) by."""
    free, weights = face.weights[..., None], point.weights[..., None]
    # A weight held at zero has e = −(scale + d₀)·weight.
    basis = jnp.eye(cross.shape[-1])
    held = -weights * (basis[0] + point.shared[0] * basis[-1])
    solved = solve(
        jnp.where(free, inner, jnp.eye(inner.shape[-1])),
        jnp.concatenate([jnp.where(free, -cross, held), free * 1.0], axis=-1),
    )
    sums = tiles.total(solved)
    multiplier = tiles.spread(sums[:, :-1] / jnp.where(sums[:, -1:] != 0, sums[:, -1:], 1))
    response = solved[..., :-1] - solved[..., -1:] * multiplier
    return response, inner @ response + cross + multiplier


def _shared_move(
    reduced: Float[Array, "shared+1 shared+1"], point: Point, face: Face, unit: Array
) -> tuple[Float[Array, " shared+1"], Float[Array, " shared"]]:
    """(d, 1), and the multipliers of the shared unknowns' bounds."""
    corner = jnp.ones(len(point.shared)).at[-1].set(0)
    matrix = reduced[:-1, :-1] + unit * jnp.outer(corner, corner)
    target = jnp.where(face.shared, -reduced[:-1, -1], face.bound - point.shared)
    move, along = solve(
        jnp.where(face.shared[:, None], matrix, jnp.eye(len(corner))),
        jnp.stack([target, corner * face.shared], axis=-1),
    ).T
    multiplier = jnp.sum(corner * move) / jnp.sum(corner * along)
    move = jnp.append(move - multiplier * along, 1)
    return move, reduced[:-1] @ move + multiplier * corner
