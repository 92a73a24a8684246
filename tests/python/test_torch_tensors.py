"""Tensors as inputs and results, directly and through the dispatcher."""

import contextlib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import segbin
import support
from calls import (
    every_accumulating_call,
    every_call,
    every_call_of_known_shape,
    every_call_with_out,
)
from support import FLOATS, ID_DTYPES, LAYOUTS, bfloat16, random_values
from tensors import RecordOperators, assert_same_tensor, to_leaf, to_tensor


@pytest.fixture(params=["direct", "dispatcher"])
def route(request):
    with RecordOperators() if request.param == "dispatcher" else contextlib.nullcontext():
        yield


both_routes = pytest.mark.usefixtures("route")


@both_routes
@every_call
@pytest.mark.parametrize("layout", ["dense", "transposed", "sliced"])
def test_tensors_give_a_tensor(call, layout):
    assert_same_tensor(call(lambda array: to_tensor(LAYOUTS[layout](array))), call())


@both_routes
@every_call
@pytest.mark.parametrize("layout", ["reversed", "byte-swapped"])
def test_one_tensor_among_arrays_gives_a_tensor(call, layout):
    for name, array in call.arrays.items():
        assert_same_tensor(call(LAYOUTS[layout], **{name: to_tensor(array)}), call())


@both_routes
def test_lists_and_bfloat16_arrays_mix_with_tensors():
    ids = torch.tensor([1, 0, 1])
    assert_same_tensor(segbin.segment_sum([1.0, 2, 4], ids, 2), np.float64([2, 5]))
    assert_same_tensor(segbin.dense_bincount(ids, 2, [1, 2, 4]), np.float32([2, 5]))
    assert_same_tensor(segbin.segment_sum(torch.empty(0), [], 1), np.float32([0]))
    data = np.array([1, 2, 4], bfloat16)
    assert_same_tensor(segbin.segment_sum(data, ids, 2), np.array([2, 5], bfloat16))


@given(
    st.sampled_from([np.float16, bfloat16, np.float32, np.int32, np.int64]),
    st.sampled_from([torch.int32, torch.int64]),
    support.lengths,
    support.leading_shapes,
    support.generators,
)
def test_unsorted_segment_sum_has_the_bits_of_index_add(dtype, id_dtype, rows, row_shape, rng):
    import segbin as cann_bench

    data = to_tensor(random_values(rng, (rows, *row_shape), dtype))
    ids = torch.tensor(rng.integers(0, 1024, rows), dtype=id_dtype)
    wide = data.float() if dtype in FLOATS else data
    expected = wide.new_zeros(1024, *row_shape).index_add_(0, ids, wide).to(data.dtype)
    assert_same_tensor(cann_bench.unsorted_segment_sum(data, ids, num_segments=1024), expected)


@every_call_of_known_shape
def test_only_the_result_is_allocated(call):
    inputs = {name: to_tensor(LAYOUTS["sliced"](array)) for name, array in call.arrays.items()}
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call(**inputs)
    assert {event.name for event in profile.events()} == {"aten::new_empty", "aten::empty"}


@every_call
def test_a_dispatch_mode_sees_one_operator(call):
    inputs = {name: to_tensor(array) for name, array in call.arrays.items()}
    with RecordOperators() as record:
        call(**inputs)
    names = [op.name() for op, _ in record.calls]
    if "graph" in call.options:  # Its arrays become tensors first.
        assert names == ["aten::lift_fresh"] * 7 + [f"segbin::{call.name}_v2"]
    else:
        assert names == [f"segbin::{call.name}"]


@both_routes
@pytest.mark.parametrize("dtype", ID_DTYPES)
def test_ids_may_have_any_integer_dtype(dtype):
    assert segbin.bincount(to_tensor(np.array([1, 0, 1], dtype))).tolist() == [1, 2]


