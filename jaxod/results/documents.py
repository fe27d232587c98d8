"""Strict JSON with a format version: what `--json` prints, and `--out` writes."""

import json
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from jaxod.files.writing import replacing

FORMAT = 1


def to_json(document: Mapping[str, Any]) -> str:
    """The document as text, in which NaN and infinity are null."""
    return json.dumps(_plain({"format": FORMAT, **document}), indent=1, allow_nan=False)


def write_json(path: str | PathLike[str], document: Mapping[str, Any]) -> None:
    """Replace the file with the document, whole or not at all."""
    text = to_json(document)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
