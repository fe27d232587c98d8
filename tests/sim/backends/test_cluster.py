import os
import signal
import threading

import dask
import distributed
import pytest


@pytest.fixture
def study(stand_in, tmp_path):
    (tmp_path / "study.toml").write_text(f"""
        topics = ["climate", "guns"]
        protocol = {{ agents = 5, steps = 3 }}
        llms = [{{ name = "m", backend = "openai", base_url = "{stand_in.url}" }}]
        runs = [{{ train = 2, test = 1 }}]
        scoring = {{ scorer = "none" }}
    """)
    return "study", tmp_path / "study.toml", "--out"


@pytest.fixture
def local_cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster:
        yield cluster


def test_a_killed_worker_loses_nothing(jaxod_sim, study, stand_in, local_cluster, tmp_path):
    assert jaxod_sim(*study, tmp_path / "alone").exit_code == 0
    calls, killed = len(stand_in.requests), threading.Event()
    victim = local_cluster.workers[0].pid

    def kill_once_both_workers_wait(number):
        if number == calls + 13:  # the third call to wait, and a worker has two threads
            os.kill(victim, signal.SIGKILL)
            killed.set()
        elif number > calls + 10:
            killed.wait(60)

    stand_in.fault = kill_once_both_workers_wait
    on_cluster = "--scheduler", local_cluster.scheduler_address
    assert jaxod_sim(*study, tmp_path / "spread", *on_cluster).exit_code == 0
    assert 1 <= len(stand_in.requests) - 2 * calls <= 4
    for name in ("posts.jsonl", "edges.csv", "runs.csv", "stances.csv", "meta.json"):
        assert (tmp_path / "spread" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()

    stand_in.fault = lambda number: (401, {}, {})
    refused = jaxod_sim(*study, tmp_path / "refused", *on_cluster)
    assert refused.exit_code == 2 and "the key was refused" in refused.stderr


def test_an_absent_scheduler_is_named(jaxod_sim, study, closed_port, tmp_path):
    with dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        result = jaxod_sim(*study, tmp_path / "out", "--scheduler", f"127.0.0.1:{closed_port}")
    assert result.exit_code == 2 and "Cannot reach a Dask scheduler" in result.stderr
