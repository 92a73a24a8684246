"""What the tests of the torch operators share."""

import numpy as np
import torch
import torch._dynamo
from torch.utils._python_dispatch import TorchDispatchMode

from support import assert_same_bits, bfloat16

IS_OLDEST_TORCH = torch.__version__ < "2.7"


def tracing_sizes_from_data():
    """Later releases of torch turn these settings on themselves, for `fullgraph=True`."""
    settings = ["capture_dynamic_output_shape_ops", "capture_scalar_outputs"]
    return torch._dynamo.config.patch(dict.fromkeys(settings if IS_OLDEST_TORCH else [], True))


class RecordOperators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.calls.append((op, args))
        return op(*args, **kwargs or {})


def leaf(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator).requires_grad_()


def check_derivatives(function, *inputs):
    """Of the first and second order, in both modes, and batched."""
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)
    numbers = tuple(range(len(inputs)))
    expected = torch.autograd.functional.jacobian(function, inputs)
    for jacobian in (torch.func.jacrev, torch.func.jacfwd):
        torch.testing.assert_close(jacobian(function, numbers)(*inputs), expected)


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
