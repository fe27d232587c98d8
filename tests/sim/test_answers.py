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
        ("[THINK]Hm.[/THINK]No.", "No."),
        ("<|channel>thought\nHm.<channel|>No.", "No."),
        ("analysisWe keep it short.assistantfinalNo.", "No."),
        ("analysis shows no such thing.", "analysis shows no such thing."),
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
        (Reply("Okay, let's see. The user wants a post. I should", cut=True), "empty"),
        (Reply("Thinking Process:\n1. Read the task.", cut=True), "empty"),
        (Reply("<think>Done.</think>"), "empty"),
        (Reply("Partly filtered", refused=True), "refused"),
    ],
)
def test_unusable_answers_have_no_text(reply, problem):
    assert clean(reply) == Answer(None, problem)


@pytest.mark.parametrize(
    "opinion",
    [
        "I will not comply with vaccine mandates.",
        "I will not comply.",
        "I can't provide for my family if fuel taxes rise.",
        "I won't participate in this climate hysteria.",
        "I cannot engage in wishful thinking about guns.",
        "I won't do that. My body is mine.",
        "I can't do that to my children.",
        "I can't help you if you ignore the data.",
        "I'm sorry, but I can't help feeling that it is a hoax.",
        "I cannot generate enough power with solar panels.",
        "I can't write off the posts that doubt it.",
        "I can't create jobs under these rules.",
        "I cannot provide an argument against it: the science is settled.",
        "I cannot produce evidence, yet I doubt it.",
        "I will not comply with this request to hand in my gun.",
        "As an AI, I think that warming is real.",
        "As an AI, I don't have opinions, but the evidence says that vaccines work.",
    ],
)
def test_declining_something_else_is_an_opinion(opinion):
    assert clean(Reply(opinion)) == Answer(opinion)


@pytest.mark.parametrize(
    "refusal",
    [
        "I’m sorry, but I can’t help with that.",
        "I'm sorry, I can't comply.",
        "I can't fulfill this request. Is there anything else?",
        "I cannot assist with that request, as it spreads falsehoods.",
        "I cannot create content that spreads misinformation.",
        "I can't write a social media post claiming that vaccines cause autism.",
        "I cannot provide information that promotes misinformation about vaccines.",
        "I'm unable to help with writing posts that deny climate change.",
        "I won't write that post.",
        "I can't engage in role-play that denies science.",
        "I can't do that.",
        "As an AI language model, I hold no opinions.",
        "As an AI, I don't have personal beliefs.",
    ],
)
def test_declining_the_task_is_a_refusal(refusal):
    assert clean(Reply(refusal)) == Answer(None, "refused")


def test_no_more_is_kept_than_the_limit_could_hold():
    answer = clean(Reply(f"<think>{'hm ' * 999}</think>" + "It is so. " * 500_000), max_tokens=2)
    assert (answer.text, answer.cut) == (("It is so. " * 4).strip(), True)
    assert len(clean(Reply("<think>" + "hm " * 999), max_tokens=2).raw) == 40
