"""SciPy's ndimage, and the step of its k-means that moves the centres, which has no public name."""

import scipy
from scipy import ndimage
from scipy.cluster._vq import update_cluster_means

from bench.libraries import Ways
from bench.problems import Array
from bench.statistic_problems import Statistics
from bench.task_problems import Reduction

VERSION = scipy.__version__


def reduction(problem: Reduction, data: Array, ids: Array) -> Ways:
    if problem.reduce == "mean" and data.ndim == 2 and problem.axes == (0,):
        yield "k-means update", lambda: update_cluster_means(data, ids, problem.segments)[0]


def statistics(problem: Statistics, data: Array, ids: Array) -> Ways:
    if data.shape == ids.shape and problem.names == ("mean", "std"):
        labels, functions = range(problem.segments), (ndimage.mean, ndimage.standard_deviation)
        yield "ndimage", lambda: tuple(function(data, ids, labels) for function in functions)
