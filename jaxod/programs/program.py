"""A function that is compiled once for each shape of its arguments, and then read from disk.

JAX's own cache is keyed by the lowered program, so a later process must still trace and lower it.
Here the key is jaxod's source, the function's name, and the structure and shapes of its arguments.
Nothing of a user's own is kept, since the key does not cover its code.
"""

import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import jax
import numpy as np

from jaxod.programs import keys, store


class Program:
    """`jax.jit` with some compiler options, for calls outside any trace."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.function, self.options = function, options

    def __call__(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        call = structure, *map(_kind, leaves)
        slot = _slot(self, call, folder := store.folder())
        with slot.lock:
            if slot.runner is None:
                runner = self._kept(folder, call, leaves) or self._jitted(structure)
                found, slot.runner = runner(*leaves), runner
                return found
        return slot.runner(*leaves)

    def _jitted(self, structure: Any) -> Callable[..., Any]:
        def of_leaves(*leaves: Any) -> Any:
            return self.function(*structure.unflatten(leaves))

        of_leaves.__name__ = self.function.__name__
        return jax.jit(of_leaves, compiler_options=self.options)

    def _kept(self, folder: Path | None, call: tuple, leaves: list) -> Callable[..., Any] | None:
        """The stored program, compiled now if need be; None where it may not be stored."""
        if folder is None:
            return None
        try:
            key = keys.key_of(self.function, call, keys.source(), self.options)
        except (pickle.PicklingError, TypeError, AttributeError):
            return None
        if (entry := store.read(folder, key)) and (executable := store.load(folder, entry[0])):
            result = entry[1]
        else:
            executable, result = self._traced(folder, key, call, leaves)
        return lambda *given: result.unflatten(executable(*given))

    def _traced(self, folder: Path, key: str, call: tuple, leaves: list) -> tuple[Any, Any]:
        """An executable from leaves to leaves, and the structure of the result.

        The call's entry names the executable's, which outlasts edits of the source.
        """
        results = []

        def flat(*given: Any) -> list:
            found, result = jax.tree.flatten(self.function(*call[0].unflatten(given)))
            results.append(result)
            return found

        # An executable that comes out of JAX's cache cannot be stored again, and would fail only
        # when it is run. So the function gets a name that is not in that cache.
        flat.__name__ = f"{self.function.__name__}_{uuid4().hex}"
        # Were unused arguments dropped, the text would not tell which of two like ones is read.
        lowered = jax.jit(flat, keep_unused=True, compiler_options=self.options).lower(*leaves)
        name = keys.key_of(lowered.as_text().replace(flat.__name__, ""), call[1:], self.options)
        (result,) = results
        with suppress(pickle.PicklingError):
            # A result that holds a model has a structure that pickling changes.
            if pickle.loads(pickle.dumps(result)) == result:
                store.write(folder, key, (name, result))
        if executable := store.load(folder, name):
            return executable, result
        with _kept_from_jax():
            compiled = lowered.compile()
        store.save(folder, name, compiled)
        return compiled, result


class Slot:
    """Room for one compiled program, which only one thread fills."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.runner: Callable[..., Any] | None = None


@lru_cache(maxsize=96)  # each program takes many of the memory maps that a process may have
def _slot(program: Program, call: tuple, folder: Path | None) -> Slot:
    return Slot()


def _kind(leaf: Any) -> tuple:
    """What tracing knows of an argument."""
    if hasattr(leaf, "dtype"):
        return leaf.shape, leaf.dtype, getattr(leaf, "weak_type", False)
    return (), type(leaf).__name__, True


_LEAST_SECONDS = "jax_persistent_cache_min_compile_time_secs"
_compiling: list[float] = []
_counting = threading.Lock()


@contextmanager
def _kept_from_jax() -> Iterator[None]:
    """While any thread is in this block, JAX writes nothing into its own cache."""
    with _counting:
        _compiling.append(_compiling[0] if _compiling else getattr(jax.config, _LEAST_SECONDS))
        jax.config.update(_LEAST_SECONDS, np.inf)
    try:
        yield
    finally:
        with _counting:
            usual = _compiling.pop()
            if not _compiling:
                jax.config.update(_LEAST_SECONDS, usual)
