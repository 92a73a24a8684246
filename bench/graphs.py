"""Times aggregate against torch.sparse, and segbin.pyg's layers against PyG's own.

The graph has distinct edges in random order and no self loops, with uniform sources and skewed
targets. A model has two layers, from 128 features over 128 to 40; GAT's first has 4 heads of 32. A
step is the forward pass, the loss, the backward pass and an update by Adam. PyG gets the edges as a
list and as a CSR matrix, its GCN caches the normalisation, and torch asks for huge pages. GAT also
runs on a graph whose sources are as skewed as its targets.

A small step gets a new batch of 32 graphs like molecules, of about 700 nodes and 1500 edges in all,
and classifies each graph by the mean of its nodes. Nothing can be kept from the step before.

Results are compared before they are timed. A time is a median over rounds in which the ways take
turns, and a peak is the rise in resident memory during a new process's first call, which for a
step includes grouping the edges.
"""

import itertools
import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import segbin
import segbin.pyg
from bench.arguments import positive
from bench.contest import Call, footnote, make_parser, table_of
from bench.problems import Skew, draw_edges, draw_ids

# isort: split
# Beside torch 2.16, PyG 2.8 can be imported only after segbin.pyg.
import torch_geometric
from torch_geometric.utils import to_torch_csr_tensor

FEATURES, CLASSES, HEADS = 128, 40, 4
MODELS = ("GCN", "SAGE", "GAT")
GRAPHS_IN_A_BATCH = 32

Model = Callable[[Tensor, Tensor], Tensor]


def draw_graph(nodes: int, edges: int, sources: Skew = "uniform") -> Tensor:
    rng = np.random.default_rng(0)
    if sources == "uniform":
        return torch.from_numpy(draw_edges(rng, nodes, edges))
    ends = [draw_ids(rng, (2 * edges,), nodes, skew, "int64") for skew in (sources, "skewed")]
    codes = (ends[0] * nodes + ends[1])[ends[0] != ends[1]]
    _, firsts = np.unique(codes, return_index=True)
    return torch.from_numpy(np.stack(np.divmod(codes[np.sort(firsts)[:edges]], nodes)))


def draw_molecules(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The edges, and each node's graph. A graph is a tree and two more bonds, each both ways."""
    sizes = rng.integers(12, 33, GRAPHS_IN_A_BATCH)
    bonds = []
    for first, size in zip(sizes.cumsum() - sizes, sizes, strict=True):
        bonds += [(first + rng.integers(max(i - 3, 0), i), first + i) for i in range(1, size)]
        bonds += [(first + i, first + i + 5) for i in rng.choice(size - 5, 2, replace=False)]
    edges = torch.tensor(bonds).T
    return torch.cat([edges, edges.flip(0)], dim=1), torch.repeat_interleave(torch.tensor(sizes))


def to_csr(edge_index: Tensor, nodes: int, weight: Tensor | None = None) -> Tensor:
    """With a row for each target."""
    warnings.filterwarnings("ignore", "Sparse")
    return to_torch_csr_tensor(edge_index.flip(0), weight, size=(nodes, nodes))


def aggregate_ways(nodes: int, edges: int, backward: bool) -> dict[str, Call]:
    torch.manual_seed(0)
    edge_index = draw_graph(nodes, edges)
    x, grad = torch.randn(nodes, FEATURES, requires_grad=backward), torch.randn(nodes, FEATURES)
    weight = torch.rand(edge_index.shape[1])
    graph, matrix = segbin.Graph(edge_index, nodes), to_csr(edge_index, nodes, weight)

    def with_gradient(y: Tensor) -> Sequence[Tensor]:
        return (y, *torch.autograd.grad(y, x, grad)) if backward else (y,)

    return {
        "segbin": lambda: with_gradient(segbin.aggregate(x, graph, weight)),
        "torch.sparse.mm, CSR": lambda: with_gradient(torch.sparse.mm(matrix, x)),
    }


def make_layers(library: Any, model: str, cached: bool) -> torch.nn.ModuleList:
    torch.manual_seed(0)
    if model == "GAT":
        first = library.GATConv(FEATURES, FEATURES // HEADS, heads=HEADS)
        return torch.nn.ModuleList([first, library.GATConv(FEATURES, CLASSES)])
    layer = partial(library.GCNConv, cached=cached) if model == "GCN" else library.SAGEConv
    return torch.nn.ModuleList([layer(FEATURES, FEATURES), layer(FEATURES, CLASSES)])


def make_step(
    layers: torch.nn.ModuleList, classify: Callable[[Model], Tensor], labels: Tensor
) -> Call:
    first, second = layers
    optimizer = torch.optim.Adam(layers.parameters())

    def step() -> Sequence[Tensor]:
        optimizer.zero_grad()
        logits = classify(lambda x, adjacency: second(first(x, adjacency).relu(), adjacency))
        functional.cross_entropy(logits, labels).backward()
        optimizer.step()
        return logits.detach(), torch.cat([p.grad.flatten() for p in layers.parameters()])

    return step


def step_ways(nodes: int, edges: int, model: str, sources: Skew = "uniform") -> dict[str, Call]:
    torch.manual_seed(0)
    edge_index = draw_graph(nodes, edges, sources)
    x, labels = torch.randn(nodes, FEATURES), torch.randint(CLASSES, (nodes,))

    def way(library: Any, adjacency: Tensor) -> Call:
        layers = make_layers(library, model, cached=True)
        return make_step(layers, lambda apply: apply(x, adjacency), labels)

    return {
        "segbin": way(segbin.pyg, edge_index),
        "PyG, edge list": way(torch_geometric.nn, edge_index),
        "PyG, CSR": way(torch_geometric.nn, to_csr(edge_index, nodes)),
    }


def small_step_ways(model: str) -> dict[str, Call]:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    drawn = [draw_molecules(rng) for _ in range(8)]
    batches = [(torch.randn(len(graphs), FEATURES), edges, graphs) for edges, graphs in drawn]
    labels = torch.randint(CLASSES, (GRAPHS_IN_A_BATCH,))

    def way(library: Any) -> Call:
        loader = itertools.cycle(batches)

        def classify(apply: Model) -> Any:
            x, edge_index, graphs = next(loader)
            # A loader makes a new tensor, for which no grouping is remembered.
            nodes = apply(x, edge_index.clone())
            return torch_geometric.nn.global_mean_pool(nodes, graphs, GRAPHS_IN_A_BATCH)

        return make_step(make_layers(library, model, cached=False), classify, labels)

    return {"segbin": way(segbin.pyg), "PyG, edge list": way(torch_geometric.nn)}


def main(arguments: Sequence[str]) -> None:
    parser = make_parser("graphs", __doc__)
    parser.add_argument("--nodes", type=positive, default=170_000, help="(default: 170000)")
    parser.add_argument("--edges", type=positive, default=1_200_000, help="(default: 1200000)")
    args = parser.parse_args(arguments)
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"  # Without it, page faults dominate PyG's time.
    size = args.nodes, args.edges
    cases = {
        "aggregate": partial(aggregate_ways, *size, backward=False),
        "aggregate and its gradient": partial(aggregate_ways, *size, backward=True),
    }
    cases |= {f"{model} step": partial(step_ways, *size, model) for model in MODELS}
    cases["GAT step, skewed sources"] = partial(step_ways, *size, "GAT", "skewed")
    cases |= {f"Small {model} step": partial(small_step_ways, model) for model in MODELS}
    table = table_of(cases, args)
    print(f"\n{table}\n\n{footnote(args.threads)}, PyG {torch_geometric.__version__}")
