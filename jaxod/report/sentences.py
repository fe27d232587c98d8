"""The findings that the page leads with, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from jaxod.analysis.shared_graph import SharedGraph
from jaxod.models.profile import TERMS
from jaxod.report.choices import Quantity, estimates, in_units, main_fit, name_of
from jaxod.results.comparison import Comparison
from jaxod.results.fit import Fit, best, richest
from jaxod.results.group import Group
from jaxod.results.notation import page_number

PULLS = {"share_neigh": "neighbours", "share_0": "the first opinion", "share_b": "the bias"}


def profile(group: Group, cluster: str | None) -> Iterator[str]:
    """What the main fit's parameters say."""
    fit = main_fit(group)
    for kind, found in estimates(fit, group, cluster).items():
        if not found.keys() & PULLS.keys():
            numbers = [
                f"{name} {_with_interval(each, '.3g')}"
                + " (not fixed by the data)" * (not each.identified)
                for name, each in list(found.items())[:8]
            ]
            whose = f" for the kind {kind}" * bool(kind)
            yield f"The fit of {fit.model} has {_listed(numbers)}{whose}."
        elif not all(found[name].identified for name in found.keys() & PULLS.keys()):
            yield (
                f"The data cannot tell some of the weights of {fit.model} apart"
                f"{f' for the kind {kind}' * bool(kind)}, so its profile is one of many that fit "
                "equally well. The tables mark them with †."
            )
        else:
            yield " ".join(_weights(fit, kind, found))
            yield from _bias(found, group)
    if "measurement" in fit.noise:
        yield (
            f"Measurement error has a standard deviation of {fit.noise['measurement']:.2f}, and "
            f"real shocks one of {fit.noise['shock']:.2f}."
        )


def _weights(fit: Fit, kind: str, found: dict[str, Quantity]) -> Iterator[str]:
    who, own = f"an agent of the kind {kind}" if kind else "an agent", found.get("lambda_self")
    when = "response" if fit.from_table else "post" if fit.method == "posts" else "step"
    keeps = _with_interval(own, ".0%") if own else "none"
    yield f"In {fit.model}, {who} keeps {keeps} of its opinion at each {when}."
    shares = sorted(found.keys() & PULLS.keys(), key=lambda name: (-found[name].value, name))
    if not np.isnan(found[shares[0]].value):
        parts = [f"{_with_interval(found[name], '.0%')} from {PULLS[name]}" for name in shares]
        yield f"Of the pull on it, {_listed(parts).replace(' from', ' comes from', 1)}."


def _bias(found: dict[str, Quantity], group: Group) -> Iterator[str]:
    b, ratio = found.get("b"), found.get("social_ratio")
    if b is None or not b.identified:
        return
    line, units = (
        f"The bias pulls towards {_with_interval(b, '.2f')}",
        in_units(group.data, b.value),
    )
    line += "." if units is None else f", which is {page_number(units, '.4g')} in your units."
    if ratio is not None and not np.isnan(ratio.value):
        line += f" The ratio of social weight to bias is {_with_interval(ratio, '.2f')}."
    yield line


def tests(group: Group) -> Iterator[str]:
    """What the shuffled graphs and the noisy forecast say, where they were asked for."""
    fit = main_fit(group)
    if fit.placebo is not None and (fit.model not in TERMS or "lambda_neigh" in fit.free):
        rejected = fit.placebo <= 0.05
        yield (
            f"With the real network, {fit.model} {'fits' if rejected else 'does not fit clearly'} "
            f"better than with shuffled ones (p = {fit.placebo:.2g})."
            + " That shows association, not cause."
            * rejected
        )
    top = best(group.fits)
    if top.test and top.forecast:
        yield (
            f"With its fitted noise, the integral W1 error of {top.model} goes from "
            f"{top.test.w1_integral:.3g} to {top.forecast.w1_integral:.3g}, and its 90% bands "
            f"cover {top.forecast.coverage:.0%} of the held-out opinions."
        )


def full_weights(shared: SharedGraph) -> Iterator[str]:
    """Whether a weight for each edge pays off on held-out runs."""
    fulls = {plain: full for plain, full in shared.pairs if plain.converged and full.converged}
    if not fulls:
        return
    full = fulls[plain := richest(fulls)]
    changes = [_change(plain.mse, full.mse, f"the train error of {plain.model}")]
    if plain.test and full.test:
        changes += [_change(plain.test.w1_integral, full.test.w1_integral, "its held-out W1 error")]
    yield f"Where runs share a graph, a weight for each edge {', and '.join(changes)}."


def _change(before: float, after: float, what: str) -> str:
    if abs(after - before) < max(0.005 * before, 1e-9):
        return f"barely changes {what}"
    if after > 2 * before:
        return f"raises {what} from {before:.3g} to {after:.3g}"
    return f"{'lowers' if after < before else 'raises'} {what} by {abs(after / before - 1):.0%}"


def across(comparison: Comparison) -> Iterator[str]:
    """How far the groups differ in what they owe to neighbours."""
    shares = []
    for group in comparison.groups:
        fit = main_fit(group)
        share = estimates(fit, group, comparison.cluster).get("", {}).get("share_neigh")
        if share and share.identified and not np.isnan(share.value):
            shares.append((share.value, name_of(group)))
    if len(shares) > 1:
        (least, lowest), (most, highest) = min(shares), max(shares)
        which = (
            "the groups"
            if len(shares) == len(comparison.groups)
            else f"the {len(shares)} groups whose data fix it"
        )
        spread = f"runs from {least:.0%} ({lowest}) to {most:.0%} ({highest})"
        if f"{least:.0%}" == f"{most:.0%}":
            spread = f"is {most:.0%} in each"
        yield f"Across {which}, the neighbours' share of the pull in {fit.model} {spread}."


def _with_interval(estimate: Quantity, form: str) -> str:
    ends = [page_number(end, form) for end in estimate.interval or ()]
    return page_number(estimate.value, form) + f" ({' to '.join(ends)})" * bool(ends)


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "no parameters"
