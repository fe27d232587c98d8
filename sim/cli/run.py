"""`jaxod-sim run`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rich_click as click
from click import get_current_context

import jaxod
from sim import scorers
from sim.cli.job import carry_out, job_options
from sim.cli.options import request_option
from sim.settings import DEFAULT_LLM, FAMILIES, LLM, Protocol, Settings
from sim.study import Runs, Scoring, Study
from sim.topics import INITS, REVERSED, TOPICS


def _setting(table: type[Settings], name: str, help: str, **details: Any) -> Callable[..., Any]:
    """An option that has the name and the default of a key in a study file."""
    default = table.model_fields[name].default
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, default=default, show_default=True, help=help, **details)


@click.command()
@job_options
@click.option("--topic", metavar="NAME", help=f"{', '.join(TOPICS | REVERSED)}.")
@click.option("--statement", metavar="TEXT", help="A claim of your own, in place of a topic.")
@_setting(LLM, "backend", "transformers, ollama or openai.", metavar="NAME")
@click.option("--llm", metavar="NAME", help=f"With transformers, by default {DEFAULT_LLM}.")
@_setting(LLM, "base_url", "The server, such as http://localhost:8000/v1.", metavar="URL")
@_setting(LLM, "concurrency", "Requests at once, or the size of a batch.", metavar="N")
@_setting(LLM, "timeout", "Seconds to wait for a server.", type=float, metavar="S")
@_setting(LLM, "temperature", "0 always takes the likeliest token.", metavar="T")
@_setting(LLM, "top_p", "Sample from this much of the probability.", metavar="P")
@_setting(LLM, "top_k", "Sample from this many tokens; 0 is all.", metavar="K")
@_setting(LLM, "repetition_penalty", "1 is none.", metavar="X")
@_setting(LLM, "max_tokens", "The limit on each answer.", metavar="N")
@click.option("--thinking", is_flag=True, help="Do not turn the model's thinking off.")
@request_option
@_setting(LLM, "dtype", "float32, bfloat16 or float16.", metavar="NAME")
@click.option("--runs", default=1, show_default=True, metavar="N", help="Runs to train on.")
@click.option("--test-runs", default=0, metavar="N", help="More runs, to test on.")
@_setting(Protocol, "agents", "Agents in a random graph.", metavar="N")
@_setting(Protocol, "steps", "The length of a run.", metavar="N")
@_setting(Runs, "graph", f"{', '.join(FAMILIES)}, or source → target edges.", metavar="KIND|FILE")
@click.option("--same-graph", is_flag=True, help="Draw one graph for all the runs.")
@click.option("--init", multiple=True, metavar="NAME", help=f"{', '.join(INITS)}. Repeatable.")
@_setting(Protocol, "rate", "Posts a step; by default half the agents.", type=float, metavar="R")
@_setting(Protocol, "feed", "Posts shown before each turn; 0 is a control.", metavar="K")
@_setting(Protocol, "history", "Own justifications shown before each turn.", metavar="N")
@_setting(Protocol, "prompts", "anchored, paper, or your own.", metavar="NAME|FILE")
@_setting(Study, "seed", "Decides graphs, stances, schedule and sampling.", metavar="N")
@click.option(
    "--scorer", default=scorers.DEFAULT, show_default=True, metavar="NAME|none", help="See score."
)
@click.option("--scorer-dtype", metavar="NAME", help="bfloat16 is faster, and less repeatable.")
@_setting(Scoring, "window", "An opinion is the mean of this many posts.", metavar="N")
def run(
    topic: str | None,
    statement: str | None,
    llm: str | None,
    runs: int,
    test_runs: int,
    graph: str,
    same_graph: bool,
    init: tuple[str, ...],
    seed: int,
    scorer_dtype: str | None,
    **options: Any,
) -> None:
    """Let a network of LLM agents discuss a topic, and write a dataset for `jaxod fit`.

    The topic is climate unless you name another. Without --init, the runs take the paper's train
    and test distributions in turn. After any interruption, the same command resumes.
    """
    if topic is not None and statement is not None:
        raise jaxod.InputError("Give --topic or --statement, not both.")
    if llm is None and options["backend"] in ("ollama", "openai"):
        raise jaxod.InputError(f"--backend {options['backend']} needs a model: add --llm NAME.")

    def part(table: type[Settings], **given: Any) -> Any:
        given |= {name: options.pop(name) for name in table.model_fields if name in options}
        return table.checked(given, "Options")

    inits = {"train_inits": list(init), "test_inits": list(init)} if init else {}
    design = part(Runs, train=runs, test=test_runs, graph=graph, same_graph=same_graph, **inits)
    source = get_current_context().get_parameter_source("agents")
    if design.from_file and Path(graph).exists() and source and source.name == "COMMANDLINE":
        agents = len(jaxod.read_graph(graph))
        if agents != options["agents"]:
            raise jaxod.InputError(f"{graph} has {agents} agents. Drop --agents, or make it agree.")
    study = part(
        Study,
        seed=seed,
        topics=[topic or "climate"] if statement is None else ["custom"],
        statements={} if statement is None else {"custom": statement},
        protocol=part(Protocol),
        llms=[part(LLM, name=DEFAULT_LLM if llm is None else llm)],
        runs=[design],
        scoring=part(Scoring, dtype=scorer_dtype),
    )
    if carry_out(study, Path(), **options):
        click.echo(f"\nNext: jaxod fit {shlex.quote(str(options['out']))}")
