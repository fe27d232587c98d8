"""Hold the recorded forecast against the towns: the table of docs/studies.md, and docs/zoos.png.

python studies/zoos/check.py
"""

import sys
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.ticker import PercentFormatter

import jaxod
from jaxod.analysis.forecasting.proof import outcomes, scores
from jaxod.report.figures.canvas import GREY, INK, VERMILION, Plot, compose

ROOT = Path(__file__).parents[2]


def draw(rows: pd.DataFrame, first: bool, axes) -> None:
    ours = rows[rows.model == "choice"]
    means = ours.groupby("step")[["share", "low", "high", "observed"]].mean()
    look = {"color": VERMILION, "alpha": 0.13, "lw": 0, "label": "95% of towns, as forecast"}
    band = axes.fill_between(means.index, means.low, means.high, **look)
    axes.plot(ours.pivot(index="step", columns="run", values="observed"), c=GREY, lw=0.4, alpha=0.4)
    (line,) = axes.plot(means.share, color=VERMILION, lw=2, label="forecast")
    (real,) = axes.plot(means.observed, "o", color=INK, ms=3.2, label="what happened")
    axes.set(xlabel="step", xlim=(-0.2, 10.2), ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
    axes.set_xticks(range(0, 11, 2))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if first:
        axes.set_ylabel("agents who would ban zoos")
        axes.figure.legend(handles=[line, band, real], loc="outside lower center", ncols=3)


def main() -> None:
    sys.path.append(str(ROOT / "benchmarks"))
    from publishing import publish, table

    folder = jaxod.example("zoos")
    found = outcomes(pd.read_csv(folder / "forecast.csv"), jaxod.load(folder / "town"))
    plots = [
        Plot(f"{count} stubborn newcomers", "", partial(draw, rows, count == 3), 2.5)
        for count, rows in found[found.newcomers > 0].groupby("newcomers")
    ]
    compose(plots, 7.5).savefig(ROOT / "docs" / "zoos.png", dpi=150)
    last = found[found.step == 10].groupby(["model", "newcomers"])[["share", "observed"]].mean()
    rows = [["what happened", *last.observed["choice"].map("{:.0%}".format), "", ""]]
    for model, (error, coverage) in scores(found).iterrows():
        shares = last.share[model].map("{:.0%}".format)
        rows.append(
            [
                model if " " in model else f"`{model}`",
                *shares,
                f"{100 * error:.1f}",
                f"{coverage:.0%}",
            ]
        )
    header = ["newcomers", *map(str, last.share["choice"].index), "error, in points", "coverage"]
    publish("studies.md", "zoos", table(header, rows))


if __name__ == "__main__":
    main()
