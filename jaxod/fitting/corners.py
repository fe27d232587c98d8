"""The paper's family as a simplex.

Write λ_b·b = u − v with λ_b = u + v. A prediction is then a weighted mean of five corners:
the agent's own opinion, its neighbours', its first, +1 and −1.
"""

import numpy as np
from jaxtyping import Bool, Float

from jaxod.models.profile import LAMBDAS, NEGLIGIBLE, TERMS, Profile

CORNERS = (*LAMBDAS, "lambda_b")
"""The parameter that each corner's weight goes to."""


def free_corners(model: str) -> Bool[np.ndarray, " corner"]:
    """The corners that a named model may give weight to."""
    return np.array([name in TERMS[model] for name in CORNERS])


def to_profile(
    weights: Float[np.ndarray, "... corner"], gamma: Float[np.ndarray, "..."]
) -> Profile:
    """The parameters that weights on the corners stand for."""
    own, neighbours, initial, up, down = np.moveaxis(weights, -1, 0)
    bias = up + down
    return Profile(own, neighbours, initial, bias, (up - down) / np.where(bias > 0, bias, 1), gamma)


def unidentified(
    model: str,
    params: Profile,
    gram: Float[np.ndarray, "corner corner"],
    curve: Float[np.ndarray, " gamma"] | None = None,
) -> tuple[str, ...]:
    """The model's free parameters that can change without changing any prediction.

    `gram` is that of the corners' residuals at the optimum, and `curve` the loss at each γ.
    """
    free, values = free_corners(model), params.summary()
    # Directions d with Σd = 0 and dᵀGd = 0, after scaling each corner's residual to length one.
    gram = gram[np.ix_(free, free)]
    gram = gram + gram.diagonal().min() + 1e-13 * gram.trace() + 1e-100
    length = np.sqrt(gram.diagonal())
    strength, directions = np.linalg.eigh(gram / np.outer(length, length))
    flat = directions[:, strength < 1e-11]
    loose = set(np.array(CORNERS)[free][np.linalg.norm(flat, axis=1) > 1e-5].tolist())
    if "lambda_b" in loose or values["lambda_b"] < NEGLIGIBLE:
        loose.add("b")
    level = curve is not None and np.ptp(curve) <= 1e-11 * gram[0, 0]
    if level or values["lambda_neigh"] < NEGLIGIBLE:
        loose.add("gamma")
    return tuple(name for name in TERMS[model] if name in loose)
