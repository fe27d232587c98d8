"""Keys that need no tracing, and that change with anything that could change a program."""

import io
import os
import pickle
import platform
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any

import jax
import jaxlib
import numpy as np

TRUSTED = {"jaxod", "jax", "jaxlib", "equinox", "numpy", "builtins", "functools", "copyreg"}
"""The packages whose classes and functions a key may name."""

_JITTED: Any = type(jax.jit(abs))


class _Naming(pickle.Pickler):
    """Writes classes and functions as their names, and refuses any that is not `TRUSTED`."""

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, type | FunctionType | _JITTED):
            return None
        name = f"{value.__module__}:{value.__qualname__}"
        if value.__module__.partition(".")[0] not in TRUSTED or "<" in name:
            raise pickle.PicklingError(f"{name} may change without notice")
        return name


def key_of(*parts: Any) -> str:
    """A digest of some values, of the libraries and the processor, and of JAX's settings."""
    settings = [item for item in sorted(jax.config.values.items()) if "cache" not in item[0]]
    text = io.BytesIO()
    pickler = _Naming(text)
    pickler.fast = True  # or the bytes would depend on which of the objects are the same one
    # An executable names its device, whose number differs between the hosts of a job.
    pickler.dump((parts, _environment(), repr(settings), jax.local_devices()[0].id))
    return sha256(text.getvalue()).hexdigest()


@cache
def source() -> str:
    """A digest of the code that is traced: jaxod's, and Equinox's version."""
    import equinox  # only now, so that programs can be loaded while it is imported

    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    code = b"".join(path.read_bytes() for path in files)
    return sha256(code + equinox.__version__.encode()).hexdigest()


@cache
def _environment() -> tuple[str, ...]:
    from numpy._core._multiarray_umath import __cpu_features__

    return (
        *(package.__version__ for package in (jax, jaxlib, np)),
        sys.version,
        platform.platform(),
        *(name for name, there in __cpu_features__.items() if there),
        os.environ.get("XLA_FLAGS", ""),
    )
