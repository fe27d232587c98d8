"""The one-step fit with full weights: one convex solve, or a search from twelve starts."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxod.data.alignment import aligned
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, quote, some
from jaxod.fitting.full_identification import unidentified
from jaxod.fitting.full_problem import Observations, lay_out, observe
from jaxod.fitting.full_starts import CONVEX_GAMMAS, RANDOM_STARTS, Start, free_terms, random_starts
from jaxod.models.profile import GAMMA_LIMIT, TERMS
from jaxod.results.fit import Fit, Restarts
from jaxod.solvers.blocks import BlockSolver, Grams, Point, Problem
from jaxod.solvers.blocks_descent import descend
from jaxod.solvers.solution import Solution

STARTS = RANDOM_STARTS + len(CONVEX_GAMMAS)
NAMES = sorted(
    (name for name in TERMS if "lambda_neigh" in TERMS[name]), key=lambda n: len(TERMS[n])
)
"""The network models, each after those nested in it."""

QP_LIMIT = 1_000
"""Weights. The matrices of `--solver qp` are dense."""


def fit_full(
    data: Dataset, models: Sequence[str], solver: str = "auto", seed: int = 0
) -> list[Fit]:
    """The fit of each named network model to all the runs, which must share one graph."""
    with jax.enable_x64():
        search = Search(aligned(data), solver, seed)
        if solver == "qp":
            _require_small_and_convex(search, models)
        fits = {model: search.fit(model) for model in sorted(models, key=NAMES.index)}
    return [fits[model] for model in models]


class Search:
    """One dataset on the device, and where each start of each model has ended so far."""

    def __init__(self, data: Dataset, solver: str, seed: int) -> None:
        self.data, self.solve, self.seed = data, block_solver(solver), seed
        self.layout = lay_out(data)
        self.observations = observe(data, self.layout)
        self.floor, self.unit = float(self.observations.floor), float(self.observations.unit)
        self.ends: dict[str, list[Solution]] = {}

    def is_convex(self, model: str) -> bool:
        """Homophily renormalises the rows of W at every step, and so does a silent neighbour."""
        return "gamma" not in TERMS[model] and not self.floor

    def fit(self, model: str) -> Fit:
        ends = self.explore(model)
        best, agreed = self._best(ends), self._near(ends, 1e-6)
        params, agents = self.layout.to_profile(best.point, self.floor), self.data.runs[0].agents
        grams = _grams(self.observations, best.point)
        loose = unidentified(model, params, _upper(model) > 0, self.layout, grams, self.unit)
        notes = []
        if len(loose.agents):
            notes.append(
                f"The data cannot fix the weights of {len(loose.agents)} of the {len(agents)} "
                f"agents ({some(agents[loose.agents])}): other rows of W predict as well."
            )
        if len(agreed) == 1 < len(ends):
            notes.append(
                "Only one start reached this loss, so another --seed may find a lower one."
            )
        return Fit(
            model,
            params,
            sse=float(best.value),
            n=self.data.transitions,
            weights="full",
            converged=any(end.converged for end in agreed),
            unidentified=loose.names,
            restarts=None if self.is_convex(model) else Restarts(len(agreed), len(ends)),
            agents=tuple(map(str, agents)),
            notes=tuple(notes),
        )

    def explore(self, model: str) -> list[Solution]:
        """Where each start ends. A nested model that does better becomes one more start."""
        if model in self.ends:
            return self.ends[model]
        rows, (corners, homophily) = self.layout.rows, free_terms(model)
        even = Start(1 / np.bincount(rows)[rows], corners / corners.sum(), 0)
        ends = self._descend([self.layout.to_point(even)], _upper(model.replace("+homo", "")))
        if not self.is_convex(model):
            weights, shared = ends[0].point
            gammas = np.log1p(CONVEX_GAMMAS) * homophily
            starts = [Point(weights, np.append(shared[:-1], gamma)) for gamma in gammas]
            starts += map(self.layout.to_point, random_starts(rows, model, self.seed))
            ends = self._descend(starts, _upper(model))
        # Starts that disagree show several valleys, and a nested model may know a lower one.
        rugged = len(self._near(ends, 1e-6)) < len(ends)
        for name in NAMES:
            if set(TERMS[name]) < set(TERMS[model]) and (rugged or name in self.ends):
                nested = self._best(self.explore(name))
                if not any(end is not nested for end in self._near([*ends, nested], 1e-9)):
                    ends += self._descend([nested.point], _upper(model))
        self.ends[model] = ends
        return ends

    def _descend(self, starts: list[Point], upper: np.ndarray) -> list[Solution]:
        # Spare lanes let every search share one piece of compiled code.
        lanes = jax.tree.map(lambda *parts: np.stack(parts), *(starts * STARTS)[:STARTS])
        wanted = np.arange(STARTS) < len(starts)
        found = jax.device_get(_descend_all(self.observations, upper, lanes, wanted, self.solve))
        points = map(Point, *found.point)
        return list(map(Solution, points, found.value, found.converged))[: len(starts)]

    def _near(self, ends: list[Solution], tolerance: float) -> list[Solution]:
        lowest = min(end.value for end in ends)
        return [
            end for end in ends if end.value <= lowest + tolerance * (lowest + 1e-6 * self.unit)
        ]

    def _best(self, ends: list[Solution]) -> Solution:
        """The first of the lowest. The convex optimum comes first, so a needless γ is zero."""
        return self._near(ends, 1e-12)[0]


def block_solver(name: str) -> BlockSolver:
    """The solver behind a choice of `--solver`."""
    if name == "auto":
        return descend
    from jaxod.solvers import iterative  # jaxopt is slow to import

    return {"projected-gradient": iterative.descend_projected, "qp": iterative.descend_qp}[name]


def _upper(model: str) -> Float[np.ndarray, " shared"]:
    corners, homophily = free_terms(model)
    return np.append(corners, np.log1p(GAMMA_LIMIT) * homophily)


def _require_small_and_convex(search: Search, models: Sequence[str]) -> None:
    remedy = "Use --solver auto or projected-gradient"
    for model in models:
        if not search.is_convex(model):
            cause = "missing opinions make" if search.floor else "homophily makes"
            other = "" if search.floor else ", or choose --model from: dg, fj, fj+bias"
            raise InputError(
                f"--solver qp needs a convex problem, but {cause} {quote(model)} with full "
                f"weights non-convex. {remedy}{other}."
            )
    if (weights := len(search.layout.rows)) > QP_LIMIT:
        raise InputError(
            f"--solver qp is limited to {QP_LIMIT:,} weights, and this graph has {weights:,}. "
            f"{remedy}."
        )


@partial(jax.jit, static_argnames="solve")
def _descend_all(
    observations: Observations,
    upper: Float[Array, " shared"],
    starts: Point,
    wanted: Bool[Array, " start"],
    solve: BlockSolver,
) -> Solution:
    """An accelerator takes all starts at once. One at a time stays in a CPU's cache."""
    problem = Problem(observations.tiles, observations.grams, upper, observations.unit)

    def skip(start: Point) -> Solution:
        return Solution(start, jnp.array(jnp.inf), jnp.array(False))

    return jax.lax.map(
        lambda lane: jax.lax.cond(lane[1], partial(solve, problem), skip, lane[0]),
        (starts, wanted),
        batch_size=None if jax.default_backend() == "cpu" else 0,
    )


@jax.jit
def _grams(observations: Observations, point: Point) -> Grams:
    return observations.grams(point)
