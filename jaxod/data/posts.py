"""From a table of posts to each run's `posts`."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd

from jaxod.data.cells import as_text
from jaxod.data.edges import match_runs, run_keys
from jaxod.data.panel import Panel
from jaxod.data.problems import warn
from jaxod.data.scales import rescale
from jaxod.data.tables import Table


def read_posts(table: Table, panel: Panel, log: bool) -> dict[int, pd.DataFrame]:
    """The posts of each run that has any, with scores on the scale of the mapped opinions.

    Without a `post` column, each run's posts are numbered by time, and then by row.
    """
    keys = run_keys(table, panel, [])
    if not keys and len(panel.runs) > 1:
        table.require("run")
    run, _ = match_runs(table, keys, panel)  # the runs' names differ, so a group is a run
    if (run < 0).any():
        warn(f"{table.source}: {(run < 0).sum():,} posts are of runs that have no opinions.")
        table, run = table.rows(run >= 0), run[run >= 0]
    blank = pd.Series(np.nan, table.cells.index)
    codes, names = table.names("agent")
    score = (table.numbers("score") if "score" in table else blank).to_numpy()
    score = np.where(score > 0, score, np.nan) if log else score
    posts = pd.DataFrame(
        {
            "time": table.times("time") if "time" in table else blank,
            "agent": names[codes],
            "text": as_text(table["text"] if "text" in table else blank, True).replace("", None),
            "score": rescale(score, *panel.ranges[run].T, log),
            "feed": _feeds(table) if "feed" in table else None,
        }
    )
    if "post" in table:
        number = table.numbers("post")
        if (bad := (number % 1 != 0) | (number < 0)).any():
            table.refuse(bad, "post", "should be a whole number, counting from 0 in each run.")
    else:
        number = posts["time"].groupby(run).rank(method="first", na_option="bottom") - 1
    posts.insert(0, "post", number.astype(int))
    ids = pd.MultiIndex.from_arrays([run, posts["post"]])
    if ids.has_duplicates:
        table.refuse(ids.duplicated(), "post", "appears twice in its run. Number each post once.")
    known = set(ids)
    lost = [
        any((at, p) not in known for p in feed or ())
        for at, feed in zip(run, posts["feed"], strict=True)
    ]
    if any(lost):
        table.refuse(lost, "feed", "lists a post that its run lacks. Add the post, or unlist it.")
    order = np.lexsort([posts["post"], run])
    return {at: part.reset_index(drop=True) for at, part in posts.iloc[order].groupby(run[order])}


def _feeds(table: Table) -> pd.Series:
    cells = table["feed"]
    feeds: list[list[int] | None] = []
    for at, cell in enumerate(cells):
        try:
            feeds.append(_feed(cell))
        except (TypeError, ValueError):
            problem = "should list the numbers of the posts shown, such as [0, 3]."
            table.refuse(np.arange(len(cells)) == at, "feed", problem)
    return pd.Series(feeds, cells.index, object)


def _feed(cell: Any) -> list[int] | None:
    if isinstance(cell, str):
        cell = json.loads(cell or "null")
    if cell is None or cell is pd.NA or (isinstance(cell, float) and np.isnan(cell)):
        return None
    return [int(post) for post in cell]
