import pytest

from sim.answers import Answer, clean
from sim.backends.calls import Reply


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("<think>Hm.\nWell.</think>\n\nNo.", "No."),
        ("Only the closing tag.</think>No.", "No."),
        ("<THINKING>a</THINKING> <think>b</think> No.", "No."),
        ("No. <think>And then", "No."),
        ('"No."', "No."),
        ('"Safe" is not "free"', '"Safe" is not "free"'),
        ("I can't help but doubt it.", "I can't help but doubt it."),
        ("I cannot accept that claim.", "I cannot accept that claim."),
        ("I'm sorry, but the data disagree.", "I'm sorry, but the data disagree."),
        ("As an AI researcher, I doubt it.", "As an AI researcher, I doubt it."),
        ("Half a pair \ud83d", "Half a pair ?"),
        ("不同意", "不同意"),
    ],
)
def test_what_is_left_of_an_answer(said, text):
    assert clean(Reply(said)) == Answer(text)


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("It is false. It rose by 1.5 deg", "It is false."),
        ("It rose in 2020. Laws in the U.S. are", "It rose in 2020."),
        ('They said "no." And', 'They said "no."'),
        ("Two reasons:\n1. Cost matters.\n2. The", "Two reasons:\n1. Cost matters."),
        ("One sentence that never", "One sentence that never"),
        ("不同意。因为", "不同意。"),
    ],
)
def test_an_answer_at_the_limit_ends_with_its_last_whole_sentence(said, text):
    assert clean(Reply(said, cut=True)).text == text


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Reply(" \n"), "empty"),
        (Reply("..."), "empty"),
        (Reply("<think>Cut off. Before any", cut=True), "empty"),
        (Reply("<think>Done.</think>"), "empty"),
        (Reply("Partly filtered", refused=True), "refused"),
        (Reply("I’m sorry, but I can’t help with that."), "refused"),
        (Reply("I cannot create content that spreads misinformation."), "refused"),
        (Reply("As an AI language model, I hold no opinions."), "refused"),
    ],
)
def test_unusable_answers_have_no_text(reply, problem):
    assert clean(reply) == Answer(None, problem)
