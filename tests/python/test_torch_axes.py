"""Derivatives, vmap and compilers, along any axes and with every kind of ids."""

import pytest
import torch

import segbin
from segbin._core import REDUCTIONS
from tensors import RecordOperators, assert_same_tensor, check_derivatives, leaf

SHAPE = (2, 4, 3)


def ids(*shape):
    """With some to drop, and none in segment 1."""
    generator = torch.Generator().manual_seed(len(shape))
    return torch.tensor([0, 2, 2, -1])[torch.randint(4, shape, generator=generator)]


# For data of `SHAPE`: the ids, the number of segments and the axis.
GROUPS = {
    "middle axis": (ids(4), 3, 1),
    "last axis, inferred": (ids(3), None, -1),
    "two axes apart": (ids(2, 3), 3, (2, 0)),
    "all axes": (ids(*SHAPE), 3, None),
    "for each element": (ids(*SHAPE), None, 1),
    "broadcast": (ids(2, 4, 1), 3, 1),
    "broadcast along a reduced axis": (ids(2, 1, 3), 3, (1, 2)),
    "Segments": (segbin.Segments(ids(4, 3), 3, out_of_range="drop"), None, (1, 2)),
    "offsets": (segbin.Segments.from_offsets([1, 1, 3]), None, 1),
}
every_group = pytest.mark.parametrize("group", GROUPS.values(), ids=GROUPS)
EXAMPLES = segbin.segment_reduce([1.0], [0], reduce=REDUCTIONS, q=0.3)
DIFFERENTIABLE = [name for name, y in zip(REDUCTIONS, EXAMPLES, strict=True) if y.dtype.kind == "f"]
every_differentiable = pytest.mark.parametrize("name", [*DIFFERENTIABLE, "softmax"])


def apply(name, data, segment_ids, count, axis, **options):
    options |= {"axis": axis, "out_of_range": "drop"} | ({"q": 0.3} if name == "quantile" else {})
    if name == "softmax":
        return segbin.segment_softmax(data, segment_ids, count, **options)
    return segbin.segment_reduce(data, segment_ids, count, name, fill=1, **options)


def test_derivatives_of_a_product_with_zero_factors():
    data = torch.tensor([0, 2, 3, 0, 0, 5, 0, 0, 0, 4.0], dtype=torch.float64, requires_grad=True)
    segment_ids = torch.tensor([0, 0, 0, 1, 1, 1, 2, 2, 2, 3])
    check_derivatives(lambda data: segbin.segment_reduce(data, segment_ids, 4, "prod"), data)


@every_group
@every_differentiable
def test_derivatives(name, group):
    check_derivatives(lambda data: apply(name, data, *group), leaf(*SHAPE))


@pytest.mark.parametrize("group", ["middle axis", "for each element"])
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_what_is_left_out_has_no_derivative_and_spoils_no_other(name, group):
    holes = torch.where(ids(*SHAPE).flip(0) == 0, torch.nan, 0).double()
    gaps = {"skip_nan": True, "mask": torch.tensor([True, False, True])}
    check_derivatives(lambda data: apply(name, data + holes, *GROUPS[group], **gaps), leaf(*SHAPE))


@pytest.mark.parametrize("name", ["var", "std", "logsumexp", "median"])
def test_a_gradient_is_torchs_own(name):
    data = leaf(7)
    theirs = {
        "var": data.var,
        "std": data.std,
        "logsumexp": lambda: data.logsumexp(0),
        "median": data.median,
    }
    ours = segbin.segment_reduce(data, [0] * 7, reduce=name, ddof=1)
    torch.testing.assert_close(*(torch.autograd.grad(y, data) for y in (ours, theirs[name]())))


def test_a_deviation_of_equal_values_or_of_too_few_has_a_gradient_of_zero():
    data = torch.tensor([0.1, 0.1, 0.1, 5], requires_grad=True)
    segbin.segment_reduce(data, [0, 0, 0, 1], reduce="std", ddof=1).nansum().backward()
    assert data.grad.tolist() == [0] * 4


