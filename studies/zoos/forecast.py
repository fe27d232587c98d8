"""From a probe alone, forecast how many in the town will say Banned.

    python studies/zoos/forecast.py zoos

It reads zoos/probe, and writes zoos/forecast.csv. The intervals are for a single run.
"""

import sys
from pathlib import Path

import pandas as pd

import jaxod

HERE = Path(__file__).parent
SCENARIOS = {"none": jaxod.Scenario()} | {
    name: jaxod.Scenario.read(HERE / f"{name}.toml") for name in ("few", "some", "many")
}


def main(folder: Path) -> None:
    probe, tables = jaxod.load(folder / "probe"), []
    start = jaxod.load(HERE / "start.csv", answers=probe.answers, complete=True)
    for model in ("choice", "fj+bias"):
        fit = jaxod.fit(probe, model, bootstrap=1000)
        (tipping,) = jaxod.tipping(fit, start, "Banned").points
        for name, scenario in SCENARIOS.items():
            course = jaxod.whatif(fit, start, scenario, steps=10, samples=4000).scenario
            means = pd.DataFrame({"share": course.mean, "low": course.low, "high": course.high})
            labels = {"model": model, "tipping": tipping.stubborn, "scenario": name}
            labels["newcomers"] = sum(table.add for table in scenario.stubborn)
            tables.append(pd.DataFrame(labels | {"step": means.index}).join((1 + means) / 2))
    pd.concat(tables).to_csv(folder / "forecast.csv", index=False, float_format="{:z.4f}".format)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
