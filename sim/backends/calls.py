"""The interface between the engine and a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Call:
    """One generation: chat messages (`role`, `content`), and the seed to sample it with."""

    messages: list[dict[str, str]]
    seed: int

    def without_system(self) -> "Call | None":
        """The call for a chat template that knows no system role; None if it has none to lose."""
        if [message["role"] for message in self.messages[:2]] != ["system", "user"]:
            return None
        system, user, *rest = self.messages
        opening = {"role": "user", "content": f"{system['content']}\n\n{user['content']}"}
        return Call([opening, *rest], self.seed)


@dataclass(frozen=True)
class Reply:
    """What a model said, before any cleaning.

    `cut` says that it ran into the token limit, `refused` that the provider withheld the answer.
    """

    text: str
    cut: bool = False
    refused: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0


class Backend(Protocol):
    """A model that answers up to `batch` calls at a time, from up to `slots` threads at once.

    A failure that waiting will not cure raises `jaxod.InputError`, which names the cause.
    """

    @property
    def batch(self) -> int: ...

    @property
    def slots(self) -> int: ...

    def generate(self, calls: Sequence[Call]) -> list[Reply]: ...
