"""The segment functions beyond the sum and the graph functions, as Python presents them.

The C++ tests cover the kernels' dtypes, layouts and sizes.
"""

import copy
import gc
import pickle

import numpy as np
import pytest
import torch

import segbin
import segbin.torch
from support import assert_same_bits, bfloat16
from tensors import check_derivatives, leaf

REDUCTIONS = ["sum", "mean", "max", "min"]
FUNCTIONS = [*REDUCTIONS, "softmax"]
every_reduction = pytest.mark.parametrize("reduce", REDUCTIONS)
every_function = pytest.mark.parametrize("name", FUNCTIONS)

IDS = [2, 0, -1, 2, 2, 0, 9]  # With two to drop, and none in segments 1 and 3.
# With a duplicate edge, a self loop, and a source and a target that have no edge.
EDGE_INDEX = [[0, 1, 1, 2, 3, 0], [1, 0, 0, 2, 1, 2]]
NODES = (5, 4)


def segment(name):
    return getattr(segbin, f"segment_{name}")


def test_extremes_keep_negatives_infinities_and_nan():
    data, ids = [-3, -7, -np.inf, np.nan, 1], [0, 0, 2, 3, 3]
    values, index = segbin.segment_max(data, ids, 4, fill=9, return_index=True)
    np.testing.assert_array_equal(values, [-3, 9, -np.inf, np.nan])
    assert_same_bits(index, np.array([0, -1, 2, 3]))
    np.testing.assert_array_equal(segbin.segment_min(data, ids, 4), [-7, 0, -np.inf, np.nan])


def test_a_softmax_of_nothing_but_minus_infinity_has_a_finite_gradient():
    data = torch.tensor([-np.inf, -np.inf, 2], requires_grad=True)
    y = segbin.segment_softmax(data, [0, 0, 1], 2)
    y.backward(torch.tensor([1.0, 2.0, 3.0]))
    assert y.tolist() == [0, 0, 1]
    assert data.grad.tolist() == [0, 0, 0]


def test_the_first_of_equal_extremes_receives_the_gradient():
    data = torch.tensor([1.0, 5.0, 5.0], requires_grad=True)
    values, index = segbin.segment_max(data, [0, 0, 0], 1, return_index=True)
    values.sum().backward()
    assert index.tolist() == [1]
    assert data.grad.tolist() == [0, 1, 0]


@pytest.mark.parametrize("convert", [np.array, lambda x: torch.tensor(x).requires_grad_()])
def test_fill_takes_any_number(convert):
    data = convert([1.0])
    for fill in (np.float32(0.5), np.array(0.5), torch.tensor(0.5), 2**70, np.int8(-3)):
        assert segbin.segment_mean(data, [0], 2, fill=fill)[1] == float(fill)
    for fill in ("0", None, [0], 1j):
        with pytest.raises(TypeError, match="segment_max: fill must be a real number"):
            segbin.segment_max(data, [0], 2, fill=fill)


def test_an_integer_fill_is_exact():
    assert segbin.segment_min([1], [0], 2, fill=2**63 - 1)[1] == 2**63 - 1
    with pytest.raises(ValueError, match="fill must be a whole number that int64 can hold"):
        segbin.segment_min([1], [0], 2, fill=2**63)


@every_function
@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_segments_stand_in_for_ids(name, dtype):
    data = np.random.default_rng(0).standard_normal((7, 200)).astype(dtype)
    expected = segment(name)(data, IDS, 4, out_of_range="drop")
    ids = np.array(IDS)
    segments = segbin.Segments(ids, 4, out_of_range="drop")
    ids[:] = 0
    for same in (segments, copy.deepcopy(segments), pickle.loads(pickle.dumps(segments))):
        assert (same.num_rows, same.num_segments) == (7, 4)
        assert_same_bits(segment(name)(data, same), expected)


@every_function
def test_segment_arguments_are_checked(name):
    segments = segbin.Segments([0, 1], 2)
    with pytest.raises(TypeError, match=f"segment_{name}: num_segments must be left out"):
        segment(name)([1.0, 2.0], segments, 2)
    with pytest.raises(ValueError, match="one id for each row of data"):
        segment(name)([1.0], segments)
    with pytest.raises(ValueError, match="out_of_range must be"):
        segment(name)([1.0, 2.0], segments, out_of_range="wrap")


