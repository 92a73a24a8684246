from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from segbin import Graph
from segbin._torch_internals import unwrapped
from segbin.pyg._fusion import (
    Adjacency,
    add_to_new,
    can_fuse,
    commutes,
    graph_of,
    holds_floats,
    promoted,
    remembered,
)


class GCNConv(nn.GCNConv):  # type: ignore[misc]
    """A graph convolution layer that replaces ``torch_geometric.nn.GCNConv``.

    It takes the same arguments and has the same ``state_dict``, but stores no array of messages.
    """

    # PyG's explainers need the generic `propagate`, not one generated for the base class.
    propagate = nn.MessagePassing.propagate

    def forward(self, x: Tensor, edge_index: Any, edge_weight: Tensor | None = None) -> Any:
        """Return the new features of the nodes. The arguments are those of PyG's layer."""
        edge_index = unwrapped(edge_index)
        if not self._can_fuse(x, edge_index, edge_weight):
            # PyG reads these types from the source of the first class that has this name.
            # propagate_type: (x: Tensor, edge_weight: OptTensor)
            return super().forward(x, edge_index, edge_weight)
        adjacency = self._adjacency(x, edge_index, edge_weight)
        if self._aggregates_first(x):
            out = self.message_and_aggregate(adjacency, x)
            out = torch.nn.functional.linear(out, self.lin.weight, self.bias)
            return promoted(out, adjacency.weight, self.bias)
        out = promoted(self.message_and_aggregate(adjacency, self.lin(x)), adjacency.weight)
        return out if self.bias is None else add_to_new(out, self.bias)

    def message_and_aggregate(self, adj_t: Any, x: Tensor) -> Any:
        """Reduce each target's messages in one step. ``forward`` calls this."""
        if isinstance(adj_t, Adjacency):
            return adj_t.aggregate(self, x)
        return super().message_and_aggregate(adj_t, x)

    def _can_fuse(self, x: Tensor, edge_index: Any, edge_weight: Any) -> bool:
        if self.normalize and self._cached_edge_index is not None:
            edge_index, edge_weight = self._cached_edge_index
        return (
            self.fuse
            and can_fuse(self, GCNConv, edge_index, x)
            and (edge_weight is None or (holds_floats(edge_weight) and edge_weight.ndim == 1))
        )

    def _aggregates_first(self, x: Tensor) -> bool:
        """Takes the order that passes fewer columns along the edges, the backward pass included."""
        if not commutes(self, self.lin):
            return False
        is_training = torch.is_grad_enabled()
        before = x.shape[1] * (1 + (is_training and x.requires_grad))
        after = self.out_channels * (1 + is_training)
        return bool(before <= after)

    def _adjacency(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> Adjacency:
        counts = len(x), len(x)
        if not self.normalize:
            return Adjacency(graph_of(edge_index, counts), edge_weight)

        def normalize() -> Any:
            options = self.improved, self.add_self_loops, self.flow, x.dtype
            return gcn_norm(edge_index, edge_weight, len(x), *options)

        if self.cached and self._cached_edge_index is None:
            self._cached_edge_index: Any = normalize()
        if self._cached_edge_index is not None:
            edges, weight = self._cached_edge_index
            return Adjacency(graph_of(unwrapped(edges), counts), weight)

        # The weights may change at any time, but the edges that they go with do not depend on them.
        key = ("gcn", counts, self.add_self_loops)
        if edge_weight is not None:
            edges, weight = normalize()
            return Adjacency(remembered(edge_index, key, lambda: Graph(edges, counts)), weight)

        def derive() -> Adjacency:
            edges, weight = normalize()
            return Adjacency(Graph(edges, counts), weight)

        return remembered(edge_index, (*key, self.improved, x.dtype), derive)
