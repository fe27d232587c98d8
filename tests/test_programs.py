"""Compiled programs on disk. A new `Program` of the same function stands for a later process."""

import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

import jaxod
from jaxod.models.dynamics import squared_error
from jaxod.models.model import with_fields
from jaxod.programs import keys, store
from jaxod.programs.program import Program

Z = np.array([[[0.0, 1.0], [0.25, 1.0]]])
BATCH = jaxod.Batch.from_arrays(Z, [[0, 1], [0, 0]]).bare()
HALF = jaxod.Profile(0.5, 0.5)  # predicts 0.5 for the first agent, so it is off by 0.25


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "folder", lambda: tmp_path / "programs")
    return tmp_path / "programs"


@pytest.fixture
def traces(monkeypatch):
    """Has an entry for each time that a batch is traced."""
    seen, total = [], jaxod.Batch.total
    monkeypatch.setattr(jaxod.Batch, "total", lambda *given: seen.append(1) or total(*given))
    return seen


def loss(params=HALF, batch=BATCH):
    return float(Program(squared_error, {})(params, batch))


def test_a_later_process_neither_traces_nor_compiles(folder, traces):
    assert (loss(), len(traces)) == (1 / 16, 1)
    assert (loss(jaxod.Profile(1.0, 0.0)), loss(jaxod.Profile(0.0, 1.0))) == (1 / 16, 9 / 16)
    assert len(traces) == 1


def test_other_shapes_settings_or_source_are_traced_again(folder, traces, monkeypatch):
    loss()
    twice = jaxod.Batch.from_arrays(np.vstack([Z, Z]), [[0, 1], [0, 0]]).bare()
    assert (loss(batch=twice), len(traces)) == (1 / 8, 2)
    with jax.default_matmul_precision("highest"):
        assert (loss(), len(traces)) == (1 / 16, 3)
    monkeypatch.setattr(keys, "source", lambda: "edited")
    assert (loss(), loss(), len(traces)) == (1 / 16, 1 / 16, 4)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda x: x[:-9], lambda x: x[:-1] + b"?"])
def test_a_broken_entry_changes_no_result_and_is_replaced(folder, traces, damage):
    loss()
    for entry in list(folder.iterdir()):
        entry.write_bytes(damage(entry.read_bytes()))
        assert loss() == 1 / 16
        traces.clear()
        assert (loss(), traces) == (1 / 16, [])


def test_a_folder_that_cannot_be_written_changes_no_result(folder):
    folder.write_text("a file")
    assert loss() == 1 / 16


def test_a_users_own_model_is_never_kept(folder):
    class Still(jaxod.Profile):
        def step(self, z, z0, graph):
            return z + 0.5

    Still.__qualname__ = "Still"
    assert loss(Still()) == 1 / 16 + 1 / 4
    assert not folder.exists()


def test_a_program_that_calls_lapack_runs_in_a_later_process(tmp_path):
    code = (
        f"import jax, numpy as np; jax.config.update('jax_compilation_cache_dir', r'{tmp_path}');"
        "from jaxod.programs.program import Program; import jax.numpy.linalg as linalg;"
        "print(Program(linalg.solve, {})(np.array([[0., 2], [4, 0]]), np.ones(2)))"
    )
    printed = [subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(2)]
    assert printed == [[b"[0.25", b"0.5", b"]"]] * 2
    assert len(list((tmp_path / "programs").iterdir())) == 2


def test_a_result_that_holds_a_model_comes_back_whole(folder):
    for _ in range(2):
        found = Program(with_fields, {})(HALF, {"b": 0.25})
        assert (found.lambda_self, found.b) == (0.5, 0.25)


def test_jax_writes_no_second_copy_and_its_setting_is_put_back(folder, monkeypatch):
    def least():
        return jax.config.jax_persistent_cache_min_compile_time_secs

    usual, during, compiled = least(), [], jax.stages.Lowered.compile
    monkeypatch.setattr(
        jax.stages.Lowered, "compile", lambda self: during.append(least()) or compiled(self)
    )
    assert (loss(), during, least()) == (1 / 16, [np.inf], usual)


def test_what_some_work_used_is_loaded_ahead_next_time_and_changes_no_result(folder, monkeypatch):
    loaders, deserialised, loaded = [], store._deserialised, threading.Event()

    def watched(*given):
        loaders.append(threading.current_thread().name.startswith("jaxod-load"))
        loaded.set()
        return deserialised(*given)

    with store.loading_ahead("work"):
        loss()
    monkeypatch.setattr(store, "_deserialised", watched)
    with store.loading_ahead("work"):
        assert loaded.wait(60)
        assert (loss(jaxod.Profile(0.0, 1.0)), loaders) == (9 / 16, [True])
    with store.loading_ahead("work"):
        twice = jaxod.Batch.from_arrays(np.vstack([Z, Z]), [[0, 1], [0, 0]]).bare()
        assert loss(batch=twice) == 1 / 8
    for entry in folder.iterdir():
        if entry.stat().st_size > 1000:
            entry.write_bytes(b"broken")
    with store.loading_ahead("work"):
        assert loss(batch=twice) == 1 / 8
