"""segbin.pyg's layers against PyG's own, with the same parameters."""

import copy
import gc
import pickle
import runpy
import weakref

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import segbin.pyg
from segbin import _core
from support import ROOT

# isort: split
# Beside torch 2.16, PyG 2.8 can be imported only after segbin.pyg.
from torch_geometric import EdgeIndex, nn
from torch_geometric.utils import to_torch_csr_tensor

NODES, EDGES, FEATURES = 30, 200, 8
every_layer = pytest.mark.parametrize("name", segbin.pyg.__all__)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def calls(monkeypatch):
    """The names of the calls that reach the library to group edges or to aggregate."""
    names = []

    def spy(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: (names.append(name), function(*args))[1])

    spy(_core, "group_edges")
    spy(segbin.pyg._fusion, "aggregate")
    return names


def edges(sources=NODES, targets=NODES):
    """With duplicates and self loops, and with none at the last two targets."""
    ends = torch.stack([torch.randint(sources, (EDGES,)), torch.randint(targets - 2, (EDGES,))])
    return torch.cat([ends, ends[:, :5], ends[1:, :5].expand(2, 5)], dim=1)


def features(rows=NODES, columns=FEATURES):
    return torch.randn(rows, columns, dtype=torch.float64, requires_grad=True)


def layers(name, inputs=FEATURES, outputs=5, **options):
    stock = getattr(nn, name)(inputs, outputs, **options).double()
    for parameter in stock.parameters():
        torch.nn.init.normal_(parameter)  # Biases start as zeros, which would hide their loss.
    fused = getattr(segbin.pyg, name)(inputs, outputs, **options).double()
    fused.load_state_dict(stock.state_dict())
    return stock, fused


def outcome(layer, *arguments, **options):
    """The result, and the gradients for the parameters and for the arguments that take one."""
    torch.manual_seed(1)
    result = layer(*arguments, **options)
    out = result[0] if isinstance(result, tuple) else result
    flat = torch.utils._pytree.tree_leaves((arguments, options))
    leaves = [x for x in flat if getattr(x, "requires_grad", False)] + [*layer.parameters()]
    return result, torch.autograd.grad(out, leaves, torch.randn_like(out), allow_unused=True)


def assert_agree(pair, *arguments, **options):
    stock, fused = (outcome(layer, *arguments, **options) for layer in pair)
    torch.testing.assert_close(fused, stock, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GCNConv", {}),
        ("GCNConv", {"outputs": 12}),
        ("GCNConv", {"outputs": 2, "bias": False}),
        ("GCNConv", {"improved": True}),
        ("GCNConv", {"cached": True}),
        ("GCNConv", {"add_self_loops": False}),
        ("GCNConv", {"normalize": False}),
        ("GCNConv", {"aggr": "mean"}),
        ("GCNConv", {"aggr": "max"}),
        ("SAGEConv", {}),
        ("SAGEConv", {"outputs": 2}),
        ("SAGEConv", {"outputs": 2, "aggr": "sum", "bias": False}),
        ("SAGEConv", {"outputs": 2, "aggr": "max"}),
        ("SAGEConv", {"aggr": "min", "root_weight": False}),
        ("SAGEConv", {"project": True, "normalize": True}),
        ("GATConv", {}),
        ("GATConv", {"heads": 3, "negative_slope": 0.5}),
        ("GATConv", {"heads": 3, "concat": False, "residual": True}),
        ("GATConv", {"heads": 2, "add_self_loops": False, "bias": False}),
        ("GATConv", {"heads": 2, "dropout": 0.5}),
        ("GATConv", {"heads": 2, "aggr": "mean"}),
        ("GATConv", {"inputs": (FEATURES, FEATURES)}),
    ],
    ids=str,
)
def test_fused_layers_agree_with_pyg(name, options, calls):
    assert_agree(layers(name, **options), features(), edges())
    assert "aggregate" in calls


@every_layer
def test_graphs_without_edges_or_nodes_agree(name):
    no_edges = torch.empty(2, 0, dtype=torch.int64)
    assert_agree(layers(name), features(), no_edges)
    assert layers(name)[1](features(0), no_edges).shape == (0, 5)


