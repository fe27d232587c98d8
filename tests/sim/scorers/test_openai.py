"""OpenAI's embeddings, against a loopback stand-in with the service's limits and faults."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import tenacity

import jaxod
from sim import scorers
from sim.backends import endpoint


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.requests.append(texts)
        data = [
            {"index": at, "embedding": [3 * ("true" in text), 4 * ("false" in text), 0.0]}
            for at, text in enumerate(texts)
        ]
        status, body = self.server.faults.pop() if self.server.faults else (200, None)
        if len(texts) > self.server.batch:
            status, body = 413, f"batch size {len(texts)} > maximum allowed batch size"
        elif max(map(len, texts)) > self.server.longest:
            status, body = 400, "the input length exceeds the context length"
        data = self.server.arrange(data)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"error": body} if body else {"data": data}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.requests, server.faults = [], []
        server.batch, server.longest, server.arrange = 2048, 8192, lambda data: data[::-1]
        monkeypatch.setattr(endpoint, "BACKOFF", tenacity.wait_none())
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
        (401, {"message": "Incorrect key sk-secret"}, "key was refused"),
        (404, {"message": "no"}, "model 'text-embedding-3-small' was not found"),
        (200, {"message": "No such deployment"}, "No such deployment"),
        (429, {"code": "insufficient_quota"}, "quota is spent"),
    ],
)
def test_a_lasting_fault_is_named(server, status, body, message):
    server.faults = [(status, body)] * 10
    with pytest.raises(jaxod.InputError, match=message) as caught:
        scorers.load("openai")("x", ["true"])
    assert "secret" not in str(caught.value)


def test_a_server_with_lower_limits_and_no_index_is_served(server):
    server.batch, server.longest = 2, 60
    server.arrange = lambda data: [{"embedding": item["embedding"]} for item in data]
    scorer, long = (
        scorers.load("openai-raw:mini"),
        "It is true enough. " * 6 + "Or false, I say. " * 2,
    )
    found = scorer("x", ["false", "true", "true false", long])
    np.testing.assert_allclose(found[:3], [-1, 1, -0.2])
    assert -0.2 < found[3] < 1 and scorer.divides(long.strip())
    with pytest.raises(jaxod.InputError, match="cannot read the whole statement"):
        scorer("x " * 40, ["true"])


@pytest.mark.parametrize("data", [None, [], [None, None], [{"embedding": [0]}] * 2])
def test_an_answer_without_vectors_is_an_error(server, data):
    server.arrange = lambda _: data
    with pytest.raises(jaxod.InputError, match="not one that this API gives"):
        scorers.load("openai-raw")("x", ["true"])


def test_no_key_is_noticed_before_any_work(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(jaxod.InputError, match="OPENAI_API_KEY"):
        scorers.check("openai")
