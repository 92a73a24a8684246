import fast_histogram

from bench.key_problems import Histogram
from bench.libraries import Ways
from bench.problems import Array

VERSION = fast_histogram.__version__


def histogram(problem: Histogram, x: Array, addends: Array) -> Ways:
    if problem.spacing != "equal":
        return
    functions = {1: fast_histogram.histogram1d, 2: fast_histogram.histogram2d}
    function = functions.get(len(x), fast_histogram.histogramdd)
    sample = x if len(x) in functions else [tuple(x)]

    def count(weights: Array | None) -> Array:
        return function(*sample, *problem.arguments(), weights=weights)

    if problem.total == "mean":
        yield "two histograms", lambda: count(addends) / count(None)
    else:
        yield function.__name__, lambda: count(addends if problem.total == "weight" else None)