@pytest.mark.parametrize("options", [{}, {"improved": True}, {"normalize": False}], ids=str)
def test_gcn_follows_changing_edge_weights(options, calls):
    pair, edge_index = layers("GCNConv", **options), edges()
    for _ in range(2):
        weight = torch.rand(edge_index.shape[1], dtype=torch.float64, requires_grad=True)
        assert_agree(pair, features(), edge_index, weight)
    assert calls == ["group_edges", "aggregate", "aggregate"]


def test_a_cached_gcn_keeps_its_first_graph_until_it_is_reset():
    pair = layers("GCNConv", cached=True)
    for _ in range(2):
        assert_agree(pair, features(), edges())
    for layer in pair:
        torch.manual_seed(2)
        layer.reset_parameters()
    assert_agree(pair, features(), edges())


@pytest.mark.parametrize("name", ["SAGEConv", "GATConv"])
@pytest.mark.parametrize("targets", [20, 40])
def test_bipartite_graphs_agree(name, targets, calls):
    pair, edge_index = layers(name, (FEATURES, 3), 2), edges(NODES, targets)
    assert_agree(pair, (features(), features(targets, 3)), edge_index)
    assert_agree(pair, (features(), None), edge_index, size=(NODES, targets))
    assert calls.count("aggregate") == 2
    with pytest.raises(ValueError, match="expected size 31"):
        pair[1]((features(), None), edge_index, size=(NODES + 1, targets))


def test_gat_returns_its_attention():
    assert_agree(layers("GATConv", heads=2), features(), edges(), return_attention_weights=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"dropout": 0.5}, {"add_self_loops": False}, {"concat": False, "residual": True}],
    ids=str,
)
def test_gat_hides_that_it_sorts_many_edges(options, monkeypatch):
    monkeypatch.setattr(segbin.pyg._gat, "_LEAST_SORTED_EDGES", 1)
    pair = layers("GATConv", heads=2, **options)
    assert_agree(pair, features(), edges(), return_attention_weights=True)
    assert_agree(pair, (features(), features(20)), edges(NODES, 20))


@pytest.mark.parametrize("bias", [False, True])
def test_gat_gives_a_tensor_that_can_be_changed_in_place(bias):
    x, edge_index = features(), edges()
    pair = layers("GATConv", heads=2, bias=bias)
    gradients = (torch.autograd.grad(layer(x, edge_index).relu_().sum(), x) for layer in pair)
    torch.testing.assert_close(*gradients)
    with torch.no_grad():
        expected, frozen = (layer(x, edge_index) for layer in pair)
    addend = features(columns=10)
    torch.testing.assert_close(frozen.add_(addend), expected + addend)


def test_gat_promotes_attention_of_another_dtype():
    pair = layers("GATConv", outputs=20, heads=2)
    for layer in pair:
        layer.lin.float()
    x, edge_index = features().float(), edges()
    torch.testing.assert_close(*(layer(x, edge_index) for layer in pair))


@pytest.mark.parametrize("outputs", [1, 20])
@pytest.mark.parametrize("is_learnt", [False, True])
def test_gat_agrees_whether_it_scores_features_or_their_products(outputs, is_learnt):
    pair = layers("GATConv", outputs=outputs, heads=3, residual=True)
    x = features().requires_grad_(is_learnt)
    assert_agree(pair, x, edges())
    for layer in pair:
        layer.lin.register_forward_hook(lambda module, inputs, result: result.tanh())
    assert_agree(pair, x, edges())


@pytest.mark.filterwarnings("ignore:Sparse")
@every_layer
def test_what_cannot_be_fused_takes_pygs_path(name, calls):
    edge_index = edges().unique(dim=1).contiguous()
    assert_agree(layers(name, aggr=nn.aggr.SoftmaxAggregation()), features(), edge_index)
    assert_agree(layers(name, flow="target_to_source"), features(), edge_index)
    assert_agree(layers(name), features(), EdgeIndex(edge_index, sparse_size=(NODES, NODES)))
    matrix = to_torch_csr_tensor(edge_index, size=(NODES, NODES)).double()
    assert_agree(layers(name), features(), matrix)

    hooked = layers(name)
    for layer in hooked:
        layer.register_message_forward_hook(lambda layer, inputs, messages: 2 * messages)
    assert_agree(hooked, features(), edge_index)

    explained = layers(name)
    for layer in explained:
        layer.explain = True
        layer._edge_mask = torch.linspace(-1, 1, edge_index.shape[1])
        layer._loop_mask = edge_index[0] != edge_index[1]
    assert_agree(explained, features(), edge_index)
    assert calls == []


