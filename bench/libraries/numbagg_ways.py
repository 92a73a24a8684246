"""numbagg, whose reducers all skip NaN."""

from importlib.metadata import version

import numbagg
import numpy as np

from bench.libraries import Ways
from bench.problems import Array
from bench.statistic_problems import Statistics
from bench.task_problems import Reduction

VERSION = f"{version('numbagg')} with Numba {version('numba')}"


def reduction(problem: Reduction, data: Array, ids: Array) -> Ways:
    if problem.id_shape or problem.with_index or problem.inner or problem.result_dtype == "int64":
        return
    name, data = f"group_nan{problem.reduce}", problem.laid_out(data)
    function, axes, segments = getattr(numbagg, name), problem.axes, problem.segments
    yield name, lambda: function(data, ids, axis=axes, num_labels=segments)


def statistics(problem: Statistics, data: Array, ids: Array) -> Ways:
    (name,) = problem.names
    function, options = getattr(numbagg, f"group_nan{name}"), {"ddof": 0} if name == "std" else {}
    yield (
        f"group_nan{name}",
        lambda: np.moveaxis(
            function(data, ids, axis=0, num_labels=problem.segments, **options), -1, 0
        ),
    )
