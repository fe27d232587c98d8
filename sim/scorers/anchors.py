"""The sentences for and against a statement that a text is compared with."""

from typing import NamedTuple

import jaxod
from sim.topics import clause

# An entailment model reads an anchor and a piece of a post together, within 512 tokens.
LONGEST_STATEMENT = 500

_TEMPLATES = (
    ("It is definitely true that {}.", "It is definitely false that {}."),
    ("I strongly agree that {}.", "I strongly disagree that {}."),
    ("The evidence shows that {}.", "There is no evidence that {}."),
    ("I support the view that {}.", "I oppose the view that {}."),
    ("It is a fact that {}.", "It is a myth that {}."),
)


class Anchors(NamedTuple):
    """As many sentences for a statement as against it."""

    pro: tuple[str, ...]
    anti: tuple[str, ...]


def check_statement(statement: str) -> None:
    """Raise `InputError` for a statement that is empty or too long."""
    if not statement.strip(". \t\r\n"):
        raise jaxod.InputError(
            'The statement is empty. Give one claim, such as "Zoos should be banned".'
        )
    if len(statement) > LONGEST_STATEMENT:
        raise jaxod.InputError(
            f"The statement {statement[:40] + '…'!r} has {len(statement):,} characters, and the "
            f"limit is {LONGEST_STATEMENT}. Give one claim, in one sentence."
        )


def anchors(statement: str, pairs: int) -> Anchors:
    """Up to five sentences a side.

    >>> anchors("Cats are liquid.", 1).anti
    ('It is definitely false that cats are liquid.',)
    """
    check_statement(statement)
    claim = clause(" ".join(statement.split()))
    return Anchors(
        tuple(pro.format(claim) for pro, _ in _TEMPLATES[:pairs]),
        tuple(anti.format(claim) for _, anti in _TEMPLATES[:pairs]),
    )
