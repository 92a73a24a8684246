import torch


class OutOfMemoryError(MemoryError, torch.OutOfMemoryError):
    """torch's allocator ran out of memory on a GPU. A handler for either base class catches it."""
