"""Run the speed benchmarks, and write their tables and plot into docs/speed.md.

Run it on idle cores: `make benchmark`. It takes ten to twenty minutes.
"""

import growth
from publishing import DOCS, machine, publish, table
from timing import in_fresh_process


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def race(work: str, ours: float, rival: str, theirs: float) -> list[str]:
    ratio = max(theirs / ours, ours / theirs)
    verdict = f"{ratio:,.{0 if ratio >= 10 else 1}f}× {'faster' if ours < theirs else '**slower**'}"
    return [work, duration(ours), rival, duration(theirs), verdict]


def main() -> None:
    one, full, process, rollout, gradient = (
        in_fresh_process(module, "measure()")
        for module in ("adjacency", "full_weights", "process", "rollouts", "gradient_fits")
    )
    races = [
        race("`fj+homo+bias`, warm", one["warm"], "the CVXPY sweep", one["cvxpy"]),
        race("", one["warm"], "CVXPY, parametrised", one["parametrised"]),
        race("", one["warm"], "tuned NumPy", one["numpy"]),
        race("the same, cold", one["cold"], "the CVXPY sweep", one["cvxpy"]),
        race("", one["cold"], "tuned NumPy", one["numpy"]),
        race("with 1,000 resamples, warm", one["bootstrap"], "one CVXPY sweep", one["cvxpy"]),
        race("one of 1,000 in `fit_many`", one["many"], "the CVXPY sweep", one["cvxpy"]),
        *(
            race(f"`--solver {name}`, warm", one[name], "the CVXPY sweep", one["cvxpy"])
            for name in ("projected-gradient", "qp")
        ),
        *(
            race(f"`{name}` on 100 datasets", each["many"], "a loop of `fit`", each["loop"])
            for name, each in gradient.items()
        ),
        race("full weights, 12 starts, warm", full["warm"], "SLSQP", full["slsqp"]),
        race("the same, cold", full["cold"], "SLSQP", full["slsqp"]),
        race("`jaxod fit`, first call", process["first"], "the paper's stack", process["stack"]),
        race("`jaxod fit`, later calls", process["later"], "the paper's stack", process["stack"]),
        race("rollout, 10,000 agents, warm", rollout["warm"], "NDlib", rollout["ndlib"]),
        race("the same, cold", rollout["cold"], "NDlib", rollout["ndlib"]),
    ]
    hardware = machine("jax", "numpy", "scipy", "cvxpy", "osqp", "ndlib")
    header = ["work", "jaxod", "against", "its time", "jaxod is"]
    publish("speed.md", "races", f"{table(header, races)}\n\nMeasured on {hardware}")

    large = in_fresh_process("growth", "million()")
    publish(
        "speed.md",
        "million",
        f"A million agents with {large['edges']:,} edges and 10 steps take "
        f"{large['seconds']:.1f} s and {large['gigabytes']:.1f} GB, from arrays to `fj+homo+bias`, "
        "compilation included.\n"
        f"That is the time of {large['seconds'] / large['product']:,.0f} SciPy sparse products on "
        f"the same graph. Every λ is within {large['lambda_error']:.4f} of the truth, and γ within "
        f"{large['gamma_error']:.3f}.",
    )
    costs = growth.measure()
    rows = [[name, *(f"{s:.1f} s, {gb:.2f} GB" for s, gb in row)] for name, row in costs.items()]
    publish("speed.md", "growth", table(["more", *(f"{f}×" for f in growth.FACTORS)], rows))
    growth.plot(costs, DOCS / "growth.png")


if __name__ == "__main__":
    main()
