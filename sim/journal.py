"""The append-only record of every generation, from which a simulation resumes.

The first line holds the settings; each later line is an `Entry`.
"""

import contextlib
import dataclasses
import json
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import pydantic

import jaxod
from sim.prompts import Stage

FORMAT = 1
NAME = "journal.jsonl"
_OPAQUE = {"prompts": "the prompts differ", "schedule": "the graphs or the schedule differ"}


@dataclasses.dataclass(frozen=True)
class Entry:
    """One generation. An unusable one has no `text`, and keeps its `problem` and `raw` answer."""

    run: str
    post: int
    stage: Stage
    text: str | None
    problem: str | None = None
    raw: str | None = None
    cut: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0


_ENTRY = pydantic.TypeAdapter(Entry)


class Journal:
    """The journal of a folder as it stands. Only `writing` gives one that may be appended to."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.path = folder / NAME
        self.id = uuid.uuid4().hex
        self.entries: list[Entry] = []
        self._size = 0
        if self.path.exists():
            self._read(settings)
        if not self.entries:
            _refuse_if_dataset(folder)

    @classmethod
    @contextlib.contextmanager
    def writing(cls, folder: Path, settings: dict[str, Any]) -> Iterator["Journal"]:
        """The journal, held against other writers until the block ends or the process dies."""
        with contextlib.ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(folder / ".journal.lock", timeout=0))
                journal = cls(folder, settings)
                journal.path.touch()
                os.truncate(journal.path, journal._size)
            except filelock.Timeout:
                raise jaxod.InputError(
                    f"Another process is writing to {folder}. Wait, or choose another folder."
                ) from None
            except OSError as error:
                raise jaxod.InputError(f"Cannot write to {folder}: {error.strerror}.") from None
            if not journal.entries:
                journal._write([{"format": FORMAT, "id": journal.id, "settings": settings}])
            yield journal

    def append(self, entries: Sequence[Entry]) -> None:
        """Put entries on the disk, for good, before anything is built on them."""
        self._write([dataclasses.asdict(entry) for entry in entries])
        self.entries.extend(entries)

    def _write(self, records: list[dict[str, Any]]) -> None:
        try:
            with self.path.open("ab") as file:
                file.write("".join(f"{json.dumps(record)}\n" for record in records).encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise jaxod.InputError(
                f"Cannot write to {self.path}: {error.strerror}. What is there is safe: "
                "put that right, and the same command resumes."
            ) from None

    def _read(self, settings: dict[str, Any]) -> None:
        *lines, _torn = self.path.read_bytes().split(b"\n")
        if len(lines) < 2:  # nothing was generated, so nothing binds the folder to its settings
            return
        number = 1
        try:
            header = json.loads(lines[0])
            if header["format"] > FORMAT:
                raise jaxod.InputError(
                    f"{self.path} has format {header['format']}, and this version of jaxod reads "
                    f"format {FORMAT}. Upgrade jaxod."
                )
            self.id, before = header["id"], header["settings"]
            for line in lines[1:]:
                number += 1
                self.entries.append(_ENTRY.validate_python(json.loads(line)))
        except jaxod.InputError:
            raise
        except (ValueError, KeyError, TypeError):
            raise jaxod.InputError(
                f"{self.path}, line {number}, is damaged. Delete that line and all after it "
                "to resume from there."
            ) from None
        if change := next(_changes(before, settings), None):
            raise jaxod.InputError(
                f"{self.path.parent} was started with other settings: {change}. "
                "Restore them to resume, or choose another folder."
            )
        self._size = sum(len(line) + 1 for line in lines)


def _refuse_if_dataset(folder: Path) -> None:
    for table in ("opinions", "edges", "runs", "posts", "meta"):
        for path in folder.glob(f"{table}.*"):
            raise jaxod.InputError(
                f"{folder} already holds {path.name}, and no journal to resume from. "
                "Choose another folder, so that nothing is overwritten."
            )


def _changes(before: Any, now: Any, where: str = "") -> Iterator[str]:
    if where in _OPAQUE and before != now:
        yield _OPAQUE[where]
    elif isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _changes(before.get(key), now.get(key), key)
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for old, new in zip(before, now, strict=True):
            yield from _changes(old, new, where)
    elif before != now:
        yield f"{where} was {before!r:.80} and is now {now!r:.80}"
