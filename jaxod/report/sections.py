"""The sections on what the fits found. Each yields blocks, or none if it has nothing to show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxod.analysis.shared_graph import shared_graph
from jaxod.models.profile import TERMS
from jaxod.report import sentences, tables
from jaxod.report.blocks import Fold, Points, Text, pictures
from jaxod.report.choices import first_groups, main_fit, name_of, shown_weights
from jaxod.report.figures import fits as plots
from jaxod.report.figures.graphs import weight_plot
from jaxod.report.grid import grid
from jaxod.results.comparison import Comparison

DRAWN, TABLED, PROFILED = 9, 24, 300
"""How many groups get figures, rows in the tables, and a row in the table of profiles."""

Blocks = Iterator[Any]
SHARES = tuple(sentences.PULLS)
DAGGER = " † marks what the data cannot fix."


def findings(comparison: Comparison, with_weights: bool, answered: Sequence[Mapping]) -> Blocks:
    """The sentences of each group. A caution that holds for all is given once.

    The groups with the labels `answered` have their shares of the pull in the answer alone.
    """
    if not answered:
        yield from map(Text, sentences.across(first_groups(comparison, PROFILED)))
    shown = first_groups(comparison, TABLED)
    lines = [(group.findings, group.advice) for group in shown.groups]
    common = [
        [line for line in first if len(lines) > 1 and all(line in each[side] for each in lines)]
        for side, first in enumerate(lines[0])
    ]
    points = []
    for at, (group, (found, advice)) in enumerate(zip(shown.groups, lines, strict=True)):
        own = [line for line in found if line not in common[0]]
        if group.labels not in answered or main_fit(group).model not in (*TERMS, "choice"):
            own += sentences.profile(group, comparison.cluster)
        own += sentences.tests(group)
        if with_weights and at < DRAWN:
            own += sentences.full_weights(shared_graph(group))
        points.append(Points(group.title, own, [line for line in advice if line not in common[1]]))
    points = [each for each in points if each.findings or each.cautions]
    yield from points[:DRAWN]
    if points[DRAWN:]:
        yield Fold(f"{len(points[DRAWN:])} more groups", points[DRAWN:])
    if common[0] or common[1] or shown.notes:
        yield Points("In general" * (len(lines) > 1), common[0], [*common[1], *shown.notes])
    if shown.fits[0].intervals is not None:
        yield Text("Ranges in brackets are 95% intervals.", "aside")


def terms(comparison: Comparison) -> Blocks:
    shown = first_groups(comparison, TABLED)
    tested = any(group.baselines for group in shown.groups)
    drawn = sorted(shown.groups[:DRAWN], key=lambda group: not group.baselines)
    if tested:
        yield Text(
            "Each model is rolled forward freely from the start of each held-out run, and its "
            "opinions are compared with the observed ones at every step: in their mean, in their "
            "variance, and by the Wasserstein-1 distance (W1). Two baselines need no model: no "
            "change, and one constant opinion, the mean of the train runs."
        )
        several = any(len(group.data.test.runs) > 1 for group in drawn)
        caption = "Dots are means over runs, and whiskers one standard deviation. " * several + (
            "Diamonds mark the best models, and the dashed line the better baseline. Lower is "
            "better."
        )
    else:
        caption = "Nothing was held out, and a richer model always fits its own data better."
    lead = "Held-out errors." if tested else "Train errors."
    yield from pictures(lead, caption, [p for group in drawn for p in plots.error_plots(group)])
    caption = "The mse is the error of a single step."
    if shown.fits[0].method == "posts":
        caption = "The mse is the error of a single post."
        caption += " The baselines predict steps, not posts, so they have none." * tested
    if tested:
        caption += (
            " Max is the error at the worst step and integral the sum over steps, each as a mean "
            "over runs ± its standard deviation."
        )
    yield from grid(lead, f"{caption} The lowest is in bold.", tables.errors(shown), bold="lowest")
    caption = (
        "Each error less that of the best model, with a paired 95% interval over the held-out "
        "runs, where there are several. In bold, the interval leaves out zero."
    )
    if gaps := grid("Differences.", caption, tables.model_differences(shown), bold="clear"):
        yield Fold("Are the differences between models clear?", gaps)


def profiles(comparison: Comparison) -> Blocks:
    shown = first_groups(comparison, TABLED)
    main = main_fit(shown.groups[0])
    bands = " Beneath each number is its 95% interval." * (main.intervals is not None)
    for fit in (main, *(f for f in shown.groups[0].fits if f.model not in (*TERMS, main.model))):
        table = tables.profiles(first_groups(comparison, PROFILED), fit.model)
        caption = bands + _marks(table)
        if "social_ratio" in table:
            caption = (
                " The social ratio is the weight of neighbours over the bias's weight times |b|, "
                f"and is undefined (–) where that is zero.{caption}"
            )
        yield from grid(f"Parameters of {fit.model}.", caption, table, ["model", *SHARES])
        yield from pictures(
            "Where an opinion comes from.",
            "Weights depend on the length of a step, so compare groups by their shares, which "
            "leave out the self weight." + " Whiskers are 95% intervals." * bool(bands),
            plots.profile_plots(shown, fit.model),
        )
    caption = "The first group less the second, with 95% intervals. In bold, they leave out zero."
    gaps = tables.group_differences(shown)
    blocks = grid(f"Differences between groups in {main.model}.", caption, gaps, bold="clear")
    yield from [Fold("Differences between groups", blocks)] if len(gaps) > 6 else blocks
    if len(shown.groups[0].fits) > 1:
        table = tables.parameters(shown)
        caption = f"A dash is a parameter that the model lacks.{bands}{_marks(table)}"
        yield Fold("Every model's parameters", grid("Parameters.", caption, table, SHARES))


def _marks(table: tables.Table) -> str:
    return DAGGER * bool((table["unidentified"] != "").any())


def homophily(comparison: Comparison) -> Blocks:
    fits = plots.swept(group.fits for group in comparison.groups[:DRAWN])
    fixed = ["gamma" not in fit.unidentified for fit in fits]
    yield from pictures(
        "Train error against γ.",
        "At γ = 0 all neighbours count alike; as γ grows, the like-minded count more. The other "
        "parameters are fitted anew at each γ."
        + " The dashed line marks the best." * any(fixed)
        + " Where the data cannot fix γ, none is marked." * (not all(fixed))
        + " Mind the vertical scale: it does not start at zero.",
        map(plots.gamma_plot, fits),
    )


def diagnostics(comparison: Comparison) -> Blocks:
    table = tables.diagnostics(first_groups(comparison, TABLED))
    caption = "n counts the moves, or the posts, that were fitted."
    if "placebo_p" in table:
        caption += (
            " The placebo p is the share of graphs with shuffled agents, the real graph included, "
            "that fit at least as well as the real one."
        )
    yield from grid("Noise and checks.", caption, table)


def weights(comparison: Comparison) -> Blocks:
    shown = first_groups(comparison, DRAWN)
    found = [(name_of(group), shared_graph(group)) for group in shown.groups]
    if any(shared.pairs for _, shared in found):
        yield Text(
            "Adjacency weights take influence from the graph. Full weights fit a number to every "
            "edge, which needs runs with the same ties. Both are fitted here by the one-step "
            "method, to the largest such set of runs."
        )
    yield from grid(
        "Adjacency and full weights.",
        "The lower of each pair is in bold.",
        tables.weights(shown),
        bold="pairs",
    )
    remarks = defaultdict(list)
    for name, shared in found:
        if shared.obstacle:
            remarks[f"Full weights were not fitted. {shared.obstacle}"].append(name)
        for fit in (fit for pair in shared.pairs for fit in pair if not fit.converged):
            line = f"The fit of {fit.model} with {fit.weights} weights did not converge"
            remarks[f"{line}, so do not rely on its row."].append(name)
        if shared.one_cluster:
            remarks["Those runs are all of one cluster, so none was held out."].append(name)
        if shared.redrawn:
            remarks["Those runs had no split of their own, so some were held out."].append(name)
    for line, names in remarks.items():
        yield Text(line if len(names) == len(found) else f"{', '.join(names)}: {line}", "aside")
    yield from pictures(
        "The fitted W.",
        "A row shows how one agent divides its attention, and adds up to one. The diagonal is the "
        "weight of its own opinion. Colours follow the square root, to bring out small weights.",
        [weight_plot(shown_weights(shared)) for _, shared in found if shared.pairs],
    )
