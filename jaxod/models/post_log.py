"""A run's posts as arrays: who wrote each, when, and after reading what.

    score = step(mean of the author's window, z(0), the scores in the feed) + shock

That is one move on a graph of posts, so the one-step fits apply to it as they are.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from jaxod.data.dataset import Dataset
from jaxod.data.errors import InputError, option, quote
from jaxod.data.run import Edges, Run

NONE = -1
"""Fills the unused places of a list of posts."""


class PostLog(NamedTuple):
    """The scored posts of a run, in the order of time. Lists hold positions in that order.

    Attributes:
        row: each post's position in `Run.posts`.
        author: a position among the run's agents; `NONE` for an outsider, who is only read.
        own: the author's latest earlier posts, newest first, as many as the window holds.
        counted: whether the post is to be explained. The others are history.
    """

    row: Int[np.ndarray, " post"]
    time: Float[np.ndarray, " post"]
    author: Int[np.ndarray, " post"]
    score: Float[np.ndarray, " post"]
    own: Int[np.ndarray, "post window"]
    feed: Int[np.ndarray, "post feed"]
    counted: Bool[np.ndarray, " post"]


_logs: WeakKeyDictionary[Run, dict[int, PostLog]] = WeakKeyDictionary()
"""Those of each run that lives, by window."""


def post_logs(data: Dataset) -> list[PostLog]:
    """The scored posts of each run, with the window of `meta.json`, or else 5."""
    window = window_of(data)
    for run in data.runs:
        if window not in _logs.setdefault(run, {}):
            _logs[run][window] = _post_log(run, window)
    return [_logs[run][window] for run in data.runs]


def window_of(data: Dataset) -> int:
    """How many of an agent's posts make up an opinion."""
    window = 5 if data.meta.get("window") is None else data.meta["window"]
    if not isinstance(window, int | float) or window < 1 or window % 1 != 0:
        raise InputError(f"meta.json gives the window {quote(window)}. Give a number of posts.")
    return int(window)


def as_moves(data: Dataset, posts: list[PostLog] | None = None) -> Dataset:
    """A dataset with one transition for each post that counts.

    Each post is two agents: a writer, who hears the feed and moves from its window to the score,
    and a text, which holds that score for the writers who read it.
    """

    def moves(run: Run, posts: PostLog) -> Run:
        count, (writer, kinds) = len(posts.score), authors_of(run, posts)
        before = np.append(mean_of(posts.score, posts.own, writer), posts.score)
        after = np.append(np.where(posts.counted, posts.score, np.nan), np.full(count, np.nan))
        reader, place = np.nonzero((posts.feed != NONE) & posts.counted[:, None])
        _, firsts, who = np.unique(posts.author, return_index=True, return_inverse=True)
        return Run(
            name=run.name,
            agents=np.tile(np.append(run.agents, "")[posts.author], 2),
            steps=range(2),
            opinions=np.array([before, after]),
            edges=Edges(count + posts.feed[reader, place], reader, np.ones(len(reader))),
            split=run.split,
            labels=run.labels,
            kinds=np.tile(kinds, 2),
            past=np.tile(writer, (1, 2)),
            framing=run.framing,
            authors=np.tile(firsts[who], 2),
            options=run.options,
            truth=run.truth,
            unnamed=run.unnamed,
        )

    if data.is_table:
        return data
    return data.with_runs(map(moves, data.runs, posts or post_logs(data)))


def authors_of(run: Run, posts: PostLog) -> tuple[np.ndarray, np.ndarray]:
    """The z(0) and the kind of each post's author. An outsider's z(0) is the post's own score."""
    kinds = np.zeros(len(run.agents), int) if run.kinds is None else run.kinds
    initial = np.append(run.initial, np.nan)[posts.author]
    return np.where(np.isnan(initial), posts.score, initial), np.append(kinds, 0)[posts.author]


def redrawn(posts: PostLog, rng: np.random.Generator) -> PostLog:
    """The posts with new feeds of the same sizes, drawn from all earlier posts by others."""
    feed, sizes = np.full_like(posts.feed, NONE), np.sum(posts.feed != NONE, axis=1)
    for author in np.unique(posts.author[posts.counted]):
        others = np.flatnonzero(posts.author != author)
        for post in np.flatnonzero((posts.author == author) & posts.counted):
            pool = others[: np.searchsorted(others, post)]
            size = min(sizes[post], len(pool))
            feed[post, :size] = rng.choice(pool, size, replace=False)
    return posts._replace(feed=feed)


