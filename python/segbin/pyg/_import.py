"""Imports PyTorch Geometric, whose release 2.8 cannot be imported as it is beside torch 2.16."""

import importlib
from contextlib import nullcontext
from unittest import mock

import torch

# PyG registers two classes with `torch.jit.script`, which torch no longer has.
_stand_in = mock.patch.object(torch.jit, "script", lambda scripted: scripted, create=True)
try:
    with nullcontext() if hasattr(torch.jit, "script") else _stand_in:
        importlib.import_module("torch_geometric")
except ModuleNotFoundError as error:
    raise ImportError("segbin.pyg needs PyTorch Geometric: pip install 'segbin[pyg]'") from error
