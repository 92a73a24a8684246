"""Which calls on CUDA tensors go to segbin's kernels."""

from torch import Tensor

import segbin
from segbin._refusal import refusal

_FUNCTIONS = frozenset(
    form.format(reduce)
    for form in ("scatter{}", "segment{}_coo", "segment{}_csr")
    for reduce in ("", "_sum", "_add", "_mean", "_min", "_max")
)
_is_enabled = False


def use_cuda_kernels(enabled: bool = True) -> None:
    """Choose whether sums, means, minima and maxima of CUDA tensors use segbin's kernels.

    By default they use torch's own operators, as all other functions do on a GPU. segbin's kernels
    are written to give the same bits on every run, but have never run on a GPU. The choice holds
    for the whole process.

    Args:
        enabled: True for segbin's kernels, or false to go back to torch's operators.

    Raises:
        RuntimeError: ``enabled`` is true, and segbin was built without CUDA.
    """
    global _is_enabled
    if enabled and not segbin.info()["cuda"]:
        problem = "this build has no CUDA back end; install segbin with SEGBIN_CUDA=ON"
        raise refusal(RuntimeError, "use_cuda_kernels", None, problem)
    _is_enabled = bool(enabled)


def serves(src: Tensor, function: str) -> bool:
    return _is_enabled and src.is_cuda and function in _FUNCTIONS
