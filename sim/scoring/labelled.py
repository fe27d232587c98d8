"""How well a scorer agrees with labelled texts."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

import jaxod
from sim.scorers.anchors import check_statement

CLEAR = 0.5  # a label of this size takes a side
MOST_GRADES = 7  # labels with more values than this are a continuum, not a ladder


@dataclass(frozen=True)
class Agreement:
    """A scorer against the labels of one statement. What cannot be computed is None.

    Attributes:
        auc: the chance that a text labelled 0.5 or more outscores one labelled −0.5 or less.
        spearman: the rank correlation of scores and labels, over all texts.
        means: the mean score at each label, where labels take at most seven values.
    """

    statement: str
    n: int
    auc: float | None
    spearman: float | None
    means: dict[float, float] | None


def read_labelled(path: str | PathLike[str], **spelling: Any) -> pd.DataFrame:
    """Read `statement, text, label`, leaving out, with a warning, rows with no text or no label."""
    columns = ["statement", "text", "label"]
    table = jaxod.read_table(path, required=columns, numbers=["label"], **spelling)[columns]
    for row, statement in table.statement.drop_duplicates().items():
        try:
            check_statement(statement)
        except jaxod.InputError as error:
            raise jaxod.InputError(f"{path}, row {row}: {error}") from None
    blank = table.label.isna() | (table.text.str.strip() == "")
    if blank.all():
        raise jaxod.InputError(f"{path} has no row with both a text and a label. Fill them in.")
    if blank.any():
        rows = f"{blank.sum():,} row{'s' * int(blank.sum() > 1)}"
        _warn(f"{path}: left out {rows} with no text or no label, from row {blank.idxmax()} on.")
    table = table[~blank]
    if table.label.min() > -CLEAR:
        _warn(
            f"{path} has no label of −{CLEAR} or less, so there is no AUC. "
            "Give texts that disagree a negative label, such as −1."
        )
    return table


def agreement(table: pd.DataFrame) -> list[Agreement]:
    """Compare the columns `score` and `label`, for each `statement` in order of appearance.

    >>> table = read_labelled("labelled.csv")
    >>> agreement(table.assign(score=score_texts(sim.scorers.load(), table)))
    """
    if unrated := int(table.score.isna().sum()):
        _warn(f"Left out {unrated:,} of {len(table):,} texts, which the judge would not rate.")
        table = table.dropna(subset="score")
    return [
        Agreement(
            statement,
            len(rows),
            auc(rows.label, rows.score),
            spearman(rows.label, rows.score),
            rows.groupby("label").score.mean().to_dict()
            if table.label.nunique() <= MOST_GRADES
            else None,
        )
        for statement, rows in table.groupby("statement", sort=False)
    ]


def auc(labels: pd.Series, scores: pd.Series) -> float | None:
    """The Mann-Whitney statistic over the clear labels, a tie counting as a half."""
    clear = labels.abs() >= CLEAR
    ranks, agrees = scores[clear].rank(), labels[clear] > 0
    pro, anti = int(agrees.sum()), int((~agrees).sum())
    return float(ranks[agrees].sum() - pro * (pro + 1) / 2) / (pro * anti) if pro and anti else None


def spearman(first: pd.Series, second: pd.Series) -> float | None:
    """The correlation of ranks, or None where either side is constant."""
    if first.nunique() < 2 or second.nunique() < 2:
        return None
    return float(first.rank().corr(second.rank()))


def _warn(message: str) -> None:
    warnings.warn(message, jaxod.DataWarning, stacklevel=3)
