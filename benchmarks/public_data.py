"""Public data sets that the package does not ship; docs/benchmarks.md says where from.

They are read from the folder that the variable SCOPSTATS_DATA names.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = os.environ.get("SCOPSTATS_DATA")


def _read(name):
    path = Path(FOLDER) / f"{name}.csv.gz"
    return pd.read_csv(path, keep_default_na=False, na_values=[""]).copy()


@cache
def public_data(name):
    """The predictors, and the response as `y`."""
    if name == "Ames":
        data = _read("ames").drop(columns=["Order", "PID"])
        return data.assign(y=np.log(data.price)).drop(columns="price")
    if name == "Polish":
        return _read("polish_bankruptcy").rename(columns={"bankrupt": "y"})
    data = _read("mi_complications")
    y = {"heart-attack death": data.LET_IS > 0, "heart-attack rupture": data.RAZRIV}
    return data.iloc[:, 1:-12].assign(y=y[name].astype(int))
