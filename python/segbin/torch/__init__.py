"""Embedding bags for torch, and the operators in ``torch.ops.segbin``.

Importing this registers those, with fake kernels, derivatives and vmap rules. segbin's functions
import it when they first need it. Import it yourself to call ``torch.ops`` directly, or before
loading a program that was exported with these operators in it.
"""

from segbin.torch import _groupings, _registry  # noqa: F401
from segbin.torch._embedding_bag import EmbeddingBag, embedding_bag

__all__ = ["EmbeddingBag", "embedding_bag"]

EmbeddingBag.__module__ = __name__  # A pickle must outlive any move of the private module.
