"""The same work on many things: runs, restarts, resamples, shuffles or datasets.

This is the only module that asks what the device is. An accelerator takes as many things at once
as the memory budget allows. A CPU takes as few as stay in its cache, and gives each core its own.
"""

import os
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial, wraps
from itertools import islice
from operator import itemgetter
from typing import Any, dataclass_transform

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import sequential_vmap
from jaxtyping import Array, Bool, PyTree

from jaxod import memory
from jaxod.programs.effort import Effort as Effort
from jaxod.programs.program import Program

BUDGET = 2**24
"""How many numbers the things that are worked on together may hold."""

CACHE = 2**18
"""How many stay in the cache of a CPU core."""

BLOCK = 50
"""How many resamples are drawn, and solved, at a time."""

AXIS = "jaxod_run"
Devices = Sequence[jax.Device] | None

_staged = ContextVar("staged", default=False)
_in_pool = ContextVar("in_pool", default=False)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(eqx.field,))
class Tree:
    """A frozen dataclass and a pytree. `equinox.Module` would add a fifth to a small fit's time."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclass(frozen=True, eq=False, repr=False)(cls))

    def __repr__(self) -> str:
        return eqx.tree_pformat(self)


class Divisible(Tree):
    """Arrays with an entry for each run, which devices can share out. Zeros are an empty run."""


@jax.tree_util.register_static
class Static(int):
    """A size that stays a plain number under `jit`."""


def accelerated() -> bool:
    """Whether the default device is a GPU or a TPU."""
    return jax.default_backend() != "cpu"


def by_device(*, cpu: Any, accelerator: Any) -> Any:
    """Whichever of two forms of the same work suits the default device."""
    return accelerator if accelerated() else cpu


def cores() -> int:
    """How many cores this process may use, which a scheduler or `taskset` may have limited."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def padded(size: int) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24, … that holds `size`, so that sizes share code."""
    power = 1 << max(int(size) - 1, 0).bit_length()
    return 3 * power // 4 if power > 2 and 4 * size <= 3 * power else power


def numbers(tree: PyTree) -> int:
    """How many numbers a pytree holds."""
    return sum(getattr(leaf, "size", 1) for leaf in jax.tree.leaves(tree))


def lendable(array: np.ndarray) -> np.ndarray:
    """A copy on a boundary of 64 bytes. A CPU reads that in place, and copies others each time."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 64)
    copy[...] = array
    return copy


def summed(tree: PyTree) -> PyTree:
    """The sum over the devices that share the runs, if there are any."""
    return (
        jax.lax.psum(tree, AXIS) if AXIS in jax.sharding.get_abstract_mesh().manual_axes else tree
    )


def sums_along(axis: int, terms: list[Array]) -> list[Array]:
    """The sum of each term. As one reduction, XLA fuses it with the making of the terms."""
    starts = [np.zeros((), term.dtype) for term in terms]
    return jax.lax.reduce(terms, starts, lambda a, b: list(map(jnp.add, a, b)), [axis])


def each(
    function: Callable[[Any], Any],
    things: PyTree,
    size: int,
    wanted: Bool[Array, " thing"] | None = None,
) -> Any:
    """Map a function over a first axis, inside compiled code. It holds `size` numbers for each.

    Give `wanted` for searches, which differ in length: a CPU takes those one at a time, and gives
    zeros for the ones that are not wanted.
    """
    count = len(jax.tree.leaves(things)[0])
    if wanted is not None and not accelerated():
        traced = jax.jit(function)  # so that finding the shapes does not trace it a second time
        blank = zeros(traced, jax.tree.map(lambda part: part[0], things))
        one = lambda job: jax.lax.cond(job[1], traced, lambda _: blank, job[0])  # noqa: E731
        return jax.lax.map(one, (things, wanted))
    most = max(1, min(count, (BUDGET if accelerated() else CACHE) // size))
    together = next(n for n in range(most, 0, -1) if count % n == 0)  # a remainder compiles again
    if together == count > 1:
        return jax.vmap(function)(things)
    return jax.lax.map(function, things, batch_size=together if together > 1 else None)


def unstacked(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that calls LAPACK, which on a CPU `vmap` applies to one matrix at a time.

    A call on a large stack holds one of XLA's threads while it waits for the others, so as many
    calls as there are cores wait for ever. The result has no reverse derivative.
    """
    return by_device(cpu=sequential_vmap(function), accelerator=function)


def zeros(jitted: Any, *arguments: Any) -> Any:
    """Zeros in the shape of a jitted function's result."""
    shapes = jitted.eval_shape(*arguments)
    return jax.tree.map(lambda like: jnp.zeros(like.shape, like.dtype), shapes)


