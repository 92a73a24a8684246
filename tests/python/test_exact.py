"""`exact=True` in one process. The tests of Dask and of ranks have it too."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import segbin
from command_line import pieces_of, result_of, save
from exact_sums import hard_case, rounded_sums, true_sums
from support import FLOATS, assert_same_bits, generators, layouts
from tensors import to_numpy, to_tensor

pytestmark = pytest.mark.usefixtures("in_empty_folder")
every_float = pytest.mark.parametrize("dtype", FLOATS)


@every_float
@settings(max_examples=15)
@given(generators, st.sampled_from([2, 40, 1000]), layouts)
def test_every_function_gives_the_true_sum_rounded_once_in_any_order(dtype, rng, size, layout):
    values, ids = hard_case(rng, size, 3, dtype)
    expected = rounded_sums(values, ids, 3)
    order = rng.permutation(size)
    values, ids = layout(values[order]), ids[order]
    for result in (
        segbin.segment_sum(values, ids, 3, exact=True),
        segbin.segment_sum(values, segbin.Segments(ids, 3), exact=True, precise=True),
        segbin.segment_reduce(values, ids, 3, ("mean", "sum"), exact=True)[1],
        segbin.bincount(ids, values, 3, exact=True),
        segbin.histogram(ids, 3, (0, 3), weights=values, exact=True)[0],
        segbin.binned_reduce(ids, values, "sum", 3, (0, 3), exact=True)[0],
    ):
        assert_same_bits(result, expected)


@given(generators)
def test_a_mean_is_within_one_unit_in_the_last_place(rng):
    values, ids = hard_case(rng, 100, 2, np.float64)
    means = segbin.segment_mean(values, ids, 2, exact=True)
    for mean, total, count in zip(means, true_sums(values, ids, 2), np.bincount(ids), strict=True):
        assert abs(Fraction(mean) - total / int(count)) < Fraction(np.spacing(abs(mean)))


def test_the_value_in_out_is_one_more_term():
    out = np.array([1e300, 2.0])
    segbin.segment_sum(np.float32([1, 3]), [0, 1], out=out, accumulate=True, exact=True)
    assert out.tolist() == [1e300, 5]
    segbin.bincount([0, 0, 1], [-1e300, 1e-300, 1], out=out, accumulate=True, exact=True)
    assert out.tolist() == [1e-300, 6]


def test_integers_are_summed_as_ever_and_other_reductions_are_refused():
    assert segbin.segment_sum([2**62, 1], [0, 0], exact=True).tolist() == [2**62 + 1]
    assert segbin.bincount([1], exact=True).tolist() == [0, 1]
    sums, counts = segbin.segment_reduce([1e30, 1, -1e30], [0] * 3, 1, ("sum", "count"), exact=True)
    assert (sums.tolist(), counts.tolist()) == ([1], [3])
    with pytest.raises(ValueError, match="exact is only for a sum, a mean or a count, but reduce"):
        segbin.segment_reduce([1.0], [0], reduce=("sum", "var"), exact=True)


TORCH_CALLS = {
    "sum": lambda values, ids: segbin.segment_sum(values, ids, 3, exact=True),
    "mean": lambda values, ids: segbin.segment_mean(values, ids, 3, exact=True),
    "reduce": lambda values, ids: segbin.segment_reduce(values, ids, 3, skip_nan=True, exact=True),
    "bincount": lambda values, ids: segbin.bincount(ids, values, length=3, exact=True),
    "histogram": lambda w, x: segbin.histogram(x, 3, (0, 3), weights=w, exact=True)[0],
}


@pytest.mark.parametrize("call", TORCH_CALLS.values(), ids=TORCH_CALLS)
def test_torch_keeps_the_bits_and_has_the_derivatives(call):
    values, ids = hard_case(np.random.default_rng(0), 60, 3, np.float64)
    leaf, tensor_ids = to_tensor(values).requires_grad_(), to_tensor(ids)

    def of(data):
        return call(data, tensor_ids)

    torch.compiler.reset()
    for result in (
        of(leaf),
        torch.vmap(of)(leaf[None])[0],
        torch.func.jvp(of, (leaf,), (leaf,))[1],
        torch.compile(of, backend="aot_eager")(leaf),
    ):
        assert_same_bits(to_numpy(result.detach()), call(values, ids))
    assert torch.autograd.gradcheck(
        of, torch.rand(60, dtype=torch.float64, requires_grad=True), fast_mode=True
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("piece_bytes", [300, 10**6])
def test_a_file_gives_the_same_bits_in_pieces_of_any_size(dtype, piece_bytes):
    values, ids = hard_case(np.random.default_rng(0), 200, 3, dtype)
    save(
        data=values,
        ids=ids,
        bad=np.append(ids, -1),
        more=np.append(values, values[0]),
        mask=np.arange(201) < 200,
    )
    with pieces_of(piece_bytes):
        for line in (
            "segment-sum data.npy ids.npy",
            "reduce data.npy ids.npy --skip-nan",
            "bincount bad.npy --weights more.npy --mask mask.npy",
        ):
            assert_same_bits(result_of(f"{line} --exact"), rounded_sums(values, ids, 3))
        means = result_of("reduce data.npy ids.npy --reduce mean --exact")
    assert_same_bits(means, segbin.segment_mean(values, ids, exact=True))
