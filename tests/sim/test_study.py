from collections import Counter
from pathlib import Path

import pytest

import jaxod
from sim.plan import Plan
from sim.study import Study
from sim.topics import TEST_INITS, TRAIN_INITS

STUDIES = Path(__file__).parents[2] / "studies"
VALID = 'topics = ["guns"]\n[[llms]]\nname = "m"\n'


def test_the_papers_design():
    study = Study.read(STUDIES / "paper.toml")
    short = study.model_copy(update={"protocol": study.protocol.model_copy(update={"steps": 1})})
    runs = Plan.draw(short).runs
    assert len(runs) == len({run.name for run in runs}) == 329

    fixed = [run for run in runs if run.labels["design"] == "same-graph"]
    assert Counter(
        tuple(run.labels[key] for key in ("llm", "topic", "graph", "split")) for run in fixed
    ) == {
        ("Gemma3", "vaccines", "chung-lu", "train"): 29,
        ("Gemma3", "vaccines", "chung-lu", "test"): 12,
    }
    assert len({tuple(run.graph.edges) for run in fixed}) == 1
    assert len({tuple(run.graph.edges) for run in runs}) == 9 * 32 + 1
    assert len({tuple(run.turns) for run in fixed}) == 41
    assert len({run.labels["graph"] for run in runs}) == 3
    for split, inits in (("train", TRAIN_INITS), ("test", TEST_INITS)):
        assert {run.labels["init"] for run in runs if run.labels["split"] == split} == set(inits)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1\n" + VALID, "Unknown key 'sead'. Did you mean 'seed'?"),
        (
            VALID + "temprature = 1",
            "In llms.1: Unknown key 'temprature'. Did you mean 'temperature'",
        ),
        (VALID + "[protocol]\nagent = 3", "Did you mean 'agents'?"),
        (VALID + "[protocol]\nagents = 1\nsteps = 'ten'", "agents is 1.*steps is 'ten'"),
        (VALID + "[protocol]\nrate = nan", "rate is nan"),
        (VALID + "[protocol]\nprompts = 'papers'", "Did you mean 'paper'?"),
        (VALID + "[protocol]\nagents = 9000\nsteps = 9000", "one folder takes 2,000,000"),
        (VALID + "backend = 'olama'", "backend is 'olama'.*'ollama'"),
        (VALID + "base_url = 'http://localhost'", "needs the backend"),
        (VALID + "[[llms]]\nname = 'm'", "'m' is listed twice"),
        (VALID + "[[runs]]\ngraph = 'chunglu'", "Did you mean 'chung-lu'?"),
        (VALID + "[[runs]]\ntrain_inits = ['polarised']", "Did you mean 'polarized'?"),
        (VALID + "[[runs]]\nllms = ['n']", "Unknown LLM"),
        (VALID + "[[runs]]\ntrain = 0\ntest = 0", "at least one run"),
        (VALID + "[[llms]]\nname = 'n'\n[[runs]]\nllms = ['n']", "No .* covers 'm'"),
        (VALID + "[runs]\ntrain = 1", r"Write \[\[runs\]\]"),
        (VALID.replace("guns", "gun"), "Unknown topic 'gun'. Did you mean 'guns'?"),
        ('topics = ["guns"]', "llms is missing"),
        ("topics = [", "is not TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(jaxod.InputError, match=message):
        Plan.draw(Study.read(tmp_path / "study.toml"), tmp_path)


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = (STUDIES / "small.toml").read_text()
    (tmp_path / "study.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert Study.read(tmp_path / "study.toml") == Study.read(STUDIES / "small.toml")


def test_a_reversed_topic_changes_the_statement_alone(draw):
    plain, turned = (draw(topics=[topic]).runs[0] for topic in ("guns", "guns-reversed"))
    assert turned.statement == "Gun laws should be looser."
    assert (plain.turns, plain.stances) == (turned.turns, turned.stances)
