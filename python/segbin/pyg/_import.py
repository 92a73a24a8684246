"""Imports PyTorch Geometric, whose release 2.8 cannot be imported as it is beside torch 2.16."""

from contextlib import nullcontext
from unittest import mock

from segbin._extras import require

_jit = require("torch", "segbin.pyg", "pyg").jit
# PyG registers two classes with `torch.jit.script`, which torch no longer has.
_stand_in = mock.patch.object(_jit, "script", lambda scripted: scripted, create=True)
with nullcontext() if hasattr(_jit, "script") else _stand_in:
    require("torch_geometric", "segbin.pyg", "pyg")
