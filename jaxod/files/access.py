"""Opening a file: the limits of size, the encoding, and what to say when either fails."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxod.data.errors import InputError, quote

MAX_CSV_BYTES = 2 * 10**9
MAX_PARQUET_ROWS = 60 * 10**6
MAX_EXCEL_BYTES = 100 * 10**6
MAX_OTHER_BYTES = 500 * 10**6


@contextmanager
def opening(path: Path, encoding: str, limit: float = MAX_OTHER_BYTES) -> Iterator[str]:
    """Check a file, yield the codec to read it with, and explain a failure to read it."""
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)
    except LookupError:
        raise InputError(f"Unknown --encoding {quote(encoding)}. Try cp1252 or utf-16.") from None
    try:
        size = path.stat().st_size
        if size == 0 and path.is_file():
            raise InputError(f"{path} is empty. Save or export it again.")
        if size > limit:
            raise InputError(
                f"{path} has {size / 1e6:,.0f} MB, and the limit for its format is "
                f"{limit / 1e6:,.0f} MB. Save it as Parquet, or split it."
            )
        yield "utf-8-sig" if codec == "utf-8" else codec
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 (Excel's CSV) or --encoding utf-16."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def read_json(path: Path, encoding: str = "utf-8") -> object:
    with opening(path, encoding) as codec:
        return parse_json(path.read_text(codec), path)


def parse_json(text: str, path: Path, line: int = 1) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {line + error.lineno - 1}: not valid JSON near "
            f"{quote(text[max(error.pos - 20, 0) : error.pos + 20])} ({error.msg}). "
            "Mend it, or export the file again."
        ) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {line}: {error}. Export the file again.") from None
