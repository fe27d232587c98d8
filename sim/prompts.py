"""The two prompts of a turn, as Jinja templates in a TOML file that a user can replace."""

import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import jinja2
import pydantic
from jinja2.sandbox import SandboxedEnvironment

import jaxod
from sim.settings import Settings, unknown
from sim.topics import STANCES, clause, stance_sentence

Stage = Literal["justify", "post"]
TEMPLATES = Path(__file__).with_name("templates")

_JINJA = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
_compiled = functools.cache(_JINJA.from_string)


def _line(text: str) -> str:
    """Text on one line, with nothing that a tokenizer could take for the end of a turn."""
    return re.sub(r"<(?=[^<>\s]+>)", "‹", " ".join(text.split()))


def quote(text: str) -> str:
    """Text as a quotation that it cannot break out of."""
    return json.dumps(_line(text), ensure_ascii=False)


class Message(Settings):
    """One chat message. It is left out where its `content` renders as nothing."""

    role: Literal["system", "user", "assistant"]
    content: str


class Prompts(Settings):
    """The messages that ask for a private justification, and those that ask for the post."""

    justify: list[Message] = pydantic.Field(min_length=1)
    post: list[Message] = pydantic.Field(min_length=1)

    @classmethod
    def load(cls, name: str, beside: Path = Path()) -> Self:
        """Built-in prompts by name, or a user's file, tried out before any model is called."""
        built_in = {path.stem: path for path in sorted(TEMPLATES.glob("*.toml"))}
        path = built_in.get(name, beside / name)
        if not path.is_file():
            raise jaxod.InputError(
                f"{unknown('prompts', name, list(built_in))} There is no file {path}."
            )
        prompts = cls.read(path)
        for stance in STANCES:
            for texts in ([], ["A post."]):
                prompts.render("justify", "A claim.", stance, 0, texts, texts)
                prompts.render("post", "A claim.", stance, 0, texts, texts, "A reason.")
        return prompts

    def render(
        self,
        stage: Stage,
        statement: str,
        stance: float,
        number: int,
        feed: Sequence[str],
        history: Sequence[str],
        justification: str | None = None,
    ) -> list[dict[str, str]]:
        """The chat messages of one call. What models wrote is quoted, and never parsed."""
        values = {
            "statement": statement,
            "clause": clause(statement),
            "number": number,
            "stance": stance,
            "sentence": stance_sentence(statement, stance),
            "feed": [quote(text) for text in feed],
            "history": [quote(text) for text in history],
        }
        if justification is not None:
            values["justification"] = _line(justification)
        try:
            messages = [
                {"role": message.role, "content": content}
                for message in getattr(self, stage)
                if (content := _compiled(message.content).render(values).strip())
            ]
        except (jinja2.TemplateError, TypeError, ArithmeticError) as error:
            raise jaxod.InputError(
                f"The {stage!r} prompt is faulty: {error}. It can use {', '.join(values)}."
            ) from None
        if not messages or messages[-1]["role"] != "user":
            raise jaxod.InputError(f"The {stage!r} prompt must end with a message from the user.")
        return messages
