import math
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn
from torch_geometric.utils import add_self_loops, remove_self_loops

from segbin import Graph, Segments, segment_reduce_backward, segment_softmax
from segbin._torch_internals import reshaped_as_new, unwrapped
from segbin.pyg._fusion import (
    Adjacency,
    add_to_new,
    can_fuse,
    is_plain_linear,
    node_counts,
    pair,
    promoted,
    remembered,
)

# Below this, a value for each edge stays in the cache in whatever order it is read.
_LEAST_SORTED_EDGES = 1 << 16


class _Edges(NamedTuple):
    """The grouped edges. ``order`` has each one's index in the input, or is None if unsorted."""

    graph: Graph
    by_source: Segments
    by_target: Segments
    order: Tensor | None = None


def _group(ends: Tensor, counts: tuple[int, int]) -> _Edges:
    """Sorts many edges by target, so that the attention is read and written in order."""
    if ends.shape[1] < _LEAST_SORTED_EDGES:
        graph = Graph(ends, counts)
        return _Edges(graph, Segments(ends[0], counts[0]), Segments(ends[1], counts[1]))
    by_target = Segments(ends[1], counts[1])
    order = by_target.order
    ends = ends[:, order]
    by_source, by_target = Segments(ends[0], counts[0]), Segments.from_offsets(by_target.offsets)
    return _Edges(Graph(ends, counts), by_source, by_target, order)


def _spread(values: Tensor, ends: Segments) -> Any:
    """Each edge's row of ``values``. Unlike ``index_select``, its gradient is a segment sum."""
    return segment_reduce_backward(values, ends)


class GATConv(nn.GATConv):  # type: ignore[misc]
    """A graph attention layer that replaces ``torch_geometric.nn.GATConv``.

    It takes the same arguments and has the same ``state_dict``, but stores no array of messages. A
    call with edge features runs PyG's own code.
    """

    # PyG's explainers need the generic `propagate`, not one generated for the base class.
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
        """Return the new features of the target nodes. The arguments are those of PyG's layer.

        With ``return_attention_weights=True``, the result is ``(out, (edge_index, weights))``.
        """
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
            return _group(self._with_loops(edge_index, counts), counts)

        edges = remembered(edge_index, ("gat", counts, self.add_self_loops), derive)
        rows, scores = self._rows_and_scores(edges, sources, targets)
        alpha = segment_softmax(functional.leaky_relu(scores, self.negative_slope), edges.by_target)
        alpha = self._dropped_out(alpha, edges.order)

        heads = rows.view(len(rows), self.heads, self.out_channels)
        out = promoted(self.message_and_aggregate(Adjacency(edges.graph, alpha), heads), alpha)
        out = out if self.concat else out.mean(dim=1)
        # The heads are joined last, as adding to a view would make autograd copy its gradient.
        if self.res is not None and targets is not None:
            out = add_to_new(out, self.res(targets).reshape(out.shape))
        if self.bias is not None:
            out = add_to_new(out, self.bias.view(out.shape[1:]))
        out = reshaped_as_new(out, (len(out), math.prod(out.shape[1:])))
        if return_attention_weights:
            if edges.order is not None:
                alpha = torch.empty_like(alpha).index_copy(0, edges.order, alpha)
            return out, (self._with_loops(edge_index, counts), alpha)
        return out

    def message_and_aggregate(self, adj_t: Adjacency, x: Tensor) -> Tensor:
        """Reduce each target's messages in one step. ``forward`` calls this."""
        return adj_t.aggregate(self, x)

    def _with_loops(self, edge_index: Tensor, counts: tuple[int, int]) -> Any:
        if not self.add_self_loops:
            return edge_index
        return add_self_loops(remove_self_loops(edge_index)[0], num_nodes=min(counts))[0]

    def _dropped_out(self, alpha: Tensor, order: Tensor | None) -> Tensor:
        """With the same seed, it drops the same edges as PyG."""
        if order is None or not (self.training and self.dropout):
            return functional.dropout(alpha, self.dropout, self.training)
        return alpha * functional.dropout(torch.ones_like(alpha), self.dropout)[order]

    def _rows_and_scores(
        self, edges: _Edges, sources: Tensor, targets: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The sources' transformed features, and each edge's attention before its activation."""
        for_sources, for_targets = (
            (self.lin_src, self.lin_dst) if self.lin is None else [self.lin] * 2
        )
        rows = for_sources(sources)
        if for_targets is for_sources and targets is sources:
            attentions = self.att_src, self.att_dst
            at_sources, at_targets = self._attend(for_sources, sources, rows, *attentions)
        else:
            (at_sources,) = self._attend(for_sources, sources, rows, self.att_src)
            if targets is None:
                return rows, _spread(at_sources, edges.by_source)
            (at_targets,) = self._attend(for_targets, targets, None, self.att_dst)
        return rows, _spread(at_sources, edges.by_source) + _spread(at_targets, edges.by_target)

    def _attend(self, linear: Any, x: Tensor, rows: Tensor | None, *attentions: Tensor) -> Any:
        """Each head's dot product with each of ``attentions``, in one product of matrices.

        ``rows`` is ``linear(x)``, or None if that is not needed otherwise.
        """
        vectors = torch.cat(attentions)
        if vectors.dtype == x.dtype and self._scores_features(linear, x, rows):
            weight = linear.weight.view(self.heads, self.out_channels, -1)
            matrix = torch.bmm(vectors.transpose(0, 1), weight).transpose(0, 1)
            scores = functional.linear(x, matrix.flatten(0, 1))
        else:
            rows = linear(x) if rows is None else rows
            # Each vector, with zeros in the columns of the other heads.
            matrix = vectors.transpose(1, 2).diag_embed(dim1=1, dim2=2).flatten(2).flatten(0, 1)
            # PyG multiplies element by element, which autocast leaves in the wider dtype.
            with torch.autocast("cpu", enabled=False):
                scores = functional.linear(promoted(rows, matrix), promoted(matrix, rows))
        return scores.split(self.heads, dim=1) if len(attentions) > 1 else [scores]

    def _scores_features(self, linear: Any, x: Tensor, rows: Tensor | None) -> bool:
        """Whether to fold the attention into the weight matrix, so that it reads ``x``.

        The scores then add nothing to the gradient of ``rows``, but do to any of ``x``.
        """
        if not is_plain_linear(linear) or linear.bias is not None:
            return False
        if torch.is_autocast_enabled("cpu") or x.dtype not in (torch.float32, torch.float64):
            return False
        if rows is None:
            return True
        # The cost is the number of passes over the columns. Scoring reads them once, and its
        # backward pass once more. Making their gradient and adding it to another takes three.
        backward = torch.is_grad_enabled()
        from_x = x.shape[1] * (1 + backward + 3 * (backward and x.requires_grad))
        from_rows = rows.shape[1] * (1 + backward + 3 * backward)
        return bool(from_x <= from_rows)
