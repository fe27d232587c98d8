"""Searching for the best few of many, where slopes make a shortlist and trials decide."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Subset = tuple[Any, ...]

BEAM, SHORTLIST, PASSES, ROUNDS = 6, 96, 4, 4


def best_subset(
    size: int,
    propose: Callable[[Sequence[Subset], int], Sequence[Sequence[Any]]],
    values: Callable[[Sequence[Subset]], Sequence[float] | np.ndarray],
    trials: int,
) -> Subset:
    """A subset of up to `size` members with a high value: a beam search, and then exchanges.

    Args:
        propose: for each of some subsets, so many further members, the most promising first.
        values: the exact value of each of some subsets; NaN is the worst.
        trials: how many subsets may be valued in a round. With 1 the proposals alone decide, and
            are made `ROUNDS` times.
    """
    if trials == 1:
        chosen: Subset = ()
        for part in np.array_split(range(size), min(size, ROUNDS)):
            chosen += tuple(propose([chosen], len(part))[0])
        return chosen
    known: dict[frozenset, float] = {}

    def extended(subsets: Sequence[Subset]) -> list[Subset]:
        width = min(max(trials // len(subsets), 2), SHORTLIST)
        lists = zip(subsets, propose(subsets, width), strict=True)
        longer = {frozenset((*own, new)): (*own, new) for own, more in lists for new in more}
        if fresh := [key for key in longer if key not in known]:
            found = np.nan_to_num(values([longer[key] for key in fresh]), nan=-np.inf)
            known.update(zip(fresh, found, strict=True))
        return [longer[key] for key in sorted(longer, key=lambda key: -known[key])]

    beam: list[Subset] = [()]
    for _ in range(size):
        if not (longer := extended(beam)):
            return beam[0]
        beam = longer[: min(BEAM, max(trials // 32, 1))]
    best = beam[0]
    for _ in range(PASSES * (1 < size <= trials // 2)):
        other = extended([best[:at] + best[at + 1 :] for at in range(size)])[0]
        if known[frozenset(other)] <= known[frozenset(best)] + 1e-12:
            break
        best = other
    return best
