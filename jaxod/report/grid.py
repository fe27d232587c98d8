"""A table as the page sets it, with links to itself as CSV and as LaTeX."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxod.report.arrangement import Arrangement, arranged
from jaxod.report.blocks import address
from jaxod.report.export import Table
from jaxod.report.latex import typeset


class Grid(NamedTuple):
    """A table under its caption, and the addresses of its two files."""

    lead: str
    caption: str
    table: Arrangement
    csv: str
    latex: str


def grid(
    lead: str, caption: str, table: Table, hide: Sequence[str] = (), bold: str = ""
) -> list[Grid]:
    """The table as one block, or as none if it is empty. The CSV has the hidden columns too."""
    if table.empty:
        return []
    hidden = [name + end for name in hide for end in ("", "_low", "_high")]
    shown = arranged(table.drop(columns=hidden, errors="ignore"), bold)
    files = address("text/csv", table.to_csv() or ""), address("text/x-tex", typeset(shown))
    return [Grid(lead, caption, shown, *files)]
