"""A library for the benchmark's runner whose ways to a byte histogram are not all right."""

import os

import numpy as np

VERSION = "1.0"


def byte_histogram(problem, data):
    def refuse():
        raise NotImplementedError("no such kernel")

    yield "right", lambda: np.bincount(data, minlength=256)
    yield "skips a byte", lambda: np.bincount(data[1:], minlength=256)
    yield "refuses", refuse


def exp_segsum(problem, x):
    yield "crashes", lambda: os._exit(1)
