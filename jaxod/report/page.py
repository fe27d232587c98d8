"""The report: one HTML file that needs no network and runs no script."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import metadata
from os import PathLike

import jinja2
import matplotlib.style
from markupsafe import Markup, escape

from jaxod.analysis.explain.explaining import explained
from jaxod.data.dataset import counted
from jaxod.data.errors import InputError
from jaxod.data.run import Run
from jaxod.files.writing import replacing
from jaxod.models.profile import TERMS
from jaxod.report import examples, provenance, responses, sections
from jaxod.report.answer import answer as answer_blocks
from jaxod.report.answer import caveats
from jaxod.report.blocks import Fold, Points, Section, Text
from jaxod.report.choices import first_groups
from jaxod.report.sections import DRAWN, PROFILED, TABLED, Blocks
from jaxod.results.comparison import Comparison
from jaxod.results.explanation import Explanations
from jaxod.results.notation import page_number

PARTS = (
    ("terms", "Errors", sections.terms),
    ("profiles", "Profiles", sections.profiles),
    ("homophily", "Homophily", sections.homophily),
    ("weights", "Full against adjacency weights", sections.weights),
    ("trajectories", "Trajectories", examples.trajectories),
    ("forecasts", "Forecasts", examples.forecasts),
    ("networks", "Networks", examples.networks),
    ("posts", "Sample posts", examples.posts),
)
SINGLE_PARTS = (
    ("response", "The response", responses.curves),
    ("terms", "Errors", responses.errors),
    ("profiles", "Profiles", sections.profiles),
)
"""For a table of responses, or answers from a list."""

METHODS = {
    "one-step": "The one-step method minimises the squared error of each move.",
    "rollout": "The rollout method minimises the error of whole predicted trajectories.",
    "latent": "The latent method takes each opinion as a noisy measurement of a hidden one.",
    "instruments": "The instruments method predicts each move from earlier readings, which share "
    "no error of measurement with it.",
    "posts": "The posts method predicts each post from its author's earlier posts and the feed it "
    "was shown, so its weights are per post, not per step.",
}


def write_report(
    comparison: Comparison,
    path: str | PathLike[str],
    also: Sequence[Comparison] = (),
    *,
    name: str | None = None,
    answer: Explanations | bool = True,
) -> None:
    """Write an answer, and then a comparison's tables and figures, as one page that opens offline.

    Args:
        also: comparisons of the same groups by other methods. Each gets a section of its own.
        name: what to call the data, in the title and in the names of saved files. By default,
            its LLMs and topics, or else its size.
        answer: what `jaxod.explain` gave; by default it is run on the first groups of the
            comparison. With False the page has only the comparison.

    Example:
        jaxod.write_report(jaxod.compare(data, by="topic", bootstrap=1000), "report.html")
    """
    also = [also] if isinstance(also, Comparison) else also
    for each in (comparison, *also):
        if not isinstance(each, Comparison):
            raise InputError(f"Expected what jaxod.compare returns, not {type(each).__name__}.")
    if answer is True:
        answer = explained(first_groups(comparison, DRAWN))
    # The page looks the same whatever style the user has chosen for their own plots.
    with replacing(path) as draft, matplotlib.style.context("default"):
        page = _render(comparison, also, name, answer or Explanations(()))
        draft.write_text(page, encoding="utf-8", errors="replace")


def _render(
    comparison: Comparison, also: Sequence[Comparison], name: str | None, found: Explanations
) -> str:
    name = name or provenance.subject(comparison.groups[0].data.meta) or _size(comparison)
    models = [fit.model for fit in comparison.groups[0].fits]
    return filled(
        name,
        "what moves these opinions?",
        summary=_summary(comparison),
        remarks=[*_remarks(comparison)],
        sections=[section for section in _sections(comparison, also, found) if section.blocks],
        models=[model for model in models if model in TERMS],
        method=responses.method(comparison) or METHODS[comparison.fits[0].method],
    )


def filled(name: str, question: str, **parts: object) -> str:
    """A page that puts a question about something, with the other variables of `page.html`."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxod.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["flags"] = _flags
    templates.filters["number"] = page_number
    return templates.get_template("page.html").render(
        name=name,
        file_name=partial(_file_name, Counter(), name),
        question=question,
        version=metadata.version("jaxod"),
        **parts,
    )


