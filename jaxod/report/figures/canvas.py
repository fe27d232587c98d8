"""The look of every figure, and the plots that figures are made of.

A figure for a paper puts its plots in a grid. The page draws each plot apart, so that they reflow.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from os import PathLike
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import ScaledTranslation

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError
from jaxod.report.figures.drawing import shared
from jaxod.results.notation import page_number
from jaxod.results.rendering.blocks import Pictures

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, SKY, ORANGE, VERMILION = "#0072B2", "#56B4E9", "#E69F00", "#D55E00"
INK, GREY, PALE = "#1f2328", "#666c73", "#d9dce0"
SHADES = 41
"""A colour bar is drawn as this many rectangles."""
OPINIONS = LinearSegmentedColormap.from_list(
    "opinions", ["#00467f", SKY, "#cfcfcf", ORANGE, "#a83c00"], SHADES
)

WIDTH, HEIGHT = 3.2, 2.4
"""The size of a plot in inches: a column of a two-column paper, or the screen of a phone."""

NARROWEST, WIDEST = 2.1, 100
"""The least width of a plot, and the greatest of a figure, in inches."""

OTHER_SCRIPTS = (
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)


class Plot(NamedTuple):
    """One pair of axes: its title, whom it is about, and what draws it. Sizes are inches."""

    title: str
    about: str
    draw: Callable[[Axes], None]
    height: float = HEIGHT
    square: bool = False


class Sheet(Figure):
    """A figure that shows itself in a notebook, although pyplot does not know of it."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """As in matplotlib, with fonts as TrueType: publishers refuse its usual Type 3."""
        # PdfPages writes its fonts when it closes, so its pages must follow the user's setting.
        alone = isinstance(fname, str | PathLike) or hasattr(fname, "write")
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42} if alone else {}):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        return _saved(self, "png", dpi=110)

    def _repr_svg_(self) -> str:
        return _saved(
            self, "svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        ).decode()


class Ruler(NamedTuple):
    """How an axis of opinions is marked. Whatever its marks say, it runs from −1 to 1."""

    label: str = "opinion"
    marks: Sequence[str] = ("−1", "0", "1")
    ticks: Sequence[float] = (-1, 0, 1)


def ruler(data: Dataset, units: bool = True) -> Ruler:
    """The ends and the middle of the scale: in the data's units, where all runs share some."""
    if not units:
        return Ruler()
    if data.scale is None:
        return Ruler("opinion, in the run's own range")
    marks = data.to_units(Ruler().ticks)
    forms = [",.0f" if 999.5 <= abs(mark) < 1e7 else ".4g" for mark in marks]
    return Ruler("opinion, log scale" if data.log else "opinion", [*map(page_number, marks, forms)])


def compose(plots: Sequence[Plot], width: float | None = None) -> Sheet:
    """The plots in a grid, row by row: three abreast, or as many as fit in `width` inches."""
    columns = min(3, len(plots))
    if width is None:
        width = WIDTH * columns
    if isinstance(width, str) or not NARROWEST <= width <= WIDEST:
        raise InputError(
            f"width is {width}; give inches as a number from {NARROWEST} to {WIDEST}, such as 3.3 "
            "for a column or 6.5 for a page."
        )
    columns = min(columns, int(width / NARROWEST))
    wider = 0.9 * (width / columns - WIDTH)
    heights = [
        max(plot.height + wider * plot.square for plot in plots[at : at + columns])
        for at in range(0, len(plots), columns)
    ]
    with mpl.rc_context(_style()):
        sheet = Sheet(figsize=(width, sum(heights)), layout="constrained")
        grid = sheet.add_gridspec(len(heights), columns, height_ratios=heights)
        for place, plot in enumerate(plots):
            axes = sheet.add_subplot(grid[place])
            # A fixed height spares matplotlib from measuring all the ticks to place the title.
            title = axes.set_title(plain(plot.title, 36), y=1)
            if plot.about:
                above = {"xycoords": title, "textcoords": "offset points", "ha": "center"}
                axes.annotate(plain(plot.about, 32), (0.5, 1), (0, 4), color=GREY, **above)  # type: ignore[arg-type]
            axes.tick_params(labelsize=8, color=GREY, labelcolor=INK, length=3)
            plot.draw(axes)
    return sheet


def pictures(title: str, caption: str, plots: Iterable[Plot]) -> Pictures:
    """The plots as a block of a page. They look the same whatever style the user has chosen."""
    images = [
        (": ".join(filter(None, [plot.about, plot.title])), shared(partial(_svg, plot)))
        for plot in plots
    ]
    return Pictures(title, caption, images)


def _svg(plot: Plot) -> str:
    with mpl.style.context("default"):
        sheet = compose([plot])
        # Left to `savefig`, the layout would cost a whole drawing that is thrown away.
        FigureCanvasSVG(sheet)
        sheet.set_dpi(72)
        with _as_text():
            ConstrainedLayoutEngine().execute(sheet)
        sheet.set_layout_engine(None)
        return sheet._repr_svg_()


def plain(text: object, most: int = 22) -> str:
    """A label on one line, cut in the middle if long, since names often differ at their ends."""
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+", " ", str(text))
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 + most // 2 - most :]}"


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows 0, 1, … of a chart, from the top down."""
    axes.set_yticks(range(len(names)), [plain(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def key(axes: Axes, columns: int) -> None:
    """A legend under the axes, where it hides no data. In a narrow plot it takes two lines."""
    room = axes.figure.bbox.width / axes.figure.dpi / axes.get_gridspec().ncols  # type: ignore[union-attr]
    if room < 0.78 * columns:
        columns = (columns + 1) // 2
    drop = 0.46 + 0.14 * axes.get_xlabel().count("\n")
    below = axes.transAxes + ScaledTranslation(0, -drop, axes.figure.dpi_scale_trans)
    axes.legend(loc="upper right", bbox_to_anchor=(1, 0), bbox_transform=below, ncols=columns)


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    file = BytesIO()
    with _as_text():
        figure.savefig(file, format=kind, **options)
    return file.getvalue()


@contextmanager
def _as_text() -> Iterator[None]:
    """In SVG, text stays text, so the viewer's fonts supply any script that ours lack."""
    with warnings.catch_warnings(), mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not")
        yield


@cache
def _style() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "font.family": ["sans-serif", *(name for name in OTHER_SCRIPTS if name in installed)],
        "font.size": 8,
        "axes.titlesize": 8.5,
        "axes.labelsize": 8,
        "axes.labelcolor": INK,
        "axes.edgecolor": GREY,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.use_mathtext": False,
        "axes.formatter.useoffset": False,
        "legend.fontsize": 7.5,
        "legend.frameon": False,
        "legend.borderpad": 0,
        "legend.borderaxespad": 0,
        "legend.handlelength": 1.4,
        "legend.handletextpad": 0.4,
        "legend.columnspacing": 0.9,
    }
