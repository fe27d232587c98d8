"""`jaxod demo`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import rich_click as click

import jaxod
from jaxod.cli.cache import load_ahead
from jaxod.cli.fit import json_option, out_option
from jaxod.cli.output import output, show
from jaxod.data.progress import done, task

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@json_option
@out_option("Also write the report, as HTML.")
def demo(as_json: bool, out: Path | None) -> None:
    """Explain a bundled study of a small LLM, and check a forecast against another."""
    load_ahead()
    from jaxod.analysis.forecasting import proof
    from jaxod.cli.drawers import start_drawers
    from jaxod.mapping import started

    with output(out) as draft:
        if draft:
            start_drawers()
        data = jaxod.load(jaxod.example())
        if draft or as_json:
            compared = started(partial(jaxod.compare, data, by="topic"))
        found = jaxod.explain(data, by="topic")
        checked = proof.checked(jaxod.example("zoos"))
        scores = proof.scores(checked).assign(afterwards=checked.groupby("model").afterwards.any())
        if not as_json:
            llms = ", ".join(sorted({run.labels["llm"] for run in data.runs}))
            count = sum(len(run.posts) for run in data.runs if run.posts is not None)
            show(f"What moves {llms}, a very small model? From {count:,} posts that it wrote.\n")
            show(found)
            show("\n".join(_checked(checked, scores)))
        if draft or as_json:
            with task("parts", 2, "of the report"):
                steps = compared()
                done("parts", 1)
                if draft:
                    jaxod.write_report(steps, draft, answer=found)
    if as_json:
        posts = jaxod.compare(data, ["fj+bias"], by="topic", method="posts", bootstrap=1000)
        more = {"explanations": [each.record() for each in found]}
        more["zoos"] = scores.reset_index().to_dict("records")
        click.echo(steps.to_json(also=[posts], **more))


def _checked(table: pd.DataFrame, scores: pd.DataFrame) -> Iterator[str]:
    last = table[table.step == table.step.max()]
    runs = last[last.model == "choice"].groupby("stubborn")
    forecast = last.pivot_table("share", "stubborn", "model").map("{:.0%}".format)
    yield (
        "\nWhat if stubborn newcomers tell a town of its agents that zoos should be banned? The "
        f"forecast came from a probe alone. Then {runs.size().min()} towns were run for each case."
    )
    rows = {
        "newcomers": [str(count) for count in runs.groups],
        "forecast to agree": forecast["choice"],
        "did agree": runs["observed"].mean().map("{:.0%}".format),
        "curve, afterwards": forecast["curve"],
    }
    yield from (f"  {name:18}" + "".join(f"{x:>6}" for x in row) for name, row in rows.items())
    off = (100 * scores.error).map("{:.1f}".format)
    yield (
        f"Over all cases and steps it was off by {off['choice']} points, and “no effect” by "
        f"{off['no effect']}. Its 95% intervals held {scores.coverage['choice']:.0%} of the towns' "
        f"figures. The model curve, made afterwards, was off by {off['curve']}."
    )