def _file_name(used: Counter[str], *parts: str) -> str:
    """A name that any file system and LaTeX take, and that no other file of the page has."""
    stem = "-".join(re.findall(r"[^\W_]+", " ".join(part[:50] for part in parts).lower()))
    stem = stem.replace("γ", "gamma").encode()[:200].decode(errors="ignore")
    used[stem] += 1
    return stem + f"_{used[stem]}" * (used[stem] > 1)


def _flags(line: str) -> Markup:
    """Keep a command's flag from breaking at its hyphens."""
    return Markup(re.sub(r"(?<!\S)--[a-z-]{2,20}", r"<code>\g<0></code>", str(escape(line))))


def _sections(
    comparison: Comparison, also: Sequence[Comparison], found: Explanations
) -> Iterator[Section]:
    single, answered = comparison.groups[0].single, [each.fit.group for each in found]
    cautions = [] if single else [*caveats(found, comparison.fits[0].method)]
    caveat = [Points("", [], cautions)] * bool(cautions)
    if answered:
        yield Section("answer", "The answer", [*answer_blocks(found)])
    blocks = [*caveat, *sections.findings(comparison, not single, answered)]
    for other in also:
        line = f"Further down, the same runs are fitted by the {other.fits[0].method} method."
        blocks.append(Text(line))
    yield Section("findings", "Models compared", blocks)
    for anchor, title, part in SINGLE_PARTS if single else PARTS:
        yield Section(anchor, title, [*caveat * (anchor == "profiles"), *part(comparison)])
        for at, other in enumerate(also if anchor == "homophily" else (), 1):
            title = f"By the {other.fits[0].method} method"
            yield Section(f"also-{at}", title, [*_other(other, found)])
    blocks = [*examples.data(comparison), *sections.diagnostics(comparison)]
    yield Section("data", "Data and checks", blocks)


def _other(comparison: Comparison, found: Explanations) -> Blocks:
    yield Text(METHODS[comparison.fits[0].method])
    yield from (Points("", [], [line]) for line in caveats(found, comparison.fits[0].method))
    yield from sections.findings(comparison, False, [each.fit.group for each in found])
    yield from sections.profiles(comparison)
    rest = sections.terms, examples.forecasts, sections.diagnostics
    yield Fold("Errors, noise and checks", [block for part in rest for block in part(comparison)])


def _runs(comparison: Comparison) -> list[Run]:
    return [run for group in comparison.groups for run in group.data.runs if run.past is None]


def _size(comparison: Comparison) -> str:
    if comparison.groups[0].data.is_table:
        return counted([sum(group.data.transitions for group in comparison.groups)], "response")
    agents = [len(run.agents) for run in _runs(comparison)]
    return f"{counted([len(agents)], 'run')} of {counted(agents, 'agent')}"


def _summary(comparison: Comparison) -> str:
    groups, fit = comparison.groups, comparison.fits[0]
    tested = [run for run in _runs(comparison) if run.split == "test"]
    held_out = sum(run.transitions if run.responses else 1 for run in tested)
    line = _size(comparison)
    if len(groups) > 1:
        line += f", in {len(groups):,} groups by {' and '.join(groups[0].labels)}"
    if held_out:
        line += f", with {held_out:,} held out"
    elif groups[0].data.test.runs:
        line += ", with the last steps held out"
    if fit.from_step:
        line += f". Each run is taken from {counted([fit.from_step], 'step')} after its start"
    models = counted([len(groups[0].fits)], "model")
    if groups[0].data.is_table:
        return f"{line}. {models}."
    return f"{line}. {models}, fitted by the {fit.method} method with {fit.weights} weights."


def _remarks(comparison: Comparison) -> Iterator[str]:
    if line := provenance.authorship(comparison.groups[0].data.meta):
        yield line
    if (count := len(comparison.groups)) > DRAWN:
        line = f"Of the {count:,} groups, the first {DRAWN} have figures and an answer"
        line += f", and the first {TABLED} have findings and errors" * (count > TABLED)
        line += f"; the first {PROFILED} have a profile" * (count > PROFILED)
        yield f"{line}. In Python, jaxod.tables and jaxod.figures cover them all."
