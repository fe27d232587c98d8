"""`rollout` and `latent` on 100 studies of the paper's size: `fit_many` against a loop of `fit`."""

import json

from timing import require_same, study, timed

import jaxod

STUDIES, ROUNDS = 100, 5


def race(method: str) -> dict[str, float]:
    """Seconds for each way. They take turns, a fifth of the studies at a time."""
    seconds = {"many": 0.0, "loop": 0.0}
    jaxod.fit(study(STUDIES), method=method)
    for first in range(ROUNDS):
        studies = [study(seed) for seed in range(first, STUDIES, ROUNDS)]
        many, ours = timed(lambda some: jaxod.fit_many(some, method=method), studies)
        loop, theirs = timed(lambda some: [jaxod.fit(s, method=method) for s in some], studies)
        for one, other in zip(ours, theirs, strict=True):
            require_same(one.sse, other.sse)
        seconds = {"many": seconds["many"] + many, "loop": seconds["loop"] + loop}
    return seconds


def measure() -> dict[str, dict[str, float]]:
    return {method: race(method) for method in ("rollout", "latent")}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
