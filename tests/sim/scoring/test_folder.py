import json
import warnings

import numpy as np
import pandas as pd
import pytest

import jaxod
from sim import scorers
from sim.scoring import score_folder


def records(folder):
    with (folder / "posts.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def opinions(folder, run):
    table = pd.read_csv(folder / "opinions.csv", dtype={"run": str}).query("run == @run")
    return table.pivot(index="agent", columns="step", values="opinion").to_numpy()


def test_opinions_start_at_the_stance_and_pass_over_a_missing_post(talk):
    score_folder(talk)
    expected = [[1, 0.8, 0.7, 0.7], [-1, -1, -1, -0.9], [0, 0, 0, 0]]
    np.testing.assert_allclose(opinions(talk, "007"), expected)


def test_each_run_has_its_own_statement_and_length(talk):
    score_folder(talk)
    np.testing.assert_allclose(opinions(talk, "r2"), [[1, 0.9, 0.9], [0.5, 0.5, 0.5]])


def test_scoring_again_changes_only_the_scores(talk):
    before = records(talk)
    score_folder(talk)
    assert [post["score"] for post in records(talk)] == [0.8, None, 0.6, -0.9, 0.9]
    with pytest.warns(jaxod.DataWarning, match="follow the assigned stances poorly"):
        score_folder(talk, "other", window=1, statement="It is not so")
    assert [post | {"score": None} for post in records(talk)] == before
    np.testing.assert_allclose(opinions(talk, "007")[0], [-1, -0.8, -0.6, -0.6])
    meta = json.loads((talk / "meta.json").read_text())
    assert (meta["seed"], meta["scorer"], meta["window"]) == (7, "other", 1)


def test_unscored_posts_need_no_meta_json(talk):
    (talk / "meta.json").unlink()
    score_folder(talk)
    assert records(talk)[0]["score"] == 0.8


def test_a_longer_step_keeps_every_other_opinion(talk):
    score_folder(talk, step_length=2)
    np.testing.assert_allclose(opinions(talk, "007")[:2], [[1, 0.7, 0.7], [-1, -1, -0.9]])


def test_another_folder_gets_a_whole_dataset(talk, tmp_path, contents):
    before = contents(talk)
    for _ in range(2):
        score_folder(talk, out=tmp_path / "copy")
    assert contents(talk) == before
    first = jaxod.load(tmp_path / "copy").runs[0]
    assert (first.name, len(first.edges), len(first.posts)) == ("007", 2, 4)


def test_a_failure_while_scoring_changes_nothing(talk, contents):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    before = contents(talk)
    with pytest.raises(KeyboardInterrupt):
        score_folder(talk, progress=interrupt)
    assert contents(talk) == before


def test_progress_counts_posts_and_stance_sentences(talk):
    calls = []
    score_folder(talk, progress=lambda *call: calls.append(call))
    assert (calls[0], calls[-1]) == ((0, 9), (9, 9))


def test_the_report_compares_first_posts_with_stances(talk):
    with warnings.catch_warnings(action="error"):
        report = score_folder(talk)
    first, second = report.adherence
    assert (report.scored, report.missing, report.steps) == (4, 1, 3)
    assert first.correlation == pytest.approx(1)
    assert first.offset == pytest.approx(((0.8 - 1) + (-0.9 + 1)) / 2)
    assert second.correlation is None
    assert "offset -0.05" in str(report)


def test_an_offset_is_a_warning(talk):
    posts = talk / "posts.jsonl"
    posts.write_text(posts.read_text().replace('"0.8"', '"0.1"'))
    with pytest.warns(jaxod.DataWarning, match="offset by -0.40"):
        score_folder(talk)


def test_a_long_post_is_counted(talk):
    posts = talk / "posts.jsonl"
    posts.write_text(posts.read_text().replace('"0.8"', f'"{"It is 0.8 today. " * 20}"'))
    assert score_folder(talk).divided == 1
    assert records(talk)[0]["score"] == 0.8


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("meta.json", '{"format": 2}', "upgrade jaxod"),
        ("meta.json", "{", "not valid JSON"),
        ("runs.csv", "run,statement\n007,It is so", "no statement for run 'r2'"),
        ("posts.jsonl", '{"agent": "a", "time": 0, "text": null}', "No post"),
        ("posts.jsonl", '{"agent": "a", "time": null, "text": "1"}', "row 1: time is empty"),
    ],
)
def test_a_damaged_folder_is_refused(talk, file, text, message):
    (talk / file).write_text(text)
    with pytest.raises(jaxod.InputError, match=message):
        score_folder(talk)


def test_an_unfinished_simulation_is_named(talk):
    (talk / "posts.jsonl").rename(talk / "journal.jsonl")
    with pytest.raises(jaxod.InputError, match="interrupted"):
        score_folder(talk)


@pytest.fixture
def no_model(monkeypatch):
    return lambda: monkeypatch.setattr(scorers, "load", lambda *_, **__: pytest.fail("loaded"))


@pytest.mark.parametrize("old", [False, True])
def test_another_window_reuses_the_scores(talk, tmp_path, no_model, old):
    score_folder(talk, window=1, out=tmp_path / "fresh")
    score_folder(talk)
    if old:
        meta = {"format": 1, "scorer": "entailment", "scoring": {"models": ["dial"]}}
        meta["statements"] = {"a": "It is so.", "b": "It is not so."}
        (talk / "meta.json").write_text(json.dumps(meta))
    no_model()
    for out in (tmp_path / "copy", talk):
        assert str(score_folder(talk, window=1, out=out)).startswith("Kept the scores")
        for name in ("opinions.csv", "posts.jsonl"):
            assert (out / name).read_text() == (tmp_path / "fresh" / name).read_text()


def test_a_logs_scores_are_reused_too(log, no_model):
    first = score_folder(log, statement="It is so", step_length="1d")
    no_model()
    score_folder(log, window=1, statement="It is so", step_length="1d")
    table = pd.read_csv(first.folder / "opinions.csv").query("step == 3")
    assert table.opinion.tolist() == [0.4, 0.1]


@pytest.mark.filterwarnings("ignore::jaxod.DataWarning")
@pytest.mark.parametrize(
    "change",
    [
        {"scorer": "other"},
        {"statement": "It is"},
        {"afresh": True},
        {"setup": {"dtype": "float16"}},
    ],
)
def test_any_other_change_scores_again(talk, change):
    score_folder(talk)
    assert not score_folder(talk, **change).reused


def test_an_edited_post_is_scored_again(talk):
    score_folder(talk)
    posts = talk / "posts.jsonl"
    posts.write_text(posts.read_text().replace('"0.8"', '"0.9"'))
    score_folder(talk)
    assert records(talk)[0]["score"] == 0.9
