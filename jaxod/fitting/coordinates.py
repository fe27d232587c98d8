"""A model's parameters as one vector, and its declared constraints as a region."""

from __future__ import annotations

from dataclasses import dataclass, fields
from math import prod
from numbers import Real
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from jaxod.data.errors import InputError, quote
from jaxod.models.constraints import Constraint, Interval, Positive, Simplex
from jaxod.models.model import Model
from jaxod.solvers.quadratic import Region

PARAMETER_LIMIT = 200
TINY = 1e-9
"""The least that a positive parameter may be."""


@dataclass(frozen=True)
class Layout:
    """Where each field lies in the vector. Models of one class and shape have equal layouts."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]

    def model(self, point: Float[Array | np.ndarray, " coordinate"]) -> Any:
        """The model at a point, in NumPy for a NumPy point. Further coordinates are ignored."""
        leaves, first = [], 0
        for shape in self.shapes:
            leaves.append(point[first : first + prod(shape)].reshape(shape)[()])
            first += prod(shape)
        return jax.tree.unflatten(self.structure, leaves)


def coordinates(model: Model) -> tuple[Layout, Region, Float[np.ndarray, " coordinate"]]:
    """The model's layout, its region, and its own point, moved into the region if need be."""
    title, values = type(model).__name__, _parameters(model)
    point = np.concatenate([value.ravel() for value in values.values()])
    parts = np.split(np.arange(len(point)), np.cumsum([v.size for v in values.values()])[:-1])
    place = {name: at.reshape(values[name].shape) for name, at in zip(values, parts, strict=True)}
    low, high = np.full(len(point), -np.inf), np.full(len(point), np.inf)
    simplices = []
    for constraint in _constraints(model, values):
        if isinstance(constraint, Simplex):
            members = _members(title, constraint, place)
            simplices += [tuple(row) for row in members.tolist()]
            low[members], point[members] = 0, np.maximum(point[members], 0)
            point[members] += point[members].sum(axis=1, keepdims=True) == 0
            point[members] /= point[members].sum(axis=1, keepdims=True)
        elif isinstance(constraint, Interval):
            ends = constraint.low, constraint.high
            if not (all(isinstance(end, Real) for end in ends) and ends[0] <= ends[1]):
                raise InputError(
                    f"{title} declares {constraint}. Give two numbers, the lower first."
                )
            low[place[constraint.name]], high[place[constraint.name]] = ends
        else:
            low[place[constraint.name]] = TINY
    arrays = eqx.tree_at(lambda m: [getattr(m, name) for name in values], model, [*values.values()])
    layout = Layout(jax.tree.structure(arrays), tuple(value.shape for value in values.values()))
    return layout, Region(low, high, tuple(simplices)), np.clip(point, low, high)


def scatter(
    region: Region, point: Float[np.ndarray, " coordinate"], count: int, rng: np.random.Generator
) -> Float[np.ndarray, "start coordinate"]:
    """The point, and then random points of the region that lie ever further from it."""
    shape, width = (count, len(point)), region.high - region.low
    around = point * rng.lognormal(0, 1.5, shape) + rng.normal(size=shape) * (abs(point) <= TINY)
    around *= np.where(region.low < 0, rng.choice([-1, 1], shape), 1)
    within = region.low + rng.random(shape) * np.where(width < np.inf, width, 0)
    far = np.where(width < np.inf, within, np.clip(around, region.low, region.high))
    for members in map(list, region.simplices):
        weights = rng.exponential(size=(count, len(members))) * (region.high[members] > 0)
        far[:, members] = weights / weights.sum(axis=1, keepdims=True)
    return point + np.linspace(0, 1, count)[:, None] * (far - point)


def _parameters(model: Model) -> dict[str, np.ndarray]:
    title, values = type(model).__name__, {}
    for field in fields(model):
        if field.name == "constraints":
            raise InputError(
                f"{title}.constraints has a type annotation, which makes it a parameter. "
                "Write `constraints = (...)` without one."
            )
        if field.metadata.get("static"):
            continue
        given = getattr(model, field.name)
        try:
            value = np.asarray(given)
        except ValueError:
            value = np.array(None)
        if value.dtype.kind not in "fiu" or not value.size or not np.isfinite(value).all():
            raise InputError(
                f"{title}.{field.name} is {quote(given)}, but a parameter is a finite number or an "
                "array of them. Mark a fixed setting with equinox.field(static=True)."
            )
        values[field.name] = value.astype(float)
    size = sum(value.size for value in values.values())
    if not size:
        raise InputError(f"{title} has no parameters. Annotate each, as in `rate: float = 0.5`.")
    if size > PARAMETER_LIMIT:
        raise InputError(
            f"{title} has {size:,} parameters, and a gradient fit takes at most {PARAMETER_LIMIT}. "
            "Let agents of one kind share theirs."
        )
    return values


def _constraints(model: Model, values: dict[str, np.ndarray]) -> list[Constraint]:
    title, seen = type(model).__name__, set()
    if not isinstance(model.constraints, list | tuple):
        raise InputError(
            f"{title}.constraints must be a tuple. A single constraint needs a comma after it, as "
            'in `constraints = (jaxod.Positive("rate"),)`.'
        )
    for constraint in model.constraints:
        if not isinstance(constraint, Simplex | Interval | Positive):
            raise InputError(
                f"{title}.constraints holds {quote(constraint)}. Give a tuple of jaxod.Simplex, "
                "jaxod.Interval and jaxod.Positive."
            )
        names = (
            (constraint.names or ("",)) if isinstance(constraint, Simplex) else [constraint.name]
        )
        for name in names:
            if not isinstance(name, str) or name not in values:
                raise InputError(
                    f"{title} constrains {quote(name)}, which is none of its parameters: "
                    f"{', '.join(values)}. A parameter needs an annotation, such as `: float`."
                )
            if name in seen:
                raise InputError(f"{title} constrains {quote(name)} twice. Keep one constraint.")
            seen.add(name)
    return list(model.constraints)


def _members(title: str, simplex: Simplex, place: dict[str, np.ndarray]) -> np.ndarray:
    """The coordinates that add up to one, a row for each sum."""
    parts = [place[name] for name in simplex.names]
    if len({part.shape for part in parts}) > 1:
        shapes = ", ".join(f"{name} {place[name].shape}" for name in simplex.names)
        raise InputError(f"The parameters of a Simplex need one shape, but {title} has {shapes}.")
    members = np.stack(parts, axis=-1) if len(parts) > 1 else parts[0]
    if not members.ndim:
        raise InputError(
            f"{title} has a Simplex of the single number {quote(simplex.names[0])}, which could "
            "only be 1. Name the other weights too, or use an Interval."
        )
    return members.reshape(-1, members.shape[-1])
