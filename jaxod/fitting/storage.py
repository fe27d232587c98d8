"""Fits as JSON: the record that `--json` prints, and the saved file that loads again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from jaxod.data.errors import InputError
from jaxod.files.writing import replacing
from jaxod.fitting.result import Errors, Fit, GammaCurve, Restarts
from jaxod.models.model import Model

FORMAT = 1


def record(fit: Fit) -> dict[str, Any]:
    """What a reader of the results needs to know about a fit."""
    entry: dict[str, Any] = {
        "group": fit.group,
        "model": fit.model,
        "weights": fit.weights,
        "method": fit.method,
        "params": fit.values,
        "derived": fit.derived,
        "converged": fit.converged,
        "unidentified": fit.unidentified,
        "train": {"sse": fit.sse, "mse": fit.mse, "n": fit.n},
        "test": fit.test and fit.test.means(),
        "test_sd": fit.test and fit.test.deviations(),
        "noise": fit.noise,
        "notes": fit.notes,
    }
    optional = {
        "W": getattr(fit.params, "W", None) if fit.weights == "full" else None,
        "agents": fit.agents or None,
        "restarts": fit.restarts and fit.restarts._asdict(),
        "intervals": fit.intervals,
        "placebo": None if fit.placebo is None else {"p": fit.placebo},
        "forecast": fit.forecast and fit.forecast.means(),
        "coverage": fit.forecast and fit.forecast.coverage,
    }
    return entry | {key: value for key, value in optional.items() if value is not None}


def to_json(document: Mapping[str, Any]) -> str:
    """Strict JSON with the format's version: NaN and infinity become null."""
    return json.dumps(_plain({"format": FORMAT, **document}), indent=1, allow_nan=False)


def save_fits(path: str | PathLike[str], fits: Sequence[Fit], **more: Any) -> None:
    """Write each fit's record, and beside it the rest of its state."""
    text = to_json({"fits": [record(fit) | {"state": _state(fit)} for fit in fits], **more})
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def load_fits(path: str | PathLike[str]) -> list[Fit]:
    """The fits in a file written by `--out` or by `save`. Define a model of your own first.

    Example:
        for fit in jaxod.load_fits("fits.json"):
            print(fit)
    """
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] > FORMAT:
            raise InputError(
                f"{path} has format {document['format']}, and this jaxod reads up to {FORMAT}. "
                "Upgrade jaxod."
            )
        return [_fit(entry) for entry in document["fits"]]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a saved fit. Make one with `jaxod fit DATA --out FILE.json`."
        ) from error


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _state(fit: Fit) -> dict[str, Any]:
    return {
        "class": type(fit.params).__name__,
        "fields": {field.name: getattr(fit.params, field.name) for field in fields(fit.params)},
        "kinds": fit.kinds,
        "scale": fit.scale,
        "log": fit.log,
        "gamma_curve": fit.gamma_curve,
        "test": fit.test and vars(fit.test),
        "forecast": fit.forecast and vars(fit.forecast),
        "draws": fit.draws,
    }


def _fit(entry: dict[str, Any]) -> Fit:
    state, intervals = entry["state"], entry.get("intervals")
    return Fit(
        **{
            key: entry[key] for key in ("model", "weights", "method", "converged", "noise", "group")
        },
        params=_model(state["class"], state["fields"]),
        sse=entry["train"]["sse"],
        n=entry["train"]["n"],
        unidentified=tuple(entry["unidentified"]),
        gamma_curve=state["gamma_curve"] and GammaCurve(*np.array(state["gamma_curve"], float)),
        restarts=entry.get("restarts") and Restarts(**entry["restarts"]),
        agents=tuple(entry.get("agents", ())),
        kinds=tuple(state["kinds"]),
        scale=state["scale"] and tuple(state["scale"]),
        log=state["log"],
        test=state["test"] and _errors(**state["test"]),
        forecast=state["forecast"] and _errors(**state["forecast"]),
        intervals=intervals and {name: tuple(ends) for name, ends in _arrays(intervals).items()},
        draws=state["draws"] and _arrays(state["draws"]),
        placebo=entry.get("placebo", {}).get("p"),
        notes=tuple(entry["notes"]),
    )


def _arrays(lists: Mapping[str, list]) -> dict[str, np.ndarray]:
    return {name: np.array(values, float) for name, values in lists.items()}


def _errors(mse: float | None, runs: list[str], by_run: dict, coverage: float | None) -> Errors:
    return Errors(np.nan if mse is None else mse, tuple(runs), _arrays(by_run), coverage)


def _model(name: str, values: dict[str, Any]) -> Model:
    """Rebuild a model from a class that the program has defined. A file imports nothing."""
    from jaxod.models import extras, full  # noqa: F401  (they define models that it may name)

    kinds = [kind for kind in _descendants(Model) if kind.__name__ == name]
    if not kinds:
        raise InputError(
            f"The fit is of the model {name!r}. Load it in Python, after defining that class."
        )
    model = object.__new__(kinds[-1])
    for field in fields(model):
        value = values[field.name]
        if not field.metadata.get("static"):
            value = np.array(value)[()]
        object.__setattr__(model, field.name, tuple(value) if isinstance(value, list) else value)
    return model


def _descendants(kind: Any) -> Iterator[type[Model]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
