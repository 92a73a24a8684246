"""Imports PyTorch Geometric, whose release 2.8 cannot be imported as it is beside torch 2.16."""

from segbin._extras import require

_jit = require("torch", "segbin.pyg", "pyg").jit
# PyG registers two classes with `torch.jit.script`, which torch no longer has.
_lacks_script = not hasattr(_jit, "script")
if _lacks_script:
    _jit.script = lambda scripted: scripted
try:
    require("torch_geometric", "segbin.pyg", "pyg")
finally:
    if _lacks_script:
        del _jit.script
