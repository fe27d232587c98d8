"""Which way to fit serves which choice of model, weights, method and solver."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import jax

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.fitting.adjacency import fit_adjacency
from jaxod.models.extras import EXTRAS
from jaxod.models.model import Model
from jaxod.models.profile import GAMMA_LIMIT, TERMS
from jaxod.results.fit import Fit

WEIGHTS = ("adjacency", "full")
METHODS = ("one-step", "rollout", "latent", "posts")
SOLVERS = ("auto", "projected-gradient", "qp")


def choose_models(models: Sequence[str | Model], weights: str) -> list[str | Model]:
    """The models asked for, each once; or else all of the paper's that suit the weights."""
    usable = [name for name in TERMS if weights != "full" or "lambda_neigh" in TERMS[name]]
    chosen: dict[str | int, str | Model] = {}
    for model in models:
        if isinstance(model, type):
            raise InputError(f"Give an instance of the model, such as {model.__name__}().")
        if not isinstance(model, Model):
            _require("model", model, [*TERMS, *EXTRAS])
        if weights == "full" and not (isinstance(model, str) and model in usable):
            name = model if isinstance(model, str) else type(model).__name__
            raise InputError(f"{name!r} has no full weights. Choose from: {', '.join(usable)}.")
        chosen[model if isinstance(model, str) else id(model)] = model
    return list(chosen.values() or usable)


def fit_models(
    datasets: Sequence[Dataset],
    models: Sequence[str | Model],
    *,
    weights: str = "adjacency",
    method: str = "one-step",
    solver: str = "auto",
    seed: int = 0,
    devices: Sequence[jax.Device] | None = None,
) -> list[list[Fit]]:
    """For each dataset, the fit of each model to all of its runs."""
    _require("weights", weights, WEIGHTS)
    _require("method", method, METHODS)
    _require("solver", solver, SOLVERS)
    if weights == "full" and method != "one-step":
        raise InputError(f"Full weights go with --method one-step, not with {method!r}.")
    exact = [m for m in models if method == "one-step" and isinstance(m, str) and m in TERMS]
    others = [m for m in models if not any(m is name for name in exact)]
    if others and solver != "auto":
        raise InputError(
            f"--solver {solver} applies only to the one-step fit of the eight standard models."
        )
    if devices is not None and (others or weights == "full"):
        raise InputError("Only the one-step adjacency fit of the standard models takes `devices`.")

    if weights == "full":
        from jaxod.fitting.full import fit_full

        found = [fit_full(data, exact, solver, seed) for data in datasets]
    else:
        found = fit_adjacency(datasets, exact, solver, devices) if exact else [[] for _ in datasets]
    if others:
        from jaxod.fitting.gradient import fit_by_gradient  # optax is slow to import

        for fits, data in zip(found, datasets, strict=True):
            fits += fit_by_gradient(data, others, method, seed)
    place = {id(model): i for i, model in enumerate([*exact, *others])}
    return [
        [_described(fits[place[id(model)]], data) for model in models]
        for fits, data in zip(found, datasets, strict=True)
    ]


def _require(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        close = get_close_matches(str(value).lower(), choices, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def _described(fit: Fit, data: Dataset) -> Fit:
    """The fit, with the dataset's units and the cautions that hold for every method."""
    notes = list(fit.notes)
    if not fit.converged:
        notes.append("The solver did not converge, so a better fit may exist.")
    if "gamma" not in fit.unidentified and fit.values.get("gamma", 0) >= GAMMA_LIMIT * (1 - 1e-6):
        notes.append(
            f"γ is at its upper limit of {GAMMA_LIMIT:g}: agents seem to hear only the neighbour "
            "nearest in opinion, and the true γ may be larger."
        )
    return replace(fit, scale=data.scale, log=data.log, kinds=data.kinds, notes=tuple(notes))
