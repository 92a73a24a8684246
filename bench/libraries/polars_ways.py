import os

import numpy as np

from bench.key_problems import ByKey
from bench.libraries import Ways, thread_count
from bench.problems import Array
from bench.statistic_problems import Statistics

os.environ["POLARS_MAX_THREADS"] = str(thread_count())

import polars  # It reads that setting once.

VERSION = polars.__version__


def statistics(problem: Statistics, data: Array, ids: Array) -> Ways:
    frame, (name,) = polars.DataFrame({"id": ids, "value": data}), problem.names
    statistic = getattr(polars.col("value"), name)()
    yield "group_by", lambda: np.asarray(frame.group_by("id").agg(statistic).sort("id")["value"])


def by_key(problem: ByKey, keys: Array, values: Array) -> Ways:
    frame = polars.DataFrame({"key": keys, "value": values})
    yield "group_by", lambda: np.asarray(frame.group_by("key").sum()["value"])
