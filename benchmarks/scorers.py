"""Compare scorers on public labelled texts and on the ladder of five stances.

    python benchmarks/scorers.py LABELLED.csv...
    python benchmarks/scorers.py LABELLED.csv... --judges [--journal DIR]

ladder.csv holds two paraphrases of each stance on each of ten statements. ladder-tuning.csv has
other sentences: try new anchors on that one, so that the first stays a test. A model wrote and
labelled both. It writes the tables of docs/scoring.md, and fails if the default misses a target.
Judges are slow, so their table is apart, and on a sample. With a journal it can be resumed.
"""

import argparse
import tempfile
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
JUDGES = ["judge:HuggingFaceTB/SmolLM2-135M-Instruct", "judge:HuggingFaceTB/SmolLM2-360M-Instruct"]
SAMPLE = 40  # texts on each side of each statement
LEAST_GAP = 0.2


def least_auc(statement: str) -> float:
    return 0.80 if "climate" in statement.lower() else 0.95


def markdown(rows: list[dict[str, str]]) -> str:
    return table(list(rows[0]), [list(row.values()) for row in rows])


def load(name: str):
    """In bfloat16, but for the embeddings, which are quick enough without."""
    return scorers.load(name, **({} if name.startswith("embedding") else {"dtype": "bfloat16"}))


def ranking(name: str, scored: pd.DataFrame) -> dict[str, str]:
    """A scorer's row of a table, with the statements in order of appearance within each cell."""
    results = agreement(scored)
    clear = scored[scored.label.abs() >= 0.5]
    sides = clear.groupby([clear.label > 0, "statement"], sort=False).score.mean()
    statements = [result.statement for result in results]
    return {
        "scorer": f"`{name}`",
        "AUC": " ".join(f"{result.auc:.3f}" for result in results),
        "Spearman": " ".join(f"{result.spearman:.2f}" for result in results),
        "mean, against": " ".join(f"{x:+.2f}" for x in sides[False][statements]),
        "mean, for": " ".join(f"{x:+.2f}" for x in sides[True][statements]),
    }


def judges(public: pd.DataFrame, journal: Path) -> None:
    clear = public[public.label.abs() >= 0.5]
    shuffled = clear.sample(frac=1, random_state=0)
    sample = shuffled.groupby(["statement", shuffled.label > 0]).head(SAMPLE).sort_index()
    rows = []
    for name in [*JUDGES, scorers.DEFAULT]:
        scorer = load(name)
        with scorer.journalling(journal):
            rows.append(ranking(name, sample.assign(score=score_texts(scorer, sample))))
    publish("scoring.md", "judges", f"{markdown(rows)}\n\n{len(sample)} texts. {machine('torch')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("labelled", nargs="+", help="tables of statement, text, label")
    parser.add_argument("--judges", action="store_true", help="measure the judges instead")
    parser.add_argument("--journal", metavar="DIR", help="keep the judges' calls here")
    arguments = parser.parse_args()
    public = pd.concat(map(read_labelled, arguments.labelled), ignore_index=True)
    if arguments.judges:
        with tempfile.TemporaryDirectory() as folder:
            return judges(public, Path(arguments.journal or folder))
    ladder = read_labelled(Path(__file__).with_name("ladder.csv"))

    @cache
    def measure(name: str) -> tuple[np.ndarray, np.ndarray, float]:
        scorer = load(name)
        start = time.process_time()
        scores = score_texts(scorer, public)
        cost = 100 * (time.process_time() - start) / len(public)
        return scores, score_texts(scorer, ladder), cost

    on_public, on_ladder, missed = [], [], False
    for name in SCORERS:
        # A combination is the mean of its parts, so each model need run only once.
        scores, rungs, costs = zip(*map(measure, name.split("+")), strict=True)
        scored = public.assign(score=np.mean(scores, axis=0))
        on_public.append(ranking(name, scored) | {"CPU s per 100": f"{sum(costs):.0f}"})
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
            results = agreement(scored)
            ranks_well = all((each.auc or 0) >= least_auc(each.statement) for each in results)
            missed = not ranks_well or gaps.mean().min() < LEAST_GAP

    order = "Within a cell: " + "; ".join(
        f"“{statement}”" for statement in public.statement.unique()
    )
    publish("scoring.md", "public", f"{markdown(on_public)}\n\n{order}.\n{machine('torch')}")
    publish("scoring.md", "ladder", markdown(on_ladder))
    if missed:
        raise SystemExit("The default scorer misses a target.")


if __name__ == "__main__":
    main()
