import json

import pytest
import redis

import jaxod
from sim.simulation import simulate


def published(server, key):
    with redis.Redis(port=server.port, host="127.0.0.1", decode_responses=True) as client:
        return [fields for _, fields in client.xrange(key)]


def test_each_post_is_published_once_across_resumes(redis_server, draw, parrot, lines, tmp_path):
    folder, plan = tmp_path / "talk", draw()

    def go(calls, stream):
        def answer(call):
            if len(backend.calls) > calls:
                raise KeyboardInterrupt

        backend = parrot(answer)
        simulate(plan, folder, connect=lambda llm: backend, stream=stream)

    with pytest.raises(KeyboardInterrupt):
        go(10, redis_server.url)
    assert len(published(redis_server, "jaxod:talk")) == 5  # live, not at the end
    with pytest.raises(KeyboardInterrupt):
        go(10, None)  # as if killed between the journal and Redis
    go(1000, redis_server.url)
    go(0, redis_server.url)

    seen = [
        (each["run"], int(each["post"]), each["agent"], each["text"], json.loads(each["feed"]))
        for each in published(redis_server, "jaxod:talk")
    ]
    posts = lines(folder / "posts.jsonl")
    assert sorted(seen) == [(p["run"], p["post"], p["agent"], p["text"], p["feed"]) for p in posts]
    order = {(run, post): place for place, (run, post, *_) in enumerate(seen)}
    assert all(order[run, read] < order[run, post] for run, post, *_, feed in seen for read in feed)


def test_the_run_outlives_redis_and_refills_it(redis_server, draw, parrot, tmp_path):
    plan, where = draw(), {"stream": redis_server.url, "stream_key": "live"}
    backend = parrot(lambda call: redis_server.stop() if len(backend.calls) == 10 else None)
    with pytest.warns(jaxod.DataWarning, match="safe in the journal"):
        simulate(plan, tmp_path / "talk", connect=lambda llm: backend, **where)
    redis_server.start()
    simulate(plan, tmp_path / "talk", **where)
    assert len(published(redis_server, "live")) == plan.posts


def test_an_unreachable_redis_is_refused_before_any_call(closed_port, draw, parrot, tmp_path):
    backend, url = parrot(), f"redis://me:hunter2@127.0.0.1:{closed_port}"
    with pytest.raises(
        jaxod.InputError, match=f"Redis at redis://127.0.0.1:{closed_port}"
    ) as error:
        simulate(draw(), tmp_path, connect=lambda llm: backend, stream=url)
    assert not backend.calls and "hunter2" not in str(error.value)
