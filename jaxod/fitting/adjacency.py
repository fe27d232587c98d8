"""The one-step fit with adjacency weights: every model of every dataset in one batch.

A pass over the data tabulates the Gram matrices against γ. The search for γ reads only that
table. A second pass takes exact matrices at the values found, and gives the reported weights.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxod.data.dataset import Dataset
from jaxod.fitting import homophily
from jaxod.fitting.corners import free_corners, to_profile, unidentified
from jaxod.fitting.gram import LANES, GramPass
from jaxod.models.profile import TERMS, Profile
from jaxod.results.fit import Fit, GammaCurve
from jaxod.solvers.simplex import SimplexSolver, solve_faces
from jaxod.solvers.solution import Solution

NAMES = list(TERMS)
FREE = np.array([free_corners(name) for name in NAMES])
HOMOPHILY = np.array(["gamma" in TERMS[name] for name in NAMES])

SEEKERS = FREE[HOMOPHILY].repeat(2, axis=0)
"""The candidates for γ are its two limits, and then two valleys of each model with homophily."""

BATCH = 2**21
"""Datasets are fitted together until they hold this many opinions, which bounds the memory."""

RESAMPLES = 100
"""How many resamples one compiled call takes, whatever their number."""


def fit_adjacency(
    datasets: Sequence[Dataset],
    models: Sequence[str],
    solver: str = "auto",
    devices: Sequence[jax.Device] | None = None,
) -> list[list[Fit]]:
    """For each dataset, the fit of each named model to all of its runs."""
    solve, fits = simplex_solver(solver), []
    sweep = any("gamma" in TERMS[model] for model in models)
    with jax.enable_x64():
        for batch in _batches(datasets):
            gram_at = GramPass(batch, devices)
            if sweep:
                candidates, curves, rough = _search(gram_at.on_grid(), solve)
            else:
                candidates, curves, rough = np.zeros((gram_at.groups, LANES)), None, False
            chosen = _choose(gram_at(candidates), candidates, solve)
            if np.any(np.asarray(rough)):  # asked last, so that the device is not kept waiting
                candidates = _look_closer(gram_at, candidates, rough, solve)
                chosen = _choose(gram_at(candidates), candidates, solve)
            found = jax.device_get((*chosen, curves))
            for i, data in enumerate(batch):
                fits.append([_to_fit(data, model, i, *found) for model in models])
    return fits


def resample_adjacency(
    clusters: Sequence[Dataset], counts: Float[np.ndarray, "resample cluster"]
) -> dict[str, Profile]:
    """Each model's parameters, as arrays, with every cluster of runs taken `counts` times.

    The data are read once: a resample's Gram matrices are a weighted sum of the clusters'.
    """
    with jax.enable_x64():
        tables = [
            np.concatenate(GramPass(batch, None).on_grid(), axis=1)[: len(batch)]
            for batch in _batches(clusters)
        ]
        table, found = np.concatenate(tables), []
        for start in range(0, len(counts), RESAMPLES):
            some = counts[np.arange(start, start + RESAMPLES) % len(counts)]
            found.append(_fit_tables(np.tensordot(some, table, 1)))
        weights, gamma = (np.concatenate(part)[: len(counts)] for part in zip(*found, strict=True))
    return {name: to_profile(weights[:, i], gamma[:, i]) for i, name in enumerate(NAMES)}


@jax.jit
def _fit_tables(tables: Float[Array, "resample point corner corner"]) -> tuple[Array, Array]:
    candidates, _, _ = _search([tables], solve_faces)
    between = jax.vmap(jax.vmap(homophily.interpolate, (None, 0)))
    solutions, gamma, _ = _choose(
        between(tables, homophily.to_angle(candidates)), candidates, solve_faces
    )
    return solutions.point, gamma


def simplex_solver(name: str) -> SimplexSolver:
    """The solver behind a choice of `--solver`."""
    if name == "auto":
        return solve_faces
    from jaxod.solvers import iterative  # jaxopt is slow to import

    return {"projected-gradient": iterative.solve_projected, "qp": iterative.solve_qp}[name]


def _batches(datasets: Sequence[Dataset]) -> Iterator[list[Dataset]]:
    batch: list[Dataset] = []
    held = 0
    for data in datasets:
        batch.append(data)
        held += sum(run.opinions.size + len(run.edges) for run in data.runs) + 2**11
        if held >= BATCH:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _solve_all(grams: Array, solve: SimplexSolver) -> Solution:
    """Every model on every Gram matrix, as `[model, gamma, ...]`."""
    return jax.vmap(jax.vmap(solve, (0, None)), (None, 0))(grams, jnp.asarray(FREE))


@partial(jax.jit, static_argnames="solve")
def _search(
    passes: list[Array], solve: SimplexSolver
) -> tuple[Float[Array, "group lane"], Float[Array, "group model point"], Bool[Array, " group"]]:
    """The candidates for γ, every model's loss on the grid, and whether the table is rough."""

    def search(table: homophily.Table) -> tuple[Array, Array, Array]:
        curves = _solve_all(table, solve).value
        points = jax.vmap(homophily.valleys, (0, None))(curves[HOMOPHILY], table)
        spacing = homophily.ANGLES[1]
        refine = jax.vmap(lambda free, at: homophily.refine(table, free, at, spacing, solve))
        angles = jnp.hstack([0, np.pi, refine(SEEKERS, spacing * points.ravel())])
        return homophily.to_gamma(angles), curves, homophily.is_rough(table)

    return jax.lax.map(search, jnp.concatenate(passes, axis=1), batch_size=_together())


