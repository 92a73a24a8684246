"""opcheck, torch.compile and torch.export."""

import io

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

import segbin
import segbin.torch
from calls import every_call, every_call_with_out
from support import run_python
from tensors import IS_OLDEST_TORCH, RecordOperators, assert_same_tensor, to_leaf, to_tensor


@pytest.fixture(autouse=True)
def _forget_compiled_code():
    torch.compiler.reset()


class EveryOperator(torch.nn.Module):
    """Its sizes follow its inputs, so that they are symbolic where those are."""

    def forward(self, data, halves, ids):
        column, bins = data[:, 0], ids.shape[0] - 2
        return (
            segbin.segment_sum(data, ids, bins, out_of_range="drop"),
            segbin.segment_sum(halves, ids.abs(), 9, dtype=torch.float32),
            segbin.bincount(ids, column, length=bins, mask=ids > 0, out_of_range="drop"),
            segbin.dense_bincount(ids.expand(3, -1), bins, data),
            segbin.exp_segsum(data.T),
            segbin.confusion_matrix(ids, ids.abs(), 9, ignore=-1),
            segbin.byte_histogram(ids.to(torch.uint8)),
        )


def inputs(rows):
    generator = torch.Generator().manual_seed(rows)
    data = torch.randn(rows, 3, generator=generator, requires_grad=True)
    halves = data.detach().bfloat16().requires_grad_()
    return data, halves, torch.randint(-1, 9, (rows,), generator=generator)


def assert_same_results_and_gradients(function, rows):
    arguments = inputs(rows)
    for index, expected in enumerate(EveryOperator()(*arguments)):
        actual = function(*arguments)[index]
        assert_same_tensor(actual, expected)
        if expected.requires_grad:
            cotangent = torch.arange(expected.numel()).view_as(expected).cos()
            gradients = [
                torch.autograd.grad(y, arguments[:2], cotangent, materialize_grads=True)
                for y in (actual, expected)
            ]
            for pair in zip(*gradients, strict=True):
                assert_same_tensor(*pair)


@every_call
def test_opcheck(call):
    convert = to_tensor if call.name == "ssd_scan_backward" else to_leaf  # It has no derivatives.
    tensors = {name: convert(array) for name, array in call.arrays.items()}
    with RecordOperators() as record:
        call(**tensors)
    op, arguments = record.calls[-1]
    torch.library.opcheck(op, arguments)


@pytest.mark.skipif(IS_OLDEST_TORCH, reason="it cannot split a graph that keeps such a length")
def test_opcheck_with_a_length_that_depends_on_the_data():
    weights = torch.ones(2, requires_grad=True)
    torch.library.opcheck(torch.ops.segbin.bincount.default, (torch.tensor([4, 1]), weights))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_compiled_graph_serves_every_size_with_the_same_bits(backend):
    counter = CompileCounterWithBackend(backend)
    compiled = torch.compile(EveryOperator(), backend=counter, fullgraph=True, dynamic=True)
    for rows in 7, 12, 40:
        assert_same_results_and_gradients(compiled, rows)
    assert counter.frame_count == 1


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_serves_every_size(strict):
    rows = {0: torch.export.Dim("rows", min=5, max=1000)}
    program = torch.export.export(
        EveryOperator(), inputs(7), dynamic_shapes=[rows] * 3, strict=strict
    )
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    assert_same_results_and_gradients(torch.export.load(file).module(), 12)


def test_bincount_has_a_static_shape_only_with_length():
    class Count(torch.nn.Module):
        def forward(self, x):
            return segbin.bincount(x, length=5), segbin.bincount(x)

    program = torch.export.export(Count(), (torch.tensor([1, 2]),))
    fixed, free = (n.meta["val"] for n in program.graph.nodes if n.name.startswith("bincount"))
    assert type(fixed.shape[0]) is int
    assert type(free.shape[0]) is torch.SymInt
    assert program.module()(torch.tensor([4, 0]))[1].tolist() == [1, 0, 0, 0, 1]


