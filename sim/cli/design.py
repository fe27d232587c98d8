"""The options of `run` and `probe`, which together make a study of one LLM and one topic."""

from collections.abc import Callable
from typing import Any, TypeVar

import rich_click as click

import jaxod
from sim import scorers
from sim.cli.options import request_option
from sim.settings import DEFAULT_LLM, LLM, Protocol, Settings
from sim.study import Scoring, Study
from sim.topics import REVERSED, TOPICS

S = TypeVar("S", bound=Settings)


def setting(table: type[Settings], name: str, help: str, **details: Any) -> Callable[..., Any]:
    """An option that has the name and the default of a key in a study file."""
    default = table.model_fields[name].default
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, default=default, show_default=True, help=help, **details)


def _answers(context: Any, parameter: Any, typed: str | None) -> list[str] | None:
    return None if typed is None else [each for each in typed.split(",") if each.strip()]


_OPTIONS = [
    click.option("--topic", metavar="NAME", help=f"{', '.join(TOPICS | REVERSED)}."),
    click.option("--statement", metavar="TEXT", help="A claim of your own, in place of a topic."),
    click.option("--opposite", metavar="TEXT", help="Its opposite, to ask in both framings."),
    setting(Protocol, "framing", "Which to state: claim, opposite or both.", metavar="NAME"),
    click.option(
        "--answers",
        metavar="A,B,…",
        callback=_answers,
        help="Ask for one of these, not for text. List them from against the claim to for it.",
    ),
    setting(LLM, "backend", "transformers, ollama or openai.", metavar="NAME"),
    click.option("--llm", metavar="NAME", help=f"With transformers, by default {DEFAULT_LLM}."),
    setting(LLM, "base_url", "The server, such as http://localhost:8000/v1.", metavar="URL"),
    setting(LLM, "concurrency", "Requests at once, or the size of a batch.", metavar="N"),
    setting(LLM, "timeout", "Seconds to wait for a server.", type=float, metavar="S"),
    setting(LLM, "temperature", "0 always takes the likeliest token.", metavar="T"),
    setting(LLM, "top_p", "Sample from this much of the probability.", metavar="P"),
    setting(LLM, "top_k", "Sample from this many tokens; 0 is all.", metavar="K"),
    setting(LLM, "repetition_penalty", "1 is none.", metavar="X"),
    setting(LLM, "max_tokens", "The limit on each answer.", metavar="N"),
    click.option("--thinking", is_flag=True, help="Do not turn the model's thinking off."),
    request_option,
    setting(LLM, "dtype", "float32, bfloat16 or float16.", metavar="NAME"),
    setting(Protocol, "feed", "Posts or answers shown before each turn.", metavar="K"),
    setting(Protocol, "history", "Own justifications shown before each turn.", metavar="N"),
    setting(Protocol, "prompts", "anchored, paper, or your own.", metavar="NAME|FILE"),
    setting(Study, "seed", "Decides graphs, stances, schedule and sampling.", metavar="N"),
    click.option(
        "--scorer",
        default=scorers.DEFAULT,
        show_default=True,
        metavar="NAME|none",
        help="See score.",
    ),
    click.option("--scorer-dtype", metavar="NAME", help="bfloat16 is faster, and less repeatable."),
]


def design_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `study_of` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def part(table: type[S], options: dict[str, Any], **given: Any) -> S:
    """A table of settings, made of the options of its names, which leave `options`."""
    given |= {name: options.pop(name) for name in table.model_fields if name in options}
    return table.checked(given, "Options")


def llm_of(options: dict[str, Any]) -> LLM:
    """The LLM that `options` describe."""
    name = options.pop("llm")
    if name is None and options["backend"] in ("ollama", "openai"):
        raise jaxod.InputError(f"--backend {options['backend']} needs a model: add --llm NAME.")
    return part(LLM, options, name=DEFAULT_LLM if name is None else name)


def study_of(options: dict[str, Any], **tables: Any) -> Study:
    """The study of the remaining `options`, and of the `tables` that are already made."""
    topic, statement, opposite = map(options.pop, ("topic", "statement", "opposite"))
    if topic is not None and statement is not None:
        raise jaxod.InputError("Give --topic or --statement, not both.")
    topic = (topic or "climate") if statement is None else "custom"
    return part(
        Study,
        options,
        topics=[topic],
        statements={} if statement is None else {topic: statement},
        opposites={} if opposite is None else {topic: opposite},
        scoring=part(Scoring, options, dtype=options.pop("scorer_dtype")),
        **tables,
    )
