"""Embedding bags for PyTorch, and the operators in ``torch.ops.segbin``.

Importing this module registers those operators, with their derivatives and their rules for
``torch.compile`` and ``torch.vmap``. segbin's functions import it when they first need it. Import
it yourself before you call ``torch.ops.segbin`` directly, or load an exported program that uses
these operators. It needs the ``torch`` extra.
"""

from segbin._extras import require as _require

_require("torch", "segbin.torch", "torch")

from segbin.torch import _groupings, _registry  # noqa: E402, F401
from segbin.torch._embedding_bag import EmbeddingBag, embedding_bag  # noqa: E402

__all__ = ["EmbeddingBag", "embedding_bag"]

# A pickle stores a class's module. Naming the public one lets the private module be moved.
EmbeddingBag.__module__ = __name__
