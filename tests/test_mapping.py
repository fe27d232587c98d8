"""The one chunked map, on a CPU and as it runs on an accelerator."""

import re
import threading
from functools import partial
from itertools import islice
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

import jaxod
from jaxod import mapping, memory

TRUTH = jaxod.Profile(0.5, 0.3, 0.1, 0.1, 0.2, 3.0)


@pytest.fixture(params=[False, True], ids=["cpu", "accelerator"])
def branch(request, monkeypatch):
    monkeypatch.setattr(mapping, "accelerated", lambda: request.param)


def test_results_keep_their_order_and_things_are_drawn_as_there_is_room(branch, monkeypatch):
    monkeypatch.setattr(mapping, "BUDGET", 2**16)
    things = (np.full(2 + size % 2, size / 3) for size in range(40))
    results = mapping.sweep(Partial(mapping.stage(lambda by, x: by * x.sum()), 3.0), things)
    first = [next(results) for _ in range(12)]
    assert first == pytest.approx([size * (2 + size % 2) for size in range(12)], rel=1e-15)
    assert len([*things]) > 0


@pytest.mark.parametrize("size", [1, 2**17, 2**30])
def test_each_is_a_map_whatever_fits_at_once(branch, size):
    wanted = jnp.arange(6) % 2 == 0
    assert mapping.each(jnp.square, jnp.arange(6), size).tolist() == [0, 1, 4, 9, 16, 25]
    assert mapping.each(jnp.square, jnp.arange(6), size, wanted)[::2].tolist() == [0, 4, 16]


def test_threads_follow_the_cores_that_may_be_used_and_pools_do_not_nest(monkeypatch):
    monkeypatch.setattr(mapping.os, "cpu_count", lambda: 64)
    monkeypatch.setattr(mapping.os, "sched_getaffinity", lambda _: {0})
    used = set()

    def double(x):
        used.add(threading.get_ident())
        return 2 * x

    def total(count):
        return sum(mapping.sweep(double, range(count)))

    assert mapping.concurrently(total, range(100, 108)) == [n * (n - 1) for n in range(100, 108)]
    assert len(used - {threading.get_ident()}) in (1, 2)


def test_work_that_is_started_raises_when_it_is_asked_for_and_may_start_more():
    failing = mapping.started(int, "x")
    with pytest.raises(ValueError, match="invalid literal"):
        failing()
    nested = mapping.started(lambda: [mapping.started(abs, -n) for n in range(20)][-1]())
    assert nested() == 19


@pytest.mark.parametrize(("size", "drawn"), [(1, 32), (2**19, 3), (2**21, 1)])
def test_a_burst_is_short_where_things_are_large(size, drawn):
    things = (np.broadcast_to(n, size) for n in range(40))
    bursts = mapping.in_bursts(things)
    assert (next(bursts)[0], next(things)[0]) == (0, drawn)
    assert [each[0] for each in bursts] == [n for n in range(1, 40) if n != drawn]


def test_one_program_serves_any_part_of_a_block():
    traced = []

    @mapping.stage
    def doubled(things, wanted):
        traced.append(len(things))
        return 2 * things * wanted

    found = mapping.sweep(partial(mapping.in_block, doubled), map(np.arange, (1, 3, 50)))
    assert [each.tolist() for each in found] == [[0], [0, 2, 4], [*range(0, 100, 2)]]
    assert traced == [50]


@pytest.mark.parametrize("options", [{}, {"weights": "full"}, {"method": "rollout"}], ids=str)
def test_an_accelerator_finds_what_a_cpu_finds(options, as_accelerator):
    size = {"runs": 8, "agents": 8} if "weights" in options else {}
    studies = [jaxod.generate(TRUTH, noise=0.1, shared_graph=True, seed=0, **size)] * 2
    studies[1] = studies[0].with_runs(studies[0].runs[:-1])
    expected = jaxod.fit_many(studies, **options)
    with as_accelerator() as asked:
        found = jaxod.fit_many(studies, **options)
    assert "each" in asked  # inside the compiled code too
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.sse == pytest.approx(theirs.sse, rel=1e-8)
        assert ours.values == pytest.approx(theirs.values, abs=1e-3)
        assert (ours.converged, ours.unidentified, ours.n) == (True, (), theirs.n)


