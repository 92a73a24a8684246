"""What the tests of the torch operators share."""

import numpy as np
import torch

from support import assert_same_bits, bfloat16


def to_tensor(array):
    if array.dtype == bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().view(torch.int16).numpy().view(bfloat16)
    return tensor.detach().numpy()


def to_leaf(array):
    """A tensor that needs a gradient if it can have one."""
    tensor = to_tensor(array.copy())
    return tensor.requires_grad_(tensor.is_floating_point())


def assert_same_tensor(actual, expected):
    assert type(actual) is torch.Tensor
    assert_same_bits(
        to_numpy(actual), expected if type(expected) is np.ndarray else to_numpy(expected)
    )
