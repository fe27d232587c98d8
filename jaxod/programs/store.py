"""The files of compiled programs. They share JAX's folder, and are off whenever its cache is."""

import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import jax
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize

from jaxod.programs.keys import key_of

Executable = Callable[..., list[jax.Array]]
"""A compiled function from some arrays to a list of arrays."""

MOST_AHEAD = 64
"""How many executables are loaded before they are asked for."""

_ahead: dict[str, Future] = {}
_used: dict[str, None] = {}


def folder() -> Path | None:
    """Where programs are kept. JAX could not hold a folder to its size limit with them in it."""
    config: Any = jax.config
    root = config.jax_enable_compilation_cache and config.jax_compilation_cache_dir
    if not root or "://" in root or config.jax_compilation_cache_max_size != -1:
        return None
    return None if config.jax_disable_jit or config.jax_debug_nans else _inside(root)


@cache
def _inside(root: str) -> Path:
    return Path(root, "programs")


def write(place: Path, key: str, value: Any) -> None:
    """Store a value with its checksum, whole or not at all. A folder that is full is no error."""
    content = pickle.dumps(value)
    with suppress(OSError):
        place.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=place, suffix="-cache", delete=False) as draft:
            draft.write(sha256(key.encode() + content).digest() + content)
        os.replace(draft.name, place / f"{key}-cache")


def read(place: Path, key: str) -> Any:
    """The value under a key; None if it is missing or broken."""
    try:
        stored = (place / f"{key}-cache").read_bytes()
    except OSError:
        return None
    checksum, content = stored[:32], stored[32:]
    return pickle.loads(content) if sha256(key.encode() + content).digest() == checksum else None


def save(place: Path, key: str, compiled: jax.stages.Compiled) -> None:
    """Store an executable, unless it is of a kind that JAX cannot serialise."""
    with suppress(ValueError, RuntimeError):
        code, given, result = serialize(compiled)
        write(place, key, (code, given.num_leaves, result.num_leaves))
        _used[key] = None


def load(place: Path, key: str) -> Executable | None:
    """The executable under a key, if there is one."""
    early = _ahead.pop(key, None)
    found = early.result() if early and not early.cancel() else _deserialised(place, key)
    if found is None:
        return None
    executable, calls_lapack = found
    if calls_lapack:
        _load_lapack()
    _used[key] = None
    return executable


@contextmanager
def loading_ahead(work: str) -> Iterator[None]:
    """Within this block, a thread loads the executables that the same work used last time.

    That runs on another core while Python imports. Each is still used only under its own key.
    """
    if (place := folder()) is None:
        yield
        return
    # The list holds for this version of JAX and this processor, which can load those executables.
    key = key_of(work)
    before, loader = read(place, key) or [], ThreadPoolExecutor(1, "jaxod-load")
    _used.clear()
    _ahead.update((each, loader.submit(_deserialised, place, each)) for each in before)
    try:
        yield
    finally:
        loader.shutdown(cancel_futures=True)
        _ahead.clear()
        if (used := [*_used][:MOST_AHEAD]) and {*used} != {*before}:
            write(place, key, used)


def _deserialised(place: Path, key: str) -> tuple[Executable, bool] | None:
    """An executable, and whether it calls LAPACK."""
    if (entry := read(place, key)) is None:
        return None
    code, inputs, outputs = entry
    given, result = map(jax.tree.structure, [((0,) * inputs, {}), [0] * outputs])
    with jax.enable_x64():
        executable = deserialize_and_load(code, given, result, None, jax.local_devices()[:1])
    return executable, b"lapack_" in code


@cache
def _load_lapack() -> None:
    """JAX finds LAPACK's routines when it first lowers a call to one, and crashes without them."""
    jax.jit(jax.lax.linalg.lu).lower(np.eye(1, dtype=np.float32))
