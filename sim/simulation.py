"""Carry out a plan: resume the journal, write the posts, and leave a dataset folder."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import jaxod
from sim import backends
from sim.backends.calls import Backend
from sim.engine import converse
from sim.export import export
from sim.journal import EXPORTS, Journal
from sim.losses import lopsided
from sim.plan import Plan
from sim.settings import LLM
from sim.transcript import ATTEMPTS, Transcript

if TYPE_CHECKING:
    from sim.stream import Stream

EARLY_WARNING = 10  # posts, all missing


def simulate(
    plan: Plan,
    folder: Path,
    *,
    connect: Callable[[LLM], Backend] = backends.connect,
    stream: str | None = None,
    stream_key: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Transcript:
    """Write the posts of `plan` that `folder` lacks, and then its tables, without scores.

    Args:
        connect: gives the `Backend` of an LLM. Pass your own to simulate with any other model.
        stream: the URL of a Redis server, to publish each post to as well.
        stream_key: the stream's name; by default, "jaxod:" and the name of the folder.
        progress: called with the number of posts finished, and their total.

    Example:
        >>> simulate(Plan.draw(Study.read(Path("studies/small.toml"))), Path("small"))
    """
    with Journal.writing(folder, plan.settings(), plan.llm_of) as journal:
        plan = plan.under(journal.settings)
        transcript = Transcript(plan, journal.entries)
        total, resumed = plan.posts, len(transcript.posts)
        unfinished = [
            run
            for run in plan.runs
            if any((run.name, post) not in transcript.posts for post in range(len(run.turns)))
        ]
        needed = {run.llm for run in unfinished}
        # All at the start, so that a mistyped last model does not show only after hours.
        connected = [(llm, connect(llm)) for llm in plan.study.llms if llm.title in needed]
        live = _stream(stream, stream_key or f"jaxod:{folder.resolve().name}", journal.id)
        if live:
            live.publish(transcript.row(key) for key in transcript.posts)
        progress(resumed, total)
        while connected:
            llm, backend = connected.pop(0)
            runs = [run for run in unfinished if run.llm == llm.title]
            for key in converse(llm, runs, backend, transcript, journal):
                if live:
                    live.publish([transcript.row(key)])
                progress(len(transcript.posts), total)
                all_missing = len(transcript.posts) == transcript.missing.total() == EARLY_WARNING
                if all_missing and transcript.justifications and total > EARLY_WARNING:
                    _warn_of_missing(transcript)
            backends.release(backend)  # the next model, the scorer or JAX needs the memory
        if live:
            live.flush()
        if unfinished or not all((folder / name).exists() for name in EXPORTS):
            export(transcript, journal.entries, folder)
    if transcript.missing:
        _warn_of_missing(transcript)
    for doubt in lopsided(transcript):
        warnings.warn(doubt, jaxod.DataWarning, stacklevel=2)
    return transcript


def _stream(url: str | None, key: str, source: str) -> "Stream | None":
    if url is None:
        return None
    backends.require("A stream", ["redis"], "redis")
    from sim.stream import Stream

    return Stream(url, key, source)


def _warn_of_missing(transcript: Transcript) -> None:
    causes = ", ".join(f"{count:,} {cause}" for cause, count in sorted(transcript.missing.items()))
    hint = " A model that thinks first needs more tokens." if transcript.missing["empty"] else ""
    warnings.warn(
        f"{transcript.missing.total():,} of {len(transcript.posts):,} posts are missing after "
        f"{ATTEMPTS} tries each ({causes}). They have no text and no score, and no agent saw them. "
        f"The journal keeps the answers.{hint}",
        jaxod.DataWarning,
        stacklevel=3,
    )
