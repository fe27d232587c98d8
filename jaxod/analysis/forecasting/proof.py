"""The bundled study of zoos: a forecast from a probe, against networks that were run after it."""

import numpy as np
import pandas as pd

from jaxod.data.dataset import Dataset
from jaxod.data.scenario import newcomers


def outcomes(forecast: pd.DataFrame, town: Dataset) -> pd.DataFrame:
    """A row for each model, run and step: the forecast, and the `observed` share who say Banned.

    The model `no effect` is the first model's forecast without newcomers.
    """
    runs = [
        pd.DataFrame(
            {"run": run.name, "scenario": run.labels["scenario"], "step": range(len(run.steps))}
        ).assign(observed=np.mean(run.opinions[:, ~newcomers(run)] > 0, axis=1))
        for run in town.runs
    ]
    first = forecast[forecast.model == forecast.model.iloc[0]]
    still = first[first.newcomers == 0][["step", "share", "low", "high"]]
    still = first[["scenario", "newcomers", "step"]].merge(still).assign(model="no effect")
    return pd.concat([forecast, still]).merge(pd.concat(runs))


def scores(table: pd.DataFrame) -> pd.DataFrame:
    """For each model, over the runs with newcomers and the steps after the start.

    `error` is the mean distance between the forecast and the runs' average. `coverage` is the
    share of the single runs' figures that lie in its 95% interval.
    """
    table = table[(table.newcomers > 0) & (table.step > 0)]
    means = table.groupby(["model", "scenario", "step"], sort=False)[["share", "observed"]].mean()
    error = (means.share - means.observed).abs().groupby("model", sort=False).mean()
    inside = table.observed.between(table.low - 1e-6, table.high + 1e-6)
    return pd.DataFrame({"error": error}).assign(coverage=inside.groupby(table.model).mean())
