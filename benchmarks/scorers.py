"""Compare scorers on public labelled texts and on the ladder of five stances.

    python benchmarks/scorers.py LABELLED.csv...

ladder.csv holds two paraphrases of each stance on each of ten statements. ladder-tuning.csv has
other sentences: try new anchors on that one, so that the first stays a test. A model wrote and
labelled both. It writes the tables of docs/scoring.md, and fails if the default misses a target.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from publishing import machine, publish, table

from sim import scorers
from sim.scoring import agreement, read_labelled, score_texts

SCORERS = [
    "entailment",
    "entailment:MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "entailment:cross-encoder/nli-MiniLM2-L6-H768",
    "embedding",
    "embedding-raw",
    "entailment+embedding",
]
LEAST_GAP = 0.2


def least_auc(statement: str) -> float:
    return 0.80 if "climate" in statement.lower() else 0.95


def markdown(rows: list[dict[str, str]]) -> str:
    return table(list(rows[0]), [list(row.values()) for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("labelled", nargs="+", help="tables of statement, text, label")
    arguments = parser.parse_args()
    public = pd.concat(map(read_labelled, arguments.labelled), ignore_index=True)
    ladder = read_labelled(Path(__file__).with_name("ladder.csv"))

    @cache
    def measure(name: str) -> tuple[np.ndarray, np.ndarray, float]:
        scorer = scorers.load(name)
        start = time.process_time()
        scores = score_texts(scorer, public)
        cost = 100 * (time.process_time() - start) / len(public)
        return scores, score_texts(scorer, ladder), cost

    on_public, on_ladder, missed = [], [], False
    for name in SCORERS:
        # A combination is the mean of its parts, so each model need run only once.
        scores, rungs, costs = zip(*map(measure, name.split("+")), strict=True)
        scored = public.assign(score=np.mean(scores, axis=0))
        results = agreement(scored)
        clear = scored[scored.label.abs() >= 0.5]
        sides = clear.groupby([clear.label > 0, "statement"], sort=False).score.mean()
        statements = [result.statement for result in results]
        on_public.append(
            {
                "scorer": f"`{name}`",
                "AUC": " ".join(f"{result.auc:.3f}" for result in results),
                "Spearman": " ".join(f"{result.spearman:.2f}" for result in results),
                "mean, against": " ".join(f"{x:+.2f}" for x in sides[False][statements]),
                "mean, for": " ".join(f"{x:+.2f}" for x in sides[True][statements]),
                "CPU s per 100": f"{sum(costs):.0f}",
            }
        )
        climbed = ladder.assign(score=np.mean(rungs, axis=0))
        means = climbed.pivot_table("score", "statement", "label")
        gaps = means.diff(axis=1).iloc[:, 1:]
        on_ladder.append(
            {
                "scorer": f"`{name}`",
                **{f"{label:g}": f"{mean:+.2f}" for label, mean in means.mean().items()},
                "least gap": f"{gaps.mean().min():.2f}",
                "statements in order": f"{(gaps > 0).all(axis=1).sum()} of {len(gaps)}",
            }
        )
        if name == scorers.DEFAULT:
            ranks_well = all((each.auc or 0) >= least_auc(each.statement) for each in results)
            missed = not ranks_well or gaps.mean().min() < LEAST_GAP

    order = "Within a cell: " + "; ".join(f"“{statement}”" for statement in statements)
    publish("scoring.md", "public", f"{markdown(on_public)}\n\n{order}.\n{machine('torch')}")
    publish("scoring.md", "ladder", markdown(on_ladder))
    if missed:
        raise SystemExit("The default scorer misses a target.")


if __name__ == "__main__":
    main()
