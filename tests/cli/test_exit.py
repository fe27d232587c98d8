"""The command as a process of its own."""

import subprocess
import sys

import pytest

SCRIPT = """
import atexit, sys, threading
from jaxod.cli import main, run

@main.command()
def good():
    atexit.register(sys.stdout.write, "tidied")

@main.command()
def interrupted():
    threading.Thread(target=threading.Event().wait).start()
    sys.stdout.write("begun")
    raise KeyboardInterrupt

run()
"""


@pytest.mark.parametrize(
    ("name", "code", "said"), [("good", 0, b"tidied"), ("interrupted", 1, b"begun")]
)
def test_it_loses_no_output_and_waits_for_no_thread_once_interrupted(name, code, said):
    done = subprocess.run([sys.executable, "-Ec", SCRIPT, name], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, b"Traceback" in done.stderr) == (code, said, False)
