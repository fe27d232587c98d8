import os
import socket
import subprocess
import sys

import pytest

import jaxod

FIT = """
truth = jaxod.Profile(0.5, 0.3, 0.1, 0.1, 0.2, 3.0)
data = jaxod.generate(truth, runs=9, noise=0.1, shared_graph=True)
fits = [jaxod.fit(data, devices=jax.devices(), **options) for options in OPTIONS]
print(len(jax.devices()), *(fit.sse for fit in fits), fits[0].intervals["gamma"][0])
"""


def start(setup, options):
    code = f"import jax, jaxod\n{setup}\nOPTIONS = {options}\n{FIT}"
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2", "no_proxy": "127.0.0.1"}
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, env=env, text=True
    )


def assert_match_one_device(setups, options):
    processes = [start(setup, options) for setup in setups]
    truth = jaxod.Profile(0.5, 0.3, 0.1, 0.1, 0.2, 3.0)
    data = jaxod.generate(truth, runs=9, noise=0.1, shared_graph=True)
    fits = [jaxod.fit(data, **each) for each in options]
    expected = [4, *(fit.sse for fit in fits), fits[0].intervals["gamma"][0]]
    try:
        for process in processes:
            printed = process.communicate(timeout=240)[0].splitlines()[-1].split()
            assert [*map(float, printed)] == pytest.approx(expected)
    finally:
        for process in processes:
            process.kill()


def test_runs_spread_over_several_devices():
    options = [{"bootstrap": 50}, {"weights": "full"}, {"method": "rollout"}]
    assert_match_one_device(["jax.config.update('jax_num_cpu_devices', 4)"], options)


def test_runs_spread_over_two_processes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = f"coordinator_bind_address={address!r}, cluster_detection_method='deactivate'"
    setups = [f"jax.distributed.initialize({address!r}, 2, {rank}, {options})" for rank in (0, 1)]
    assert_match_one_device(setups, [{"bootstrap": 50}])