@both_routes
def test_options_may_be_given_in_torch_terms():
    ids = torch.tensor([1, 0, 1])
    for dtype in torch.float64, np.float64, "float64":
        sums = segbin.segment_sum(torch.ones(3), ids, ids.max() + 1, dtype=dtype)
        assert_same_tensor(sums, np.float64([1, 2]))
    assert segbin.dense_bincount(ids, torch.tensor([2])).tolist() == [1, 2]


@both_routes
def test_a_lazily_negated_view_is_read_as_its_values():
    data = torch.tensor([1j, 2j]).conj().imag
    assert data.is_neg()
    assert segbin.segment_sum(data, [0, 0], 1).tolist() == [-3]


@pytest.mark.filterwarnings("ignore::UserWarning")  # torch calls some of these prototypes.
@pytest.mark.parametrize(
    "convert",
    [
        torch.Tensor.to_sparse_csr,
        torch.Tensor.to_mkldnn,
        lambda tensor: torch.nested.nested_tensor(list(tensor)),
    ],
)
def test_other_layouts_are_refused(convert):
    with pytest.raises(TypeError, match="x must be a strided tensor"):
        segbin.exp_segsum(convert(torch.ones(2, 2)))


def test_a_subclass_is_kept():
    class Tagged(torch.Tensor):
        pass

    assert type(segbin.exp_segsum(torch.zeros(2).as_subclass(Tagged))) is Tagged


def test_the_result_ignores_torch_defaults():
    x = torch.zeros(2)
    with torch.device("meta"):
        assert_same_tensor(segbin.exp_segsum(x), np.tri(2, dtype=np.float32))


def test_compare_takes_tensors():
    golden = torch.linspace(1, 2, 50, requires_grad=True)
    assert segbin.compare(golden.bfloat16(), golden)
    assert not segbin.compare(golden.bfloat16(), golden, dtype=torch.float32)


@both_routes
@every_call_with_out
def test_out_may_be_a_strided_tensor_or_an_array(call):
    expected = call()
    for wrap in to_tensor, np.asarray:
        memory = LAYOUTS["sliced"](np.full_like(expected, 7))
        out = wrap(memory)
        assert call(to_tensor, out=out) is out
        np.testing.assert_array_equal(memory, expected)


@both_routes
@every_accumulating_call
def test_accumulate(call):
    expected = call(out=call(), accumulate=True)
    assert_same_tensor(call(to_tensor, out=to_tensor(call()), accumulate=True), expected)
    with pytest.raises(ValueError, match="accumulate"):
        call(to_tensor, accumulate=True)


