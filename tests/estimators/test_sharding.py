import os
import socket
import subprocess
import sys

import pytest

import jaxod

FIT = """
data = jaxod.generate(jaxod.Profile(0.5, 0.3, 0.1, 0.1, 0.2, 3.0), runs=5, noise=0.1)
fit = jaxod.fit(data, devices=jax.devices())
print(len(jax.devices()), fit.sse, fit.params.gamma)
"""


def start(setup):
    code = f"import jax, jaxod\n{setup}\n{FIT}"
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2", "no_proxy": "127.0.0.1"}
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, env=env, text=True
    )


def assert_match_one_device(processes, devices):
    alone = jaxod.fit(
        jaxod.generate(jaxod.Profile(0.5, 0.3, 0.1, 0.1, 0.2, 3.0), runs=5, noise=0.1)
    )
    try:
        for process in processes:
            printed = process.communicate(timeout=240)[0].splitlines()[-1].split()
            assert [*map(float, printed)] == pytest.approx([devices, alone.sse, alone.params.gamma])
    finally:
        for process in processes:
            process.kill()


def test_runs_spread_over_several_devices():
    assert_match_one_device([start("jax.config.update('jax_num_cpu_devices', 4)")], 4)


def test_runs_spread_over_two_processes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = f"coordinator_bind_address={address!r}, cluster_detection_method='deactivate'"
    setups = [f"jax.distributed.initialize({address!r}, 2, {rank}, {options})" for rank in (0, 1)]
    assert_match_one_device([start(setup) for setup in setups], 4)
