"""What there is to score: a dataset's own posts or a user's log, and the tables beside them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import jaxod

_SUFFIXES = (".csv", ".jsonl", ".ndjson", ".parquet", ".tsv", ".xlsx")
_GRAPH_SUFFIXES = (".edgelist", ".gexf", ".gml", ".graphml", ".json")
_NOT_LOGS = ("agents", "edges", "journal", "opinions", "runs", "scores", "stances")


@dataclass(frozen=True)
class Source:
    """Posts, with `run, agent, time, text` at least. `run` is empty where the file has none.

    Attributes:
        records: the posts of a dataset folder, every field as stored; None for a user's log.
        tables: whichever of `edges`, `runs` and `stances` there are, and `files` their paths.
    """

    file: Path
    posts: pd.DataFrame
    records: pd.DataFrame | None
    tables: Mapping[str, pd.DataFrame]
    files: Mapping[str, Path]
    meta: Mapping[str, Any]


def read_source(
    path: Path, edges: Path | None, spelling: Mapping[str, Any], *, moving: bool
) -> Source:
    """Read a folder or a log. A dataset's graph is needed only when `moving` to another folder."""
    if not path.exists():
        raise jaxod.InputError(f"There is no {path}. Give a dataset folder, or a log of posts.")
    folder = path.parent if path.name == "posts.jsonl" else path
    meta = read_meta(folder) if folder.is_dir() else {}
    earlier = meta.get("scoring", {})
    written = earlier.get("files", [])
    file = _find_posts(path, earlier) if path.is_dir() else path

    def spelled(file: Path) -> Mapping[str, Any]:
        return {} if file.name in written else spelling

    posts = jaxod.read_table(
        file, required=["agent", "time", "text"], times=["time"], **spelled(file)
    )
    _require_filled(posts, file, ["run", "agent", "time"])
    records = _records(file) if _is_dataset(file, posts, meta) else None

    files = {name: found for name in _BESIDE if (found := _find_table(folder, name))}
    if edges:
        files["edges"] = edges
    elif records is not None and not moving:
        files.pop("edges", None)
    tables = {name: _BESIDE[name](found, spelled(found)) for name, found in files.items()}
    return Source(file, posts.assign(run=posts.get("run", "")), records, tables, files, meta)


def _is_dataset(file: Path, posts: pd.DataFrame, meta: Mapping[str, Any]) -> bool:
    """Whether `score` is ours to fill in. A log may have that column too, holding upvotes."""
    earlier = meta.get("scoring", {})
    if file.name != "posts.jsonl" or not {"post", "score"} <= set(posts):
        return False
    if earlier.get("log") == file.name and file.name not in earlier.get("files", []):
        return False
    return "format" in meta or bool((posts.score == "").all() and posts.time.min() == 0)


def _read_runs(file: Path, spelling: Mapping[str, Any]) -> pd.DataFrame:
    return jaxod.read_table(file, required=["run"], numbers=["steps"], **spelling)


def _read_stances(file: Path, spelling: Mapping[str, Any]) -> pd.DataFrame:
    columns = ["agent", "stance", "sentence"]
    stances = jaxod.read_table(file, required=columns, numbers=["stance"], **spelling)
    _require_filled(stances, file, ["run", "agent"])
    return stances


def _read_edges(file: Path, spelling: Mapping[str, Any]) -> pd.DataFrame:
    """A list of edges, which may have runs and steps, or else one graph in any other form."""
    try:
        return jaxod.read_table(file, required=["source", "target"], numbers=["weight"], **spelling)
    except jaxod.InputError as not_a_list:
        try:
            graph = jaxod.read_graph(file, **spelling)
        except jaxod.InputError as not_a_graph:
            raise (not_a_list if file.suffix.lower() in _SUFFIXES else not_a_graph) from None
    return pd.DataFrame(graph.edges(data="weight"), columns=["source", "target", "weight"])


_BESIDE = {"edges": _read_edges, "runs": _read_runs, "stances": _read_stances}


def read_meta(folder: Path) -> dict[str, Any]:
    """A folder's meta.json, or nothing."""
    meta = jaxod.read_meta(folder)
    if not isinstance(meta.get("scoring", {}), dict):
        raise jaxod.InputError(f"{folder / 'meta.json'} is not a jaxod dataset's. Rename it.")
    return meta


def _find_posts(folder: Path, earlier: Mapping[str, Any]) -> Path:
    if "log" in earlier and (folder / Path(earlier["log"]).name).is_file():
        return folder / Path(earlier["log"]).name
    logs = sorted(
        file
        for file in folder.iterdir()
        if (file.suffix.lower() in _SUFFIXES or file.name == "posts.json")
        and file.stem.lower() not in _NOT_LOGS
        and not file.name.startswith((".", "~$"))
    )
    logs = [file for file in logs if file.stem.lower() == "posts"] or logs
    if len(logs) == 1:
        return logs[0]
    if (folder / "posts.jsonl") in logs and (folder / "meta.json").exists():
        return folder / "posts.jsonl"
    if logs:
        names = ", ".join(file.name for file in logs[:5])
        raise jaxod.InputError(f"{folder} holds several tables ({names}). Name the log itself.")
    raise jaxod.InputError(
        f"{folder} has no posts.jsonl or posts.csv. "
        "If a simulation was interrupted, run its command again to finish it."
    )


def _find_table(folder: Path, name: str) -> Path | None:
    files = (folder / f"{name}{suffix}" for suffix in (*_SUFFIXES, *_GRAPH_SUFFIXES))
    return next((file for file in files if file.is_file()), None)


def _require_filled(table: pd.DataFrame, file: Path, columns: list[str]) -> None:
    for column in table.columns.intersection(columns):
        empty = table[column].isna() | (table[column] == "")
        if empty.any():
            raise jaxod.InputError(
                f"{file}, row {empty.idxmax()}: {column} is empty. Fill it in, or delete the row."
            )


def _records(file: Path) -> pd.DataFrame:
    """Every field with its type, to be written back; `read_table` has already vetted the file."""
    with file.open(encoding="utf-8-sig") as lines:
        records = {row: json.loads(line) for row, line in enumerate(lines, 1) if line.strip()}
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)