@both_routes
def test_autograd_notices_that_out_was_overwritten():
    out, factor = torch.ones(1), torch.ones(1, requires_grad=True)
    product = out * factor
    segbin.segment_sum(torch.ones(2), [0, 0], 1, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@pytest.mark.parametrize("out", [torch.zeros(2, 2), np.zeros((2, 2), np.float32)])
def test_out_is_refused_where_a_gradient_is_needed(out):
    x = to_leaf(np.zeros(2, np.float32))
    with pytest.raises(ValueError, match=r"^exp_segsum: out .*gradient"):
        segbin.exp_segsum(x, out=out)
    assert not out.any()
    with torch.no_grad():
        assert segbin.exp_segsum(x, out=out).tolist() == [[1, 0], [1, 1]]


def test_out_is_refused_if_it_needs_a_gradient_or_would_lose_a_tangent():
    x, out = torch.zeros(2), torch.zeros(2, 2)
    with pytest.raises(ValueError, match="gradient"):
        segbin.exp_segsum(x, out=out.clone().requires_grad_())
    with pytest.raises(ValueError, match="gradient"):
        torch.func.jvp(lambda x: segbin.exp_segsum(x, out=out.clone()), (x,), (x,))


@both_routes
@pytest.mark.parametrize(
    ("error", "argument", "value"),
    [
        (TypeError, "data", torch.ones(2, dtype=torch.complex64)),
        (TypeError, "data", torch.ones(2).to_sparse()),
        (ValueError, "segment_ids", torch.tensor([0, 1])),
        (TypeError, "segment_ids", None),
        (TypeError, "num_segments", True),
        (TypeError, "num_segments", torch.tensor(1.0)),
        (MemoryError, "", 2**50),
        (TypeError, "dtype", torch.int32),
        (TypeError, "precise", "yes"),
        (ValueError, "out_of_range", "clip"),
        (ValueError, "out", torch.zeros(2)),
    ],
)
def test_errors_are_those_for_numpy(error, argument, value):
    arguments = {"data": torch.ones(2), "segment_ids": torch.tensor([0, 0]), "num_segments": 1}
    with pytest.raises(error, match=rf"^segment_sum: .*{argument}"):
        segbin.segment_sum(**arguments | {argument or "num_segments": value})


@every_call_of_known_shape
def test_meta_tensors_give_the_shape_and_dtype(call):
    options = {}
    if graph := call.options.get("graph"):
        edge_index = torch.empty(2, graph.num_edges, dtype=torch.int64, device="meta")
        options["graph"] = segbin.Graph(edge_index, graph.num_sources)
    result, expected = call(lambda array: to_tensor(array).to("meta"), **options), call(to_tensor)
    assert (result.device.type, result.shape, result.dtype) == (
        "meta",
        expected.shape,
        expected.dtype,
    )


def test_meta_tensors_are_checked_by_the_same_rules():
    with torch.device("meta"), pytest.raises(ValueError, match=r"^segment_sum: segment_ids"):
        segbin.segment_sum(torch.ones(3), torch.ones(2, dtype=torch.int64), 1)


@pytest.mark.parametrize("name", ["data", "segment_ids", "out"])
def test_devices_may_not_be_mixed(name):
    tensors = {"data": torch.ones(1), "segment_ids": torch.tensor([0]), "out": torch.ones(1)}
    with pytest.raises(ValueError, match=rf"^segment_sum: {name} may be on meta only if every"):
        segbin.segment_sum(**tensors | {name: tensors[name].to("meta")}, num_segments=1)


def test_an_unsupported_device_is_named():
    with pytest.raises(ValueError, match=r"^compare: golden must be on the CPU or a .*got meta"):
        segbin.compare([1.0], torch.empty(1, device="meta"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_large_result_reuses_memory_and_is_an_ordinary_tensor(dtype):
    segbin.release_memory()
    data = torch.ones(3, 1024, dtype=dtype, requires_grad=True)
    ids = torch.tensor([4095, 0, 4095])
    expected = torch.zeros(4096, 1024, dtype=dtype).index_add_(0, ids, data.detach())
    address = segbin.segment_sum(data.detach(), ids, 4096).fill_(7).data_ptr()

    result = segbin.segment_sum(data, ids, 4096)
    other = segbin.segment_sum(data, ids, 4096)
    assert result.data_ptr() == address != other.data_ptr()
    assert result.is_contiguous()
    assert torch.equal(result, expected)
    result.mul_(2).sum().backward()
    assert torch.equal(data.grad, torch.full_like(data, 2))
    assert torch.equal(other.detach().share_memory_(), expected)


def large_result():
    return segbin.segment_sum(torch.ones(1, 1024), torch.tensor([0]), 2048)


def test_a_large_result_can_be_resized_and_freed():
    for _ in range(3):  # Also when its memory has served before.
        large_result()
        result = large_result()
        assert result.resize_(4096, 1024)[:2048].sum() == 1024
        assert large_result().untyped_storage().resize_(0).nbytes() == 0


@pytest.mark.parametrize(
    "hold",
    [
        lambda result: result[:1],
        torch.Tensor.detach,
        torch.Tensor.numpy,
        torch.Tensor.untyped_storage,
        torch.utils.dlpack.to_dlpack,
        lambda result: result * torch.ones((), requires_grad=True),
    ],
)
def test_memory_is_not_reused_while_anything_holds_it(hold):
    result = large_result()
    address, held = result.data_ptr(), hold(result)
    del result
    assert address not in [other.data_ptr() for other in [large_result() for _ in range(10)]]
    del held


@pytest.mark.parametrize("change", [torch.Tensor.numpy, torch.Tensor.share_memory_])
def test_what_was_done_to_one_large_result_does_not_reach_the_next(change):
    segbin.release_memory()
    change(large_result())
    storage = large_result().untyped_storage()
    assert storage.resizable()
    assert not storage.is_shared()


def test_a_slightly_smaller_result_reuses_memory_and_shows_nothing_of_the_last():
    segbin.release_memory()
    address = large_result().fill_(7).data_ptr()
    result = segbin.segment_sum(torch.ones(1, 1024), torch.tensor([0]), 2000)
    assert (result.data_ptr(), result.shape) == (address, (2000, 1024))
    assert torch.empty(0).set_(result.untyped_storage()).sum() == 1024


def test_the_profiler_sees_the_memory_of_a_large_result():
    large_result()
    with torch.profiler.profile(profile_memory=True) as profile:
        result = large_result()
    assert result.nbytes in [event.cpu_memory_usage for event in profile.events()]


@both_routes
@pytest.mark.parametrize("offset", [0, 2])
def test_a_tensor_whose_storage_was_freed_is_refused(offset):
    freed = torch.ones(offset + 2)[offset:]
    freed.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match=r"^segment_sum: data has elements but no memory"):
        segbin.segment_sum(freed, [0, 0], 1)
    with pytest.raises(RuntimeError, match=r"^segment_sum: out has elements but no memory"):
        segbin.segment_sum(torch.ones(1), [0], 2, out=freed)
    with pytest.raises(RuntimeError, match=r"^compare: golden has elements but no memory"):
        segbin.compare([1.0, 1.0], freed)


@both_routes
@pytest.mark.parametrize("offset", [0, 2])
def test_a_zero_tensor_is_read_as_zeros_and_never_written(offset):
    zeros = torch._efficientzerotensor(offset + 2)[offset:]
    ids = torch._efficientzerotensor(offset + 2, dtype=torch.int64)[offset:]
    assert segbin.exp_segsum(zeros).tolist() == [[1, 0], [1, 1]]
    assert segbin.bincount(ids).tolist() == segbin.Segments(ids).counts.tolist() == [2]
    assert segbin.compare(zeros, [0.0, 0.0])
    with pytest.raises(RuntimeError, match=r"immutable|no memory"):
        segbin.segment_sum(torch.ones(1), [0], 2, out=zeros)


@both_routes
def test_an_inference_tensor_is_written_only_in_inference_mode():
    with torch.inference_mode():
        out = segbin.segment_sum(torch.ones(2), [0, 0], out=torch.empty(1))
    with pytest.raises(RuntimeError, match=r"^segment_sum: out is an inference tensor"):
        segbin.segment_sum(torch.ones(3), [0, 0, 0], out=out)
    assert out.tolist() == [2]


def test_a_large_result_works_under_transforms_and_the_compiler():
    def total(x):
        return segbin.exp_segsum(x).sum()

    x = torch.linspace(-1, 0, 2048).reshape(2, 1024)
    expected = torch.autograd.functional.jacobian(total, x)
    assert torch.equal(torch.vmap(torch.func.grad(total))(x), expected)
    compiled = torch.compile(total, fullgraph=True, backend="aot_eager")
    assert torch.equal(torch.autograd.functional.jacobian(compiled, x), expected)
    with torch.inference_mode():
        assert torch.equal(segbin.exp_segsum(x), torch.from_numpy(segbin.exp_segsum(x.numpy())))


def test_a_negative_id_is_not_blamed_on_the_bins_that_were_inferred():
    with pytest.raises(ValueError, match=r"^bincount: x\[1\] must not be negative, got -3$"):
        segbin.bincount(torch.tensor([0, -3]))
