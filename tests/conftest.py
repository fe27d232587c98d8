import gc
import os
import sys
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import jaxod


@pytest.fixture(scope="session")
def shared():
    """The public datasets and their reference fits, in a folder beside the checkout.

    Without that folder the tests of them are skipped. With it, a missing file is a failure.
    """
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.parent.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return folder


def pytest_configure(config):
    """Compile each function once for all the tests, and for the commands that they start."""
    cache = config.rootpath / ".pytest_cache" / "jax"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # The data are small, so compiling is most of the time, and this takes a third as long.
    flags = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
    if version("jax").startswith("0.10."):
        flags += " --xla_cpu_use_fusion_emitters=false"
    os.environ.setdefault("XLA_FLAGS", flags)
    # As the command does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
    gc.set_threshold(1_000_000)


@pytest.fixture(autouse=True, scope="module")
def room_for_compiled_code():
    """Linux allows a process 65,530 memory maps, and XLA crashes once programs have them all."""
    maps = Path("/proc/self/maps")
    if "jax" in sys.modules and maps.exists() and maps.read_bytes().count(b"\n") > 35_000:
        sys.modules["jax"].clear_caches()
        gc.collect()


@pytest.fixture(scope="session")
def ragged():
    """Makes seeded runs of unequal size and length, with gaps, loops and changing weighted ties."""

    def make(seed):
        rng = np.random.default_rng(seed)
        rates, gamma = rng.dirichlet([2, 2, 0.5, 0.5]), rng.choice([0, 1, 5, 30])
        opinions, graphs = [], []
        for steps, agents in zip((7, 4, 3), rng.integers(3, 12, 3), strict=True):
            shape = steps, agents, agents
            ties = rng.lognormal(size=shape) * (rng.random(shape) < 0.4)
            z = [rng.uniform(-1, 1, agents)]
            for tie in ties[:-1]:
                kernel = tie * np.exp(-gamma * abs(z[-1] - z[-1][:, None])) + 1e-30 * np.eye(agents)
                terms = z[-1], kernel @ z[-1] / kernel.sum(1), z[0], np.full(agents, 0.3)
                z.append(np.clip(rng.normal(rates @ terms, 0.1), -1, 1))
            opinions.append(np.where(rng.random((steps, agents)) < 0.15, np.nan, z))
            graphs.append(ties)
        return jaxod.Dataset.from_arrays(opinions, graphs)

    return make


@pytest.fixture
def write(tmp_path):
    """Write a file whose lines are given with | between them, or bytes as they are."""

    def write(name, content):
        path = tmp_path / name
        lines = content if isinstance(content, bytes) else content.replace("|", "\n").encode()
        path.write_bytes(lines)
        return path

    return write


@pytest.fixture
def ties():
    """A run's edges by name: {(source, target): weight}, with the step too if the graph changes."""

    def ties(run):
        edges = run.edges
        columns = [run.agents[edges.source], run.agents[edges.target]]
        if edges.step is not None:
            columns.append([run.steps[at] for at in edges.step])
        return dict(zip(zip(*columns, strict=True), edges.weight.tolist(), strict=True))

    return ties


@pytest.fixture
def trio(write):
    """A table of opinions for the agents a, b and c, at steps 0 to 2."""
    rows = [f"{step},{agent},0.{step + 1}" for step in range(3) for agent in "abc"]
    return write("opinions.csv", "|".join(["step,agent,opinion", *rows]))


@pytest.fixture
def as_accelerator():
    """A context that takes the accelerator's branches, and gives the functions that asked.

    JAX is given another trace context, or it would reuse what it traced for the CPU.
    """
    import jax  # only now, since it reads what `pytest_configure` sets

    @contextmanager
    def context():
        asked = set()

        def accelerated():
            asked.add(sys._getframe(1).f_code.co_name)
            return True

        with pytest.MonkeyPatch.context() as patch, jax.default_matmul_precision("highest"):
            patch.setattr("jaxod.mapping.accelerated", accelerated)
            yield asked

    return context