def mean_of(
    scores: Float[np.ndarray, "*sample post"],
    lists: Int[np.ndarray, "... place"],
    otherwise: Float[np.ndarray, "..."],
) -> Float[np.ndarray, "..."]:
    """The mean score of each list of posts, or `otherwise` for an empty list."""
    padded = np.concatenate([scores, np.zeros((*scores.shape[:-1], 1))], axis=-1)
    count = np.sum(lists != NONE, axis=-1)
    total = sum(padded[..., column] for column in np.moveaxis(lists, -1, 0))
    return np.where(count > 0, total / np.maximum(count, 1), otherwise)


def windowed(
    scores: Float[np.ndarray, "*sample post"], log: PostLog, run: Run
) -> Float[np.ndarray, "*sample step agent"]:
    """Each agent's opinion at each step: the mean of its latest posts from before that step."""
    latest = np.full((len(run.steps) + 1, len(run.agents) + 1), NONE)
    seen_at = np.clip(np.floor(log.time) + 1, 1, len(run.steps)).astype(int)
    posts = np.arange(len(seen_at))
    np.maximum.at(latest, (seen_at, log.author), posts)
    recent = np.column_stack([posts, log.own[:, :-1]])
    recent = np.vstack([recent, np.full(recent.shape[1], NONE)])
    return mean_of(scores, recent[np.maximum.accumulate(latest)[:-1, :-1]], run.start)


def _post_log(run: Run, window: int) -> PostLog:
    posts = _checked(run)
    times, scores = posts["time"].to_numpy(float), posts["score"].to_numpy(float)
    order = np.argsort(times, kind="stable")
    row = order[~np.isnan(scores[order])]
    author = pd.Index(run.agents).get_indexer(posts["agent"])[row]
    position = {post: at for at, post in enumerate(posts["post"].to_numpy()[row].tolist())}
    shown = posts["feed"].to_numpy()[row]
    logged = np.array([np.ndim(feed) == 1 for feed in shown], bool)
    feeds = [[position[post] for post in feed if post in position] for feed in shown[logged]]
    feed = np.full((len(row), max([1, *map(len, feeds)])), NONE)
    for at, each in zip(np.flatnonzero(logged), feeds, strict=True):
        feed[at, : len(each)] = each
    if (ahead := feed.max(axis=1) >= np.arange(len(row))).any():
        raise InputError(
            f"In run {quote(run.name)}, the feed of post {posts['post'].iloc[row[ahead][0]]} "
            "lists a post that was not yet written. Check `time` and `feed` in the posts."
        )
    own = np.full((len(row), min(window, np.bincount(author + 1).max(initial=1))), NONE)
    by_author = np.argsort(author, kind="stable")
    for back in range(1, own.shape[1] + 1):
        later, earlier = by_author[back:], by_author[:-back]
        own[later, back - 1] = np.where(author[later] == author[earlier], earlier, NONE)
    # An agent's z(0) may be made of its first posts, which would then predict themselves.
    past = run.opinions[:0] if run.past is None else run.past
    first = np.isnan(np.vstack([past, run.opinions])).argmin(axis=0) - len(past)
    idle = np.isnan(run.initial) | (run.counts == 0)
    since = np.append(np.where(idle, np.inf, np.maximum(first, 0)), np.inf)
    counted = logged & (times[row] >= since[author])
    return PostLog(row, times[row], author, scores[row], own, feed, counted)


def _checked(run: Run) -> pd.DataFrame:
    posts = run.posts
    if posts is None or "feed" not in posts or (len(posts) and posts["feed"].isna().all()):
        raise InputError(
            f"{option('method', 'posts')} needs each post and the feed that its author saw, and "
            f"run {quote(run.name)} has no {'posts' if posts is None else 'feeds'}. Give a "
            "posts.jsonl with a `feed` column, as jaxod-sim writes it, or use "
            f"{option('method', 'latent')}."
        )
    if not pd.api.types.is_numeric_dtype(posts["time"]) or posts["time"].isna().any():
        raise InputError(
            f"{option('method', 'posts')} needs the `time` of each post as a number of steps, "
            f"which run {quote(run.name)} lacks. `jaxod-sim score --step-length` converts "
            "timestamps."
        )
    return posts
