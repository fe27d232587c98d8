"""Score a table of texts, each against its own statement."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from jaxtyping import Float

    from sim.scorers.scorer import Scorer


def score_texts(
    scorer: Scorer, table: pd.DataFrame, progress: Callable[[int, int], None] | None = None
) -> Float[np.ndarray, " row"]:
    """The score of each row of `statement, text`; NaN where it has no text."""
    texts = table.text.fillna("").astype(str).str.strip().str.normalize("NFC")
    done, total = 0, int((texts != "").sum())

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    advance(0)
    scores = np.full(len(table), np.nan)
    for statement, rows in table.groupby("statement", sort=False).indices.items():
        scores[rows] = scorer(statement, texts.iloc[rows].tolist(), advance)
    return scores
