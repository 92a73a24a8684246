"""Make the Mamba-2 layers of Hugging Face transformers run on ``segbin.ssd_scan`` on the CPU.

``enable()`` covers the models Mamba2, Bamba, Zamba2, Falcon-H1, Nemotron-H and GraniteMoeHybrid,
whether they were created before or after the call. It applies to prefill, training, packed batches
and decoding. This module needs the ``hf`` extra.
"""

from segbin._extras import require as _require

_require("torch", "segbin.hf", "hf")

from segbin.hf._patch import disable, enable  # noqa: E402

__all__ = ["disable", "enable"]
