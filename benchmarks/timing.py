"""What the speed benchmarks share: a clock, a fresh process, and data of the paper's size."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jaxod

TRUTH = {
    "lambda_self": 0.6,
    "lambda_neigh": 0.2,
    "lambda_0": 0.05,
    "lambda_b": 0.15,
    "b": 0.4,
    "gamma": 2.0,
}


def study(seed: int = 0, **size: Any) -> "jaxod.Dataset":
    """24 runs of 30 agents and 10 steps, unless `size` says otherwise."""
    return jaxod.generate(jaxod.Profile(**TRUTH), noise=0.1, seed=seed, **size)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def require_same(ours: float, theirs: float, tolerance: float = 1e-6) -> None:
    """A ratio of times means nothing unless both sides reached the same optimum."""
    if abs(ours - theirs) > tolerance * abs(theirs):
        raise SystemExit(f"The optima differ: {ours!r} against {theirs!r}.")


def in_fresh_process(module: str, call: str) -> Any:
    """The result of a call such as `measure()`, made with nothing compiled or cached."""
    code = f"import json, {module}; print(json.dumps({module}.{call}))"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def peak_gigabytes() -> float:
    """The most memory that this process has held. Linux only."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