def sweep(
    function: Callable[[Any], Any], things: Iterable[Any], devices: Devices = None, abreast: int = 1
) -> Iterator:
    """The result of a `stage`, or of a chain of them, on each thing: in float64, and in NumPy.

    The function is a pytree, such as a `jax.tree_util.Partial`, and holds what all things share.
    They are drawn as there is room, so memory does not grow with their number. An accelerator draws
    up to a thousand ahead, so give no more than are wanted. `devices` share out the runs of
    whatever is `Divisible`. A CPU works on `abreast` things at once however large they
    are, which suits things that share their arrays.
    """
    mesh = None if devices is None else jax.sharding.Mesh(np.array(devices), AXIS)
    things = iter(things)
    if mesh is not None or accelerated():
        function = _placed(function, mesh, axis=0)
        for first in things:
            window = [first, *islice(things, BUDGET // max(numbers(first), 2**14))]
            yield from _in_stacks(function, window, mesh)
        return
    # The first is alone, so that one thread compiles. A thread of the pool does them all itself.
    yield from (_alone(function, thing) for thing in islice(things, None if _in_pool.get() else 1))
    threads, pending = _threads(), deque[Future]()
    try:
        for thing in things:
            pending.append(_pool(threads).submit(_alone, function, thing))
            while len(pending) > max(min(2 * threads, BUDGET // (8 * numbers(thing))), abreast - 1):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def in_bursts(things: Iterable[Any]) -> Iterator:
    """The same things, drawn some dozens at a time where they are small.

    Python code that takes turns with a `sweep`, thing by thing, loses a fifth of its time to that.
    """
    burst, held = [], 0
    for thing in things:
        burst.append(thing)
        if len(burst) == 32 or (held := held + numbers(thing)) > BUDGET // 16:
            yield from burst
            burst, held = [], 0
    yield from burst


def concurrently(function: Callable[[Any], Any], things: Sequence[Any]) -> list[Any]:
    """The result of a Python function on each of a few things, on the threads that `sweep` uses.

    Put the largest piece of work first: only its sweeps are spread over the cores.
    """
    if _in_pool.get():
        return [*map(function, things)]
    rest = [_pool(_threads()).submit(function, thing) for thing in things[1:]]
    try:
        return [*map(function, things[:1]), *(future.result() for future in rest)]
    finally:
        for future in rest:
            future.cancel()


def started(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Begin a call on one of the threads that `sweep` uses, and give what waits for its result.

    Those threads never wait for later work of each other's: they make the call when it is needed.
    It cannot be stopped, so give a long list of work to `concurrently`.
    """
    if _in_pool.get():
        return partial(function, *arguments)
    return _pool(_threads()).submit(function, *arguments).result


def _threads() -> int:
    return 2 * cores()  # a thread often waits for Python's lock


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "jaxod", initializer=partial(_in_pool.set, True))


def stage(
    function: Callable[..., Any], effort: Effort = Effort.USUAL, inline: bool = False
) -> Callable[..., Any]:
    """`jax.jit`, for a part of what `sweep` maps.

    On a CPU each part is a program of its own. So one that does not see the data is compiled once
    for all shapes, and one that is seldom needed is seldom compiled.

    Args:
        effort: how long it is worth compiling.
        inline: whether, inside another program, it is called as it is, and so may take closures.
    """
    nested = function if inline else jax.jit(function)

    @wraps(function)
    def whole(*given: Any) -> Any:
        before = _staged.set(False)
        try:
            return nested(*given)
        finally:
            _staged.reset(before)

    alone = Program(whole, effort.options)
    return wraps(function)(lambda *given: (alone if _staged.get() else nested)(*given))


def fetched(tree: PyTree) -> PyTree:
    """Between a CPU's stages, their results in NumPy, whose operations need no compiling."""
    return jax.tree.map(np.asarray, tree) if _staged.get() else tree


def in_block(function: Callable[[Any, Any], Any], things: PyTree) -> Any:
    """A stage of up to `BLOCK` things along a first axis, and of which of those are wanted.

    On a CPU they are padded to a whole block, so that one program serves for any number.
    """
    count = len(jax.tree.leaves(things)[0])
    if not _staged.get() or count >= BLOCK:
        return function(things, np.ones(count, bool))
    whole = jax.tree.map(lambda part: np.resize(part, (BLOCK, *part.shape[1:])), fetched(things))
    found = fetched(function(whole, np.arange(BLOCK) < count))
    return jax.tree.map(itemgetter(slice(count)), found)


def searches(
    function: Callable[[Any], Any], starts: Array, size: int, wanted: Bool[Array, " start"]
) -> Any:
    """`each` of a stage, which spreads the wanted starts over the cores where it can."""
    if not _staged.get():
        return each(function, starts, size, wanted)
    found = concurrently(partial(_alone, function), list(np.asarray(starts)[np.asarray(wanted)]))

    def stack(*parts: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(wanted), *parts[0].shape), parts[0].dtype)
        whole[np.asarray(wanted)] = parts
        return whole

    return jax.tree.map(stack, *found)


def loop(going: Callable[[Any], Any], advance: Callable[[Any], Any], state: Any) -> Any:
    """`lax.while_loop` around stages, which keeps them apart where they can be."""
    if not _staged.get():
        return jax.lax.while_loop(going, advance, state)
    while going(state):
        state = advance(state)
    return state


def _alone(function: Callable[[Any], Any], thing: Any) -> Any:
    before = _staged.set(True)
    try:
        with jax.enable_x64():
            return fetched(function(thing))
    finally:
        _staged.reset(before)


def _in_stacks(function: Any, things: list, mesh: jax.sharding.Mesh | None) -> list:
    """Things of one shape go through one program, as many at a time as there is memory for."""
    alike, results = defaultdict[tuple, list[int]](list), dict[int, Any]()
    for at, thing in enumerate(things):
        leaves, structure = jax.tree.flatten(thing)
        alike[structure, *map(np.shape, leaves)].append(at)
    with jax.enable_x64():
        for members in alike.values():
            found = _within_memory(function, [things[at] for at in members], mesh)
            results.update(zip(members, found, strict=True))
    return [results[at] for at in range(len(things))]


def _within_memory(function: Any, things: list, mesh: jax.sharding.Mesh | None) -> list:
    """Compile for all the things at once, and for fewer if that program needs too much."""
    room = memory.budget(jax.local_devices()[0] if mesh is None else mesh.local_devices[0])
    lanes, results = padded(len(things)), list[Any]()
    while waiting := things[len(results) :][:lanes]:
        filled = (waiting[lane % len(waiting)] for lane in range(lanes))
        stack = jax.tree.map(lambda *parts: np.stack(parts), *filled)
        try:
            stack = _placed(stack, mesh, axis=1)
            program = _compiled(function, stack, mesh)
            if (need := memory.needed(program)) > room:
                if lanes > 1:
                    lanes = _padded_down(lanes * room / need)
                    continue
                memory.warn_of_excess(need, room)
            found = jax.device_get(program(function, stack))
        except jax.errors.JaxRuntimeError as error:
            # JAX does not report what other processes hold, such as an LLM. Hosts must stay alike.
            if "RESOURCE_EXHAUSTED" not in str(error) or lanes == 1 or jax.process_count() > 1:
                raise
            lanes = _padded_down(lanes / 2)
        else:
            results += [jax.tree.map(itemgetter(lane), found) for lane in range(len(waiting))]
    return results


def _padded_down(most: float) -> int:
    """The largest size that `padded` gives and that is at most `most`; or 1."""
    return next((size for size in range(int(most), 1, -1) if padded(size) == size), 1)


def _compiled(function: Any, stack: Any, mesh: jax.sharding.Mesh | None) -> jax.stages.Compiled:
    """The program for a stack. JAX keeps it, so a like stack compiles nothing."""
    return _apply_to_stack.lower(function, stack, mesh=mesh).compile()


@partial(jax.jit, static_argnames="mesh")
def _apply_to_stack(function: Any, stack: Any, mesh: jax.sharding.Mesh | None) -> Any:
    def apply(function: Any, stack: Any) -> Any:
        lanes = len(jax.tree.leaves(stack)[0])
        return each(function, stack, size=by_device(cpu=numbers(stack) // lanes, accelerator=1))

    if mesh is not None:
        specs = _specs(function, 0), _specs(stack, 1)
        apply = jax.shard_map(apply, mesh=mesh, in_specs=specs, out_specs=jax.P(), check_vma=False)
    return apply(function, stack)


def _specs(tree: PyTree, axis: int) -> PyTree:
    def of(part: Any) -> PyTree:
        spec = jax.P(*[None] * axis, AXIS) if isinstance(part, Divisible) else jax.P()
        return jax.tree.map(lambda _: spec, part)

    return jax.tree.map(of, tree, is_leaf=lambda part: isinstance(part, Divisible))


def _placed(tree: PyTree, mesh: jax.sharding.Mesh | None, axis: int) -> PyTree:
    """The arrays on the devices. Every host has them all, and sends only its own share."""

    def place(leaf: Any, spec: jax.P) -> Array:
        assert mesh is not None
        array = np.asarray(leaf)
        if AXIS in spec:
            spare = -array.shape[axis] % mesh.size
            array = np.pad(array, [(0, spare * (at == axis)) for at in range(array.ndim)])
        sharding = jax.NamedSharding(mesh, spec)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    with jax.enable_x64():
        return (
            jax.device_put(tree) if mesh is None else jax.tree.map(place, tree, _specs(tree, axis))
        )
