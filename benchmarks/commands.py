"""Whole commands, and full weights, side by side with the releases. It needs the git history.

Usage: python benchmarks/commands.py     (about seven minutes on idle cores)
"""

import compileall
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from full_weights import fixed_graph_study
from publishing import machine, publish, table
from timing import require_same, study, timed

ROOT = Path(__file__).parents[1]
CROWDS = ROOT.parent / "shared" / "data" / "human_crowds"

WARM_FULL = """
import statistics, sys, time, jaxod
def seconds():
    data, start = jaxod.load(sys.argv[1]), time.perf_counter()
    sse = jaxod.fit(data, "fj+homo+bias", weights="full").sse
    return time.perf_counter() - start, sse
seconds()
print(*statistics.median_low(seconds() for _ in range(9)))
"""


def checked_out(commit: str, scratch: Path) -> Path:
    """A folder with the package as it was at a commit."""
    (folder := scratch / commit).mkdir()
    archive = subprocess.check_output(["git", "archive", commit, "jaxod"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def python(source: Path, cache: Path, *arguments: object) -> str:
    """What Python prints, with the package from `source` and compiled code kept in `cache`."""
    variables = {"PYTHONPATH": str(source), "JAX_COMPILATION_CACHE_DIR": str(cache)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | variables, cwd=cache.parent, text=True)


def row(work: str, commit: str, then: float, now: float) -> list[str]:
    return [work, f"{now:.3g} s", commit, f"{then:.3g} s", f"{then / now:.1f}×"]


def main() -> None:
    with TemporaryDirectory() as name:
        scratch, rows = Path(name), []
        first, second = (checked_out(commit, scratch) for commit in ("685b138", "832f218"))
        for source in (first, second, ROOT):  # pip does this for all but an editable package
            compileall.compile_dir(source / "jaxod", quiet=1)
        one, other = (study(seed).save(scratch / f"study{seed}") for seed in (0, 1))
        calls = {
            "`explain`, the paper's size": (["explain", one], ["explain", other]),
            "`explain`, `human_crowds`": (["explain", CROWDS],) * 2,
            "`demo --out`": (["demo", "--out", "demo.html"],) * 2,
        }
        for number, (work, (cold, later)) in enumerate(calls.items()):
            if CROWDS in cold and not CROWDS.is_dir():
                continue
            seconds = [
                [
                    timed(python, source, cache, "-m", "jaxod.cli", *words)[0]
                    for words in (cold, later)
                    for side, source in (("then", second), ("now", ROOT))
                    for cache in [scratch / f"{side}{number}-{repeat}"]
                ]
                for repeat in range(3)
            ]
            medians = [*map(median, zip(*seconds, strict=True))]
            rows.append(row(f"{work}, first call", "832f218", *medians[:2]))
            rows.append(row("the same, later calls", "832f218", *medians[2:]))
        fixed = fixed_graph_study().save(scratch / "fixed")
        (then, expected), (now, found) = (
            map(float, python(source, scratch / "full", "-c", WARM_FULL, fixed).split())
            for source in (first, ROOT)
        )
        require_same(found, expected)
        rows.append(row("full weights, warm", "685b138", then, now))
    header = ["work", "now", "release", "its time", "speed-up"]
    publish("speed.md", "commands", f"{table(header, rows)}\n\nMeasured on {machine('jax')}")


if __name__ == "__main__":
    main()