def test_groupings_refuse_bad_ids():
    with pytest.raises(ValueError, match=r"Segments: segment_ids\[2\] must be in \[0, 4\), got -1"):
        segbin.Segments(IDS, 4)
    with pytest.raises(ValueError, match=r"Graph: edge_index\[0\]\[4\] must be in \[0, 3\), got 3"):
        segbin.Graph(EDGE_INDEX, 3)
    with pytest.raises(ValueError, match="a count or a pair of counts"):
        segbin.Graph(EDGE_INDEX, (4, 4, 4))
    with pytest.raises(TypeError, match="num_nodes must be an integer"):
        segbin.Graph(EDGE_INDEX, 4.0)
    with pytest.raises(TypeError, match=r"aggregate: graph must be a segbin\.Graph, got list"):
        segbin.aggregate([1.0], EDGE_INDEX)


@every_function
@pytest.mark.parametrize("prepared", [False, True])
def test_segment_derivatives(name, prepared):
    by = (segbin.Segments(IDS, 4, out_of_range="drop"),) if prepared else (torch.tensor(IDS), 4)
    options = {"out_of_range": "drop"} | ({} if name in ("sum", "softmax") else {"fill": 3})
    check_derivatives(lambda data: segment(name)(data, *by, **options), leaf(7, 2))


def test_the_softmax_gradient_is_differentiable_in_dropped_rows_too():
    segments = segbin.Segments(IDS, 4, out_of_range="drop")
    check_derivatives(
        lambda grad, y: segbin.segment_softmax_backward(grad, y, segments),
        leaf(7),
        leaf(7, 1)[:, 0],
    )


@every_reduction
@pytest.mark.parametrize("weight_shape", [None, (6,), (6, 1), (6, 2)])
def test_aggregate_is_the_segment_function_of_the_messages(reduce, weight_shape):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((5, 2, 19), np.float32)
    weight = weight_shape and rng.standard_normal(weight_shape, np.float32)
    messages = x[EDGE_INDEX[0]] * (1 if weight is None else weight.reshape(6, -1, 1))
    expected = segment(reduce)(messages, EDGE_INDEX[1], 4)
    graph = pickle.loads(pickle.dumps(segbin.Graph(torch.tensor(EDGE_INDEX), NODES)))
    assert (graph.num_edges, graph.num_sources, graph.num_targets) == (6, *NODES)
    assert_same_bits(segbin.aggregate(x, graph, weight, reduce), expected)
    tracked = segbin.aggregate(torch.tensor(x, requires_grad=True), graph, weight, reduce)
    assert_same_bits(tracked.detach().numpy(), expected)


@every_reduction
@pytest.mark.parametrize("weight_shape", [None, (6,), (6, 1), (6, 2)])
def test_aggregate_derivatives(reduce, weight_shape):
    graph = segbin.Graph(EDGE_INDEX, NODES)
    inputs = [leaf(5, 2, 2), *([leaf(*weight_shape)] if weight_shape else [])]
    check_derivatives(lambda x, weight=None: segbin.aggregate(x, graph, weight, reduce), *inputs)


@pytest.mark.parametrize("reduce", ["sum", "max"])
@pytest.mark.parametrize("weight_shape", [(6,), (6, 2)])
def test_either_input_of_aggregate_may_be_constant(reduce, weight_shape):
    graph, x, weight = segbin.Graph(EDGE_INDEX, NODES), leaf(5, 2, 1), leaf(*weight_shape)
    check_derivatives(lambda w: segbin.aggregate(x.detach(), graph, w, reduce), weight)
    check_derivatives(lambda x: segbin.aggregate(x, graph, weight.detach(), reduce), x)