@pytest.mark.parametrize("mask_axes", [(None, (3,)), (0, (2, 3)), (0, (2, 2, 4, 1))])
@pytest.mark.parametrize("data_axis", [0, None])
def test_vmap_broadcasts_a_mask_within_each_sample(mask_axes, data_axis):
    def function(data, mask):
        return apply("mean", data, *GROUPS["middle axis"], mask=mask)

    mask_axis, shape = mask_axes
    data, mask = leaf(2, *SHAPE).detach(), ids(*shape) == 2
    data = data if data_axis == 0 or mask_axis is None else data[0]
    axes = 0 if data.ndim == 4 else None, mask_axis
    samples = [a if axis == 0 else [a] * 2 for a, axis in zip((data, mask), axes, strict=True)]
    assert_same_tensor(
        torch.vmap(function, axes)(data, mask), torch.stack([*map(function, *samples)])
    )


@pytest.mark.parametrize("q", [[], (0.2, 0.9), torch.tensor([0.5])], ids=str)
def test_a_sequence_of_q_gives_the_same_with_and_without_a_gradient(q):
    data = leaf(5, 2)
    plain, recorded = (
        segbin.segment_reduce(x, [0, 1, 1, 1, 0], 2, "quantile", q=q) for x in (data.detach(), data)
    )
    assert plain.shape == (len(q), 2, 2)
    assert_same_tensor(recorded, plain)
    out = torch.empty_like(plain)
    with RecordOperators():
        segbin.segment_reduce(data.detach(), [0, 1, 1, 1, 0], 2, "quantile", q=q, out=out)
    assert_same_tensor(out, plain)


@every_differentiable
def test_derivatives_for_data_without_axes(name):
    check_derivatives(lambda data: apply(name, data, torch.tensor(1), 2, None), leaf())


@pytest.mark.parametrize("name", sorted(set(REDUCTIONS) - set(DIFFERENTIABLE)))
def test_an_integer_result_is_constant(name):
    def function(data):
        return data.sum() * apply(name, data, *GROUPS["middle axis"])

    check_derivatives(function, leaf(*SHAPE))


@pytest.mark.parametrize("axis", [0, 1, (0, 2), None])
def test_derivatives_of_bincount(axis):
    x, mask = ids(*SHAPE), ids(3, 2, 4).movedim(0, 2) != 0
    check_derivatives(
        lambda weights: segbin.bincount(x, weights, axis=axis, mask=mask, out_of_range="drop"),
        leaf(*SHAPE),
    )


def test_a_mean_of_another_dtype_has_derivatives_of_the_right_dtypes():
    def mean(data):
        return segbin.segment_mean(data, [0, 0], dtype=torch.float32)

    data = torch.ones(2, dtype=torch.float16)
    assert_same_tensor(torch.func.jvp(mean, (data,), (data,))[1], torch.ones(1))
    assert_same_tensor(torch.func.grad(lambda x: 1e5 * mean(x)[0])(data), data * 5e4)


@every_group
@pytest.mark.parametrize("name", [*REDUCTIONS, "softmax"])
def test_vmap_over_data_equals_a_loop(name, group):
    batch = leaf(2, *SHAPE).detach()
    expected = torch.stack([apply(name, data, *group) for data in batch])
    actual = torch.vmap(lambda data: apply(name, data, *group), 2)(batch.movedim(0, 2))
    torch.testing.assert_close(actual, expected, rtol=1e-14, atol=0)


@pytest.mark.parametrize("group", [k for k, v in GROUPS.items() if torch.is_tensor(v[0])])
@every_differentiable
def test_vmap_over_ids_equals_a_loop_also_for_gradients(name, group):
    first, count, axis = GROUPS[group]
    data, batch = leaf(*SHAPE).detach(), torch.stack([first, first.clamp(max=0), first.abs() * 2])

    def outcome(segment_ids, count):
        result, backward = torch.func.vjp(lambda x: apply(name, x, segment_ids, count, axis), data)
        return result, *backward(result)

    # An inferred number is the one that the whole batch needs.
    expected = [torch.stack(each) for each in zip(*(outcome(i, 5) for i in batch), strict=True)]
    actual = torch.vmap(lambda segment_ids: outcome(segment_ids, count and 5))(batch)
    torch.testing.assert_close(list(actual), expected, rtol=1e-14, atol=1e-14)


