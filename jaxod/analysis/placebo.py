"""Does the network matter? Shuffle the agents or redraw the feeds, refit, and compare the loss."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from jaxod.analysis.fitted import Fitted
from jaxod.data.dataset import Dataset
from jaxod.estimators.protocols import InSteps, InTurns, orders
from jaxod.models.packing import pack

TIE = 1e-9
"""A shuffled loss this near the real one counts as just as good."""


def with_placebo(fitted: Fitted, shuffles: int, seed: int) -> Fitted:
    """The same fits, each with the share of shuffled copies that it explains as well."""
    shared = any(fit.weights == "full" for fit in fitted.fits.values())
    copies = map(pack, islice(fitted.protocol.shuffles(fitted.data, seed, shared), shuffles))
    enough = fitted.found.sse + TIE * np.maximum(1, fitted.found.sse)
    again = fitted.estimator.again(fitted.found, copies, fitted.devices)
    p = (1 + np.sum([each.sse <= enough for each in again], axis=0)) / (1 + shuffles)
    fits = {slot: replace(fit, placebo=float(p[slot])) for slot, fit in fitted.fits.items()}
    return fitted._replace(fits=fits)


def placebo_cautions(data: Dataset, protocol: InSteps, shuffles: int, seed: int) -> list[str]:
    """What stands between this test and a claim of influence, in these data."""
    rng = np.random.default_rng(seed)
    drawn = orders(data, rng)

    def gaps(values: list[np.ndarray]) -> tuple[float, np.ndarray]:
        """The mean distance across ties, as it is and under shuffles."""
        shuffled = [
            [z[at] for z, at in zip(values, order, strict=True)] for order in islice(drawn, 40)
        ]
        return _distance(data, values), np.array([_distance(data, each) for each in shuffled])

    cautions = []
    if shuffles < 19:
        cautions.append(f"With {shuffles} shuffles, p cannot reach 0.05. Use --placebo 199.")
    if data.is_table:
        return cautions
    real, shuffled = gaps([rng.random(len(run.agents)) for run in data.runs])
    if not isinstance(protocol, InTurns) and np.allclose(shuffled, real, rtol=1e-9):
        cautions.append(
            "Shuffling the agents changes nothing on these graphs, as on a complete or an empty "
            "one, so the placebo test cannot detect influence."
        )
        return cautions
    real, shuffled = gaps([run.initial for run in data.runs])
    if real < shuffled.mean() - 2.5 * shuffled.std() - TIE:
        cautions.append(
            f"Ties follow the starting opinions: neighbours begin {real:.2f} apart, and shuffled "
            f"ones {shuffled.mean():.2f}. A small placebo p may then reflect who is tied to whom, "
            "not influence."
        )
    return cautions


def _distance(data: Dataset, values: Sequence[np.ndarray]) -> float:
    total = mass = 0.0
    for run, z in zip(data.runs, values, strict=True):
        source, target = run.edges.source, run.edges.target
        gap = np.abs(z[source] - z[target])
        counted = ~np.isnan(gap) & (source != target)
        total += run.edges.weight[counted] @ gap[counted]
        mass += run.edges.weight[counted].sum()
    return total / mass if mass else 0.0
