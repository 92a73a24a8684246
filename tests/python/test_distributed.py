"""Each test's body runs on both ranks of a gloo group, whose processes serve the whole module."""

import functools
import inspect
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch._subclasses import FakeTensorMode

import references
import segbin
import segbin.distributed
from exact_sums import hard_case, rounded_sums
from piecewise import cases
from references import assert_reduction
from segbin._core import MERGING_REDUCTIONS
from support import FLOATS, assert_same_bits, quarters
from tensors import to_numpy, to_tensor

PATIENCE = timedelta(minutes=5)  # Only so that a hang is reported.


def join(rank, store, size=2):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store.as_uri(), PATIENCE, world_size=size, rank=rank)


def run_body(name, rank):
    try:
        globals()[name].body(rank)
    except pytest.fail.Exception as failure:  # It cannot be pickled.
        raise AssertionError(str(failure)) from None


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    store = tmp_path_factory.mktemp("gloo") / "store"
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, join, (0, store)) as first,
        ProcessPoolExecutor(1, spawn, join, (1, store)) as second,
    ):
        yield first, second
        for left in [pool.submit(dist.destroy_process_group) for pool in (first, second)]:
            left.result()


def on_both_ranks(body):
    def test(ranks):
        runs = [pool.submit(run_body, body.__name__, rank) for rank, pool in enumerate(ranks)]
        for run in runs:
            run.result()

    test.body = body
    return test


assert_equal = functools.partial(torch.testing.assert_close, rtol=0, atol=0)


def share(tensor, rank, first=7):
    """Rank 0 has the first entries of the last axis, and rank 1 the others."""
    return tensor.tensor_split([first], -1)[rank]


@pytest.mark.parametrize("name", segbin.distributed.__all__)
def test_the_arguments_are_those_of_the_local_function(name):
    def defaults(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters]

    group = ("group", inspect.Parameter.KEYWORD_ONLY, None)
    assert defaults(segbin.distributed) == [*defaults(segbin), group]


@on_both_ranks
def test_segment_sum(rank):
    rng = np.random.default_rng(0)
    data, ids = quarters(rng, (30, 3), np.float64), rng.integers(-1, 5, 30)
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32):
        rows = torch.from_numpy(data).to(dtype)
        expected = torch.from_numpy(references.segment_sum(rows.double().numpy(), ids, 4)).to(dtype)
        for first in (0, 7):
            own = share(rows.T, rank, first).T, share(torch.from_numpy(ids), rank, first)
            assert_equal(segbin.distributed.segment_sum(*own, 4, out_of_range="drop"), expected)


@on_both_ranks
def test_every_reduction(rank):
    for i, case in enumerate(cases(40)):
        axis, first = case.axis[0], i % 4
        data, ids = to_tensor(case.data).tensor_split([first], axis)[rank], case.ids
        ids_axis = axis if ids.ndim == data.ndim else 0
        if ids.shape[ids_axis] == case.data.shape[axis]:
            ids = np.split(ids, [first], ids_axis)[rank]
        mask = case.mask
        if mask is not None and mask.shape[axis] == case.data.shape[axis]:
            mask = np.split(mask, [first], axis)[rank]
        results = segbin.distributed.segment_reduce(
            data, ids, case.num_segments, MERGING_REDUCTIONS, mask=mask, **case.options
        )
        for reduce, result in zip(MERGING_REDUCTIONS, results, strict=True):
            assert_reduction(to_numpy(result), case.expected(reduce), reduce)


@on_both_ranks
def test_a_median_is_refused(rank):
    with pytest.raises(ValueError, match=r"^segment_reduce: reduce cannot be median .* other axes"):
        segbin.distributed.segment_reduce(torch.ones(2), [0, rank], 2, "median")


@on_both_ranks
def test_a_sum_that_skips_nan_accumulates_and_has_a_gradient(rank):
    data, out = torch.tensor([1.0 + rank, torch.nan]), torch.ones(1)
    segbin.distributed.segment_sum(data, [0, 0], out=out, accumulate=True, skip_nan=True)
    assert out.tolist() == [4]
    total = segbin.distributed.segment_sum(data.requires_grad_(), [0, 0], skip_nan=True)
    total.backward()
    assert (total.tolist(), data.grad.tolist()) == ([3], [2, 0])


@on_both_ranks
def test_every_reduction_into_out(rank):
    data, ids = torch.tensor([1.0, 2, 4, 2]), torch.tensor([0, 1, 0, 1])
    for reduce in MERGING_REDUCTIONS:
        expected = segbin.segment_reduce(data, ids, 3, reduce, fill=1)
        out = torch.empty(6, dtype=expected.dtype)[::2]
        own = share(data, rank, 1), share(ids, rank, 1)
        assert segbin.distributed.segment_reduce(*own, reduce=reduce, fill=1, out=out) is out
        assert_equal(out, expected)


