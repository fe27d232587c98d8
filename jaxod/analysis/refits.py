"""Fitting the same models again, to many simulated or shuffled copies of a dataset."""

from collections.abc import Iterable, Sequence
from itertools import islice

from jaxod.data.dataset import Dataset
from jaxod.fitting.adjacency import BATCH
from jaxod.fitting.methods import fit_models
from jaxod.models.model import Model
from jaxod.models.profile import TERMS
from jaxod.results.fit import Fit


def is_standard(fit: Fit) -> bool:
    """Whether the fit is of the paper's kind, which needs no starting point."""
    return fit.method == "one-step" and fit.model in TERMS


def refit(
    fits: Sequence[Fit], data: Dataset, copies: Iterable[Dataset]
) -> list[list[tuple[Model, float]]]:
    """For each fit, its parameters and its loss on each copy of `data`.

    The copies are drawn a batch at a time, so memory does not grow with their number.
    """
    results: list[list[tuple[Model, float]]] = [[] for _ in fits]
    standard = [i for i, fit in enumerate(fits) if is_standard(fit)]
    size = 1 + BATCH // sum(run.opinions.size + len(run.edges) for run in data.runs)
    copies = iter(copies)
    while batch := list(islice(copies, size)):
        if standard:
            names = [fits[i].model for i in standard]
            for again in fit_models(batch, names, weights=fits[standard[0]].weights):
                for i, fit in zip(standard, again, strict=True):
                    results[i].append((fit.params, fit.sse))
        for fit, found in zip(fits, results, strict=True):
            if not is_standard(fit):
                from jaxod.fitting.refitting import refitted  # optax is slow to import

                found += refitted(fit, batch)
    return results