@jax.jit
def spread(x):
    """Its scratch memory is that of 200 × 200 numbers, and its input has 200."""
    return jnp.sort(jnp.outer(x, x).ravel())[-1]


@pytest.fixture
def stacks(monkeypatch):
    """The lanes and the bytes of each stack that is run; those above `limit` run out of memory."""

    class Log(list):
        limit = np.inf

    log, compiled = Log(), mapping._compiled

    class Watched:
        def __init__(self, *given):
            self.program = compiled(*given)
            self.memory_analysis = self.program.memory_analysis

        def __call__(self, function, stack):
            lanes = len(jax.tree.leaves(stack)[0])
            if lanes > log.limit:
                raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
            log.append((lanes, memory.needed(self.program)))
            return self.program(function, stack)

    monkeypatch.setattr(mapping, "_compiled", Watched)
    monkeypatch.setattr(mapping, "accelerated", lambda: True)
    monkeypatch.delenv("JAXOD_MEMORY_GB", raising=False)
    return log


def squares(count):
    return [*mapping.sweep(Partial(spread), (np.linspace(0, n, 200) for n in range(count)))]


def test_stacks_are_sized_by_the_memory_that_their_program_needs(stacks, monkeypatch):
    assert squares(11) == [n**2 for n in range(11)]
    ((lanes, need),) = stacks
    assert (lanes, need > 12 * 8 * 200**2) == (12, True)
    monkeypatch.setenv("JAXOD_MEMORY_GB", str(0.4 * need / 1e9))
    assert squares(11) == [n**2 for n in range(11)]
    assert [lanes for lanes, _ in stacks[1:]] == [4, 4, 4]
    assert stacks[-1][1] <= 0.4 * need


def test_one_thing_over_the_budget_is_done_with_a_warning(stacks, monkeypatch):
    monkeypatch.setenv("JAXOD_MEMORY_GB", "1e-6")
    with pytest.warns(UserWarning, match=r"budget \(JAXOD_MEMORY_GB\) is 1e-06 GB"):
        assert squares(4) == [0, 1, 4, 9]
    assert [lanes for lanes, _ in stacks] == [1] * 4


def test_a_stack_is_halved_where_another_process_holds_the_memory(stacks):
    stacks.limit = 1
    assert squares(4) == [0, 1, 4, 9]
    stacks.limit = 0
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        squares(4)


def test_the_budget_is_half_of_the_device_unless_the_user_gives_one(monkeypatch):
    card = SimpleNamespace(memory_stats=lambda: {"bytes_limit": 60e9})
    for typed, expected in ("", 30e9), (" 8 ", 8e9), ("0.5", 5e8):
        monkeypatch.setenv("JAXOD_MEMORY_GB", typed)
        assert memory.budget(card) == expected
    for typed in "8GB", "0", "-1", "nan", "inf", "0,5":
        monkeypatch.setenv("JAXOD_MEMORY_GB", typed)
        with pytest.raises(jaxod.InputError, match="number of gigabytes"):
            memory.budget(card)


def test_a_bootstrap_of_few_runs_draws_no_more_than_was_asked_for(monkeypatch):
    """An accelerator takes all that it is offered, up to a thousand blocks of 50."""
    offered = []

    def eager(function, things, devices=None):
        things = [*islice(things, 1000)]
        offered.append(len(things))
        return mapping.sweep(function, things, devices)

    monkeypatch.setattr("jaxod.estimators.instruments.estimator.sweep", eager)
    data = jaxod.generate(TRUTH, runs=2, agents=8, noise=0.1)
    fit = jaxod.fit(data, "dg", method="instruments", bootstrap=120)
    assert (len(fit.draws["lambda_self"]), offered[-1]) == (120, 3)


@pytest.mark.parametrize(
    ("model", "method"), [("dg", "latent"), ("dg", "instruments"), ("personal", "one-step")]
)
def test_no_fit_calls_lapack_on_a_stack(model, method):
    """As many such calls as there are cores wait for each other for ever."""
    batch = jaxod.generate(TRUTH, runs=3, agents=8, steps=4).batch()
    solve = jax.jit(lambda batch: jaxod.solve(batch, model, method=method).params)
    calls = re.findall(r'@lapack_.*?num_batch_dims = "(\d)"', solve.lower(batch).as_text())
    assert set(calls) == {"0"}
