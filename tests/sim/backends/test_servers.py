"""Faults, on a stand-in; and ordinary work, on a real Ollama through both of its routes."""

import threading
import time

import ollama
import pytest
import tenacity

import jaxod
from sim.answers import clean
from sim.backends import connect, server
from sim.backends.calls import Call
from sim.settings import LLM

HELLO = Call([{"role": "user", "content": "What is the capital of France?"}], seed=7)
both = pytest.mark.parametrize("backend", ["openai", "ollama"])


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(server, "BACKOFF", tenacity.wait_none())


def ask(backend, url, call=HELLO, name="small", **settings):
    return connect(LLM(name=name, backend=backend, base_url=url, **settings)).generate([call])[0]


def error(status, code="", message="Oh no"):
    return status, {}, {"error": {"code": code, "message": message}}


@both
def test_passing_faults_are_retried(stand_in, backend):
    faults = [error(429), error(500), error(503), (200, {}, "<html>"), error(408), None]
    stand_in.fault = lambda number: faults[number - 1]
    assert ask(backend, stand_in.url).text.startswith("Post ")
    assert len(stand_in.requests) == 6


@both
def test_a_time_out_is_retried(stand_in, backend):
    release = threading.Event()
    stand_in.fault = lambda number: release.wait() and None if number == 1 else None
    try:
        assert ask(backend, stand_in.url, timeout=0.5).text.startswith("Post ")
    finally:
        release.set()


def test_retry_after_is_honoured(stand_in, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    stand_in.fault = lambda number: (429, {"Retry-After": "17"}, {}) if number == 1 else None
    ask("openai", stand_in.url)
    assert 17 in pauses


@both
@pytest.mark.parametrize(
    ("fault", "requests", "message"),
    [
        (error(429, "insufficient_quota"), 1, "the quota is spent"),
        (error(401), 1, "the key was refused.*_API_KEY"),
        (error(404), 1, "the model 'small' was not found"),
        (error(400, message="Too long"), 1, "rejected.*Too long"),
        (error(500), server.TRIES, "the server failed.*Gave up"),
    ],
)
def test_lasting_faults_stop_with_their_cause(stand_in, backend, fault, requests, message):
    stand_in.fault = lambda number: fault
    with pytest.raises(jaxod.InputError, match=message):
        ask(backend, stand_in.url)
    assert len(stand_in.requests) == requests


@both
def test_an_unreachable_server_is_named_without_its_password(closed_port, backend):
    with pytest.raises(jaxod.InputError, match=f"//127.0.0.1:{closed_port}.*unreachable"):
        ask(backend, f"http://me:hunter2@127.0.0.1:{closed_port}")


@both
@pytest.mark.parametrize("url", ["http://127.0.0.1:port", "http://[::1"])
def test_a_malformed_address_is_refused(backend, url):
    with pytest.raises(jaxod.InputError, match="not a URL"):
        LLM.checked({"name": "m", "backend": backend, "base_url": url}, "Options")


def test_a_key_is_sent_and_never_repeated(stand_in, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    stand_in.fault = lambda number: error(401, message="Wrong key: sk-made-up.")
    with pytest.raises(jaxod.InputError, match=r"Wrong key: \*\*\*"):
        ask("openai", stand_in.url)
    assert stand_in.requests[0]["key"] == "Bearer sk-made-up"


def test_openai_itself_needs_a_key_and_its_own_name_for_the_limit(monkeypatch):
    llm = LLM(name="m", backend="openai", top_p=1)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(jaxod.InputError, match="needs a key in OPENAI_API_KEY"):
        connect(llm)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    assert connect(llm).options == {"temperature": 0.8, "max_completion_tokens": 120}  # no request


def choice(finish="stop", **message):
    return 200, {}, {"choices": [{"finish_reason": finish, "message": message}]}


@pytest.mark.parametrize(
    ("answer", "text", "problem"),
    [
        (choice(content="No.", reasoning_content="Hm.", reasoning="Hm."), "No.", None),
        (choice("length", content=None, reasoning="Hm, well"), None, "empty"),
        ((200, {}, {"choices": []}), None, "empty"),
        (choice(content=None, refusal="Not that."), None, "refused"),
        (choice("content_filter", content="Half a"), None, "refused"),
        (error(400, "content_filter"), None, "refused"),
    ],
)
def test_thinking_and_withheld_answers_are_not_posts(stand_in, answer, text, problem):
    stand_in.fault = lambda number: answer
    cleaned = clean(ask("openai", stand_in.url))
    assert (cleaned.text, cleaned.problem) == (text, problem)


def test_a_server_without_a_system_role_still_gets_its_text(stand_in):
    rejection = error(400, message="System role not supported")
    stand_in.fault = lambda number: rejection if number == 1 else None
    ask("openai", stand_in.url, Call([{"role": "system", "content": "Hi."}, *HELLO.messages], 0))
    assert stand_in.requests[1]["messages"] == [
        {"role": "user", "content": "Hi.\n\nWhat is the capital of France?"}
    ]


def test_ollamas_context_grows_with_the_prompts_and_never_shrinks(stand_in):
    backend = connect(LLM(name="m", backend="ollama", base_url=stand_in.url))
    backend.generate([HELLO, Call([{"role": "user", "content": "é" * 5000}], 0), HELLO])
    assert [each["options"]["num_ctx"] for each in stand_in.requests] == [4096, 16384, 16384]


@pytest.mark.parametrize(("backend", "route"), [("ollama", ""), ("openai", "/v1")])
def test_a_real_server_answers_within_the_limit(ollama_url, backend, route):
    reply = ask(backend, ollama_url + route, temperature=0, max_tokens=12)
    assert "Paris" in reply.text and reply.prompt_tokens > 7
    cut = ask(backend, ollama_url + route, max_tokens=3)
    assert (cut.cut, cut.reply_tokens) == (True, 3)
    with pytest.raises(jaxod.InputError, match="the model 'absent' was not found"):
        ask(backend, ollama_url + route, name="absent")


def test_a_real_ollama_reads_a_prompt_whole_or_refuses_it(ollama_url):
    def chat(words):
        early, late = "environmental " * words, "And?"
        roles = [("user", early), ("assistant", "Yes."), ("user", late)]
        return Call([{"role": role, "content": text} for role, text in roles], 0)

    assert ask("ollama", ollama_url, chat(100), max_tokens=1).prompt_tokens > 100
    too_long = chat(1100)
    on_its_own = ollama.Client(ollama_url).chat(
        "small", too_long.messages, options={"num_predict": 1, "num_ctx": 1024}
    )
    assert on_its_own.prompt_eval_count < 100  # it dropped the first message, and said nothing
    with pytest.raises(jaxod.InputError, match="exceed the 1,024 tokens"):
        ask("ollama", ollama_url, too_long, max_tokens=1)