def test_batches_and_edge_features_take_pygs_path(calls):
    edge_index = edges()
    assert_agree(layers("GCNConv"), torch.stack([features(), features()]), edge_index)
    edge_attr = features(edge_index.shape[1], 3)
    assert_agree(layers("GATConv", edge_dim=3), features(), edge_index, edge_attr)
    assert calls == []


@pytest.mark.parametrize("kind", ["forward", "full_backward"])
@pytest.mark.parametrize(("name", "linear"), [("GCNConv", "lin"), ("SAGEConv", "lin_l")])
@pytest.mark.parametrize("outputs", [2, 20])
def test_a_hook_on_a_linear_map_sees_what_it_sees_in_pyg(kind, name, linear, outputs):
    pair, seen = layers(name, outputs=outputs), []
    for layer in pair:
        register = getattr(getattr(layer, linear), f"register_{kind}_hook")
        register(lambda module, inputs, result: seen.append(result))
    assert_agree(pair, features(), edges())
    stock, fused = seen
    torch.testing.assert_close(fused, stock)


@every_layer
def test_a_replaced_aggregation_is_used(name):
    pair = layers(name)
    for layer in pair:
        layer.aggr_module = nn.aggr.MaxAggregation()
    assert_agree(pair, features(), edges())


def test_a_subclass_gets_only_matrices_in_message_and_aggregate():
    class ForMatrices(segbin.pyg.SAGEConv):
        def message_and_aggregate(self, adj_t, x):
            return adj_t @ x[0]

    stock, layer = layers("SAGEConv")[0], ForMatrices(FEATURES, 5).double()
    layer.load_state_dict(stock.state_dict())
    assert_agree((stock, layer), features(), edges())


def test_a_subclass_keeps_its_own_messages():
    class Doubling(segbin.pyg.SAGEConv):
        def message(self, x_j):
            return 2 * x_j

    layer, x, edge_index = Doubling(FEATURES, 5, root_weight=False).double(), features(), edges()
    expected = layer.lin_l(2 * segbin.aggregate(x, segbin.Graph(edge_index, NODES), None, "mean"))
    torch.testing.assert_close(layer(x, edge_index), expected)


@every_layer
def test_a_grouping_is_shared_until_its_tensor_changes(name, calls):
    pair, other, edge_index = layers(name), layers(name), edges()
    for layer_pair in (pair, pair, other):
        assert_agree(layer_pair, features(), edge_index)
    assert calls.count("group_edges") == 1
    edge_index[0, :50] = 3
    assert_agree(pair, features(), edge_index)
    assert_agree(pair, features(NODES + 1), edge_index)
    assert_agree(pair, features(), edges())
    assert calls.count("group_edges") == 4


@every_layer
def test_a_grouping_does_not_keep_its_tensor_alive(name):
    edge_index = edges()
    layers(name)[1](features(), edge_index)
    reference = weakref.ref(edge_index)
    del edge_index
    gc.collect()
    assert reference() is None


@every_layer
def test_inference_mode_spoils_no_later_call(name):
    pair, x, edge_index = layers(name), features(), edges()
    with torch.inference_mode():
        pair[1](x, edge_index)
        unversioned = edges()
        for _ in range(2):
            unversioned[0] = unversioned[0].roll(1)
            torch.testing.assert_close(*(layer(x, unversioned) for layer in pair))
    assert_agree(pair, x, edge_index)


@every_layer
def test_lazy_layers_can_be_copied_and_pickled(name):
    layer, x, edge_index = getattr(segbin.pyg, name)(-1, 2), features().float(), edges()
    expected = layer(x, edge_index)
    for duplicate in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        torch.testing.assert_close(duplicate(x, edge_index), expected)


