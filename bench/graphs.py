"""Times aggregate against torch.sparse, and segbin.pyg's layers against PyG's own.

The graph has distinct edges in random order and no self loops, with uniform sources and skewed
targets. A model has two layers, from 128 features over 128 to 40; GAT's first has 4 heads of 32. A
step is the forward pass, the loss, the backward pass and an update by Adam. PyG gets the edges as a
list and as a CSR matrix, its GCN caches the normalisation, and torch asks for huge pages.

Results are compared before they are timed. A time is a median over rounds in which the ways take
turns, and a peak is the rise in resident memory during a new process's first call, which for a
step includes grouping the edges.
"""

import os
import warnings
from collections.abc import Sequence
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
from bench.problems import draw_edges

# isort: split
# Beside torch 2.16, PyG 2.8 can be imported only after segbin.pyg.
import torch_geometric
from torch_geometric.utils import to_torch_csr_tensor

FEATURES, CLASSES, HEADS = 128, 40, 4


def draw_graph(nodes: int, edges: int) -> Tensor:
    return torch.from_numpy(draw_edges(np.random.default_rng(0), nodes, edges))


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


def make_layers(library: Any, model: str) -> torch.nn.ModuleList:
    torch.manual_seed(0)
    if model == "GAT":
        first = library.GATConv(FEATURES, FEATURES // HEADS, heads=HEADS)
        return torch.nn.ModuleList([first, library.GATConv(FEATURES, CLASSES)])
    layer = partial(library.GCNConv, cached=True) if model == "GCN" else library.SAGEConv
    return torch.nn.ModuleList([layer(FEATURES, FEATURES), layer(FEATURES, CLASSES)])


def step_ways(nodes: int, edges: int, model: str) -> dict[str, Call]:
    torch.manual_seed(0)
    edge_index = draw_graph(nodes, edges)
    x, labels = torch.randn(nodes, FEATURES), torch.randint(CLASSES, (nodes,))

    def make_step(library: Any, adjacency: Tensor) -> Call:
        first, second = layers = make_layers(library, model)
        optimizer = torch.optim.Adam(layers.parameters())

        def step() -> Sequence[Tensor]:
            optimizer.zero_grad()
            logits = second(first(x, adjacency).relu(), adjacency)
            functional.cross_entropy(logits, labels).backward()
            optimizer.step()
            return logits.detach(), torch.cat([p.grad.flatten() for p in layers.parameters()])

        return step

    return {
        "segbin": make_step(segbin.pyg, edge_index),
        "PyG, edge list": make_step(torch_geometric.nn, edge_index),
        "PyG, CSR": make_step(torch_geometric.nn, to_csr(edge_index, nodes)),
    }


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
    cases |= {f"{model} step": partial(step_ways, *size, model) for model in ("GCN", "SAGE", "GAT")}
    table = table_of(cases, args)
    print(f"\n{table}\n\n{footnote(args.threads)}, PyG {torch_geometric.__version__}")
