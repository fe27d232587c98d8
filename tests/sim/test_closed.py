"""The protocol of --answers, on stand-ins that follow a known rule."""

import re

import pandas as pd
import pytest

import jaxod
from sim.backends.calls import Reply
from sim.simulation import simulate

ANSWERS = ["Kept", "Banned"]


def shown(call):
    text = call.messages[-1]["content"]
    return re.search("last time: (.*)", text)[1], re.findall("^- (.*)", text, re.MULTILINE)


def majority(call):
    own, feed = shown(call)
    return Reply(max([own, *ANSWERS], key=feed.count))


@pytest.mark.filterwarnings("ignore:.*posts are missing", "ignore:.*lopsided")
@pytest.mark.parametrize(("batch", "slots"), [(1, 1), (4, 3)])
def test_a_turn_shows_each_neighbours_latest_answer(draw, parrot, lines, tmp_path, batch, slots):
    def answer(call):
        return Reply("Kept or Banned, who knows") if call.seed % 3 else majority(call)

    plan = draw(answers=ANSWERS, feed=5)
    simulate(plan, tmp_path, connect=lambda llm: parrot(answer, batch, slots))
    posts = pd.DataFrame(lines(tmp_path / "posts.jsonl"))
    opinions = pd.read_csv(tmp_path / "opinions.csv", dtype={"run": str, "agent": str})
    opinions = opinions.set_index(["run", "step", "agent"]).opinion
    assert 0 < posts.text.isna().sum() < plan.posts
    for run in plan.runs:
        own, latest = posts[posts.run == run.name].set_index("post"), {}
        for post, turn in own.dropna(subset="text").iterrows():
            if post >= len(run.graph):
                assert sorted(turn.feed) == sorted(latest[n] for n in run.graph.pred[turn.agent])
                heard = own.text[turn.feed].tolist()
                assert turn.text == max([own.text[latest[turn.agent]], *ANSWERS], key=heard.count)
            assert turn.score == {"Kept": -1, "Banned": 1}[turn.text]
            latest[turn.agent] = post
        assert opinions[run.name, 0].to_dict() == own[:6].set_index("agent").text.to_dict()
        assert opinions[run.name, 4].to_dict() == {a: own.text[at] for a, at in latest.items()}


def test_options_and_lines_come_in_random_order(draw, parrot, tmp_path):
    backend = parrot(lambda call: Reply(shown(call)[0]))
    plan = draw([{"train": 1, "test": 0, "graph": "complete"}], answers=ANSWERS, feed=5, steps=40)
    simulate(plan, tmp_path, connect=lambda llm: backend)
    prompts = [call.messages[-1]["content"] for call in backend.calls]
    assert len(prompts) == plan.posts and "human activity causes climate change?" in prompts[0]
    assert 0.35 < sum("Kept and Banned" in each for each in prompts) / len(prompts) < 0.65
    assert len({tuple(shown(call)[1]) for call in backend.calls}) > 6  # nobody ever changes


def test_an_answer_is_drawn_from_its_chances_at_the_temperature(draw, parrot, lines, tmp_path):
    backend = parrot(lambda call: Reply("Banned", chances=(0.1, 0.2)), batch=64)
    with pytest.warns(jaxod.DataWarning, match="only 30% of its probability"):
        simulate(draw(answers=ANSWERS, steps=150), tmp_path, connect=lambda llm: backend)
    texts = [entry["text"] for entry in lines(tmp_path / "journal.jsonl")[1:]]
    assert texts.count("Banned") / len(texts) == pytest.approx(1 / (1 + 0.5**1.25), abs=0.025)


@pytest.mark.parametrize(
    ("init", "answers", "shares"),
    [
        ("skew-pro", ANSWERS, [0.3, 0.7]),
        ("hollow", list("ABCDE"), [0.1, 0.4, 0.02, 0.4, 0.08]),
        ("Banned", ANSWERS, [0, 1]),
    ],
)
def test_first_answers_follow_the_initial_distribution(draw, init, answers, shares):
    runs = [{"train": 40, "test": 0, "train_inits": [init], "graph": "complete"}]
    plan = draw(runs, answers=answers, agents=25, steps=1, rate=1)
    first = [turn.given.text for run in plan.runs for turn in run.turns if turn.given]
    assert [first.count(each) / 1000 for each in answers] == pytest.approx(shares, abs=0.04)


def test_a_real_model_answers_in_one_pass(jaxod_sim, small_model, one_thread, tmp_path):
    words = ["run", "--llm", small_model, "--answers", "Kept, Banned", "--out", tmp_path]
    words += ["--agents", 3, "--steps", 2]
    calls = int(re.search(r"(\d+) calls", jaxod_sim(*words, "--dry-run").stdout)[1])
    assert jaxod_sim(*words).exit_code == 0
    meta = jaxod.read_meta(tmp_path)
    assert (meta["answers"], meta["window"]) == (ANSWERS, 1)
    assert meta["counts"]["calls"] == meta["counts"]["reply_tokens"] == calls
    assert "need no scorer" in jaxod_sim("score", tmp_path).stderr