@every_call_with_out
def test_out_compiles(call):
    tensors = {name: to_tensor(array) for name, array in call.arrays.items()} | call.options
    tensors |= {"accumulate": True} if call.row.accumulates else {}
    function = getattr(segbin, call.name)
    compiled = torch.compile(
        lambda out: function(**tensors, out=out), backend="aot_eager", fullgraph=True
    )
    out = to_tensor(call())
    assert compiled(out) is out
    assert_same_tensor(out, function(**tensors, out=to_tensor(call())))


def test_lists_and_sizes_from_tensors_compile():
    @torch.compile(backend="aot_eager", fullgraph=True)
    def total(data, ids):
        return segbin.segment_sum(data, [1, 0, 1], 2), segbin.segment_sum(data, ids, ids.max() + 1)

    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        results = total(torch.tensor([1.0, 2, 4]), torch.tensor([0, 2, 2]))
    assert [result.tolist() for result in results] == [[2, 5], [1, 0, 6]]


@pytest.mark.parametrize(
    "function",
    [
        lambda ids: segbin.dense_bincount(ids, 2, [1, 2, 0.1]),
        lambda ids: segbin.bincount(ids, mask=[1, 0, 256], length=2),
        lambda ids: segbin.segment_sum(ids[:0], [], 2),
        lambda ids: segbin.exp_segsum_backward([[1]], ids[:1, None].double()),
    ],
)
def test_a_compiled_list_takes_the_dtype_that_its_argument_requires(function):
    ids = torch.tensor([1, 0, 1])
    assert_same_tensor(torch.compile(function, backend="eager", fullgraph=True)(ids), function(ids))


@pytest.mark.skipif(IS_OLDEST_TORCH, reason="it breaks the graph at a NumPy integer")
def test_a_size_may_be_a_numpy_integer_in_compiled_code():
    @torch.compile(backend="eager", fullgraph=True)
    def count(ids):
        return segbin.bincount(ids, length=np.int64(3))

    assert count(torch.tensor([1])).tolist() == [0, 1, 0]


def test_a_compiled_size_may_not_be_a_bool():
    with pytest.raises(TypeError, match="length must be an integer"):
        torch.compile(segbin.bincount, backend="eager")(
            torch.tensor([0]), length=torch.tensor(True)
        )


@pytest.mark.parametrize("strict", [False, True])
def test_sizes_from_tensors_export(strict):
    class Count(torch.nn.Module):
        def forward(self, ids):
            size = ids.max() + 1
            return segbin.segment_sum(ids, ids, size), segbin.dense_bincount(ids, size)

    program = torch.export.export(Count(), (torch.tensor([1, 0]),), strict=strict)
    results = program.module()(torch.tensor([2, 2]))
    assert [result.tolist() for result in results] == [[0, 0, 4], [0, 0, 2]]


def test_compiled_transforms():
    def derivatives(x):
        return torch.func.jvp(segbin.exp_segsum, (x,), (x,))[1], torch.func.jacrev(
            segbin.exp_segsum
        )(x)

    x = -torch.arange(4.0)
    compiled = torch.compile(derivatives, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(x), derivatives(x))


def test_a_compiled_call_still_checks_ids():
    compiled = torch.compile(segbin.segment_sum, backend="aot_eager", fullgraph=True)
    with pytest.raises(ValueError, match=r"segment_ids\[1\]"):
        compiled(torch.ones(2), torch.tensor([0, 5]), 2)


def test_the_operators_are_registered_on_first_need_even_while_compiling():
    run_python("""
        import sys
        import segbin
        import torch

        x = torch.zeros(2)
        expected = segbin.exp_segsum(x)
        assert "segbin.torch" not in sys.modules
        compiled = torch.compile(segbin.exp_segsum, backend="aot_eager", fullgraph=True)
        assert torch.equal(compiled(x), expected)
    """)
