"""The interface between the engine and a language model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol


@dataclass(frozen=True)
class Call:
    """One generation: chat messages (`role`, `content`), and the seed to sample it with.

    With `options`, the messages ask for one of those words, and a backend that has token
    probabilities gives their `chances`. See `sim.choices`.
    """

    messages: list[dict[str, str]]
    seed: int
    options: tuple[str, ...] = ()

    def without_system(self) -> "Call | None":
        """The call for a chat template that knows no system role; None if it has none to lose."""
        if [message["role"] for message in self.messages[:2]] != ["system", "user"]:
            return None
        system, user, *rest = self.messages
        opening = {"role": "user", "content": f"{system['content']}\n\n{user['content']}"}
        return replace(self, messages=[opening, *rest])


@dataclass(frozen=True)
class Reply:
    """What a model said, before any cleaning.

    Attributes:
        cut: it ran into the token limit.
        refused: the provider withheld the answer.
        chances: the probability of each of the call's options, at temperature 1. What they lack
            of 1 went to other answers.
        adapted: the request fields that the server rejected, and what became of each.
    """

    text: str
    cut: bool = False
    refused: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0
    chances: tuple[float, ...] | None = None
    adapted: dict[str, str] = field(default_factory=dict)


def token_count(reported: Any) -> int:
    """A count that may have come as text or as a fraction; 0 where it is no number."""
    try:
        return max(0, round(float(reported)))
    except (TypeError, ValueError, OverflowError):
        return 0


class Backend(Protocol):
    """A model that answers up to `batch` calls at a time, from up to `slots` threads at once.

    A failure that waiting will not cure raises `jaxod.InputError`, which names the cause. A backend
    that holds memory may also have `close()`, which is called once its work is done.
    """

    @property
    def batch(self) -> int: ...

    @property
    def slots(self) -> int: ...

    def generate(self, calls: Sequence[Call]) -> list[Reply]: ...
