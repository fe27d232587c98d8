"""OpenAI's embeddings, against a loopback stand-in with the service's limits and faults."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import jaxod
from sim import scorers

pytest.importorskip("openai")


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.requests.append(texts)
        data = [
            {"index": at, "embedding": [3 * ("true" in text), 4 * ("false" in text), 0.0]}
            for at, text in enumerate(texts)
        ]
        status, body = self.server.faults.pop() if self.server.faults else (200, None)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps({"error": body} if body else {"data": data[::-1]}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.requests, server.faults = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        yield server
        server.shutdown()


def test_equation_8_survives_a_rate_limit(server):
    server.faults = [(429, {"message": "slow down"}), (503, {"message": "busy"})]
    found = scorers.load("openai-raw")("x", ["true", "false", "true false", ""])
    np.testing.assert_allclose(found, [1, -1, 3 / 5 - 4 / 5, np.nan])


def test_requests_stay_within_the_limits(server):
    texts = [f"true {at}" for at in range(2100)] + ["true é. " * 60_000, " "]
    assert np.nanmin(scorers.load("openai-raw")("x", texts)) == 1
    sizes = [[len(text.encode()) for text in request] for request in server.requests]
    assert all(len(each) <= 2048 and sum(each) <= 300_000 for each in sizes)
    assert all(0 < size <= 8192 for each in sizes for size in each)


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, {"message": "Incorrect key sk-secret"}, "refused the key"),
        (404, {"message": "no"}, "no embedding model 'text-embedding-3-small'"),
        (429, {"code": "insufficient_quota"}, "quota is spent"),
    ],
)
def test_a_lasting_fault_is_named(server, status, body, message):
    server.faults = [(status, body)] * 10
    with pytest.raises(jaxod.InputError, match=message) as caught:
        scorers.load("openai")("x", ["true"])
    assert "secret" not in str(caught.value)


def test_no_key_is_noticed_before_any_work(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(jaxod.InputError, match="OPENAI_API_KEY"):
        scorers.check("openai")
