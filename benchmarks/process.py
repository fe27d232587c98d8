"""The whole `jaxod fit` process on eight models, against a script that uses the paper's stack."""

import compileall
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from timing import require_same, study, timed

import jaxod

# It reads with jaxod's reader, which imports no JAX, and skips the held-out errors.
PAPERS_STACK = """
import sys, jaxod
from jaxod.reference import GAMMAS, MODELS, cvxpy_sweep
data = jaxod.load(sys.argv[1]).train
sweeps = [cvxpy_sweep(data, m, GAMMAS if "homo" in m else [0]) for m in MODELS["adjacency"]]
print([float(min(sweep)) for sweep in sweeps])
"""


def measure() -> dict[str, float]:
    """Seconds from start to exit: with an empty compilation cache, with a full one, and theirs."""
    # pip does this for every package but an editable one. Both sides import jaxod.
    compileall.compile_dir(Path(jaxod.__file__).parent, quiet=1)
    with TemporaryDirectory() as scratch:
        first, second = (study(s, test_runs=8).save(Path(scratch, str(s))) for s in (0, 1))
        cache = {"JAX_COMPILATION_CACHE_DIR": f"{scratch}/jax", "JAX_ENABLE_COMPILATION_CACHE": "1"}

        def run(*arguments: object) -> bytes:
            command = [sys.executable, *map(str, arguments)]
            return subprocess.check_output(command, env=os.environ | cache)

        cold, _ = timed(run, "-m", "jaxod.cli", "fit", first, "--json")
        ours, theirs = [], []
        for _ in range(5):
            ours.append(timed(run, "-m", "jaxod.cli", "fit", second, "--json"))
            theirs.append(timed(run, "-c", PAPERS_STACK, second))
    for fit, sse in zip(json.loads(ours[0][1])["fits"], json.loads(theirs[0][1]), strict=True):
        require_same(fit["train"]["sse"], sse, 1e-3)
    later, stack = (median(seconds for seconds, _ in runs) for runs in (ours, theirs))
    return {"first": cold, "later": later, "stack": stack}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
