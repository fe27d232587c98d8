"""What a scorer's name means: `KIND`, `KIND:MODEL`, or several of those joined by `+`."""

from __future__ import annotations

import os
import re
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import jaxod
from sim import backends
from sim.settings import LLM

if TYPE_CHECKING:
    from sim.scorers.scorer import Scorer


class Kind(NamedTuple):
    """A way to score: its instrument in this package, its default model, and what it needs."""

    instrument: str
    model: str
    libraries: list[str]
    extra: str
    settings: tuple[str, ...] = ("dtype",)
    calibrated: bool = True


_LOCAL = Kind(
    "sentences.LocalEmbedding",
    "sentence-transformers/all-mpnet-base-v2",
    ["sentence_transformers"],
    "llm",
)
_OPENAI = Kind(
    "remote.OpenAIEmbedding",
    "text-embedding-3-small",
    ["httpx", "tenacity"],
    "servers",
    ("base_url", "timeout"),
)
_JUDGE = Kind("judge.Judge", "", [], "", tuple(LLM.model_fields.keys() - {"name", "label"}))
KINDS = {
    "entailment": Kind(
        "entailment.Entailment", "cross-encoder/nli-deberta-v3-base", ["torch"], "llm"
    ),
    "embedding": _LOCAL,
    "embedding-raw": _LOCAL._replace(calibrated=False),
    "openai": _OPENAI,
    "openai-raw": _OPENAI._replace(calibrated=False),
    "judge": _JUDGE,
}
DEFAULT = "entailment"


def check(name: str, **setup: Any) -> None:
    """Raise `InputError` for an unknown scorer or setting, or a missing extra or key.

    Loads nothing.
    """
    kinds = _parse(name)
    for key in sorted(setup.keys() - {key for kind in kinds for key in kind.settings}):
        raise jaxod.InputError(f"The scorer {name!r} has no setting {key}. Leave it out.")
    for kind in kinds:
        backends.require(f"The scorer {name!r}", kind.libraries, kind.extra)
        remote = kind.instrument == _OPENAI.instrument
        if kind.instrument == _JUDGE.instrument:
            llm = _judge(kind.model, setup)
            backends.check(llm)
            remote = llm.backend == "openai"
        else:  # the same keys, with the same limits, as an LLM has
            own = _taken(kind, setup) | {"backend": "openai" if remote else "transformers"}
            LLM.checked({"name": kind.model, **own}, "The scorer")
        if remote and not (
            setup.get("base_url") or os.getenv("OPENAI_API_KEY") or os.getenv("OPENAI_BASE_URL")
        ):
            raise jaxod.InputError(
                f"The scorer {name!r} needs a key in OPENAI_API_KEY, "
                "or the address of your own server in OPENAI_BASE_URL."
            )


def load(name: str = DEFAULT, **setup: Any) -> Scorer:
    """The scorer of that name. `setup` has a local model's `dtype`, or a judge's keys as an LLM.

    >>> load("entailment")("Cats are liquid.", ["Nonsense.", "They clearly are."])  # doctest: +SKIP
    >>> load("judge:gemma3:12b", backend="ollama")  # doctest: +SKIP
    """
    from sim.scorers.judge import Judge
    from sim.scorers.scorer import Part, Scorer

    check(name, **setup)
    parts: list[Part | Judge] = []
    for kind in _parse(name):
        if kind.instrument == _JUDGE.instrument:
            parts.append(Judge(_judge(kind.model, setup)))
        else:
            module, instrument = kind.instrument.split(".")
            build = getattr(import_module(f"sim.scorers.{module}"), instrument)
            parts.append(Part(build(kind.model, **_taken(kind, setup)), kind.calibrated))
    return Scorer(name, tuple(parts))


def judge_of(name: str) -> str | None:
    """The model that a scorer asks as a judge, if any."""
    return next((kind.model for kind in _parse(name) if kind.instrument == _JUDGE.instrument), None)


def _taken(kind: Kind, setup: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in setup.items() if key in kind.settings}


def _judge(model: str, setup: dict[str, Any]) -> LLM:
    table = {"name": model, "temperature": 0.0, "top_p": 1.0, "max_tokens": 16, **setup}
    if table.get("backend", "transformers") == "transformers":
        table.setdefault("dtype", "float32")  # on a GPU too, so that scores agree across machines
    return LLM.checked(table, "The judge")


def _parse(name: str) -> list[Kind]:
    kinds: list[Kind] = []
    # A model's folder may hold a plus sign, so only one that comes before a kind divides.
    for part in re.split(rf"\+(?=(?:{'|'.join(KINDS)})(?:[:+]|$))", name):
        kind, _, model = part.partition(":")
        if kind not in KINDS:
            raise jaxod.InputError(
                f"There is no scorer {part!r}. Choose from {', '.join(KINDS)}. "
                "Name another model as in entailment:MODEL, and average scorers with +."
            )
        if kind == "judge" and (not model or any(k.instrument == _JUDGE.instrument for k in kinds)):
            raise jaxod.InputError("Name one model as the judge, as in judge:gemma3:12b.")
        kinds.append(KINDS[kind]._replace(model=model) if model else KINDS[kind])
    return kinds
