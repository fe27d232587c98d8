"""Time and memory as the data grow, up to a million agents. Each fit has a process of its own."""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from timing import TRUTH, in_fresh_process, peak_gigabytes, timed

import jaxod

BASE = {"agents": 1000, "steps": 10, "runs": 4}
FACTORS = 1, 10, 100


def network(agents: int, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, sparse.sparray]:
    """Noisy opinions on a graph with ten edges an agent and Pareto hubs, made without jaxod."""
    fame = rng.pareto(1.5, agents) + 1
    degree = 1 + rng.poisson(9 * fame / fame.mean())
    source = rng.integers(0, agents - 1, degree.sum(), dtype=np.int32)
    target = np.repeat(np.arange(agents, dtype=np.int32), degree)
    source += source >= target
    z = [rng.uniform(-1, 1, agents)]
    for _ in range(steps):
        heard = z[-1][source]
        kernel = np.exp(-TRUTH["gamma"] * np.abs(heard - z[-1][target]))
        neighbours = np.bincount(target, kernel * heard) / np.bincount(target, kernel)
        mean = TRUTH["lambda_self"] * z[-1] + TRUTH["lambda_neigh"] * neighbours
        mean += TRUTH["lambda_0"] * z[0] + TRUTH["lambda_b"] * TRUTH["b"]
        z.append(np.clip(rng.normal(mean, 0.05), -1, 1))
    return np.array(z), sparse.csr_array((np.ones(len(source)), (target, source)), (agents, agents))


def million() -> dict[str, float]:
    """From arrays to a fit, compilation included; and one sparse product on the same graph."""
    opinions, graph = network(1_000_000, 10, np.random.default_rng(0))
    product = median(timed(graph.__matmul__, opinions[0])[0] for _ in range(21))
    seconds, fit = timed(lambda: jaxod.fit(jaxod.Dataset.from_arrays(opinions, graph)))
    errors = {name: abs(fit.values[name] - value) for name, value in TRUTH.items()}
    return {
        "seconds": seconds,
        "product": product,
        "gigabytes": peak_gigabytes(),
        "edges": graph.nnz,
        "lambda_error": max(error for name, error in errors.items() if "lambda" in name),
        "gamma_error": errors["gamma"],
    }


def read_and_fit(folder: str) -> tuple[float, float]:
    """Seconds and peak gigabytes for reading a folder of CSV files and fitting it."""
    load, fit = jaxod.load, jaxod.fit
    return timed(lambda: fit(load(folder)))[0], peak_gigabytes()


def measure() -> dict[str, list[list[float]]]:
    """For each dimension, the seconds and gigabytes at each of `FACTORS` times the base."""
    results: dict[str, list[list[float]]] = {}
    for dimension, base in BASE.items():
        for factor in FACTORS:
            size, rng = BASE | {dimension: base * factor}, np.random.default_rng(0)
            runs = [network(size["agents"], size["steps"], rng) for _ in range(size["runs"])]
            with TemporaryDirectory() as folder:
                jaxod.Dataset.from_arrays(*map(list, zip(*runs, strict=True))).save(folder)
                cost = in_fresh_process("growth", f"read_and_fit({folder!r})")
            results.setdefault(dimension, []).append(cost)
    return results


def plot(results: dict[str, list[list[float]]], path: Path) -> None:
    """Draw both costs against the size."""
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    styles = {"agents": ("#0072B2", "o"), "steps": ("#D55E00", "s"), "runs": ("#009E73", "^")}
    for column, (axes, label) in enumerate(
        zip(figure.subplots(1, 2), ("seconds", "GB"), strict=True)
    ):
        for dimension, costs in results.items():
            colour, marker = styles[dimension]
            name = "agents and edges" if dimension == "agents" else dimension
            axes.plot(FACTORS, [cost[column] for cost in costs], marker + "-", c=colour, label=name)
        axes.set(xlabel="size, in multiples of the base", ylabel=label, ylim=0, xticks=FACTORS)
        axes.set_title(("Time to read, compile and fit", "Peak memory")[column], loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    print(json.dumps({"million": in_fresh_process("growth", "million()"), **measure()}, indent=1))