def _look_closer(gram_at: GramPass, candidates: Array, rough: Array, solve: SimplexSolver) -> Array:
    """The candidates again, those of rough groups from a table of their own surroundings."""
    passes = [gram_at(_close_to(candidates, angle)) for angle in homophily.CLOSE_ANGLES]
    return _search_closer(passes, candidates, rough, solve)


_close_to = jax.jit(homophily.close_to)


@partial(jax.jit, static_argnames="solve")
def _search_closer(
    passes: list[Array], candidates: Array, rough: Array, solve: SimplexSolver
) -> Float[Array, "group lane"]:
    refine = jax.vmap(lambda table, free: homophily.refine(table, free, np.pi / 2, np.pi, solve))
    tables = jnp.stack(passes, axis=2)[:, 2:]
    angles = jax.lax.map(lambda each: refine(each, SEEKERS), tables, batch_size=_together())
    closer = candidates.at[:, 2:].set(homophily.close_to(candidates[:, 2:], angles))
    return jnp.where(rough[:, None], closer, candidates)


@partial(jax.jit, static_argnames="solve")
def _choose(
    exact: Float[Array, "group lane corner corner"],
    candidates: Float[Array, "group lane"],
    solve: SimplexSolver,
) -> tuple[Solution, Array, Array]:
    """Each model's best solution, its γ and its Gram matrix, as `[group, model, ...]`.

    Homophily models choose among each other's candidates, so none loses to one nested in it.
    """

    def choose(group: tuple[Array, Array]) -> tuple[Solution, Array, Array]:
        table, gamma = group
        solutions = _solve_all(table, solve)
        lane = jax.vmap(homophily.first_lowest, (0, None))(solutions.value, table) * HOMOPHILY
        best = jax.tree.map(lambda part: part[np.arange(len(NAMES)), lane], solutions)
        return best, gamma[lane], table[lane]

    return jax.lax.map(choose, (exact, candidates), batch_size=_together())


def _together() -> int | None:
    """One small problem at a time stays in a CPU's cache; an accelerator takes all at once."""
    return None if jax.default_backend() == "cpu" else 0


def _to_fit(
    data: Dataset,
    model: str,
    group: int,
    solutions: Solution,
    gammas: np.ndarray,
    matrices: np.ndarray,
    curves: np.ndarray | None,
) -> Fit:
    at = group, NAMES.index(model)
    params = to_profile(solutions.point[at], gammas[at])
    curve = curves[at] if curves is not None and "gamma" in TERMS[model] else None
    return Fit(
        model,
        params,
        sse=float(solutions.value[at]),
        n=data.transitions,
        converged=bool(solutions.converged[at]),
        unidentified=unidentified(model, params, matrices[at], curve),
        gamma_curve=None if curve is None else GammaCurve(homophily.GRID, curve),
    )
