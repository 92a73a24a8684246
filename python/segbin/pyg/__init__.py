"""PyTorch Geometric layers that pass their messages with ``segbin.aggregate``.

Each is a subclass of PyG's layer, with the same arguments, ``forward`` and ``state_dict``. A call
that cannot be fused takes PyG's own path.
"""

from segbin.pyg import _import  # noqa: F401 (must precede every import of PyG)

# isort: split
from segbin.pyg._gat import GATConv
from segbin.pyg._gcn import GCNConv
from segbin.pyg._sage import SAGEConv

__all__ = ["GATConv", "GCNConv", "SAGEConv"]
