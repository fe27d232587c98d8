import pandas as pd
import pytest

import jaxod

pytestmark = pytest.mark.filterwarnings("ignore::jaxod.DataWarning")


@pytest.fixture
def run(jaxod_sim, linear, tmp_path):
    size = ["--agents", 5, "--steps", 3, "--prompts", "paper", "--feed", 0, "--history", 0]
    return lambda *words: jaxod_sim("run", *size, "--out", tmp_path, *words)


def test_opinions_stay_on_the_axis_of_the_claim(run, jaxod_sim, lines, tmp_path):
    assert run("--statement", "Cats fly", "--opposite", "Cats walk").exit_code == 0
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs[["framing", "statement"]].values.tolist() == [[1, "Cats fly"], [-1, "Cats walk"]]
    assert jaxod.read_meta(tmp_path)["framing"] == "framing"
    stances = pd.read_csv(tmp_path / "stances.csv")
    for words in ([], ["--window", 1]):
        assert jaxod_sim("score", tmp_path, *words).exit_code == 0
        starts = pd.read_csv(tmp_path / "opinions.csv").query("step == 0").merge(stances)
        assert starts.opinion.tolist() == starts.stance.tolist()
        posts = pd.DataFrame(lines(tmp_path / "posts.jsonl")).astype({"run": int, "agent": int})
        posts = posts.merge(stances).merge(runs)
        assert (posts.score - 0.8 * posts.stance - 0.1 * posts.framing).abs().max() <= 0.1

    jaxod_sim("score", tmp_path, "--statement", "Cats walk")
    assert all(post["score"] == float(post["text"]) for post in lines(tmp_path / "posts.jsonl"))


def test_a_framing_changes_no_schedule_and_meets_every_distribution(draw):
    runs = [{"train": 10, "test": 8}]
    plain, both = draw(runs).runs, draw(runs, framing="both").runs
    assert [(run.turns, run.stances) for run in plain] == [(r.turns, r.stances) for r in both]
    assert len({(run.labels["init"], run.framing) for run in both}) == 18
    assert draw(topics=["guns-reversed"], framing="opposite").runs[0].statement == (
        "Gun laws should be stricter."
    )


def test_another_opposite_does_not_resume(run):
    run("--opposite", "It is natural")
    assert "was 'It is natural' and is now" in run("--opposite", "It is not").stderr


def test_yes_and_no_are_a_trap_in_two_framings(run):
    result = run("--answers", "No,Yes", "--framing", "both", "--dry-run")
    assert "'No' to the opposite" in result.stderr
