"""How much sooner a simulation ends when every ready post is written at once.

    python benchmarks/concurrency.py [--json]

Eight runs of the paper's size go through the `openai` backend to a loopback server, in another
process, that takes 0.25 s a call: once at concurrency 64, and once a call at a time. The second
takes ten minutes, nearly all of it asleep. The times include the journal and the dataset's files.
"""

import argparse
import hashlib
import json
import multiprocessing
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from pathlib import Path

LATENCY = 0.25
RUNS = 8
CONCURRENCY = 64


class SlowModel(BaseHTTPRequestHandler):
    """Answers with a digest of the prompt, so that one wrong feed changes the posts after it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(LATENCY)
        digest = hashlib.sha256(json.dumps(request["messages"]).encode()).hexdigest()
        body = json.dumps({"choices": [{"message": {"content": digest}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def serve(port: Connection) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowModel) as server:
        server.socket.listen(2 * CONCURRENCY)
        port.send(server.server_port)
        server.serve_forever()


def timed(port: int, concurrency: int) -> tuple[float, list[str]]:
    """The seconds that the runs take, and the lines of their posts.jsonl."""
    import sim.backends.openai  # noqa: F401  (not to be timed)
    from sim.plan import Plan
    from sim.settings import LLM
    from sim.simulation import simulate
    from sim.study import Runs, Study

    url = f"http://127.0.0.1:{port}/v1"
    llm = LLM(name="slow", backend="openai", base_url=url, concurrency=concurrency)
    study = Study(topics=["climate"], llms=[llm], runs=[Runs(train=RUNS, test=0)])
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        simulate(Plan.draw(study), Path(folder))
        return time.perf_counter() - start, Path(folder, "posts.jsonl").read_text().splitlines()


def measure() -> dict[str, float]:
    """Both times and their ratio, after checking that the posts are the same."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,))
    server.start()
    try:
        port = ours.recv()
        together, posts = timed(port, CONCURRENCY)
        singly, same = timed(port, 1)
    finally:
        server.terminate()
    if posts != same:
        raise SystemExit("The posts depend on the concurrency.")
    times = {"one_at_a_time_s": singly, "concurrent_s": together, "speedup": singly / together}
    return {"calls": 2 * len(posts), **times}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true", help="print JSON")
    as_json = parser.parse_args().json
    result = measure()
    sentence = (
        "{calls:,} calls: {one_at_a_time_s:.1f} s one at a time, {concurrent_s:.1f} s together. "
        "That is {speedup:.1f}× sooner, with the same posts."
    )
    print(json.dumps(result) if as_json else sentence.format(**result))
