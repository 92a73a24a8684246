from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn
from torch_geometric.utils import add_self_loops, remove_self_loops

from segbin import Graph, Segments, segment_reduce_backward, segment_softmax
from segbin._torch_internals import unwrapped
from segbin.pyg._fusion import Adjacency, can_fuse, node_counts, pair, promoted, remembered


class _Edges(NamedTuple):
    graph: Graph
    by_source: Segments
    by_target: Segments


def _spread(values: Tensor, ends: Segments) -> Any:
    """Each edge's row of ``values``. Unlike ``index_select``, its gradient is a segment sum."""
    return segment_reduce_backward(values, ends)


class GATConv(nn.GATConv):  # type: ignore[misc]
    """``torch_geometric.nn.GATConv``, without an array of messages."""

    # Explanations need this one, not the one that PyG may have generated for the base class.
    propagate = nn.MessagePassing.propagate

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # PyG would pass sparse matrices to `message_and_aggregate`, which takes none.
        self.fuse = False

    def forward(
        self,
        x: Any,
        edge_index: Any,
        edge_attr: Tensor | None = None,
        size: Any = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        edge_index = unwrapped(edge_index)
        sources, targets = pair(x)
        uses_edge_attr = edge_attr is not None and self.lin_edge is not None
        is_fused = not uses_edge_attr and can_fuse(self, GATConv, edge_index, sources, targets)
        counts = node_counts(sources, targets, size) if is_fused else None
        if counts is None:
            # PyG reads these types from the source of the first class that has this name.
            # edge_updater_type: (alpha: OptPairTensor, edge_attr: OptTensor)
            # propagate_type: (x: OptPairTensor, alpha: Tensor)
            return super().forward(x, edge_index, edge_attr, size, return_attention_weights)

        def derive() -> _Edges:
            ends = self._with_loops(edge_index, counts)
            return _Edges(Graph(ends, counts), *map(Segments, ends, counts))

        edges = remembered(edge_index, ("gat", counts, self.add_self_loops), derive)
        rows, scores = self._rows_and_scores(edges, sources, targets)
        alpha = segment_softmax(functional.leaky_relu(scores, self.negative_slope), edges.by_target)
        alpha = functional.dropout(alpha, self.dropout, self.training)

        heads = rows.view(len(rows), self.heads, self.out_channels)
        out = promoted(self.message_and_aggregate(Adjacency(edges.graph, alpha), heads), alpha)
        out = out.flatten(1) if self.concat else out.mean(dim=1)
        if self.res is not None and targets is not None:
            out = out + self.res(targets)
        if self.bias is not None:
            out = out + self.bias
        if return_attention_weights:
            return out, (self._with_loops(edge_index, counts), alpha)
        return out

    def message_and_aggregate(self, adj_t: Adjacency, x: Tensor) -> Tensor:
        return adj_t.aggregate(self, x)

    def _with_loops(self, edge_index: Tensor, counts: tuple[int, int]) -> Any:
        if not self.add_self_loops:
            return edge_index
        return add_self_loops(remove_self_loops(edge_index)[0], num_nodes=min(counts))[0]

    def _rows_and_scores(
        self, edges: _Edges, sources: Tensor, targets: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The sources' transformed features, and each edge's attention before its activation."""
        is_shared = self.lin is not None
        rows = (self.lin if is_shared else self.lin_src)(sources)
        if is_shared and targets is sources:
            at_sources, at_targets = self._attend(rows, self.att_src, self.att_dst)
        else:
            (at_sources,) = self._attend(rows, self.att_src)
            if targets is None:
                return rows, _spread(at_sources, edges.by_source)
            target_rows = (self.lin if is_shared else self.lin_dst)(targets)
            (at_targets,) = self._attend(target_rows, self.att_dst)
        return rows, _spread(at_sources, edges.by_source) + _spread(at_targets, edges.by_target)

    def _attend(self, rows: Tensor, *attentions: Tensor) -> Any:
        """Each head's dot product with each of ``attentions``, in one product of matrices."""
        matrix = torch.cat([torch.block_diag(*attention[0]) for attention in attentions])
        # PyG multiplies element by element, which autocast leaves in the wider dtype.
        with torch.autocast("cpu", enabled=False):
            scores = functional.linear(promoted(rows, matrix), promoted(matrix, rows))
        return scores.split(self.heads, dim=1)
