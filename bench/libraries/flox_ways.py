"""flox, on its own and under xarray. It takes numbagg's kernels where it can."""

from importlib.metadata import version

import flox
import numpy as np

from bench.libraries import Ways, monthly
from bench.problems import Array
from bench.statistic_problems import Climatology, Statistics

VERSION = f"{version('flox')} with xarray {version('xarray')}"


def statistics(problem: Statistics, data: Array, ids: Array) -> Ways:
    last, (name,) = np.moveaxis(data, 0, -1), problem.names
    yield (
        "groupby_reduce",
        lambda: np.moveaxis(flox.groupby_reduce(last, ids, func=f"nan{name}")[0], -1, 0),
    )


def climatology(problem: Climatology, data: Array, ids: Array) -> Ways:
    array, (name,) = monthly(data), problem.names
    yield "xarray", lambda: getattr(array.groupby("time.month"), name)()