@pytest.mark.parametrize("axis", [0, (-1, 0), None])
def test_vmap_of_bincount_counts_each_sample_alone(axis):
    batch = ids(5, *SHAPE).abs()
    expected = torch.stack([segbin.bincount(x, axis=axis, length=3) for x in batch])
    assert torch.equal(torch.vmap(lambda x: segbin.bincount(x, axis=axis))(batch), expected)


@pytest.mark.parametrize("axis", [1, -2])
def test_vmap_does_not_take_the_batch_for_an_axis_of_a_sample(axis):
    batch = torch.zeros(2, 2, dtype=torch.int64)
    with pytest.raises(ValueError, match=r"^segment_sum: axis"):
        torch.vmap(lambda x: segbin.segment_sum(x, batch[0], 1, axis=axis))(batch)
    with pytest.raises(ValueError, match=r"^bincount: axis"):
        torch.vmap(lambda x: segbin.bincount(x, axis=axis))(batch)


class Pooling(torch.nn.Module):
    def __init__(self, group):
        super().__init__()
        self.group = group

    def forward(self, data):
        segment_ids, count, axis = self.group
        options = {"axis": axis, "out_of_range": "drop"}
        names = ("sum", "mean", "max", "count", "argmin", "std")  # One of each kind of derivative.
        return (
            *segbin.segment_reduce(data, segment_ids, count, names, fill=0, **options),
            segbin.segment_mean(data, segment_ids, count, dtype=torch.float32, **options),
            segbin.segment_softmax(data, segment_ids, count, **options),
        )


def assert_same_results_and_gradient(actual, expected, data):
    def outcome(function):
        results = function(data)
        total = sum(result.square().sum() for result in results if result.requires_grad)
        return results, torch.autograd.grad(total, data)

    torch.testing.assert_close(outcome(actual), outcome(expected), rtol=1e-14, atol=1e-14)


@every_group
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_call_compiles_whole(group, dynamic):
    torch.compiler.reset()
    compiled = torch.compile(Pooling(group), fullgraph=True, dynamic=dynamic, backend="aot_eager")
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_same_results_and_gradient(compiled, Pooling(group), leaf(*SHAPE))


@pytest.mark.parametrize("dynamic", [False, True])
def test_every_reduction_compiles_whole_with_gaps(dynamic):
    def function(data):
        options = {"axis": 1, "skip_nan": True, "mask": data > -1, "fill": 0, "q": (0.3, 0.6)}
        return segbin.segment_reduce(data, [0, 2, 2, 2], 3, REDUCTIONS, **options)

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    assert_same_results_and_gradient(compiled, function, leaf(*SHAPE))


def test_inductor_gives_the_same():
    module = Pooling(GROUPS["all axes"])
    assert_same_results_and_gradient(torch.compile(module, fullgraph=True), module, leaf(*SHAPE))


@every_group
@pytest.mark.parametrize("strict", [False, True])
def test_a_call_exports(group, strict):
    program = torch.export.export(Pooling(group), (leaf(*SHAPE),), strict=strict)
    assert_same_results_and_gradient(program.module(), Pooling(group), leaf(*SHAPE))


def test_an_exported_program_infers_the_number_of_segments_in_each_call():
    class Total(torch.nn.Module):
        def forward(self, data, segment_ids):
            return segbin.segment_sum(data, segment_ids)

    program = torch.export.export(Total(), (torch.ones(2), torch.tensor([0, 1])))
    assert program.module()(torch.ones(2), torch.tensor([3, 3])).tolist() == [0, 0, 0, 2]


@every_group
def test_a_tracer_learns_the_shape_of_a_gradient(group):
    segment_ids, _, axis = group
    options = {"axis": axis, "out_of_range": "drop"}
    grad = apply("sum", leaf(*SHAPE).detach(), *group)
    with RecordOperators() as record:
        segbin.segment_reduce_backward(grad, segment_ids, **options)
    torch.library.opcheck(*record.calls[-1], test_utils="test_faketensor")
