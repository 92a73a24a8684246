"""What the tests of `segbin.dask` share."""

import itertools
import math

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
from hypothesis import settings

from support import assert_same_bits

examples = settings(max_examples=30)


@pytest.fixture
def one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def cluster():
    patience = {f"distributed.comm.timeouts.{kind}": "300s" for kind in ("connect", "tcp")}
    with (
        dask.config.set(patience),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


def chunked(rng, array):
    """Cut anywhere, also into empty chunks; or now and then left as it is."""
    if array is None or rng.random() < 0.15:
        return array
    cuts = [np.sort(rng.integers(0, n + 1, rng.integers(0, 4))) for n in array.shape]
    sizes = [np.diff([0, *at, n]).tolist() for at, n in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(map(tuple, sizes)))


def assert_lazy_result(lazy, expected):
    """Checks the values, and that the array and each chunk are what they claim to be."""
    assert isinstance(lazy, da.Array)
    assert lazy.dtype == expected.dtype
    whole, *blocks = dask.compute(lazy, *lazy.to_delayed().ravel())
    assert_same_bits(whole, expected)
    for block, claimed in zip(blocks, itertools.product(*lazy.chunks), strict=True):
        assert block.dtype == expected.dtype
        assert all(math.isnan(c) or c == n for c, n in zip(claimed, block.shape, strict=True))