@pytest.mark.parametrize(
    "kind", [np.array, torch.tensor, lambda x: torch.tensor(x).requires_grad_()]
)
def test_aggregate_gives_an_index_for_extremes_alone(kind):
    graph, x = segbin.Graph(EDGE_INDEX, NODES), kind([1.0, 2.0, 3.0, 4.0, 5.0])
    values, index = segbin.aggregate(x, graph, reduce="min", return_index=True)
    assert type(index) is type(x)
    assert (values.tolist(), index.tolist()) == ([2, 1, 1, 0], [1, 0, 5, -1])
    with pytest.raises(ValueError, match="only max and min have an index"):
        segbin.aggregate(x, graph, return_index=True)
    with pytest.raises(ValueError, match="reduce must be 'sum', 'mean', 'max' or 'min'"):
        segbin.aggregate(x, graph, reduce="add")


@every_reduction
def test_a_graph_may_drop_padding(reduce):
    padded = np.insert(EDGE_INDEX, [1, 6, 6], [[-1, 0, 5], [-1, 4, 0]], axis=1)
    kept = [0, 2, 3, 4, 5, 6]
    graph = pickle.loads(pickle.dumps(segbin.Graph(padded, NODES, out_of_range="drop")))
    x, weight = leaf(5, 2), leaf(9)
    expected = segbin.aggregate(x, segbin.Graph(EDGE_INDEX, NODES), weight[kept], reduce)
    assert torch.equal(segbin.aggregate(x, graph, weight, reduce), expected)
    check_derivatives(lambda x, weight: segbin.aggregate(x, graph, weight, reduce), x, weight)


def test_x_may_change_after_a_call_whose_weights_are_constant():
    start = leaf(5)
    x = start.clone()
    y = segbin.aggregate(x, segbin.Graph(EDGE_INDEX, NODES), torch.ones(6))
    x += 1
    y.sum().backward()
    assert start.grad.tolist() == [2, 2, 1, 1, 0]


def test_a_gradient_outlives_its_graph():
    x = leaf(5)
    y = segbin.aggregate(x, segbin.Graph(EDGE_INDEX, NODES))
    gc.collect()
    y.sum().backward()
    assert x.grad.tolist() == [2, 2, 1, 1, 0]


def test_groupings_can_be_made_under_a_transform():
    def total(x, edge_index):
        pooled = segbin.aggregate(x, segbin.Graph(edge_index, NODES))
        return segbin.segment_sum(pooled, segbin.Segments(edge_index[1, :4], 3)).sum()

    assert torch.func.grad(total)(leaf(5), torch.tensor(EDGE_INDEX)).tolist() == [2, 2, 1, 1, 0]


def test_operators_take_edges_that_no_graph_holds():
    x = torch.arange(5.0)
    result, _ = torch.ops.segbin.aggregate(x, torch.tensor(EDGE_INDEX), *NODES)
    assert result.tolist() == [2, 3, 2, 0]
    with pytest.raises(ValueError, match=r"edge_index\[1\]\[3\]"):
        torch.ops.segbin.aggregate(x, torch.tensor(EDGE_INDEX), 5, 2)


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_the_graph_operators_pass_opcheck(reduce):
    arguments = leaf(5, 2, 3), torch.tensor(EDGE_INDEX), *NODES, leaf(6, 2), reduce
    torch.library.opcheck(torch.ops.segbin.aggregate, arguments)


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_attention_layer_compiles_whole(dynamic):
    graph, targets = segbin.Graph(EDGE_INDEX, NODES), segbin.Segments(EDGE_INDEX[1], 4)

    def layer(x, scores):
        attended = segbin.aggregate(x, graph, segbin.segment_softmax(scores, targets))
        pooled = segbin.segment_max(scores, targets) + segbin.segment_mean(scores, targets)
        return (attended + segbin.aggregate(x, graph, scores, "min")) * pooled[..., None]

    inputs = leaf(5, 2, 3), leaf(6, 2)
    compiled = torch.compile(layer, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    outputs = [function(*inputs) for function in (layer, compiled)]
    torch.testing.assert_close(*((y, torch.autograd.grad(y.sum(), inputs)) for y in outputs))


def test_out_and_an_index_are_given_together_under_a_mode():
    out = torch.empty(2)
    with torch.device("cpu"):
        result, index = segbin.segment_max(
            torch.tensor([1.0, 3.0]), [1, 1], 2, return_index=True, out=out
        )
    assert result is out
    assert (out.tolist(), index.tolist()) == ([0, 3], [-1, 1])
