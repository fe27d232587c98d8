"""A DataFrame whose text is still text in a spreadsheet, in LaTeX and in a notebook."""

from __future__ import annotations

import re
from collections.abc import Callable
from os import PathLike
from typing import Any

import pandas as pd

from jaxod.files.writing import disarm, replacing
from jaxod.results.notation import latex_number
from jaxod.results.passages import AS_TEXT

SYMBOLS = {
    "lambda_self": r"$\lambda_\mathrm{self}$",
    "lambda_neigh": r"$\lambda_\mathrm{neigh}$",
    "lambda_0": r"$\lambda_0$",
    "lambda_b": r"$\lambda_b$",
    "b": "$b$",
    "gamma": r"$\gamma$",
    "social_ratio": r"$\lambda_\mathrm{neigh}/(\lambda_b|b|)$",
}

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {sign: f"{{{sign}}}" for sign in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


class Table(pd.DataFrame):
    """An ordinary DataFrame, whose `to_csv` and `to_latex` are safe for any label or post.

    Example:
        jaxod.tables.profiles(comparison).to_latex("profiles.tex", caption="Fitted weights")
    """

    @property
    def _constructor(self) -> type[Table]:
        return Table

    def to_csv(self, path_or_buf: Any = None, **options: Any) -> str | None:
        """As in pandas. Text that a spreadsheet would run as a formula gets an apostrophe."""
        # The csv module quotes only the line breaks that it writes.
        options = {"index": self._labelled, "lineterminator": "\r\n"} | options
        safe = self._mapped(options.pop("columns", None), disarm, disarm)
        return _written(safe.to_csv, path_or_buf, options)

    def to_latex(self, buf: Any = None, **options: Any) -> str | None:
        """As in pandas, for the booktabs package. Text is escaped, and parameters are symbols."""
        columns = options.pop("columns", None)
        safe = self._mapped(columns, _escaped, lambda name: SYMBOLS.get(name) or _escaped(name))
        usual = {"index": self._labelled, "na_rep": "", "float_format": latex_number}
        return _written(safe.to_latex, buf, usual | options | {"escape": False})

    def _repr_html_(self) -> str | None:
        html = super()._repr_html_()
        return html and AS_TEXT.format(html)

    @property
    def _labelled(self) -> bool:
        """Whether the index holds more than the numbers of the rows."""
        return any(self.index.names) or not pd.api.types.is_integer_dtype(self.index)

    def _mapped(self, columns: Any, cell: Callable, heading: Callable) -> pd.DataFrame:
        plain = pd.DataFrame(self if columns is None else self[list(columns)])
        plain = plain.map(cell).rename(index=cell, columns=heading)
        return plain.rename_axis(index=heading, columns=heading)


def _written(write: Callable[..., str | None], target: Any, options: dict[str, Any]) -> str | None:
    if not isinstance(target, str | PathLike) or options.get("mode", "w") != "w":
        return write(target, **options)
    with replacing(target) as draft:
        return write(draft, **options)


def _escaped(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", cell).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", line)
