"""Time and memory to load millions of opinions, against `pandas.read_csv` on the same files."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from publishing import machine, publish, table
from timing import in_fresh_process, peak_gigabytes, timed

import jaxod

ROWS = 6_000_000
CASES = {  # runs, agents, and how the rows are written
    "100 runs of 3,000 named agents": (100, 3_000, "named"),
    "the same, with 100 characters of text a row": (100, 3_000, "text"),
    "1,000,000 numbered agents, and 6 million edges": (1, 1_000_000, "edges"),
    "1,000,000 named agents, rows shuffled": (1, 1_000_000, "shuffled"),
    "300,000 named agents, 11 steps, 3 million edges in no order": (1, 300_000, "named edges"),
}


def write(folder: Path, runs: int, agents: int, form: str) -> None:
    import pyarrow as pa
    from pyarrow import csv

    def save(name: str, **columns: object) -> None:
        csv.write_csv(pa.table(columns), folder / name, csv.WriteOptions(quoting_style="none"))

    rng = np.random.default_rng(0)
    count = 11 * agents if form == "named edges" else ROWS
    rows = rng.permutation(count) if form == "shuffled" else np.arange(count)
    run, step, agent = np.unravel_index(rows, (runs, count // runs // agents, agents))
    names = agent if form == "edges" else "user" + pd.Series(agent).astype(str)
    more = {"text": "word " * 19 + pd.Series(rows).astype(str)} if form == "text" else {}
    save("opinions.csv", run=run, step=step, agent=names, opinion=rng.uniform(-1, 1, count), **more)
    if form == "named edges":
        source, target = (names[rng.integers(agents, size=10 * agents)] for _ in range(2))
        save("edges.csv", source=source, target=target)
    if form == "edges":
        save("edges.csv", source=rng.integers(agents, size=ROWS), target=rows % agents)


def measure(folder: str, ours: bool) -> list[float]:
    load, before = jaxod.load, peak_gigabytes()
    files = list(Path(folder).iterdir())
    seconds, _ = timed(load, folder) if ours else timed(list, map(pd.read_csv, files))
    return [seconds, peak_gigabytes() - before]


def compare(folder: str) -> list[str]:
    """The best of three on each side, each in a fresh process."""
    calls = [f"measure({folder!r}, {ours})" for ours in (True, False)]
    trials = [[in_fresh_process("loading", call) for call in calls] for _ in range(3)]
    (ours, memory), (theirs, _) = np.min(trials, axis=0)
    size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e9
    return [f"{size:.2f} GB", f"{ours:.1f} s", f"{ours / theirs:.1f}×", f"{memory:.2f} GB"]


def record(rows: list[list[str]]) -> None:
    header = ["data", "files", "`load`", "against `read_csv`", "memory added"]
    publish("files.md", "loading", f"{table(header, rows)}\n\n{machine('pandas', 'pyarrow')}")


if __name__ == "__main__":
    rows = []
    for title, case in CASES.items():
        with TemporaryDirectory() as folder:
            write(Path(folder), *case)
            rows.append([title, *compare(folder)])
    record(rows)
