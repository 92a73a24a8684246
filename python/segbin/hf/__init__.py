"""Runs the Mamba-2 layers of transformers on ``ssd_scan``, where they are on the CPU.

``enable()`` covers Mamba2, Bamba, Zamba2, Falcon-H1, Nemotron-H and GraniteMoeHybrid, whether the
model was made before the call or after it. It serves prefill, training, packed batches and
decoding.
"""

from segbin._extras import require as _require

_require("torch", "segbin.hf", "hf")

from segbin.hf._patch import disable, enable  # noqa: E402

__all__ = ["disable", "enable"]
