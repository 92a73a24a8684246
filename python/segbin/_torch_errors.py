import torch


class OutOfMemoryError(MemoryError, torch.OutOfMemoryError):
    """torch's allocator has too little memory on a GPU. Handlers of either base catch it."""
