"""Many groups of choices in one command, and how often intervals on responses hold the truth."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from publishing import machine, publish, table
from timing import timed

import jaxod

TIPPING = Path(__file__).parents[2] / "shared" / "data" / "tipping" / "responses.csv"
STUDIES, TRIALS = 100, 1000


def many_groups(path: Path) -> list[list[str]]:
    """Seconds from start to exit, with an empty compilation cache and with a full one."""
    groups = pd.read_csv(path).groupby(["llm", "topic"]).ngroups
    command = [sys.executable, "-m", "jaxod.cli", "fit", str(path), "--model", "choice", "--json"]
    command += ["--by", "llm", "--by", "topic"]
    with TemporaryDirectory() as cache:
        env = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        times = [timed(lambda: subprocess.check_output(command, env=env))[0] for _ in range(2)]
    return [[f"{groups} groups", "{:.1f} s the first time, and {:.1f} s after".format(*times)]]


def coverage(model: str) -> list[str]:
    """The share of the intervals that hold the truth, over the parameters and the studies."""
    hits = []
    for seed in range(STUDIES):
        rng = np.random.default_rng(seed)
        heard, before = rng.uniform(-1, 1, TRIALS), rng.choice([-1, 1], TRIALS)
        if model == "choice":
            truth = {"beta_self": 1, "beta_neigh": 2, "bias[1]": 0.3}
            after = np.sign(before + 2 * heard + 0.3 + rng.logistic(size=TRIALS))
        else:
            truth = {"lambda_self": 0.3, "lambda_neigh": 0.2, "lambda_b": 0.5, "b": 0.1}
            after = 0.3 * before + 0.2 * heard + 0.05 + rng.uniform(-0.4, 0.4, TRIALS)
        frame = pd.DataFrame({"before": before, "heard": heard, "after": after})
        ends = jaxod.fit(jaxod.Dataset.from_frames(frame), model, bootstrap=400).intervals
        hits += [ends[name][0] <= value <= ends[name][1] for name, value in truth.items()]
    about = f"`{model}`, in {STUDIES} made-up tables of {TRIALS:,} trials"
    return [about, f"{np.mean(hits):.0%} of the intervals hold the truth"]


if __name__ == "__main__":
    rows = many_groups(Path(sys.argv[1]) if sys.argv[1:] else TIPPING)
    rows += map(coverage, ("choice", "fj+bias"))
    publish("responses.md", "responses", f"{table(['', 'measured'], rows)}\n\n{machine('jax')}")
