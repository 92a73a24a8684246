"""The step of SciPy's k-means that moves the centres. It has no public name."""

import scipy
from scipy.cluster._vq import update_cluster_means

from bench.libraries import Ways
from bench.problems import Array
from bench.task_problems import Reduction

VERSION = scipy.__version__


def reduction(problem: Reduction, data: Array, ids: Array) -> Ways:
    if problem.reduce == "mean" and data.ndim == 2 and problem.axes == (0,):
        yield "k-means update", lambda: update_cluster_means(data, ids, problem.segments)[0]
