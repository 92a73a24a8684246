from typing import Any

from torch import Tensor
from torch.nn import functional
from torch_geometric import nn

from segbin._torch_internals import unwrapped
from segbin.pyg._fusion import (
    Adjacency,
    add_to_new,
    can_fuse,
    commutes,
    graph_of,
    is_unmodified,
    node_counts,
    pair,
)


class SAGEConv(nn.SAGEConv):  # type: ignore[misc]
    """A GraphSAGE layer that replaces ``torch_geometric.nn.SAGEConv``.

    It takes the same arguments and has the same ``state_dict``, but stores no array of messages.
    """

    # PyG's explainers need the generic `propagate`, not one generated for the base class.
    propagate = nn.MessagePassing.propagate

    def forward(self, x: Any, edge_index: Any, size: Any = None) -> Any:
        """Return the new features of the target nodes. The arguments are those of PyG's layer."""
        edge_index = unwrapped(edge_index)
        sources, targets = pair(x)
        is_fused = self.fuse and can_fuse(self, SAGEConv, edge_index, sources, targets)
        counts = node_counts(sources, targets, size) if is_fused else None
        if counts is None:
            # PyG reads these types from the source of the first class that has this name.
            # propagate_type: (x: OptPairTensor)
            return super().forward(x, edge_index, size)

        if self.project:
            sources = self.lin(sources).relu()
        out = self._from_neighbours(Adjacency(graph_of(edge_index, counts)), sources)
        if self.root_weight and targets is not None:
            # A hook, or another kind of module, may have kept the array that `lin_l` returned.
            add = add_to_new if is_unmodified(self.lin_l, nn.Linear) else Tensor.add
            out = add(out, self.lin_r(targets))
        return functional.normalize(out, p=2.0, dim=-1) if self.normalize else out

    def message_and_aggregate(self, adj_t: Any, x: Any) -> Any:
        """Reduce each target's messages in one step. ``forward`` calls this."""
        if isinstance(adj_t, Adjacency):
            return adj_t.aggregate(self, x[0])
        return super().message_and_aggregate(adj_t, x)

    def _from_neighbours(self, adjacency: Adjacency, sources: Tensor) -> Any:
        graph, linear = adjacency.graph, self.lin_l
        # Narrowing the rows first passes less along the edges, but may multiply more rows.
        narrows = 2 * self.out_channels * graph.num_sources <= sources.shape[1] * graph.num_targets
        if not (narrows and commutes(self, linear)):
            return linear(self.message_and_aggregate(adjacency, (sources, None)))
        out = self.message_and_aggregate(
            adjacency, (functional.linear(sources, linear.weight), None)
        )
        return out if linear.bias is None else add_to_new(out, linear.bias.to(out.dtype))
