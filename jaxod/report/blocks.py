"""What the page is made of. `page.html` has a macro for each kind of block."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from jaxod.report.figures.canvas import Plot, compose


class Text(NamedTuple):
    """A paragraph. Its style is `plain` or `aside`."""

    text: str
    style: str = "plain"


class Points(NamedTuple):
    """A list of findings, and then of cautions, about a group or about all."""

    about: str
    findings: Sequence[str]
    cautions: Sequence[str] = ()


class Verdicts(NamedTuple):
    """A group's answer in a sentence, and each term with its verdict and size."""

    about: str
    headline: str
    rows: Sequence[tuple[str, str, str]]


class Fold(NamedTuple):
    """Blocks that the reader may open."""

    summary: str
    blocks: Sequence[Any]


class Facts(NamedTuple):
    """Names and their values."""

    pairs: Sequence[tuple[str, str]]


class Quotes(NamedTuple):
    """Posts, each with its score and a line on who wrote it."""

    about: str
    posts: Sequence[tuple[str, str, str]]


class Pictures(NamedTuple):
    """Plots, each as its description and its address, under one caption."""

    lead: str
    caption: str
    images: Sequence[tuple[str, str]]


class Section(NamedTuple):
    """A part of the page, with an entry in the contents."""

    anchor: str
    title: str
    blocks: Sequence[Any]


def pictures(lead: str, caption: str, plots: Iterable[Plot]) -> list[Pictures]:
    """The plots as one block, or as none if there are no plots."""
    images = [
        (
            ": ".join(filter(None, [plot.about, plot.title])),
            address("image/svg+xml", compose([plot])._repr_svg_()),
        )
        for plot in plots
    ]
    return [Pictures(lead, caption, images)] if images else []


def address(kind: str, text: str) -> str:
    """A URL that holds a whole file, so that the page needs no other."""
    return f"data:{kind};base64,{b64encode(text.encode(errors='replace')).decode()}"
