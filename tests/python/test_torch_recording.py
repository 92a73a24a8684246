"""A call that only records a gradient takes short ways. They must do what the dispatcher's does."""

import contextlib
import gc
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import forward_ad
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint

import segbin
import support
from calls import CALLS, for_each
from tensors import RecordOperators, assert_same_tensor, leaf, to_leaf

IDS = torch.tensor([2, 0, 2, 3])
NAMES = ["sum", "mean", "max", "min"]
REDUCTIONS = {
    **{name: getattr(segbin, f"segment_{name}") for name in NAMES},
    "segment_reduce": lambda *given, **options: segbin.segment_reduce(*given, "mean", **options),
    "bincount": lambda data, ids, count, **options: segbin.bincount(
        ids, data, length=count, **options
    ),
}
every_reduction = pytest.mark.parametrize("reduce", REDUCTIONS.values(), ids=REDUCTIONS)
every_differentiable_call = for_each(
    [call for call in CALLS if call().dtype.kind == "f" and call.name != "ssd_scan_backward"]
)
GRADIENT_LAYOUTS = [
    lambda grad: grad,
    lambda grad: grad.transpose(0, -1).contiguous().transpose(0, -1),
    lambda grad: grad[:1].expand_as(grad),
    lambda grad: grad[..., :1].expand_as(grad),
    lambda grad: grad.sum().expand_as(grad),
    lambda grad: grad.repeat_interleave(2, 0)[::2],
    lambda grad: torch.complex(grad, grad).conj().imag,
]


def outcome(function, data, lay_out=GRADIENT_LAYOUTS[0]):
    """The results and the gradient, or what was raised."""
    try:
        results = function(data)
    except (TypeError, ValueError, MemoryError) as error:
        return type(error), str(error)
    results = results if isinstance(results, tuple) else (results,)
    first = results[0]
    grad = torch.arange(first.numel(), dtype=first.dtype).cos().view_as(first)
    return *results, *torch.autograd.grad(first, data, lay_out(grad))


def with_one_nan(tensor):
    """Where two different NaNs meet, the one that stays depends on the threads that are free."""
    return (
        tensor.detach().masked_fill(tensor.isnan(), np.nan)
        if tensor.is_floating_point()
        else tensor
    )


def assert_as_dispatched(*arguments):
    with RecordOperators():
        expected = outcome(*arguments)
    for ours, theirs in zip(outcome(*arguments), expected, strict=True):
        if isinstance(theirs, torch.Tensor):
            assert_same_tensor(with_one_nan(ours), with_one_nan(theirs))
        else:
            assert ours == theirs


@st.composite
def values_and_ids(draw, row_shapes):
    """With ties, values that are not finite, and ids that are out of range."""
    rng, rows, count = draw(support.generators), draw(support.lengths), draw(st.integers(1, 40))
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    values = support.random_values(rng, (rows, *draw(row_shapes)), dtype)
    odd = draw(st.sampled_from([[], [0.0, -0.0, 1e-42], [np.inf, -np.inf, np.nan, -np.nan]]))
    for value in odd:
        values[rng.random(values.shape) < 0.2] = value
    id_dtype = draw(st.sampled_from([np.int64, np.int32, np.uint8]))
    ids = support.random_ids(rng, rows, count, id_dtype, draw(support.id_distributions))
    if draw(st.booleans()):
        wild = np.array([-1, count]).astype(id_dtype)
        ids = np.where(rng.random(rows) < 0.1, rng.choice(wild, rows), ids)
    return to_leaf(values), torch.from_numpy(ids), count


policies = st.sampled_from(["raise", "drop"])
gradient_layouts = st.sampled_from(GRADIENT_LAYOUTS)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("keys", ["ids", "inferred", "Segments", "offsets"])
@given(
    values_and_ids(st.sampled_from([(), (1,), (3,), (5,), (16,), (37,), (2, 1, 9)])),
    policies,
    st.sampled_from([None, 0, 7, -1, 0.1, -np.inf]),
    gradient_layouts,
)
def test_a_reduction_has_the_same_bits(name, keys, drawn, policy, fill, lay_out):
    data, ids, count = drawn
    by = {
        "ids": (ids, count),
        "inferred": (ids, None),
        "Segments": (segbin.Segments(ids, count, out_of_range="drop"), None),
        "offsets": (segbin.Segments.from_offsets(ids[:9].clamp(0, len(ids)).sort()[0]), None)
        if len(ids) and ids.dtype != torch.uint8
        else (ids, count),
    }[keys]
    options = {"fill": fill, "out_of_range": policy}
    assert_as_dispatched(lambda x: segbin.segment_reduce(x, *by, name, **options), data, lay_out)
    if name in ("max", "min"):
        options = {"return_index": True, "out_of_range": policy}
        assert_as_dispatched(lambda x: REDUCTIONS[name](x, *by, **options), data, lay_out)


