"""PyTorch Geometric (PyG) layers that pass their messages with ``segbin.aggregate``.

They never store an array with a message for each edge, which saves time and memory. Each is a
subclass of PyG's layer, with the same arguments, ``forward`` and ``state_dict``. A call that segbin
cannot compute, such as one on a GPU, runs PyG's own code. This module needs the ``pyg`` extra.
"""

from segbin.pyg import _import  # noqa: F401 (must precede every import of PyG)

# isort: split
from segbin.pyg._gat import GATConv
from segbin.pyg._gcn import GCNConv
from segbin.pyg._sage import SAGEConv

__all__ = ["GATConv", "GCNConv", "SAGEConv"]
