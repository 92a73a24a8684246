"""`Segments` and `Graph` are plain data."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import segbin
from segbin import _core
from support import assert_same_bits
from tensors import assert_same_tensor, leaf

IDS = [2, 0, -1, 2, 0, 9]
EDGE_INDEX = [[0, 1, 1, 2, 3, 0], [1, 0, 0, 2, 1, 2]]


def shown(segments):
    return segments.counts, segments.offsets, segments.order


def copies_of(value):
    return value, copy.copy(value), copy.deepcopy(value), pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(
    ("convert", "assert_same"), [(np.array, assert_same_bits), (torch.tensor, assert_same_tensor)]
)
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (
            lambda convert: segbin.Segments(convert(IDS), 4, out_of_range="drop"),
            ([2, 0, 2, 0], [0, 2, 2, 4, 4], [1, 4, 0, 3]),
        ),
        (
            lambda convert: segbin.Segments(convert([[1, 0], [0, 1]])),
            ([2, 2], [0, 2, 4], [1, 2, 0, 3]),
        ),
        (
            lambda convert: segbin.Segments.from_offsets(convert([1, 3, 3, 4])),
            ([2, 0, 1], [0, 2, 2, 3], [1, 2, 3]),
        ),
        (lambda convert: segbin.Segments.from_offsets(convert([5])), ([], [0], [])),
    ],
)
def test_segments_show_their_grouping_as_the_kind_of_array_they_were_made_from(
    convert, assert_same, make, expected
):
    for segments in copies_of(make(convert)):
        assert segments.num_segments == len(expected[0])
        for actual, values in zip(shown(segments), expected, strict=True):
            assert_same(actual, np.int64(values))


def test_what_segments_show_is_a_copy():
    segments = segbin.Segments([1, 0, 1])
    for array in shown(segments):
        array[:] = 99
    assert segbin.segment_sum([1, 2, 4], segments).tolist() == [2, 5]


@pytest.mark.parametrize(
    ("error", "offsets"),
    [
        (ValueError, [0, 2, 1]),
        (ValueError, [-1, 0]),
        (ValueError, []),
        (ValueError, [[0]]),
        (TypeError, [0.0]),
    ],
)
def test_bad_offsets_are_refused(error, offsets):
    with pytest.raises(error, match=r"^Segments\.from_offsets: offsets"):
        segbin.Segments.from_offsets(offsets)


def test_offsets_may_not_pass_the_end_of_the_data():
    with pytest.raises(ValueError, match=r"^segment_sum: "):
        segbin.segment_sum([1.0, 2.0], segbin.Segments.from_offsets([0, 3]))


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.graph = segbin.Graph(EDGE_INDEX, 6)
        self.segments = segbin.Segments(IDS, 4, out_of_range="drop")

    def forward(self, x):
        return segbin.segment_max(segbin.aggregate(x, self.graph), self.segments)


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_holds_the_groupings_and_neither_groups_nor_copies(strict, monkeypatch):
    x, file = leaf(6, 2), io.BytesIO()
    expected = Layer()(x)
    torch.export.save(torch.export.export(Layer(), (x,), strict=strict), file)
    program = torch.export.load(io.BytesIO(file.getvalue()))
    assert not [node for node in program.graph.nodes if "copy" in node.name]

    for name in "group_ids", "group_edges":
        monkeypatch.delattr(_core, name)
    actual = program.module()(x)
    assert_same_tensor(actual, expected)
    assert_same_tensor(*(torch.autograd.grad(y.sum(), x)[0] for y in (actual, expected)))


def test_a_grouping_from_inference_mode_serves_compiled_training():
    with torch.inference_mode():
        layer = Layer()
    x = leaf(6, 2)
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    assert_same_tensor(*(torch.autograd.grad(f(x).sum(), x)[0] for f in (compiled, layer)))


def test_compiled_code_serves_other_groupings():
    compiled = torch.compile(segbin.segment_sum, fullgraph=True, backend="aot_eager")
    for ids, expected in ([1, 0, 1], [2, 5]), ([0, 0, 1], [3, 4]), ([0, 2, 2], [1, 0, 6]):
        assert compiled(torch.tensor([1, 2, 4]), segbin.Segments(ids)).tolist() == expected


def test_an_operator_checks_the_arrays_of_a_grouping():
    def ints(*values):
        return torch.tensor(values, dtype=torch.int32)

    def total(**changes):
        arrays = {"segment_ids": ints(1, 0, 1), "offsets": ints(0, 1, 3), "order": ints(1, 0, 2)}
        return torch.ops.segbin.segment_sum_v2(torch.tensor([1, 2, 4]), **arrays | changes)

    assert total().tolist() == [2, 5]
    for changes in {"order": ints(1, 0, 3)}, {"offsets": ints(0, 1, 4)}, {"offsets": ints(0, 4, 3)}:
        with pytest.raises(ValueError, match=r"offsets|order"):
            total(**changes)
    with pytest.raises(TypeError, match="order"):
        total(order=torch.tensor([1, 0, 2]))

    edge_index = ints(0, 0).view(2, 1)
    by_end = ints(0, 1), ints(0), ints(7)
    with pytest.raises(ValueError, match="neighbours"):
        torch.ops.segbin.aggregate_v2(torch.ones(1), *by_end, *by_end, edge_index)


def pool(x, edge_index, offsets):
    graph = segbin.Graph(edge_index, x.shape[0])
    by_target = segbin.Segments(edge_index[1], x.shape[0] - 4, out_of_range="drop")
    gathered = segbin.aggregate(x, graph, reduce="max")
    return (
        segbin.segment_mean(gathered, by_target) * by_target.counts[:, None],
        segbin.segment_sum(gathered, segbin.Segments.from_offsets(offsets)),
    )


class Pool(torch.nn.Module):
    def forward(self, x, edge_index, offsets):
        return pool(x, edge_index, offsets)


TRACERS = {
    "compile": lambda *_: torch.compile(pool, fullgraph=True, backend="aot_eager"),
    "dynamic": lambda *_: torch.compile(pool, fullgraph=True, backend="aot_eager", dynamic=True),
    "export": lambda *inputs: torch.export.export(Pool(), inputs).module(),
    "make_fx": lambda *inputs: make_fx(pool)(*inputs),
    "make_fx above autograd": lambda *inputs: make_fx(pool, pre_dispatch=True)(*inputs),
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_grouping_that_is_made_in_a_trace_follows_the_inputs(tracer):
    torch.compiler.reset()
    x, edge_index = leaf(6, 2), torch.tensor(EDGE_INDEX)
    inputs = [
        (x, edge_index, torch.tensor([0, 2, 6])),
        (x, edge_index.flip(0), torch.tensor([1, 1, 3])),
    ]
    traced = TRACERS[tracer](*inputs[0])
    for given in inputs:
        outcomes = [
            (y, torch.autograd.grad(sum(y).sum(), x)) for y in (traced(*given), pool(*given))
        ]
        torch.testing.assert_close(*outcomes, rtol=0, atol=0)


def test_a_grouping_that_compiled_code_returns_serves_any_call():
    make = torch.compile(lambda ids: segbin.Segments(ids), fullgraph=True, backend="aot_eager")
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        made = make(torch.tensor([1, 0, 1]))
    for segments in copies_of(made):
        assert_same_bits(segbin.segment_sum([1.0, 2.0, 4.0], segments), np.float64([2, 5]))
        assert_same_tensor(segments.order, torch.tensor([1, 0, 2]))


def test_each_sample_of_vmap_may_have_its_own_grouping():
    x, edge_index = leaf(6, 2).detach(), torch.tensor(EDGE_INDEX)
    batches = torch.stack([edge_index, edge_index.flip(0)]), torch.tensor([[0, 2, 6], [1, 1, 3]])
    expected = zip(*(pool(x, *sample) for sample in zip(*batches, strict=True)), strict=True)
    for actual, samples in zip(torch.vmap(pool, (None, 0, 0))(x, *batches), expected, strict=True):
        assert_same_tensor(actual, torch.stack(samples))


@pytest.mark.parametrize("make", [segbin.Segments, segbin.Segments.from_offsets])
@pytest.mark.parametrize("name", ["counts", "offsets", "order"])
def test_the_tensors_of_segments_can_be_resized(make, name):
    tensor = getattr(make(torch.tensor([0, 0, 1])), name)
    assert tensor.resize_(1000).fill_(1).sum() == 1000


@pytest.mark.parametrize("make", [segbin.Segments, segbin.Segments.from_offsets])
def test_the_pickle_of_segments_made_from_a_tensor_does_not_need_torch(make):
    assert b"torch" not in pickle.dumps(make(torch.tensor([0, 0, 1])))
