"""Where a test's tensors lie: on a GPU, or in host memory that segbin takes for a GPU's."""

import contextlib
import sys
from collections import defaultdict

import numpy as np
import torch

from calls import CALLS

WITH_KERNELS = (
    "segment_sum",
    "segment_mean",
    "segment_max",
    "segment_min",
    "segment_reduce",
    "segment_reduce_backward",
    "bincount",
    "dense_bincount",
    "confusion_matrix",
    "byte_histogram",
    "exp_segsum",
    "exp_segsum_backward",
)
CUDA_CALLS = [call for call in CALLS if call.name in WITH_KERNELS]
CPU_ONLY_CALLS = [call for call in CALLS if call.name not in WITH_KERNELS]


def assert_matches_cpu(name, actual, expected):
    """Sums and counts have the CPU's bits. `exp` is not promised to, but meets its standard."""
    actual, expected = actual.detach().cpu(), torch.as_tensor(expected).detach()
    if name.startswith("exp_segsum"):
        torch.testing.assert_close(actual, expected)
    else:
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)


class RealCard:
    device = "cuda:0"

    def tensor(self, values):
        """A copy, on the card."""
        return torch.from_numpy(np.array(values)).to(self.device)

    def host_tensor(self, values):
        return torch.from_numpy(np.array(values))

    def holds(self, tensor):
        return tensor.device == torch.device(self.device)

    def absent(self):
        """A context in which to compute with host tensors alone."""
        return contextlib.nullcontext()


class EmulatedCard(RealCard):
    """For the build whose kernels run on the CPU.

    To segbin, every tensor says that it is on cuda:0, unless it came from `host_tensor`. torch
    hears the truth, so its allocator, autograd and compilers work as they always do on the CPU.
    """

    device = "cpu"

    def __init__(self, monkeypatch):
        self.index = 0
        self.current_streams = defaultdict(int)
        self._is_present = True
        real = torch._C.TensorBase
        torch.overrides.get_overridable_functions()  # Dynamo's list of the true methods is cached.

        def pretend(name, answer):
            def get(tensor):
                asker = sys._getframe(1).f_globals.get("__name__", "")
                if self._is_present and asker.startswith("segbin.") and self.holds(tensor):
                    return answer(tensor)
                return getattr(real, name).__get__(tensor)

            monkeypatch.setattr(torch.Tensor, name, property(get), raising=False)

        pretend("is_cpu", lambda tensor: False)
        pretend("is_cuda", lambda tensor: True)
        pretend("get_device", lambda tensor: lambda: self.index)
        pretend("cpu", lambda tensor: lambda: self.host_tensor(tensor.numpy()))
        monkeypatch.setattr(
            torch._C, "_cuda_getCurrentRawStream", self.current_streams.__getitem__, raising=False
        )

    def host_tensor(self, values):
        tensor = super().host_tensor(values)
        tensor.is_on_host = True
        return tensor

    def holds(self, tensor):
        return super().holds(tensor) and not hasattr(tensor, "is_on_host")

    @contextlib.contextmanager
    def absent(self):
        self._is_present = False
        try:
            yield
        finally:
            self._is_present = True
