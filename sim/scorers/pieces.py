"""Divide a text that is too long for a model, so that all of it is read."""

import re
from collections.abc import Callable

_BOUNDARIES = (re.compile(r"[.!?]\s+|[。！？\n]"), re.compile(r"\s+"))


def pieces(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Halve a text until every piece fits: between sentences, else words, else characters.

    >>> pieces("One two. Three four. Five.", lambda piece: len(piece) < 20)
    ['One two.', 'Three four. Five.']
    """
    text = text.strip()
    if len(text) < 2 or fits(text):
        return [text]
    cut = _middle(text)
    return pieces(text[:cut], fits) + pieces(text[cut:], fits)


def _middle(text: str) -> int:
    half = len(text) // 2
    for boundary in _BOUNDARIES:
        # Cuts near either end would leave scraps, and recurse too deep on a very long text.
        cuts = [m.end() for m in boundary.finditer(text) if abs(m.end() - half) < 0.8 * half]
        if cuts:
            return min(cuts, key=lambda cut: abs(cut - half))
    return half
