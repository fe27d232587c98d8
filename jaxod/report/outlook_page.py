"""The page of a scenario's forecast."""

from os import PathLike

import matplotlib.style

from jaxod.files.writing import replacing
from jaxod.report.blocks import Points, Section, pictures
from jaxod.report.export import Table
from jaxod.report.figures.outlooks import outlook_plots
from jaxod.report.grid import grid
from jaxod.report.page import filled
from jaxod.results.outlook import LEVEL, Outlook


def write_outlook(outlook: Outlook, path: str | PathLike[str], *, name: str = "A change") -> None:
    """Write what `jaxod.whatif` found as one HTML file that opens offline.

    Example:
        jaxod.write_outlook(jaxod.whatif(fit, data, "bots.toml"), "bots.html", name="Bots")
    """
    band = f"The band is the {LEVEL:.0%} interval of the mean over the runs."
    real = " Thin lines are single real runs, which stray further." * bool(outlook.check)
    ends = f"The mean without and with the change, and the {LEVEL:.0%} interval of the latter."
    with replacing(path) as draft, matplotlib.style.context("default"):
        blocks = [
            *pictures("With and without the change.", band + real, outlook_plots(outlook)),
            *grid("Mean opinions.", ends, Table(outlook.overview())),
        ]
        sections = [
            Section("findings", "Findings", [Points("", outlook.findings, outlook.notes)]),
            Section("forecast", "Forecast", blocks),
        ]
        method = (
            f"The fit of {outlook.model} is played forward from each run's first opinions, once "
            "with the change and once without it, on the same random numbers."
        )
        parts = {"summary": outlook.method, "remarks": [], "models": [], "method": method}
        page = filled(name, "what would it change?", sections=sections, **parts)
        draft.write_text(page, encoding="utf-8", errors="replace")
