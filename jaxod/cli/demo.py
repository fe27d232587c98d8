"""`jaxod demo`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import rich_click as click

import jaxod
from jaxod.cli.fit import json_option, out_option
from jaxod.cli.output import output, show

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@json_option
@out_option("Also write the report, as HTML.")
def demo(as_json: bool, out: Path | None) -> None:
    """Explain a bundled study of a small LLM, and check a forecast against another."""
    import pandas as pd

    from jaxod.analysis.forecasting.proof import outcomes, scores

    with output(out) as draft:
        data = jaxod.load(jaxod.example())
        found = jaxod.explain(data, by="topic")
        if draft or as_json:
            steps = jaxod.compare(data, by="topic")
        if draft:
            jaxod.write_report(steps, draft, answer=found)
    zoos = jaxod.example("zoos")
    checked = outcomes(pd.read_csv(zoos / "forecast.csv"), jaxod.load(zoos / "town"))
    if as_json:
        posts = jaxod.compare(data, ["fj+bias"], by="topic", method="posts", bootstrap=1000)
        more = {"explanations": [each.record() for each in found]}
        more["zoos"] = scores(checked).reset_index().to_dict("records")
        click.echo(steps.to_json(also=[posts], **more))
        return
    llms = ", ".join(sorted({run.labels["llm"] for run in data.runs}))
    count = sum(len(run.posts) for run in data.runs if run.posts is not None)
    show(f"What moves {llms}, a very small model? From {count:,} posts that it wrote.\n")
    show(found)
    show("\n".join(_checked(checked, scores(checked))))


def _checked(table: pd.DataFrame, scores: pd.DataFrame) -> Iterator[str]:
    last = table[(table.model == "choice") & (table.step == table.step.max())]
    runs, columns = last.groupby("newcomers"), ["share", "observed"]
    yield (
        "\nWhat if stubborn newcomers tell a town of its agents that zoos should be banned? The "
        f"forecast came from a probe alone. Then {runs.size().min()} towns were run for each case."
    )
    rows = {
        "newcomers": [str(count) for count in runs.groups],
        "forecast to agree": runs[columns].mean().share.map("{:.0%}".format),
        "did agree": runs[columns].mean().observed.map("{:.0%}".format),
    }
    yield from (f"  {name:18}" + "".join(f"{x:>6}" for x in row) for name, row in rows.items())
    off = (100 * scores.error).map("{:.1f}".format)
    yield (
        f"With newcomers it was off by {off['choice']} points on average, the linear model by "
        f"{off['fj+bias']}, and “no effect” by {off['no effect']}. Its 95% intervals held "
        f"{scores.coverage['choice']:.0%} of the towns' figures."
    )
