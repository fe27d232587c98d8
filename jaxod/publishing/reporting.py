"""The way in to the report: find what the page shows, and then have it written."""

from collections.abc import Sequence
from functools import partial
from operator import call
from os import PathLike

from jaxod.analysis.explain.explaining import explained
from jaxod.analysis.retesting import all_retested
from jaxod.analysis.shared_graph import shared_graph
from jaxod.data.errors import InputError
from jaxod.mapping import concurrently
from jaxod.report.page import ReportContents, write_contents
from jaxod.report.sections import DRAWN
from jaxod.report.selection import first_groups
from jaxod.results.comparison import Comparison
from jaxod.results.explanation import Explanations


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
        comparison: what `jaxod.compare` returned.
        path: the HTML file, which is replaced whole or not at all.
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
    drawn = first_groups(comparison, DRAWN)

    def answered() -> tuple[Explanations, Comparison]:
        found = explained(drawn) if answer is True else answer or Explanations(())
        return found, all_retested(found.explanations[:DRAWN], comparison)

    graphs = (partial(shared_graph, group) for group in drawn.groups if not group.single)
    (found, tested), *shared = concurrently(call, [answered, *graphs])
    write_contents(ReportContents(comparison, also, found, tested, shared), path, name)
