"""Tipping points against others' experiments, and leverage up to a million agents.

Usage: python benchmarks/forecasts.py [tipping] [leverage]
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
from growth import network
from publishing import machine, publish, table
from timing import TRUTH, in_fresh_process, peak_gigabytes, timed

import jaxod

TIPPING = Path(__file__).parents[2] / "shared" / "data" / "tipping"
GROUPS, AGENTS = ["llm", "topic"], 50
FIT = jaxod.Fit("fj+homo+bias", jaxod.Profile(**TRUTH), sse=0.0, n=1)


def command(*arguments: object) -> dict:
    line = [sys.executable, "-m", "jaxod.cli", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def tipping_points(model: str, scratch: Path) -> pd.DataFrame:
    """From the probes alone, as a user would: one fit, and one command for each direction."""
    fits, start, rows = scratch / "fits.json", scratch / "start.csv", []
    by = [word for label in GROUPS for word in ("--by", label)]
    command("fit", TIPPING / "responses.csv", "--model", model, *by, "--out", fits)
    for opinion in (-1, 1):
        pd.DataFrame({"agent": range(AGENTS), "opinion": -opinion}).to_csv(start, index=False)
        found = command("tipping", fits, start, "--complete", "--toward", opinion)["tipping"]
        rows += [each["group"] | {"opinion": opinion, "found": each["stubborn"]} for each in found]
    return pd.DataFrame(rows)


def tipping() -> str:
    observed = pd.read_csv(TIPPING / "observed.csv")
    constant = np.minimum(observed.stubborn.median(), observed.most)
    rows = [["the median of all", f"{(constant - observed.stubborn).abs().mean():.1f}", ""]]
    for model in ("fj+bias", "choice"):
        with TemporaryDirectory() as scratch:
            seconds, found = timed(tipping_points, model, Path(scratch))
        both = observed.merge(found, validate="many_to_one")
        assert len(both) == len(observed)
        error = (np.fmin(both.found.astype(float), both.most) - both.stubborn).abs().mean()
        rows.append([f"`{model}`", f"{error:.1f}", f"{seconds:.0f}"])
    return table(["forecast", f"mean error over {len(observed)} societies", "seconds"], rows)


def million() -> list[float]:
    """Compilation is included, and the second time includes the leverages again."""
    opinions, graph = network(1_000_000, 0, np.random.default_rng(0))
    data = jaxod.Dataset.from_arrays(opinions, graph)
    slopes, _ = timed(jaxod.leverage, FIT, data)
    top, found = timed(lambda: jaxod.leverage(FIT, data, top=10, toward=-1))
    return [slopes, top, peak_gigabytes(), found.top[0].shift / found.top[0].by_degree]


def gains() -> list[list[str]]:
    """The search against choosing by degree, as means over 20 graphs of 100 agents."""
    rows, rng = [], np.random.default_rng(0)
    for name, draw in {
        "with hubs": lambda seed: nx.barabasi_albert_graph(100, 3, seed),
        "small worlds": lambda seed: nx.watts_strogatz_graph(100, 6, 0.1, seed),
    }.items():
        graphs = [nx.to_numpy_array(draw(seed)) for seed in range(20)]
        data = jaxod.Dataset.from_arrays(rng.uniform(-1, 1, (20, 1, 100)), np.array(graphs))
        found = jaxod.leverage(FIT, data, top=5, toward=-1, ties=5)
        top, ties = (pd.DataFrame(each).mean(numeric_only=True) for each in (found.top, found.ties))
        cuts = (f"{1 - ties[each] / ties.before:.1%}" for each in ("variance", "by_degree"))
        rows.append([name, f"{top['shift'] / top.by_degree:.2f}×", " against ".join(cuts)])
    return rows


def leverage() -> str:
    slopes, top, gigabytes, gain = in_fresh_process("forecasts", "million()")
    header = ["graphs", "shift by 5 agents, over that by degree", "cut in variance by 5 ties"]
    return (
        f"{table(header, gains())}\n\nOn a million agents with ten million edges, the leverages "
        f"take {slopes:.0f} s and the top 10 take {top:.0f} s, in {gigabytes:.1f} GB. Those ten "
        f"move the others {gain:.2f} times as far as the ten most heard. {machine('jax')}"
    )


SECTIONS = {"tipping": ("whatif.md", tipping), "leverage": ("leverage.md", leverage)}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        page, measure = SECTIONS[name]
        publish(page, name, measure())
