"""A finished transcript as a dataset folder, not yet scored."""

import contextlib
import platform
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

import jaxod
from sim.journal import Entry
from sim.losses import by_stance
from sim.topics import stance_sentence
from sim.transcript import Transcript

_CLIENTS = {"transformers": ["torch", "transformers"], "ollama": ["httpx"], "openai": ["httpx"]}


def export(transcript: Transcript, entries: Sequence[Entry], folder: Path) -> None:
    """Write the tables, in the order of the plan, whichever order the posts were finished in."""
    runs, steps = transcript.plan.runs, transcript.plan.study.protocol.steps
    edges = [(run.name, *edge) for run in runs for edge in run.graph.edges(data="weight")]
    labels = [{"run": r.name, **r.labels, "statement": r.statement, "steps": steps} for r in runs]
    stances = [
        (run.name, agent, stance, stance_sentence(run.statement, stance))
        for run in runs
        for agent, stance in run.stances.items()
    ]
    posts = [transcript.row((run.name, post)) for run in runs for post in range(len(run.turns))]
    (folder / "opinions.csv").unlink(missing_ok=True)  # it would belong to other posts
    jaxod.write_folder(
        folder,
        edges=pd.DataFrame(edges, columns=["run", "source", "target", "weight"]),
        runs=pd.DataFrame(labels),
        stances=pd.DataFrame(stances, columns=["run", "agent", "stance", "sentence"]),
        posts=pd.DataFrame(posts),
        meta=_meta(transcript, entries),
    )


def _meta(transcript: Transcript, entries: Sequence[Entry]) -> dict[str, Any]:
    plan = transcript.plan
    versions = {"python": platform.python_version()}
    clients = [client for llm in plan.study.llms for client in _CLIENTS[llm.backend]]
    for package in ("jaxod", "numpy", "networkx", *clients):
        with contextlib.suppress(metadata.PackageNotFoundError):  # it may be on workers only
            versions[package] = metadata.version(package)
    adapted: dict[str, dict[str, str]] = {}
    for entry in entries:
        if entry.adapted:
            adapted.setdefault(transcript.runs[entry.run].llm, {}).update(entry.adapted)
    stances = by_stance(transcript, plan.runs)
    return plan.settings() | {
        "adapted": adapted,
        "scorer": None,
        "counts": {
            "runs": len(plan.runs),
            "posts": plan.posts,
            "missing": transcript.missing.total(),
            "missing_because": dict(sorted(transcript.missing.items())),
            "by_stance": {f"{stance:g}": dict(counts) for stance, counts in stances.items()},
            "cut_posts": sum(e.cut and e.stage == "post" and not e.problem for e in entries),
            "calls": len(entries),
            "prompt_tokens": sum(entry.prompt_tokens for entry in entries),
            "reply_tokens": sum(entry.reply_tokens for entry in entries),
        },
        "versions": versions,
    }