@given(values_and_ids(st.just(())), policies, st.booleans(), st.integers(0, 50), gradient_layouts)
def test_weighted_counts_have_the_same_bits(drawn, policy, has_length, minlength, lay_out):
    weights, ids, count = drawn
    options = {"length": count if has_length else None, "out_of_range": policy}
    assert_as_dispatched(lambda w: segbin.bincount(ids, w, minlength, **options), weights, lay_out)


@every_reduction
@pytest.mark.parametrize("rows", [2**16 - 1, 2**16, 2**17 - 1, 2**17, 2**18 - 1, 2**18])
@pytest.mark.parametrize("lay_out", GRADIENT_LAYOUTS[::4])
def test_the_bits_are_the_same_where_the_ways_change(reduce, rows, lay_out):
    ids = torch.arange(rows) % 3
    assert_as_dispatched(lambda x: reduce(x, ids, 3), leaf(rows), lay_out)


@every_reduction
@pytest.mark.parametrize("wild", [2**32, -(2**32), 2**63 - 1, -(2**63)])
def test_an_id_is_not_cut_to_32_bits(reduce, wild):
    ids = torch.tensor([1, wild, 0])
    for policy in "raise", "drop":
        assert_as_dispatched(lambda x, p=policy: reduce(x, ids, 2, out_of_range=p), leaf(3))


@every_reduction
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[::2],
        lambda x: x[:1].expand(4),
        lambda x: x[3:7],
        lambda x: torch.complex(x, x).conj().imag[:4],
        lambda x: x[:4].half(),
        lambda x: x[:4].as_subclass(type("Tagged", (torch.Tensor,), {})),
    ],
)
def test_any_data_is_read_as_its_values(reduce, view):
    def function(x):
        return reduce(view(x), IDS.repeat_interleave(2)[::2], 5).as_subclass(torch.Tensor)

    assert_as_dispatched(function, leaf(8))
    assert_as_dispatched(lambda x: reduce(view(x), IDS, 5).as_subclass(torch.Tensor), leaf(8))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: segbin.segment_sum(x, IDS, True),
        lambda x: segbin.segment_sum(x, IDS, -1),
        lambda x: segbin.segment_sum(x, IDS, 0, out_of_range="drop"),
        lambda x: segbin.segment_sum(x, IDS, 5.0),
        lambda x: segbin.segment_sum(x, IDS, 2**70),
        lambda x: segbin.segment_sum(x, IDS[:3], 5),
        lambda x: segbin.segment_sum(x, IDS[None], 5),
        lambda x: segbin.segment_sum(x, IDS.float(), 5),
        lambda x: segbin.segment_sum(x, None, 5),
        lambda x: segbin.segment_sum(x, IDS, 5, axis=1),
        lambda x: segbin.segment_sum(x, IDS, 5, axis=False),
        lambda x: segbin.segment_sum(x, IDS, 5, out_of_range="clip"),
        lambda x: segbin.segment_sum(x, IDS, 5, precise=None),
        lambda x: segbin.segment_sum(x, IDS, 5, accumulate=True),
        lambda x: segbin.segment_sum(x, IDS, 5, out=torch.empty(5, dtype=x.dtype)),
        lambda x: segbin.segment_sum(x.float(), IDS, 5, precise=True),
        lambda x: segbin.segment_sum(x.float(), IDS, 5, dtype=torch.float64),
        lambda x: segbin.segment_sum(x, segbin.Segments(IDS), 4),
        lambda x: segbin.segment_sum(x, segbin.Segments(IDS[:3])),
        lambda x: segbin.segment_sum(x, segbin.Segments.from_offsets([0, 5])),
        lambda x: segbin.segment_mean(x, IDS, 5, fill=None),
        lambda x: segbin.segment_max(x, IDS, 5, return_index=None),
        lambda x: segbin.segment_max(x, IDS, 5, return_index=0),
        lambda x: segbin.segment_max(x, IDS, 5, return_index=1),
        lambda x: segbin.segment_reduce(x, IDS, 5, "median"),
        lambda x: segbin.segment_reduce(x, IDS, 5, None),
        lambda x: segbin.bincount(segbin.Segments(IDS), x),
        lambda x: segbin.bincount(IDS, x[:, None]),
        lambda x: segbin.bincount(IDS, x, None),
        lambda x: segbin.bincount(IDS, x, length=4, axis=()),
        lambda x: segbin.bincount(IDS, x, length=6, axis=()),
        lambda x: segbin.bincount(IDS, x, mask=IDS > 0),
        lambda x: segbin.bincount(IDS.view(2, 2), x.view(2, 2), axis=0),
    ],
)
def test_other_arguments_give_the_same_result_or_error(function):
    assert_as_dispatched(function, leaf(4))


@every_differentiable_call
def test_every_operator_has_the_same_gradients(call):
    tensors = {name: to_leaf(array) for name, array in call.arrays.items()}
    for tensor in tensors.values():
        if tensor.requires_grad:
            assert_as_dispatched(lambda _: call(**tensors), tensor)


