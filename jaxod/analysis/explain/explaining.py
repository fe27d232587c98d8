"""Run the analyses that an approach names, and put their answer together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxod.analysis.advice import DIAGNOSTICS, Signs
from jaxod.analysis.bootstrap import with_intervals
from jaxod.analysis.conditions import feeds_of
from jaxod.analysis.contrasting.pooling import pooling_cautions
from jaxod.analysis.debates.agents import ATTACKED, is_attacked
from jaxod.analysis.debates.log import DebateLog
from jaxod.analysis.diagnostics import first_step_offset, fitted, originals
from jaxod.analysis.explain.answers import analyse_answers
from jaxod.analysis.explain.approaches import Approach, Specification, approach, from_step
from jaxod.analysis.explain.curve import with_curve
from jaxod.analysis.explain.evidence.catalogue import TESTS
from jaxod.analysis.explain.evidence.histories import Histories, histories_of
from jaxod.analysis.explain.evidence.setting import Setting
from jaxod.analysis.explain.model_check import check_model
from jaxod.analysis.explain.remarks import REMARKS, cautions_of, doubts_of
from jaxod.analysis.explain.sizes import cautious, shares_of
from jaxod.analysis.explain.verdicts import Case, judge
from jaxod.analysis.fitting import checked
from jaxod.analysis.moves import moves_of
from jaxod.data import splits, trials
from jaxod.data.answers import is_binary
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, whole
from jaxod.mapping import started
from jaxod.models.post_log import as_moves, post_logs
from jaxod.models.profile import NEGLIGIBLE
from jaxod.results.choice_explanation import ChoiceExplanation
from jaxod.results.comparison import Comparison
from jaxod.results.estimate import Estimate
from jaxod.results.explanation import FEWEST, Analysis, Evidence, Explanation, Explanations, Misfit
from jaxod.results.fit import Fit
from jaxod.results.intervals import FEW
from jaxod.results.methods import METHODS
from jaxod.results.moves import Moves

RESAMPLES, FEWER = 1000, 200
"""For the chosen analysis; and for checks, or where each resample is a simulated study."""

GAIN = 6.6
"""The fall in deviance that homophily must bring: the 99% point of χ² with one degree."""


def explain(
    data: Dataset, *, by: str | Sequence[str] = (), cluster: str | None = None, seed: int = 0
) -> Explanations:
    """Say which terms move these opinions, by the method that the data permit, from all runs.

    Args:
        data: runs on a network, posts with their feeds, or a table of single responses.
        by: labels of the runs; each combination of their values is explained apart.
        cluster: a label; runs that share it are resampled together.
        seed: for the resamples.

    Returns:
        An `Explanation` for each group, with a verdict on each term and the fit behind it.

    Example:
        print(jaxod.explain(jaxod.load(jaxod.example()), by="topic"))
    """
    seed, groups = whole("seed", seed, 0, 2**31 - 1), splits.groups(checked(data), by)
    usable = [(labels, part) for labels, part in groups if part.transitions]
    if not usable:
        raise InputError(
            "There is nothing to explain: no agent has opinions at two steps in a row."
        )
    found = [explain_group(*group, cluster, seed + at) for at, group in enumerate(usable)]
    if pooled := pooling_cautions([each.fit for each in found], usable):
        found = [replace(each, cautions=(*pooled, *each.cautions)) for each in found]
    return Explanations(
        tuple(map(with_curve, found)),
        tuple(labels for labels, part in groups if not part.transitions),
    )


def explained(comparison: Comparison) -> Explanations:
    """The answer for each group of a comparison, from all its runs."""
    found = []
    for at, group in enumerate(comparison.groups):
        data, seed = splits.rejoined(group.data), group.fits[0].seed + at
        found.append(explain_group(dict(group.labels), data, comparison.cluster, seed))
    return Explanations(tuple(found))


def explain_group(
    labels: dict[str, str], data: Dataset, cluster: str | None, seed: int
) -> Explanation:
    """The answer for some runs that have moves."""
    moving = (run for run in data.runs if run.transitions or run.posts is not None)
    given = data.with_runs(replace(run, split="train") for run in moving)
    data, chosen, pair = originals(given), None, tuple[str, ...]()
    copies = len(given.runs) - len(data.runs)
    if data.answers or (data.is_table and is_binary(data)):
        data, chosen, pair = analyse_answers(data, cluster, seed)
    elif data.is_table:
        data = trials.apportioned(data, 0, cluster, True, seed)
    how, units = approach(Signs(data, cluster, seed)), int(splits.clusters(data, cluster).max()) + 1

    def analyse(specification: Specification) -> Analysis:
        if chosen is None:
            fit = _fit(data, specification, how, cluster, units, seed)
            sizes = shares_of(fit, units)
        else:
            fit, sizes = chosen.fit, dict(chosen.sizes)
        doubts = tuple(DIAGNOSTICS[key].doubt for key in specification.misled_by)
        start = specification.from_step
        fit = replace(fit, group=labels, from_step=start, cluster=cluster, seed=seed, doubts=doubts)
        if start and "first_step" in how.found:
            fit = replace(fit, first_step_offset=first_step_offset(fit, data))
        return Analysis(fit, sizes, specification.cause)

    # Most of the time goes on compiling, and the methods can do that side by side.
    others = [started(analyse, each) for each in how.checks]
    first = analyse(how.chosen)
    misfits, setting, evidence = _examined(first, how.anchored or data, how)
    checks = [result() for result in others]
    data, fit = how.anchored or data, first.fit
    amount = units, "cluster" if cluster else "run"
    if data.answers or not fit.schedule.has_network:
        amount = fit.n, "answer" if data.answers else "response"
    obstacles = {**how.obstacles, **how.untested}
    if data.has_truth and _seems_to_repel(first.sizes["truth"]) and is_attacked(DebateLog.of(data)):
        obstacles["truth"] = ATTACKED
    case = Case((first, *checks), *amount, evidence, obstacles, setting.regular)
    verdicts = judge(case)

    traps = (*how.found, "copies") if copies else tuple(how.found)
    parts = data, (first, *checks), verdicts, how.why, traps
    if data.answers:
        found: Explanation = ChoiceExplanation(*parts, units=units, preferred=pair)
    else:
        moves = _moves(data, (first, *checks)) if fit.schedule.has_network else None
        found = Explanation(*parts, moves)
    found = replace(found, evidence=evidence, untested=tuple(how.untested), misfits=misfits)
    if fit.n < FEWEST:
        return found
    first = first._replace(fit=replace(fit, doubts=(*fit.doubts, *doubts_of(found))))
    return replace(
        found,
        analyses=(first, *checks),
        remarks=tuple(line for remark in REMARKS for line in remark(found)),
        cautions=(*how.cautions, *cautions_of(found, given, units, copies)),
    )


def _seems_to_repel(size: Estimate) -> bool:
    return size.value < 0 and not size.high >= 0


def _examined(
    chosen: Analysis, data: Dataset, how: Approach
) -> tuple[tuple[Misfit, ...] | None, Setting, dict[str, Evidence]]:
    """Check the model as a whole, and then test each term without it."""
    fit = chosen.fit
    if fit.n < FEWEST:
        return None, Setting(), {}
    part = from_step(data, fit.from_step)
    fitted_rows = _histories(fit, part)
    misfits = None if chosen.flaw else check_model(fit, part, fitted_rows, fit.seed)
    rows = _histories(fit, data) if fit.from_step else fitted_rows
    grain = 0.0 if data.answers else rows.grain
    setting = Setting(
        lacks=data.traits.lacks,
        assigned=bool(data.meta.get("probe")),
        alike="like_minded_ties" in how.found,
        noisy=fit.noise.get("measurement", 0) > fit.noise.get("shock", 0) / 2,
        grain=grain,
        answers=bool(data.answers),
        questions=fit.schedule.moves(data) if data.has_truth else None,
        regular=bool(misfits == () and rows.age.max() > 2 and rows.hears.any() and not grain),
    )
    # An offset in step 0 passes for a bias, and is harmless to the tests within a step.
    evidence = {
        term: test(fitted_rows if term == "bias" else rows, setting)
        for term, test in TESTS.items()
        if term in chosen.sizes and term not in how.untested
    }
    return misfits, setting, evidence


def _histories(fit: Fit, data: Dataset) -> Histories:
    posted = fit.schedule.in_turns and fit.schedule.has_network
    times = [np.floor(log.time).astype(int) for log in post_logs(data)] if posted else []
    return histories_of(fit.schedule.moves(data), splits.clusters(data, fit.cluster), times)


def _fit(
    data: Dataset,
    specification: Specification,
    how: Approach,
    cluster: str | None,
    units: int,
    seed: int,
) -> Fit:
    """The model with homophily if that is clearly there, and otherwise the one without.

    A free γ would blur λ_neigh for nothing: as it grows, neighbours become copies of the agent.
    """
    (method, start, misled_by), chosen = specification, specification is how.chosen
    part = from_step(how.anchored or data, start) if start else data
    family = how.begun[method]() if method in how.begun else fitted(part, how.models, method, seed)
    feeds = feeds_of(family.batch) if chosen else {}
    if chosen or not misled_by:
        count = (
            RESAMPLES
            if chosen and units >= FEW
            else FEWER // (5 if METHODS[method].whole_runs else 1)
        )
        family = with_intervals(family, count, cluster, seed, asymptotic=True)
    moves = family.schedule.moves(part)
    fits = (cautious(fit, moves) for fit in family.fits.values())
    plain, *richer = (replace(fit, conditions={**fit.conditions, **feeds}) for fit in fits)
    for rich in richer:
        gain = plain.n * np.log((plain.sse + 1e-12) / (rich.sse + 1e-12))
        if plain.intervals is None or rich.intervals is None:
            return rich if gain > 2.5 * GAIN else plain
        low, high = rich.intervals["gamma"]
        if gain > GAIN and low > NEGLIGIBLE:
            return rich
        plain = replace(plain, intervals={**plain.intervals, "gamma": (0.0, high)})
    return plain


def _moves(data: Dataset, analyses: Sequence[Analysis]) -> Moves:
    fit, *others = (each.fit for each in analyses)
    if fit.schedule.in_turns:
        posts = post_logs(data)
        steps = [np.tile(np.floor(each.time).astype(int), 2) for each in posts]
        return moves_of(as_moves(data, posts), steps, fit.params, None)
    plain = [
        o.params for o in others if METHODS[o.method].each_move and o.from_step == fit.from_step
    ]
    steps = [np.arange(len(run.steps) - 1)[:, None] for run in data.runs]
    # The fit's z(0) is the opinion at its own first step.
    anchored = data.with_runs(
        replace(run, past=run.opinions[fit.from_step :])
        if fit.from_step and run.past is None
        else run
        for run in data.runs
    )
    return moves_of(anchored, steps, fit.params, plain[0] if plain else None)
