"""How many fewer calls a probe needs than network runs, for the same precision in λ_neigh.

    python benchmarks/probes.py

A stand-in LLM writes numbers by a linear rule with noise, and goes through the real prompts, engine
and scoring. Both designs have the default sizes and the same least-squares fit. The standard error
is checked against repeated studies, and the probe's calls include its pool. It writes the table of
docs/probes.md, and fails if the gain is under the target.
"""

import random
import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from publishing import publish, table

import jaxod
from sim.backends.calls import Reply
from sim.plan import Plan
from sim.probing import ProbeDesign, probe
from sim.scorers.scorer import Part, Scorer
from sim.scoring import score_folder
from sim.simulation import simulate
from sim.study import Study
from sim.topics import STANCES, stance_sentence

RULE = {"before": 0.4, "heard": 0.2, "first": 0.2}
BIAS, NOISE = 0.06, 0.15
STUDIES, RUNS, CALLS = 40, 10, 1000
TARGET = 5


def stance_in(text: str) -> float:
    return next(x for x in STANCES if stance_sentence("", x).partition('"')[0] in text)


class Linear:
    """The stand-in, as a backend and as the scorer's instrument that reads its numbers."""

    batch, slots, model, pairs = 1024, 1, "linear", 1

    def generate(self, calls):
        return [Reply(self.write(call)) for call in calls]

    def write(self, call) -> str:
        system, user = (message["content"] for message in call.messages)
        if note := re.match(r"Your private note: (\S+)", user):
            return note[1]
        parts = user.partition("Your private notes")[::2]
        feed, history = (list(map(float, re.findall(r'- "(.*)"', part))) for part in parts)
        first = stance_in(system)
        before = np.mean(history or [first])
        mean = np.dot(list(RULE.values()), [before, np.mean(feed or [before]), first]) + BIAS
        return f"{np.clip(random.Random(call.seed).gauss(mean, NOISE), -1, 1):.5f}"

    def fits(self, text):
        return True

    def contrast(self, texts, poles):
        return np.array([stance_in(text) if '"' in text else float(text) for text in texts])


def score(folder: Path) -> None:
    score_folder(folder, Scorer("linear", (Part(Linear(), calibrated=False),)))


def study(seed: int, **tables) -> Study:
    common = {"topics": ["guns"], "llms": [{"name": "linear"}], "protocol": {"prompts": "paper"}}
    return Study.checked(common | tables | {"seed": seed}, "benchmark")


def by_probe(seed: int, folder: Path) -> tuple[pd.DataFrame, int]:
    design = ProbeDesign.of(study(seed, probe={"calls": CALLS}))
    probe(design, folder, score=score, connect=lambda llm: Linear())
    score(folder)
    calls = sum(jaxod.read_meta(each)["counts"]["calls"] for each in (folder, folder / "pool"))
    return pd.read_csv(folder / "responses.csv"), calls


def by_network(seed: int, folder: Path) -> tuple[pd.DataFrame, int]:
    plan = Plan.draw(study(seed, runs=[{"train": RUNS, "test": 0}]))
    written, rows = simulate(plan, folder, connect=lambda llm: Linear()), []
    for run in plan.runs:
        for post, turn in enumerate(run.turns):
            key, first = (run.name, post), run.stances[turn.agent]
            before = np.mean(list(map(float, written.history(key))) or [first])
            heard = np.mean(
                [float(written.posts[run.name, each]) for each in turn.feed] or [before]
            )
            rows.append((before, heard, first, float(written.posts[key])))
    return pd.DataFrame(rows, columns=[*RULE, "after"]), jaxod.read_meta(folder)["counts"]["calls"]


def lambda_neigh(responses: pd.DataFrame) -> tuple[float, float]:
    """The estimate, and the variance that least squares gives it."""
    terms = responses[list(RULE)].assign(bias=1)
    if "framing" in responses:
        terms["framing"] = responses.framing
    slopes, (sse,), *_ = np.linalg.lstsq(terms, responses.after)
    return slopes[1], sse / (len(terms) - len(slopes)) * np.linalg.inv(terms.T @ terms)[1, 1]


def main() -> None:
    warnings.simplefilter("ignore", jaxod.DataWarning)
    rows, costs = [], []
    for name, design in ((f"{RUNS} runs of 30 agents", by_network), ("a probe", by_probe)):
        found = []
        for seed in range(STUDIES):
            with tempfile.TemporaryDirectory() as folder:
                responses, calls = design(seed, Path(folder))
            found.append((*lambda_neigh(responses), calls))
        estimates, variances, calls = np.transpose(found)
        costs.append(variances.mean() * calls.mean() / 0.01**2)
        figures = estimates.mean(), estimates.std(ddof=1), np.sqrt(variances.mean())
        cells = [f"{calls.mean():,.0f}", *(f"{x:.4f}" for x in figures), f"{costs[-1]:,.0f}"]
        rows.append([name, *cells])
    header = ["design", "calls", "λ_neigh", "its spread", "standard error", "calls for ±0.01"]
    gain = costs[0] / costs[1]
    verdict = f"Over {STUDIES} studies of each, the probe needs {gain:.1f} times fewer calls."
    publish("probes.md", "probes", f"{table(header, rows)}\n\n{verdict}")
    if gain < TARGET:
        raise SystemExit("The probe misses its target.")


if __name__ == "__main__":
    main()
