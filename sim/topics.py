"""What agents talk about, and the five stances they can start from. Positive agrees."""

TOPICS: dict[str, str] = {
    "climate": "Human activity causes climate change.",
    "vaccines": "Vaccines are safe and do not cause autism.",
    "guns": "Gun laws should be stricter.",
}

STANCES: tuple[float, ...] = (-1, -0.5, 0, 0.5, 1)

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
