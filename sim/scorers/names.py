"""What a scorer's name means: `KIND`, `KIND:MODEL`, or several of those joined by `+`."""

from __future__ import annotations

import os
import re
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

import jaxod

if TYPE_CHECKING:
    from sim.scorers.scorer import Scorer


class Kind(NamedTuple):
    """A way to score: its instrument in this package, its default model, and what it needs."""

    instrument: str
    model: str
    library: str
    extra: str
    calibrated: bool = True


_LOCAL = Kind(
    "embedding.LocalEmbedding",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence_transformers",
    "llm",
)
_OPENAI = Kind("embedding.OpenAIEmbedding", "text-embedding-3-small", "openai", "servers")
KINDS = {
    "entailment": Kind(
        "entailment.Entailment", "cross-encoder/nli-deberta-v3-base", "torch", "llm"
    ),
    "embedding": _LOCAL,
    "embedding-raw": _LOCAL._replace(calibrated=False),
    "openai": _OPENAI,
    "openai-raw": _OPENAI._replace(calibrated=False),
}
DEFAULT = "entailment"


def check(name: str) -> None:
    """Raise `InputError` for an unknown scorer, a missing extra or a missing key. Loads nothing."""
    for kind in _parse(name):
        if find_spec(kind.library) is None:
            raise jaxod.InputError(
                f"The scorer {name!r} needs {kind.library}. "
                f'In the clone of jaxod, run: pip install ".[{kind.extra}]"'
            )
        if kind.library == "openai" and not (
            os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL")
        ):
            raise jaxod.InputError(
                f"The scorer {name!r} needs a key in OPENAI_API_KEY, "
                "or the address of your own server in OPENAI_BASE_URL."
            )


def load(name: str = DEFAULT) -> Scorer:
    """The scorer of that name, with its models in memory.

    >>> load("entailment")("Cats are liquid.", ["Nonsense.", "They clearly are."])  # doctest: +SKIP
    """
    from sim.scorers.scorer import Part, Scorer

    check(name)
    parts = []
    for kind in _parse(name):
        module, instrument = kind.instrument.split(".")
        build = getattr(import_module(f"sim.scorers.{module}"), instrument)
        parts.append(Part(build(kind.model), kind.calibrated))
    return Scorer(name, tuple(parts))


def _parse(name: str) -> list[Kind]:
    kinds = []
    # A model's folder may hold a plus sign, so only one that comes before a kind divides.
    for part in re.split(rf"\+(?=(?:{'|'.join(KINDS)})(?:[:+]|$))", name):
        kind, _, model = part.partition(":")
        if kind not in KINDS:
            raise jaxod.InputError(
                f"There is no scorer {part!r}. Choose from {', '.join(KINDS)}. "
                "Name another model as in entailment:MODEL, and average scorers with +."
            )
        kinds.append(KINDS[kind]._replace(model=model) if model else KINDS[kind])
    return kinds
