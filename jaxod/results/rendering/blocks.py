"""What a document is made of. Text in a block is never read as markup.

Example:
    blocks = [Paragraph("Gemma conforms most.", "finding"), grid(table, "Levels.")]
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import pandas as pd

from jaxod.results.rendering.arrangement import Arrangement, Cell, Column, arranged


class Paragraph(NamedTuple):
    """A few sentences. Each renderer has a look for each role."""

    text: str
    role: Literal["plain", "heading", "finding", "caution", "aside", "equation"] = "plain"


BLANK = Paragraph("")
"""An empty line in a terminal. The other renderers have their own spacing."""


class Points(NamedTuple):
    """A list of findings, and then of cautions, under the name of what they are `about`."""

    about: str
    findings: Sequence[str]
    cautions: Sequence[str] = ()


class Verdicts(NamedTuple):
    """A group's answer in a sentence, and a row of term, verdict and detail for each term."""

    about: str
    headline: str
    rows: Sequence[tuple[str, str, str]]


class Facts(NamedTuple):
    """Names and their values."""

    pairs: Sequence[tuple[str, str]]


class Quotes(NamedTuple):
    """Posts, each as its score, its text and a line on who wrote it."""

    about: str
    posts: Sequence[tuple[str, str, str]]


class Verbatim(NamedTuple):
    """The text of a file, which a page folds away under `summary` and offers to save.

    Attributes:
        name: a few words for the name of the file, which ends in `extension`.
    """

    name: str
    text: str
    extension: str
    summary: str


class Grid(NamedTuple):
    """A table under a title and a caption. Make one with `grid` or `text_grid`.

    Attributes:
        data: the table that a page offers as CSV, beside the LaTeX; None to offer neither.
    """

    table: Arrangement
    title: str = ""
    caption: str = ""
    data: pd.DataFrame | None = None


class Pictures(NamedTuple):
    """Plots, each as its description and what gives its SVG. Only HTML shows them."""

    title: str
    caption: str
    images: Sequence[tuple[str, Callable[[], str]]]


class Fold(NamedTuple):
    """Blocks that the reader of a page may open. Elsewhere they follow the summary."""

    summary: str
    blocks: Sequence[Block]


class Section(NamedTuple):
    """A part of a document, with an entry in a page's contents that links to `anchor`.

    Attributes:
        folded: whether a page shows only its title until it is opened, and gives it no entry.
    """

    anchor: str
    title: str
    blocks: Sequence[Block]
    folded: bool = False


Block: TypeAlias = (
    Paragraph | Points | Verdicts | Facts | Quotes | Verbatim | Grid | Pictures | Fold | Section
)


def grid(
    table: pd.DataFrame,
    title: str = "",
    caption: str = "",
    *,
    hide: Sequence[str] = (),
    bold: str = "",
) -> Grid:
    """A DataFrame as a block.

    Args:
        table: beside a column `x`, `x_low` and `x_high` are shown as its interval, and `x_sd` as
            its standard deviation. `table.attrs["labels"]` may list the columns that name a group,
            and `table.attrs["notes"]` those, such as `method` and `warnings`, that go under it.
        title: a few words, which also name the files that a page offers.
        caption: what a reader needs to know beside the numbers.
        hide: columns that only the CSV has.
        bold: which numbers to set in bold, as a key of `arrangement.BOLD`.

    Returns:
        The block. If the table is empty, no renderer shows it.
    """
    hidden = [name + end for name in hide for end in ("", "_low", "_high", "_sd")]
    return Grid(arranged(table.drop(columns=hidden, errors="ignore"), bold), title, caption, table)


def text_grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Grid:
    """A table whose cells are written out already.

    Args:
        header: the title of each column. The first column names the rows.
        rows: the cells. All but the first of a row are aligned to the right.

    Returns:
        The block.
    """
    columns = [Column(title, numeric=at > 0) for at, title in enumerate(header)]
    return Grid(Arrangement(columns, [("", [[Cell(text) for text in row] for row in rows])]))


def pruned(blocks: Iterable[Block]) -> list[Block]:
    """The blocks that have something to show, at any depth."""
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Fold | Section):
            block = block._replace(blocks=pruned(block.blocks))
        if not _is_empty(block):
            kept.append(block)
    return kept


def _is_empty(block: Block) -> bool:
    match block:
        case Points():
            return not (block.findings or block.cautions)
        case Grid():
            return not any(rows for _, rows in block.table.bands)
        case Verbatim():
            return not block.text
        case Paragraph() | Verdicts():
            return False
        case Fold(_, parts) | Section(_, _, parts):
            return not parts
        case _:
            return not block[-1]
