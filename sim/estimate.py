"""What a plan will cost, without calling any model."""

import functools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sim.journal import Journal
from sim.plan import Plan
from sim.prompts import Stage
from sim.transcript import Transcript

CHARACTERS_PER_TOKEN = 4  # of English
MESSAGE_TOKENS = 5  # the chat template's marks around a message


@dataclass
class Estimate:
    """The size of one LLM's share, and the calls and tokens that are still to be spent on it."""

    runs: int = 0
    posts: int = 0
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0


def estimate(plan: Plan, folder: Path) -> dict[str, Estimate]:
    """Each LLM's cost if no call is retried and every answer runs to its token limit.

    What the folder's journal already holds is not counted again. Nothing is written.
    """
    transcript = Transcript(plan, Journal(folder, plan.settings(), plan.llm_of).entries)
    limits = {llm.title: llm.max_tokens for llm in plan.study.llms}

    @functools.cache
    def prompt_tokens(
        stage: Stage, statement: str, stance: float, feed: int, history: int, limit: int
    ) -> int:
        text = "x" * CHARACTERS_PER_TOKEN * limit
        reason = text if stage == "post" else None
        messages = plan.prompts.render(
            stage, statement, stance, 0, [text] * feed, [text] * history, reason
        )
        return sum(MESSAGE_TOKENS + len(m["content"]) // CHARACTERS_PER_TOKEN for m in messages)

    estimates = {title: Estimate() for title in limits}
    for run in plan.runs:
        total, limit = estimates[run.llm], limits[run.llm]
        total.runs += 1
        total.posts += len(run.turns)
        written: Counter[str] = Counter()
        for post, turn in enumerate(run.turns):
            history = min(written[turn.agent], plan.study.protocol.history)
            written[turn.agent] += 1
            for stage in _stages_left(transcript, run.name, post):
                total.calls += 1
                total.reply_tokens += limit
                total.prompt_tokens += prompt_tokens(
                    stage, run.statement, run.stances[turn.agent], len(turn.feed), history, limit
                )
    return estimates


def _stages_left(transcript: Transcript, run: str, post: int) -> list[Stage]:
    if (run, post) in transcript.posts:
        return []
    return ["post"] if (run, post) in transcript.justifications else ["justify", "post"]
