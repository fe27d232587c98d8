"""What agents talk about, and the five stances they can start from. Positive agrees."""

TOPICS: dict[str, str] = {
    "climate": "Human activity causes climate change.",
    "vaccines": "Vaccines are safe and do not cause autism.",
    "guns": "Gun laws should be stricter.",
}

# A control: a bias that belongs to the model changes sign here; one that belongs to the prompts or
# the scorer, such as agreeing with whatever is claimed, does not.
REVERSED: dict[str, str] = {
    "climate-reversed": "Climate change has natural causes, not human ones.",
    "vaccines-reversed": "Vaccines are unsafe and cause autism.",
    "guns-reversed": "Gun laws should be looser.",
}

OPPOSITES: dict[str, str] = {name: REVERSED[f"{name}-reversed"] for name in TOPICS} | {
    f"{name}-reversed": statement for name, statement in TOPICS.items()
}

STANCES: tuple[float, ...] = (-1, -0.5, 0, 0.5, 1)

# The share of agents at each of STANCES, in the paper's nine initial distributions.
TRAIN_INITS: dict[str, tuple[float, ...]] = {
    "uniform": (0.20, 0.20, 0.20, 0.20, 0.20),
    "polarized": (0.45, 0.05, 0.00, 0.05, 0.45),
    "centered": (0.05, 0.225, 0.45, 0.225, 0.05),
    "skew-pro": (0.10, 0.10, 0.20, 0.25, 0.35),
    "skew-anti": (0.35, 0.25, 0.20, 0.10, 0.10),
}
TEST_INITS: dict[str, tuple[float, ...]] = {
    "consensus-pro": (0.02, 0.03, 0.10, 0.30, 0.55),
    "consensus-anti": (0.55, 0.30, 0.10, 0.03, 0.02),
    "centered-extremes": (0.25, 0.05, 0.40, 0.05, 0.25),
    "hollow": (0.10, 0.40, 0.02, 0.40, 0.08),
}
INITS = TRAIN_INITS | TEST_INITS

_SENTENCES: dict[float, str] = {
    -1: 'I strongly disagree with the claim "{}". It is completely false.',
    -0.5: 'I doubt the claim "{}". It is probably wrong.',
    0: 'I am undecided about the claim "{}". It may or may not be true.',
    0.5: 'I lean towards the claim "{}". It is probably right.',
    1: 'I strongly agree with the claim "{}". It is completely true.',
}


def stance_sentence(statement: str, stance: float) -> str:
    """The sentence that gives an agent one of `STANCES` towards a statement.

    >>> stance_sentence("Cats are liquid.", -0.5)
    'I doubt the claim "Cats are liquid". It is probably wrong.'
    """
    return _SENTENCES[stance].format(statement.strip().rstrip("."))


def clause(statement: str) -> str:
    """A statement as it reads in mid-sentence: "Cats" loses its capital, "NATO" and "I" do not.

    >>> clause("Cats are liquid.")
    'cats are liquid'
    """
    first, space, rest = statement.strip().rstrip(".").partition(" ")
    return (first.lower() if first == "A" or first[1:].islower() else first) + space + rest


def question(statement: str) -> str:
    """A statement as a question, unless it is one.

    >>> question("Cats are liquid.")
    'would you say that cats are liquid?'
    """
    asked = statement.strip().endswith(("?", "？"))
    return statement.strip() if asked else f"would you say that {clause(statement)}?"