@every_reduction
def test_flushing_subnormals_changes_nothing(reduce):
    data = torch.full((4,), 1e-42, requires_grad=True)
    grad = torch.full((5,), 1e-42)

    def both():
        result = reduce(data, IDS, 5)
        return result, *torch.autograd.grad(result, data, grad)

    expected = both()
    torch.set_flush_denormal(True)
    try:
        actual = both()
    finally:
        torch.set_flush_denormal(False)
    for pair in zip(actual, expected, strict=True):
        assert_same_tensor(*pair)


def test_options_that_change_before_backward_do_not_reach_it():
    data, axis, count = leaf(4, 4), [0], torch.tensor(5)
    result = segbin.segment_sum(data, IDS, count, axis=axis)
    axis[0] = 1
    count += 1
    grad = leaf(5, 4).detach()
    assert_same_tensor(torch.autograd.grad(result, data, grad)[0], grad[IDS])


@every_reduction
def test_a_change_to_the_ids_is_noticed_and_one_to_the_result_is_allowed(reduce):
    ids, data = IDS.clone(), leaf(4)
    reduce(data, ids, 5).mul_(2).sum().backward()
    result = reduce(data, ids, 5)
    ids.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_change_to_the_index_is_noticed():
    result, index = segbin.segment_max(leaf(4), IDS, 5, return_index=True)
    assert not index.requires_grad
    index.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


@every_reduction
def test_a_second_backward_pass_needs_the_graph_to_be_retained(reduce):
    total = reduce(leaf(4), IDS, 5).sum()
    total.backward(retain_graph=True)
    total.backward()
    with pytest.raises(RuntimeError, match="second time"):
        total.backward()


@every_differentiable_call
def test_backward_frees_every_tensor_and_leaves_no_cycle(call):
    tensors = {name: to_leaf(array).clone() for name, array in call.arrays.items()}
    references = [weakref.ref(tensor) for tensor in tensors.values()]
    gc.disable()
    try:
        result = call(**tensors)
        del tensors
        result.sum().backward()
        assert [reference() for reference in references] == [None] * len(references)
        reference = weakref.ref(call(to_leaf))
        assert reference() is None
    finally:
        gc.enable()


@every_reduction
def test_hooks_see_the_saved_ids_and_a_checkpoint_recomputes(reduce):
    expected = outcome(lambda x: reduce(x, IDS, 5), leaf(4))[1]
    packed = []

    def pack(tensor):
        packed.append(tensor)
        return tensor.tolist()

    with torch.autograd.graph.saved_tensors_hooks(pack, torch.tensor):
        assert_same_tensor(outcome(lambda x: reduce(x, IDS, 5), leaf(4))[1], expected)
    assert packed[0] is IDS
    again = outcome(lambda x: checkpoint(reduce, x, IDS, 5, use_reentrant=False), leaf(4))
    assert_same_tensor(again[1], expected)


@every_reduction
def test_autocast_changes_nothing(reduce):
    data = leaf(4).float()
    expected = outcome(lambda x: reduce(x, IDS, 5), data)
    with torch.autocast("cpu", torch.bfloat16):
        for pair in zip(outcome(lambda x: reduce(x, IDS, 5), data), expected, strict=True):
            assert_same_tensor(*pair)


@every_reduction
def test_what_comes_into_play_only_for_the_backward_pass_is_served(reduce):
    data, grad = leaf(4), leaf(5).detach()
    result = reduce(data, IDS, 5)

    def backward(grad, **options):
        return torch.autograd.grad(result, data, grad, retain_graph=True, **options)[0]

    expected = backward(grad)
    with RecordOperators() as record:
        assert_same_tensor(backward(grad), expected)
    assert record.calls
    with forward_ad.dual_level():
        dual = backward(forward_ad.make_dual(grad, 2 * grad))
        assert_same_tensor(forward_ad.unpack_dual(dual).tangent, 2 * expected)
    batch = torch.vmap(backward)(torch.stack([grad, 2 * grad]))
    assert_same_tensor(batch[1].contiguous(), 2 * expected)
    assert backward(grad.clone().requires_grad_(), create_graph=True).requires_grad


@every_reduction
def test_a_function_mode_and_the_profiler_see_the_operator(reduce):
    seen = []

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(str(function))
            return function(*args, **kwargs or {})

    with Watch():
        reduce(leaf(4), IDS, 5)
    assert any(name.startswith("segbin.") for name in seen)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        reduce(leaf(4), IDS, 5)
    assert any(event.name.startswith("segbin::") for event in profile.events())


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
@pytest.mark.parametrize("shape", [(4,), (4, 0, 2), (4, 1, 3)])
def test_a_small_result_is_an_ordinary_tensor(mode, shape):
    with mode():
        result = segbin.segment_sum(leaf(*shape), IDS, 5)
        model = torch.empty_like(result, memory_format=torch.contiguous_format)
    assert (result.stride(), result.is_inference()) == (model.stride(), model.is_inference())
    assert result.untyped_storage().resizable()
    assert result._base is None