@on_both_ranks
def test_axis(rank):
    x = torch.from_numpy(np.random.default_rng(0).integers(0, 5, (2, 9, 3)))
    own = x.tensor_split([2], 1)[rank]
    for axis in (1, (1, 2)):
        assert_equal(segbin.distributed.bincount(own, axis=axis), segbin.bincount(x, axis=axis))
        expected = segbin.segment_sum(x, x, axis=axis)
        assert_equal(segbin.distributed.segment_sum(own, own, axis=axis), expected)


@on_both_ranks
def test_a_gradient_is_never_silently_lost(rank):
    data = torch.tensor([rank + 1.0], requires_grad=True)
    with pytest.raises(ValueError, match="data requires a gradient"):
        segbin.distributed.segment_reduce(data, [0], reduce="mean")
    assert segbin.distributed.segment_reduce(data, [0], reduce="argmax").tolist() == [1]
    with torch.no_grad():
        assert segbin.distributed.segment_reduce(data, [0], reduce="mean").tolist() == [1.5]


@on_both_ranks
def test_segments_stand_for_the_ids_and_their_count(rank):
    segments = segbin.Segments([rank, 1], 3)
    assert segbin.distributed.segment_sum(torch.tensor([1.0, 2]), segments).tolist() == [1, 5, 0]


@on_both_ranks
def test_a_sum_travels_wide_and_is_rounded_once(rank):
    data = torch.tensor([[1, 2**-30], [2**-8, 0]][rank], dtype=torch.bfloat16)
    assert segbin.distributed.segment_sum(data, [0, 0], 1).tolist() == [1.0078125]
    assert segbin.distributed.bincount(torch.tensor([0, 0]), data).tolist() == [1.0078125]
    largest = torch.tensor([2**31 - 1], dtype=torch.int32)
    assert segbin.distributed.segment_sum(largest, [0], 1).tolist() == [-2]
    assert segbin.distributed.segment_sum(largest, [0], 1, dtype="int64").tolist() == [2**32 - 2]


@on_both_ranks
def test_the_gradient_is_that_of_the_sum_of_the_losses(rank):
    ids = torch.tensor([[0, 2, -1], [2, 1, 1]][rank])
    factors = torch.tensor([[1.0, 2, 4], [8, 16, 32]][rank])
    for dtype in (torch.bfloat16, torch.float32):
        data, weights = (torch.ones(3, dtype=dtype, requires_grad=True) for _ in range(2))
        sums = segbin.distributed.segment_sum(data, ids, 3, out_of_range="drop")
        counts = segbin.distributed.bincount(ids.clamp(max=1 + rank), weights, out_of_range="drop")
        ((sums + counts) * factors).sum().backward()
        assert data.grad.tolist() == [[9, 36, 0], [36, 18, 18]][rank]
        assert weights.grad.tolist() == [[9, 18, 0], [36, 18, 18]][rank]


@on_both_ranks
def test_bincount(rank):
    rng = np.random.default_rng(0)
    x, mask = np.sort(rng.integers(0, 9, (2, 30))), rng.random((2, 30)) < 0.8
    for weights in (
        None,
        quarters(rng, x.shape, np.float32),
        rng.integers(-(2**58), 2**58, x.shape),
    ):
        whole = {"x": x, "weights": weights, "mask": mask}
        own = {k: share(torch.from_numpy(a), rank) for k, a in whole.items() if a is not None}
        for options in ({}, {"minlength": 12}, {"length": 10}, {"dtype": "float32"}):
            expected = torch.from_numpy(segbin.bincount(**whole, **options))
            assert_equal(segbin.distributed.bincount(**own, **options), expected)


@on_both_ranks
def test_out_and_accumulate(rank):
    ids = torch.tensor([rank, 1])
    for dtype in (torch.int32, torch.float64):
        out = torch.full((3,), 10, dtype=dtype)
        assert segbin.distributed.bincount(ids, out=out, accumulate=True) is out
        assert out.tolist() == [11, 13, 10]
        segbin.distributed.segment_sum(ids.to(dtype), ids, 3, out=out, accumulate=True)
        assert out.tolist() == [11, 16, 10]
        segbin.distributed.segment_sum(ids.to(dtype), ids, 3, out=out)
        assert out.tolist() == [0, 3, 0]


