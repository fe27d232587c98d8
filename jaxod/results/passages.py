"""Sentences and small tables, set for a terminal or a notebook. Users' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

AS_TEXT = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'
"""Keeps a notebook from typesetting a label between dollar signs as maths."""


class Line(NamedTuple):
    """A sentence, and its style in a terminal."""

    text: str
    style: str = ""


class Listing(NamedTuple):
    """A table of text, whose first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Passage = Line | Listing


def for_terminal(passages: Iterable[Passage]) -> RenderableType:
    """The passages for rich."""
    return Group(*(Text(*each) if isinstance(each, Line) else _table(each) for each in passages))


def as_text(passages: Iterable[Passage]) -> str:
    """The passages without colour, 100 characters wide."""
    console = Console(width=100, color_system=None, force_jupyter=False)
    with console.capture() as capture:
        console.print(for_terminal(passages))
    return "\n".join(map(str.rstrip, capture.get().splitlines()))


def for_notebook(passages: Iterable[Passage]) -> str:
    """The passages as HTML."""

    def cells(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    parts = []
    for each in passages:
        if isinstance(each, Listing):
            body = "".join(cells("td", row) for row in each.rows)
            parts.append(f"<table><thead>{cells('th', each.header)}</thead>{body}</table>")
        elif each.text:
            text = escape(each.text)
            parts.append(f"<p><b>{text}</b></p>" if "bold" in each.style else f"<p>{text}</p>")
    return AS_TEXT.format("".join(parts))


def _table(listing: Listing) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for i, heading in enumerate(listing.header):
        table.add_column(Text(heading), justify="right" if i else "left", overflow="fold")
    for row in listing.rows:
        table.add_row(*map(Text, row))
    return table
