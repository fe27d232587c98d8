"""`fj+homo+bias` at the paper's size: jaxod, three rivals, the other solvers, and many at once."""

import copy
import json
from collections.abc import Callable
from statistics import median

import cvxpy as cp
import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.sparse import csr_array
from timing import require_same, study, timed

import jaxod
from jaxod.estimators.adjacency.homophily import GRID
from jaxod.reference import GAMMAS, cvxpy_sweep, list_moves

MODEL = "fj+homo+bias"


def gram_function(data: jaxod.Dataset) -> Callable[[float], np.ndarray]:
    """γ → the 5×5 Gram matrix, with all that does not depend on γ computed once."""
    moves = list_moves(data)
    count, distance = len(moves.now), -np.abs(moves.gap)
    slots = np.append(moves.move, count + moves.move), np.tile(np.arange(len(distance)), 2)
    values = np.append(moves.weight * moves.gap, moves.weight)
    sums = csr_array((values, slots), (2 * count, len(distance)))
    corners = np.vstack([moves.now, moves.now, moves.anchors().T]) - moves.after
    gram, kernel = corners @ corners.T, np.empty_like(distance)

    def at(gamma: float) -> np.ndarray:
        totals = sums @ np.exp(np.multiply(distance, gamma, out=kernel), out=kernel)
        corners[1] = corners[0] + totals[:count] / (totals[count:] + 1e-300)
        gram[1] = gram[:, 1] = corners @ corners[1]
        return gram

    return at


def numpy_fit(data: jaxod.Dataset) -> float:
    """Gram matrices and NNLS on jaxod's grid, then Brent's method around the best point."""
    gram_at, last = gram_function(data), np.eye(6)[5]

    def loss(gamma: float) -> float:
        gram = gram_at(gamma)
        # The NNLS solution of [Lᵀ; 1ᵀ]·x = [0; 1], once normalised, is the optimum on the simplex.
        weights = nnls(np.vstack([np.linalg.cholesky(gram).T, np.ones(5)]), last)[0]
        return weights @ gram @ weights / weights.sum() ** 2

    best = int(np.argmin([loss(gamma) for gamma in GRID]))
    bounds = GRID[max(best - 1, 0)], GRID[min(best + 1, len(GRID) - 1)]
    return minimize_scalar(loss, bounds=bounds, method="bounded").fun


def parametrised_sweep(data: jaxod.Dataset) -> float:
    """One small CVXPY problem, solved again for the Gram matrix of each of the 64 γ."""
    gram_at, root, weights = gram_function(data), cp.Parameter((5, 5)), cp.Variable(5, nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(root @ weights)), [cp.sum(weights) == 1])
    losses = []
    for gamma in GAMMAS:
        root.value = np.linalg.cholesky(gram_at(gamma)).T
        losses.append(problem.solve(solver=cp.OSQP))
    return min(losses)


def warm(works: dict[str, tuple[Callable, int]], data: jaxod.Dataset) -> dict[str, float]:
    """The median times, on fresh copies of the data, so that no side reuses its preparation.

    The sides take turns, since a shared machine changes speed from one second to the next.
    """
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(5):
        for name, (work, repeats) in works.items():
            seconds[name] += [timed(work, copy.deepcopy(data))[0] for _ in range(repeats)]
    return {name: median(times) for name, times in seconds.items()}


def measure() -> dict[str, float]:
    """Seconds for each way to do the same work."""
    data, fit = study(), jaxod.fit
    cold, ours = timed(fit, copy.deepcopy(data), MODEL)
    # A sweep of 64 γ is not refined, so it ends a little above the optimum.
    rivals = {
        "warm": (lambda data: fit(data, MODEL).sse, 20, 0),
        "numpy": (numpy_fit, 20, 1e-9),
        "cvxpy": (lambda data: cvxpy_sweep(data, MODEL).min(), 1, 1e-3),
        "parametrised": (parametrised_sweep, 1, 1e-3),
        "projected-gradient": (lambda data: fit(data, solver="projected-gradient").sse, 1, 1e-9),
        "qp": (lambda data: fit(data, solver="qp").sse, 1, 1e-9),
        "bootstrap": (lambda data: fit(data, MODEL, bootstrap=1000).sse, 1, 0),
    }
    for work, _, tolerance in rivals.values():
        require_same(ours.sse, work(copy.deepcopy(data)), tolerance)
    seconds = {"cold": cold} | warm({name: each[:2] for name, each in rivals.items()}, data)
    jaxod.fit_many(map(study, range(1000, 1020)), MODEL)
    # Each study is new to jaxod, so its packing is timed too.
    thousand, fits = timed(jaxod.fit_many, [study(seed) for seed in range(1000)], MODEL)
    require_same(ours.sse, fits[0].sse, 1e-12)
    seconds["many"] = thousand / len(fits)
    return seconds


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
