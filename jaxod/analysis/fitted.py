"""Running a recipe on datasets, and describing each optimum as a `Fit`."""

from collections.abc import Iterator, Sequence
from itertools import tee
from typing import NamedTuple

import jax
import numpy as np

from jaxod.analysis.conditions import Shocks, fingerprint, subject_of
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option
from jaxod.data.run import framings
from jaxod.engine.schedules import Schedule
from jaxod.estimators.interface import Estimator, Optima
from jaxod.estimators.methods import Recipe
from jaxod.mapping import Devices, in_bursts
from jaxod.models.batch import Batch
from jaxod.models.packing import pack
from jaxod.models.profile import GAMMA_LIMIT
from jaxod.results.fit import Fit
from jaxod.results.methods import schedule_of

MOST_EACH, MOST_IN_ALL = 2**20, 2**28
"""The bytes of packed data that a fit, and all those of one call, may hold for their noise.

Estimating it would add a third to a small fit's time, and many fits are never asked for it.
"""


class Fitted(NamedTuple):
    """The fits of one family to one dataset, by slot, and what it takes to make them again."""

    fits: dict[int, Fit]
    data: Dataset
    batch: Batch
    found: Optima
    estimator: Estimator
    schedule: Schedule
    devices: Devices


def fit_all(how: Recipe, datasets: Sequence[Dataset], devices: Devices) -> Iterator[list[Fitted]]:
    """For each dataset, every family fitted to all of its runs. Few are packed at any time."""

    def packed(data: Dataset) -> Batch:
        moves = schedule_of(how.method, data.is_table).moves(data)
        if moves is not data and not moves.transitions:
            raise InputError(
                f"{option('method', how.method)} found no post with a score, a feed and an author "
                "who has opinions. Score the posts with `jaxod-sim score`, and name the agents as "
                "the opinions do."
            )
        batch = pack(moves)
        for estimator, _ in how.parts:
            estimator.require(batch)
        return batch

    batches, *copies = tee(in_bursts(map(packed, datasets)), 1 + len(how.parts))
    streams = [part[0].run(copy, devices) for part, copy in zip(how.parts, copies, strict=True)]
    results, held = in_bursts(zip(*streams, batches, strict=True)), 0
    for (*optima, batch), data in zip(results, datasets, strict=True):
        families, schedule = [], schedule_of(how.method, data.is_table).as_in(data)
        for found, (estimator, specs) in zip(optima, how.parts, strict=True):
            fits = {
                slot: _fit(name, slot, how, estimator, found, batch, data, schedule)
                for name, _, slot in specs
            }
            families.append(Fitted(fits, data, batch, found, estimator, schedule, devices))
        held += (size := sum(part.nbytes for part in jax.tree.leaves(batch)))
        if size > MOST_EACH or held > MOST_IN_ALL:
            for fit in (fit for family in families for fit in family.fits.values()):
                if fit.shocks:
                    fit.shocks()
        yield families


def _fit(
    name: str,
    slot: int,
    how: Recipe,
    estimator: Estimator,
    found: Optima,
    batch: Batch,
    data: Dataset,
    schedule: Schedule,
) -> Fit:
    fields = estimator.describe(slot, found, batch, data)
    notes = list(fields.pop("notes", ()))
    if not found.converged[slot]:
        notes.append("The solver did not converge, so a better fit may exist.")
    values = vars(fields["params"])
    gamma = values["gamma"] if np.ndim(values.get("gamma", ())) == 0 else 0
    if gamma >= GAMMA_LIMIT * (1 - 1e-6) and "gamma" not in fields["unidentified"]:
        notes.append(
            f"γ is at its upper limit of {GAMMA_LIMIT:g}: agents seem to hear only the neighbour "
            "nearest in opinion, and the true γ may be larger."
        )
    noise = {kind: float(found.noise[kind][slot]) for kind in sorted(found.noise, reverse=True)}
    if (
        data.traits.framed
        and any(name in ("b", "bias") for name in values)
        and not any("framing" in name for name in values)
    ):
        notes.append("The framing varies, but this fit has one bias for both framings.")
    if not fields.get("left_out") and (lacks := {"before", "heard"} & {*data.traits.lacks}):
        notes.append(f"The table has no {min(lacks)!r}, so this model was given a stand-in for it.")
    fields = {"sse": float(found.sse[slot]), "noise": noise, **fields}
    if personal := fields.get("by_agent") is not None:
        fields["fingerprints"] = {run.name: fingerprint(run) for run in data.runs}
    if not data.answers:
        fields["shocks"] = Shocks(fields["params"], fields["noise"], batch, schedule, personal)
    return Fit(
        name,
        n=round(float(found.n)),
        weights=how.weights,
        method=how.method,
        converged=bool(found.converged[slot]),
        answers=data.answers,
        ordered=data.ordered,
        from_table=data.is_table,
        conditions=schedule.rules | {"framings": framings(data.runs), "subject": subject_of(data)},
        kinds=data.kinds,
        scale=data.scale,
        log=data.log,
        notes=tuple(notes),
        **fields,
    )
