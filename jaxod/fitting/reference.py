"""The paper's own stack, as a second opinion: NumPy, CVXPY with OSQP, and SciPy's SLSQP.

It shares no arithmetic with the rest of the package, and never imports JAX.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, quote
from jaxod.fitting.reference_adjacency import GAMMAS, adjacency_reference, cvxpy_sweep
from jaxod.fitting.reference_full import full_reference

if TYPE_CHECKING:
    from jaxod.fitting.result import Fit

__all__ = ["GAMMAS", "Check", "Reference", "check", "cvxpy_sweep", "reference_fit"]

NETWORK_MODELS = ("dg", "fj", "fj+bias", "dg+homo", "fj+homo", "fj+homo+bias")
MODELS = {"adjacency": (*NETWORK_MODELS, "bias", "bias+init"), "full": NETWORK_MODELS}


class Reference(NamedTuple):
    """The six parameters by name (with full weights, also `W` and `lambda_avg`), and their loss."""

    params: dict[str, Any]
    sse: float


class Check(NamedTuple):
    """Both optima, and whether ours is as low as the reference's."""

    ours: float
    reference: float
    passed: bool


def reference_fit(
    data: Dataset, model: str, weights: str = "adjacency", seed: int = 0
) -> Reference:
    """The one-step fit of a named model to all the runs of `data`.

    The loss is taken at a point that meets the constraints exactly, so the true optimum is never
    above it.

    Example:
        params, sse = reference_fit(data.train, "fj+bias")
    """
    if model not in MODELS.get(weights, ()):
        raise InputError(
            f"--check has no reference for {quote(model)} with {weights} weights. "
            f"It covers: {', '.join(MODELS.get(weights, NETWORK_MODELS))}."
        )
    if weights == "full":
        return Reference(*full_reference(data, model, seed))
    return Reference(*adjacency_reference(data, model))


def check(data: Dataset, fit: Fit, seed: int = 0) -> Check:
    """Solve the problem of `fit` again, on the runs that it was fitted to, and compare."""
    if fit.method != "one-step":
        raise InputError(f"--check goes with --method one-step, not with {quote(fit.method)}.")
    reference = reference_fit(data, fit.model, fit.weights, seed).sse
    return Check(fit.sse, reference, bool(fit.sse <= reference * (1 + 1e-6) + 1e-7))
