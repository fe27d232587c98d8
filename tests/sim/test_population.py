import pandas as pd
import pytest

import jaxod
from sim import backends
from sim.backends.calls import Reply

pytestmark = pytest.mark.filterwarnings("ignore::jaxod.DataWarning")
PEOPLE = """agent,stance,persona,kind,llm
ann,-1,"A nurse, {{ 7*7 }}",lay,big
bob,0.5,,expert,small
cy,,A farmer,,small
di,1,,,big
"""


@pytest.fixture
def models(monkeypatch, parrot):
    made = {name: parrot(slots=slots) for name, slots in (("big", 1), ("small", 3), ("base", 1))}
    monkeypatch.setattr(backends, "connect", lambda llm: made[llm.name])
    return made


@pytest.fixture
def run(jaxod_sim, models, tmp_path):
    def run(*words, people=PEOPLE, out="out"):
        (tmp_path / "people.csv").write_text(people, "utf-8")
        usual = ["--steps", 8, "--runs", 2, "--scorer", "none", "--out", tmp_path / out]
        return jaxod_sim("run", "--population", tmp_path / "people.csv", *usual, *words)

    return run


def test_two_llms_share_a_network(run, models, meter, jaxod_sim, lines, tmp_path):
    models["big"].answer, models["small"].answer = (lambda _: Reply("0.1")), lambda _: Reply("0.2")
    assert "big" in run("--dry-run").stdout and run().exit_code == 0
    posts = lines(tmp_path / "out" / "posts.jsonl")
    said = {(post["agent"], post["text"]) for post in posts}
    assert said == {("ann", "0.1"), ("di", "0.1"), ("bob", "0.2"), ("cy", "0.2")}
    prompts = [str(call.messages) for call in models["big"].calls]
    assert any('"0.2"' in each for each in prompts)
    assert sum("About you: A nurse, {{ 7*7 }}" in each for each in prompts) == 2 * sum(
        post["agent"] == "ann" for post in posts
    )
    stances = pd.read_csv(tmp_path / "out" / "stances.csv").query("agent != 'cy'")
    assert stances.stance.tolist() == [-1, 0.5, 1] * 2
    assert set(pd.read_csv(tmp_path / "out" / "runs.csv").llm) == {"big + small"}

    assert jaxod_sim("score", tmp_path / "out", "--out", tmp_path / "scored").exit_code == 0
    agents = jaxod.load(tmp_path / "scored").to_frames()["agents"]
    assert agents.kind.tolist() == ["lay", "expert", "small", "big"] * 2


def test_a_shared_run_resumes_after_one_llm_gave_nothing_usable(run, models, tmp_path):
    run(out="whole")
    models["small"].answer = lambda call: Reply("")
    assert "answers of 'small' was usable" in run().stderr
    models["small"].answer = lambda call: None
    assert run().exit_code == 0
    whole, resumed = ((tmp_path / name / "posts.jsonl").read_text() for name in ("whole", "out"))
    assert whole == resumed
    assert "the agents, the graphs or" in run(people=PEOPLE.replace("farmer", "vet")).stderr


def test_agents_that_a_file_leaves_out_have_the_runs_llm(run, models, tmp_path):
    (tmp_path / "ties.csv").write_text("source,target\nann,bob\nbob,cy\ncy,ann\n")
    for model in models.values():
        model.answer = lambda call: Reply("Kept")
    words = ["--graph", tmp_path / "ties.csv", "--llm", "base", "--answers", "Kept,Banned"]
    assert run(*words, people="Agent;Stance;LLM\nann;banned;big\nbob;Kept;\n").exit_code == 0
    agents = pd.read_csv(tmp_path / "out" / "agents.csv")
    assert agents.kind.tolist() == ["big", "base", "base"] * 2
    first = pd.read_csv(tmp_path / "out" / "opinions.csv").query("step == 0 and agent != 'cy'")
    assert first.opinion.tolist() == ["Banned", "Kept"] * 2
    assert "lists 'zed', who is not in the graph" in run(*words, people="agent\nzed\n").stderr


@pytest.mark.parametrize(
    ("people", "words", "message"),
    [
        ("agent,stance\na,2\nb,1\n", [], "row 2: the stance 2 is outside −1 to 1"),
        ("agent,kind\na,x\na,y\n", [], "row 3: 'a' is listed twice"),
        ("stance\n0\n1\n", ["--answers", "A,B"], "midway"),
        ("stance\nA\nC\n", ["--answers", "A,B"], "row 3: Unknown answer 'C'"),
        ("name,view\na,1\nb,1\n", [], "some of the columns agent, stance"),
        ("agent,personas\na,x\n", [], "Did you mean 'persona'?"),
        ("stance\n0.9\n", [], "each gets the nearest"),
        (PEOPLE, ["--agents", 5], "has 4 agents"),
    ],
)
def test_a_faulty_population_is_explained(run, people, words, message):
    result = run(*words, people=people)
    assert result.exit_code == 2 and message in result.stderr
