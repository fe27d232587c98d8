import os
from pathlib import Path

import numpy as np
import pytest

import jaxod


@pytest.fixture(scope="session")
def shared():
    """The folder of public datasets and their reference fits, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return folder


def pytest_configure(config):
    """Compile each function once for all the tests, and for the commands that they start."""
    cache = config.rootpath / ".pytest_cache" / "jax"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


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
