import boost_histogram as bh

from bench.key_problems import RANGE, Histogram
from bench.libraries import Ways, thread_count
from bench.problems import Array

VERSION = bh.__version__


def histogram(problem: Histogram, x: Array, addends: Array) -> Ways:
    def fill(threads: int | None) -> Array:
        if problem.spacing == "uneven":
            axis = bh.axis.Variable(problem.edges())
        else:
            axis = bh.axis.Regular(problem.bins, *RANGE)
        storage, options = {
            "count": (bh.storage.Int64(), {}),
            "weight": (bh.storage.Double(), {"weight": addends}),
            "mean": (bh.storage.Mean(), {"sample": addends}),
        }[problem.total]
        filled = bh.Histogram(*[axis] * len(x), storage=storage)
        return filled.fill(*x, threads=threads, **options).values()

    if problem.spacing != "automatic":
        yield "fill", lambda: fill(None)
        yield "fill with threads", lambda: fill(thread_count())