@every_layer
def test_autocast_and_transforms_agree(name):
    pair, x, edge_index = layers(name), features(), edges()
    transform = torch.func.jacrev
    torch.testing.assert_close(*(transform(lambda x, f=f: f(x, edge_index))(x) for f in pair))
    exact = pair[0](x, edge_index).float()
    with torch.autocast("cpu", torch.bfloat16):
        stock, fused = (outcome(layer.float(), x.float(), edge_index)[0] for layer in pair)
    assert fused.dtype == stock.dtype
    assert (fused - exact).norm() < 2**-5 * exact.norm()


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in segbin.pyg.__all__), ("GCNConv", {"cached": True})],
    ids=str,
)
def test_a_transform_may_take_the_edge_indexas_an_argument(name, options, calls):
    arguments = features(), edges()
    for transform in (torch.func.jacrev, torch.func.functionalize):
        torch.testing.assert_close(*(transform(f)(*arguments) for f in layers(name, **options)))
    assert calls == ["group_edges", "aggregate"]


@every_layer
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("outputs", [2, 20])
def test_autocast_gives_pygs_dtype(name, bias, outputs):
    pair, x = layers(name, outputs=outputs, bias=bias), features().float()
    with torch.autocast("cpu", torch.bfloat16):
        stock, fused = (outcome(layer.float(), x, edges())[0] for layer in pair)
    assert fused.dtype == stock.dtype


def test_gcn_learns_edge_weights_over_fixed_features():
    pair, x, edge_index = layers("GCNConv"), features().detach(), edges()
    weight = torch.rand(edge_index.shape[1], dtype=torch.float64, requires_grad=True)
    assert_agree(pair, x, edge_index, weight)
    torch.testing.assert_close(*(torch.func.jacrev(f, 2)(x, edge_index, weight) for f in pair))


def test_the_example_reaches_pygs_accuracy():
    assert runpy.run_path(ROOT / "examples/karate_club.py")["main"]() == 0


def star(neighbours):
    """Node 0 hears from all the others."""
    return torch.stack([torch.arange(1, neighbours + 1), torch.zeros(neighbours, dtype=torch.long)])


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize(
    ("name", "sizes", "weight", "x"),
    [
        ("GCNConv", (1, 4), 0.01, torch.full((1001, 1), 3000.0)),  # The sum of x is too large.
        ("SAGEConv", (4, 1), 9.0, torch.tensor([0.0, *[3e3, -3e3] * 4])[:, None].expand(9, 4)),
    ],
)
def test_float16_overflows_nowhere_that_it_does_not_in_pyg(name, sizes, weight, x, autocast, calls):
    results = []
    dtype = torch.float32 if autocast else torch.float16
    for layer in layers(name, *sizes):
        for parameter in layer.to(dtype).parameters():
            torch.nn.init.constant_(parameter, weight)
        with torch.autocast("cpu", torch.float16, enabled=autocast):
            results.append(layer(x.to(dtype), star(len(x) - 1))[0])
    assert "aggregate" in calls
    assert results[0].isfinite().all()
    torch.testing.assert_close(*results, rtol=2e-3, atol=0)


@pytest.mark.parametrize("name", ["GCNConv", "GATConv"])
def test_what_autocast_leaves_in_float32_has_its_range(name):
    results = []
    for layer in layers(name, 1, 4):
        for parameter in layer.float().parameters():
            torch.nn.init.constant_(parameter, 4.0)
        with torch.autocast("cpu", torch.float16):
            results.append(layer(torch.full((101, 1), 4096.0), star(100)))
    assert results[0].isfinite().all()
    torch.testing.assert_close(*results)


@every_layer
@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_a_traced_layer_follows_new_edges(name, pre_dispatch):
    _, layer = layers(name)
    x, first = features(), torch.stack([torch.arange(NODES), torch.arange(NODES).roll(1)])
    second = torch.stack([first[0], first[0].roll(2)])
    layer(x, first)  # So that there is a grouping to be tempted by.
    traced = make_fx(layer, pre_dispatch=pre_dispatch)(x, first)
    torch.testing.assert_close(traced(x, second), layer(x, second))
