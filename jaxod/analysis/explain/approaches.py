"""Which analysis these data permit, why, and which others to set beside it.

A new kind of data is one more function in `KINDS`.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from jaxod.analysis import diagnostics
from jaxod.analysis.advice import DIAGNOSTICS, Signs, misleading
from jaxod.analysis.fitted import Fitted
from jaxod.data import splits
from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option
from jaxod.mapping import started
from jaxod.models.post_log import as_moves
from jaxod.models.terms import TERMS
from jaxod.results.notation import listed

QUICK_WORK = 2.5e7
"""The most moves × agents³, over the runs, that `latent` fits in about ten seconds."""

UNTOLD = (
    "Neighbours start out alike, and these data cannot tell that from influence. Ties assigned at "
    "random would settle it."
)


class Specification(NamedTuple):
    """A method and its first step, with the keys of the diagnostics that mislead it here."""

    method: str
    from_step: int = 0
    misled_by: tuple[str, ...] = ()

    @property
    def cause(self) -> str:
        """What misleads it, in words; empty if nothing does."""
        return listed([DIAGNOSTICS[key].name for key in self.misled_by])


@dataclass(frozen=True)
class Approach:
    """What to do with some data.

    Attributes:
        chosen: the analysis that the verdicts rest on. `checks` are set beside it.
        why: the reason for the choice, as a sentence.
        models: without homophily, and then with it, if the data can show it.
        found: the keys of the diagnostics that found something.
        obstacles: for a term that can have no verdict, why not, and what would settle it.
        untested: the same, for a term that the model or the data lack altogether.
        cautions: sentences on what the answer cannot rule out.
        anchored: the data with a mended z(0), for the analyses that leave out the first step.
        begun: for some methods, what waits for their fit of `models` to all the data.
    """

    chosen: Specification
    why: str
    checks: Sequence[Specification] = ()
    models: Sequence[str] = (diagnostics.PLAIN, diagnostics.RICHEST)
    found: Sequence[str] = ()
    obstacles: Mapping[str, str] = field(default_factory=dict)
    untested: Mapping[str, str] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    anchored: Dataset | None = None
    begun: Mapping[str, Callable[[], Fitted]] = field(default_factory=dict)


def approach(signs: Signs) -> Approach:
    """The approach for the first of `KINDS` that the data belong to."""
    return next(filter(None, (kind(signs) for kind in KINDS)))


def from_step(data: Dataset, count: int) -> Dataset:
    """The runs from a step on, without those that end before they move. A `past` is kept."""
    if not count:
        return data
    long = [run for run in data.runs if len(run.steps) > count + 1]
    pairs = zip(splits.from_step(data.with_runs(long), count).runs, long, strict=True)
    return data.with_runs(replace(cut, past=run.past) for cut, run in pairs)


def _answers(signs: Signs) -> Approach | None:
    """Answers from a list, on any schedule."""
    data = signs.data
    if not data.answers:
        return None
    untested = _lacking(data) | {"homophily": "The model of answers has no such term."}
    if data.has_truth:
        untested["bias"] = "An option means something else in each question."
    alike = not data.is_table and signs.like_minded_ties
    found = ("like_minded_ties",) * alike
    why = "The opinions are answers from a list, so the chance of each is fitted."
    obstacles = {"neighbours": UNTOLD} if alike else {}
    return Approach(Specification("choice", 0, found), why, (), (), found, obstacles, untested)


def _table(signs: Signs) -> Approach | None:
    """Single responses, with no network."""
    data = signs.data
    if not data.is_table:
        return None
    untested = _lacking(data) | {"homophily": "It cannot show in the mean of a feed."}
    why = "Each response is predicted from what its agent held and was shown."
    return Approach(Specification("posts"), why, (), [diagnostics.PLAIN], untested=untested)


def _lacking(data: Dataset) -> dict[str, str]:
    return {
        key: f"The table has no column for it. If you have one, name it with {option(term.column)}."
        for key, term in TERMS.items()
        if term.column in data.traits.lacks
    }


def _posts(signs: Signs) -> Approach | None:
    """Posts with their feeds, or events."""
    data, moves = signs.data, None
    with suppress(InputError):
        moves = as_moves(data)
    if moves is None or not moves.transitions:
        return None
    why = "Each event is predicted from its agent's last opinion and from what the agent had heard."
    chosen, checks, found = Specification("posts"), [], []
    if not data.meta.get("events"):
        why = "Opinions by step are running means, so each post is predicted from its own feed."
        found.append("running_means")
        if (later := from_step(data, 1)).runs and as_moves(later).transitions:
            checks.append(Specification("posts", 1))
        if data.transitions:
            checks.append(Specification("one-step", 0, ("running_means",)))
    if not any(len(run.edges) for run in moves.runs):
        untested = _unheard("No feed has a post")
        return Approach(chosen, why, checks, ["bias+init"], found, untested=untested)
    if signs.like_minded_ties:
        found, obstacles = [*found, "like_minded_ties"], {"neighbours": UNTOLD}
        chosen = Specification("posts", 0, ("like_minded_ties",))
        return Approach(chosen, why, checks, found=found, obstacles=obstacles)
    return Approach(chosen, why, checks, found=found)


def _running_means(signs: Signs) -> Approach | None:
    """Running means without the posts behind them, which no method corrects."""
    if not signs.running_means:
        return None
    why = (
        f"{signs.running_means:.0%} of the moves are exactly zero, as when an opinion is a running "
        "mean of occasional posts. That misleads every method, so these are the plain fit's "
        "figures."
    )
    obstacles = dict.fromkeys(TERMS, "The posts themselves, with their feeds, would settle it.")
    (models, untested), found = _models(signs.data), ("running_means",)
    chosen = Specification("one-step", 0, found)
    return Approach(chosen, why, (), models, found, obstacles, untested)


def _steps(signs: Signs) -> Approach:
    """Opinions of all agents at common steps."""
    data, early = signs.data, _begun(signs)
    start = int(bool(signs.first_step))
    part = from_step(data, start)
    alike, waves = signs.like_minded_ties, diagnostics.waves(part)
    keys = ("measurement_error", "missing_opinions", "like_minded_ties")
    found = [key for key in keys if getattr(signs, key)]

    agents = max(len(run.agents) for run in part.runs)
    work = sum(len(run.steps) - 1 for run in part.runs) * agents**3
    hidden = signs.missing_opinions or signs.measurement_error or signs.forgetful
    if hidden and not alike and work <= QUICK_WORK:
        method = "latent"
    else:
        method = "instruments" if (found or signs.slow) and waves > 2 else "one-step"

    def specified(method: str) -> Specification:
        return Specification(method, start, misleading(found + ["framing"] * signs.framing, method))

    chosen, checks = specified(method), [Specification("one-step", 0, ("first_step",))] * start
    others = ["one-step"] * (bool(found) or not signs.slow) + _checking(waves, signs.large)
    checks += [specified(each) for each in others if each != method]

    obstacles, cautions = {}, []
    if waves < 3:
        cautions.append(
            "With two steps, measurement error cannot be seen, and would pass for change."
        )
    if chosen.misled_by:
        obstacles = {"neighbours": UNTOLD} if alike else {}
        cautions.append(f"No method could correct for {chosen.cause} here.")
    why, (models, untested) = _why(method, signs), _models(part)
    anchored = diagnostics.reanchored(data, part) if start and method == "one-step" else None
    if anchored:
        why += " The first opinion is still that of step 0, less its offset."
    found += ["first_step"] * start
    fields = chosen, why, checks, models, found, obstacles, untested, cautions, anchored
    return Approach(*fields, {} if start else early)


def _checking(waves: int, large: bool) -> list[str]:
    """The methods, beside one-step, that are worth setting beside the chosen one."""
    return ["instruments"] * (waves > 3) + ["rollout"] * (waves > 2 and not large)


def _begun(signs: Signs) -> dict[str, Callable[[], Fitted]]:
    """On small data, begin the checks now: they then compile while the diagnostics do."""
    if signs.large:
        return {}
    data, (models, _) = signs.data, _models(signs.data)
    return {
        method: started(diagnostics.fitted, data, models, method, signs.seed)
        for method in _checking(diagnostics.waves(data), large=False)
    }


def _why(method: str, signs: Signs) -> str:
    gaps = signs.missing_opinions
    clauses = {
        "opinions are measured with error": signs.measurement_error,
        f"{gaps:.0%} of the neighbours' opinions are missing": gaps,
        "neighbours start out alike": signs.like_minded_ties,
        "opinions jump about, which may be error of measurement": (
            signs.forgetful and method == "latent"
        ),
    }
    remedy = {
        "one-step": "each move is fitted as it stands",
        "latent": "the true opinions are treated as hidden",
        "instruments": "each move is predicted from earlier readings",
    }[method]
    line = f"{remedy.capitalize()}."
    if found := listed([clause for clause, holds in clauses.items() if holds]):
        line = f"{found.capitalize()}, {'but' if method == 'one-step' else 'so'} {remedy}."
    if signs.first_step:
        return f"The first step breaks the rule of the later ones, and is left out. {line}"
    return line


def _models(data: Dataset) -> tuple[list[str], dict[str, str]]:
    if any((run.edges.source != run.edges.target).any() for run in data.runs):
        return [diagnostics.PLAIN, diagnostics.RICHEST], {}
    return ["bias+init"], _unheard("There is no graph")


def _unheard(cause: str) -> dict[str, str]:
    line = f"{cause}. A record of who hears whom ({option('edges')}) would settle it."
    return {"neighbours": line, "homophily": f"{cause}."}


KINDS: list[Callable[[Signs], Approach | None]] = [_answers, _table, _posts, _running_means, _steps]
