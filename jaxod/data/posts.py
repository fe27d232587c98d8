"""A run's table of posts, which can be read like any pandas table but not changed."""

from __future__ import annotations

from typing import Any, NoReturn

import pandas as pd


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise ValueError("A dataset's posts are read-only. Change a copy: posts.copy().")


class _Lookup:
    """`loc` and its kin, without assignment."""

    def __init__(self, indexer: Any) -> None:
        self._indexer = indexer

    def __getitem__(self, key: Any) -> Any:
        return self._indexer[key]

    def __call__(self, axis: Any = None) -> _Lookup:
        return _Lookup(self._indexer(axis))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._indexer, name)

    __setitem__ = _refuse


def _lookup(name: str) -> property:
    return property(lambda posts: _Lookup(getattr(pd.DataFrame, name).fget(posts)))


class PostTable(pd.DataFrame):
    """Whatever is derived from it, a copy included, is an ordinary `DataFrame`."""

    __setitem__ = __delitem__ = insert = _update_inplace = _refuse
    loc, iloc, at, iat = map(_lookup, ("loc", "iloc", "at", "iat"))
