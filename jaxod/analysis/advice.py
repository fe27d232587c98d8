"""Signs that the one-step fit is being misled, each with the flag that answers it."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float

from jaxod.analysis.fitted import fit_all
from jaxod.data.dataset import Dataset
from jaxod.estimators.methods import recipe
from jaxod.mapping import stage, sweep
from jaxod.models.batch import Batch
from jaxod.models.dynamics import residuals
from jaxod.models.model import Model
from jaxod.models.packing import kept
from jaxod.models.panel import Panel
from jaxod.models.schedules import window_of
from jaxod.results.fit import Fit

TERM_NAMES = {"share_neigh": "neighbours", "share_0": "first opinion", "share_b": "bias"}


def advise(data: Dataset) -> list[str]:
    """What the data, and the residuals of `fj+bias`, say against the one-step estimator."""
    # A blank step 0 is `--from-step 1` in arrays of the same shape, so nothing compiles again.
    later = data.with_runs(
        replace(run, opinions=np.vstack([run.opinions[0] * np.nan, run.opinions[1:]]))
        for run in data.runs
    )
    how = recipe(["fj+bias"], 0, "one-step", "adjacency", "auto", 0)
    whole, rest = (
        fit for (only,) in fit_all(how, [data, later], None) for fit in only.fits.values()
    )
    lines = _window(data) or _noise(whole, data), _first_step(whole, rest)
    return [line for line in lines if line]


def _window(data: Dataset) -> str | None:
    if any(run.posts is not None for run in data.runs) and window_of(data) > 1:
        return (
            "Each opinion is a running mean of posts, which one-step reads as self weight. "
            "--method posts fits the posts themselves."
        )
    still = sum(np.count_nonzero(run.opinions[1:] == run.opinions[:-1]) for run in data.runs)
    # On a coarse scale, or at a fixed point, standing still is no sign of anything.
    restarted = sum(
        np.count_nonzero((z[1:-1] == z[:-2]) & (np.abs(z[2:] - z[1:-1]) > 1e-6))
        for z in (run.opinions for run in data.runs)
    )
    levels = np.unique(np.concatenate([run.opinions.ravel()[-1000:] for run in data.runs[:50]]))
    if still > data.transitions / 3 and restarted > data.transitions / 8 and len(levels) > 101:
        return (
            f"{still / data.transitions:.0%} of the moves are exactly zero, as when an opinion is "
            "a running mean of occasional posts. One-step reads that as self weight; with the "
            "posts and their feeds, use --method posts."
        )
    return None


def _noise(fit: Fit, data: Dataset) -> str | None:
    """An error of measurement enters two successive residuals, with opposite signs."""
    ((product, squared, size),) = sweep(Partial(_echoes, fit.params), [kept(data).bare()])
    if fit.mse < 1e-8 or product >= -max(3 * np.sqrt(squared), 0.03 * size):
        return None
    return (
        f"Successive residuals are anticorrelated ({product / size:.2f}), as measurement noise "
        "makes them. It biases every one-step weight; --method latent allows for it."
    )


@stage
def _echoes(params: Model, batch: Batch) -> Float[Array, "3"]:
    def echo(run: Panel) -> Array:
        errors = residuals(params, run)
        products = errors[1:] * errors[:-1]
        sizes = (errors[1:] ** 2 + errors[:-1] ** 2) / 2 * (products != 0)
        return jnp.stack([products.sum(), (products**2).sum(), sizes.sum()])

    return batch.total(echo)


def _first_step(whole: Fit, rest: Fit) -> str | None:
    if any(name.startswith("lambda") for name in (*whole.unidentified, *rest.unidentified)):
        return None
    before, after = whole.derived, rest.derived
    name = max(TERM_NAMES, key=lambda name: abs(before[name] - after[name]))
    if not abs(before[name] - after[name]) > 0.25:
        return None
    return (
        f"The first step changes the conclusion: the {TERM_NAMES[name]} term has "
        f"{before[name]:.0%} of the pull with it, and {after[name]:.0%} without. If step 0 was "
        "measured differently, use --from-step 1."
    )
