"""Exact sums of Dask arrays do not depend on the chunks."""

import dask.array as da
import numpy as np
import pytest

import segbin
import segbin.dask
from dask_arrays import cluster as cluster
from dask_arrays import one_task_at_a_time as one_task_at_a_time
from exact_sums import hard_case, rounded_sums
from support import FLOATS, assert_same_bits

pytestmark = pytest.mark.usefixtures("one_task_at_a_time")


@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_sums_have_the_same_bits_for_any_chunks_on_a_cluster(cluster, dtype):
    values, ids = hard_case(np.random.default_rng(0), 120, 3, dtype)
    table = np.stack([values, values])
    for chunks in 120, 50, 13:
        data, keys = da.from_array(values, chunks), da.from_array(ids, 40)
        rows = da.from_array(table, (1, chunks)), np.stack([ids, ids])
        mean, *sums = da.compute(
            *segbin.dask.segment_reduce(data, keys, 3, ("mean", "sum"), exact=True),
            segbin.dask.segment_sum(data, keys, exact=True),
            segbin.dask.bincount(rows[1].T, rows[0].T, axis=0, length=3, exact=True)[1],
            segbin.dask.histogram(keys, 3, (0, 3), weights=data, exact=True)[0],
            scheduler=cluster,
        )
        assert_same_bits(mean, segbin.segment_mean(values, ids, exact=True))
        for result in sums:
            assert_same_bits(result, rounded_sums(values, ids, 3))


def test_an_exact_bincount_names_a_bad_id():
    ids = da.from_array([0, 1, 7], 2)
    with pytest.raises(ValueError, match=r"^bincount: x\[2\] .* got 7"):
        segbin.dask.bincount(ids, np.ones(3), length=2, exact=True).compute()
