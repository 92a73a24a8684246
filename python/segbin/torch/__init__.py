"""Importing this registers ``torch.ops.segbin.*``, with fake kernels, derivatives and vmap rules.

segbin's functions import it when they first need it. Import it yourself to call ``torch.ops``
directly, or before loading a program that was exported with these operators in it.
"""

from segbin.torch import _groupings, _registry  # noqa: F401
