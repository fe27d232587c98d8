"""The local scorers, on real models."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import jaxod
from sim import scorers
from sim.scorers.anchors import anchors
from sim.scoring import agreement, read_labelled, score_texts
from sim.topics import STANCES, TOPICS, stance_sentence

sentence_transformers = pytest.importorskip("sentence_transformers")

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
JUDGE = "cross-encoder/nli-MiniLM2-L6-H768"
ZOOS = "Zoos should be banned"
TEXTS = ["Zoos should be banned, all of them.", "Zoos should not be banned."]
load = cache(scorers.load)
pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture
def little_padding(monkeypatch):
    """A statement's few texts would all be padded to the longest, which doubles the time."""
    monkeypatch.setattr("sim.scorers.scorer.BATCH", 8)


def test_raw_scores_are_equation_8():
    model = sentence_transformers.SentenceTransformer(EMBEDDER)
    (pro,), (anti,) = anchors(ZOOS, 1)
    cosines = model.similarity(model.encode(TEXTS), model.encode([pro, anti])).numpy()
    found = load(f"embedding-raw:{EMBEDDER}")(ZOOS, TEXTS)
    np.testing.assert_allclose(found, cosines[:, 0] - cosines[:, 1], atol=1e-5)


def test_entailment_agrees_with_a_cross_encoder():
    model = sentence_transformers.CrossEncoder(JUDGE)
    (pro,), (anti,) = anchors(ZOOS, 1)
    logits = model.predict([(text, side) for text in [*TEXTS, pro, anti] for side in (pro, anti)])
    # This model's labels are contradiction, entailment and neutral.
    *raw, high, low = (logits[:, 1] - logits[:, 0]).reshape(-1, 2) @ [1, -1]
    expected = np.interp(raw, [low, high], [-1, 1])
    np.testing.assert_allclose(load(f"entailment:{JUDGE}")(ZOOS, TEXTS), expected, atol=1e-4)


@pytest.mark.parametrize("name", [f"entailment:{JUDGE}", f"embedding:{EMBEDDER}"])
def test_the_end_of_a_long_post_is_read(name):
    filler = "We went to the shops on Tuesday, and it rained. " * 50
    (pro,), (anti,) = anchors(ZOOS, 1)
    agrees, rejects = load(name)(ZOOS, [filler + f"{end} " * 20 for end in (pro, anti)])
    assert load(name).divides(filler)
    assert agrees > rejects + 0.05


def test_bfloat16_is_a_setting():
    name = f"entailment:{JUDGE}"
    exact, quick = load(name)(ZOOS, TEXTS), scorers.load(name, dtype="bfloat16")(ZOOS, TEXTS)
    assert 0 < abs(exact - quick).max() < 0.05


def test_a_special_token_in_a_post_is_text():
    tokenizer = load(f"entailment:{JUDGE}").parts[0].instrument._tokenizer
    assert tokenizer("a </s> b").input_ids.count(tokenizer.sep_token_id) == 1


def test_the_wrong_kind_of_model_and_a_missing_one_are_refused(tmp_path):
    with pytest.raises(jaxod.InputError, match="not an entailment model"):
        scorers.load(f"entailment:{EMBEDDER}")
    for kind in ("entailment", "embedding"):
        with pytest.raises(jaxod.InputError, match="Cannot load the scoring model"):
            scorers.load(f"{kind}:{tmp_path / 'a+b'}")


@pytest.mark.parametrize("statement", TOPICS.values())
def test_the_default_reads_the_stance_sentences(statement):
    found = load(scorers.DEFAULT)(statement, [stance_sentence(statement, x) for x in STANCES])
    np.testing.assert_allclose(found[::2], [-1, 0, 1], atol=0.2)
    assert np.diff(found).min() >= 0.2


def test_the_default_tells_doubt_from_rejection(little_padding):
    ladder = read_labelled(Path(__file__).parents[3] / "benchmarks" / "ladder.csv")
    ladder["score"] = score_texts(load(scorers.DEFAULT), ladder)
    assert ladder.groupby("label").score.mean().diff().min() >= 0.2


def test_the_default_ranks_a_sample_of_public_texts(shared, little_padding):
    for file, least in (("gwsd.csv", 0.8), ("ibm_argkp.csv", 0.95)):
        table = read_labelled(shared / "stance" / file).query("abs(label) >= 0.5")
        sample = table.groupby(["statement", table.label > 0]).sample(15, random_state=0)
        sample["score"] = score_texts(load(scorers.DEFAULT), sample)
        assert min(result.auc for result in agreement(sample)) >= least
