"""`--method instruments` on one large network: the table of docs/estimators.md."""

import numpy as np
from publishing import publish, table
from timing import timed

import jaxod
from jaxod import Profile

AGENTS = 100_000
CASES = {
    "no homophily": ("fj+bias", Profile(0.66, 0.12, 0, 0.22, 0.4)),
    "a first opinion": ("fj+bias", Profile(0.55, 0.2, 0.1, 0.15, 0.4)),
    "γ = 2": ("fj+homo+bias", Profile(0.6, 0.25, 0, 0.15, 0.4, 2.0)),
}


def row(name: str, model: str, truth: Profile) -> list[str]:
    """Times are warm, and on data that have not been packed."""
    cells, size = [name], {"runs": 1, "agents": AGENTS, "noise": 0.05, "measurement_noise": 0.2}
    for method in ("one-step", "instruments"):
        for seed in range(2):
            data = jaxod.generate(truth, seed=seed, **size)
            seconds, fit = timed(lambda d, m: jaxod.fit(d, model, method=m), data, method)
        errors = np.subtract([*fit.values.values()], [*truth.summary().values()])
        cells += [f"{np.abs(errors[:4]).max():.3f}", f"{seconds:.2f} s"]
    return [*cells, f"{fit.values['gamma']:.1f}" * ("homo" in model)]


if __name__ == "__main__":
    header = ["truth", "`one-step` is off by", "in", "`instruments` is off by", "in", "its γ"]
    publish("estimators.md", "instruments", table(header, [row(n, *c) for n, c in CASES.items()]))