@on_both_ranks
def test_a_bad_id_on_one_rank_raises_on_all(rank):
    for culprit in (0, 1):
        ids, out = torch.tensor([0, 5 if rank == culprit else 1]), torch.full((2,), 7)
        where = "" if rank == culprit else rf" \(on rank {culprit}\)"
        with pytest.raises(ValueError, match=rf"ids\[1\] must be in \[0, 2\), got 5{where}$"):
            segbin.distributed.segment_sum(ids, ids, 2, out=out)
        with pytest.raises(
            ValueError, match=rf"x\[1\] must be in \[0, 2\), got 5{where}$"
        ) as caught:
            segbin.distributed.bincount(ids, out=out)
        assert (caught.value.argument, caught.value.position) == ("x", (1,))
        assert out.tolist() == [7, 7]
    assert segbin.distributed.bincount(torch.tensor([rank])).tolist() == [1, 1]


@on_both_ranks
def test_any_other_error_on_one_rank_raises_on_all(rank):
    ids = torch.tensor([0, 1])
    with pytest.raises(TypeError, match="x must be a tensor, got list"):
        segbin.distributed.bincount([ids, [0, 1]][rank])
    with pytest.raises(MemoryError, match="pass length"):
        segbin.distributed.bincount(ids << 50 * rank)
    with pytest.raises(ValueError, match="out must have shape"):
        segbin.distributed.segment_sum(ids, ids, 2, out=torch.zeros(2 + rank, dtype=torch.int64))


@on_both_ranks
def test_calls_that_differ_raise_on_all(rank):
    ids = torch.tensor([0, 1])
    for call in (
        lambda: segbin.distributed.segment_sum(ids, ids, 2 + rank),
        lambda: segbin.distributed.segment_sum([ids, ids.double()][rank], ids, 2),
        lambda: segbin.distributed.segment_sum(torch.ones(2, requires_grad=rank == 1), ids, 2),
        lambda: segbin.distributed.segment_reduce(ids, ids, 2, ["max", "min"][rank]),
        lambda: segbin.distributed.bincount(ids, [None, ids][rank]),
        lambda: segbin.distributed.bincount(ids, length=[None, 2][rank]),
    ):
        with pytest.raises(ValueError, match="every rank must make the same call"):
            call()


@on_both_ranks
def test_a_total_that_does_not_fit_raises_on_all(rank):
    for weight, dtype in ((2**62, "int64"), (-(2**62) - 1, "int64"), (2**30, "int32")):
        with pytest.raises(ValueError, match=f"does not fit the result's dtype, {dtype}"):
            segbin.distributed.bincount(torch.tensor([0]), torch.tensor([weight]), dtype=dtype)


@on_both_ranks
def test_a_smaller_group(rank):
    groups = [dist.new_group([member]) for member in (0, 1)]
    x = torch.tensor([rank])
    assert segbin.distributed.bincount(x, group=groups[rank]).tolist() == [[1], [0, 1]][rank]
    with pytest.raises(ValueError, match="must be in"):
        segbin.distributed.bincount(x, length=0, group=groups[rank])
    with pytest.raises(ValueError, match="not a member"):
        segbin.distributed.bincount(x, group=groups[1 - rank])


@on_both_ranks
def test_a_cuda_tensor_on_one_rank_is_refused_on_all(rank):
    with FakeTensorMode():
        on_gpu = torch.empty(1, device="cuda:0")
    with pytest.raises(ValueError, match=r"^segment_sum: data must be on the CPU .*got cuda:0"):
        segbin.distributed.segment_sum(on_gpu if rank else torch.ones(1), [0], 1)


def check_exact_sums(rank):
    for size in 1, 2, 3:
        group = dist.new_group(range(size))
        for dtype in FLOATS if rank < size else ():
            values, ids = hard_case(np.random.default_rng(0), 90, 4, dtype)
            data, keys = to_tensor(values[rank::size].copy()), to_tensor(ids[rank::size].copy())
            options = {"exact": True, "group": group}
            mean = segbin.distributed.segment_reduce(data, keys, 4, "mean", **options)
            assert_same_bits(to_numpy(mean), segbin.segment_mean(values, ids, exact=True))

            out = to_tensor(values[:4].copy())
            segbin.distributed.bincount(keys, data, out=out, accumulate=True, **options)
            terms = np.append(values, values[:4]), np.append(ids, range(4))
            assert_same_bits(to_numpy(out), rounded_sums(*terms, 4))

            total = segbin.distributed.segment_sum(data.requires_grad_(), keys, **options)
            assert_same_bits(to_numpy(total.detach()), rounded_sums(values, ids, 4))
            total.backward(torch.ones_like(total))
            assert data.grad.tolist() == [size] * len(data)
    dist.barrier()
    dist.destroy_process_group()


def join_and_check_exact_sums(rank, store):
    join(rank, store, 3)
    check_exact_sums(rank)


def test_exact_sums_have_the_same_bits_on_one_to_three_ranks(tmp_path):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(join_and_check_exact_sums, range(3), [tmp_path / "store"] * 3))
