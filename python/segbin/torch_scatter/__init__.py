"""A replacement for the package torch_scatter, which needs no build for each release of torch.

On the CPU its functions run on segbin's kernels. On other devices, for complex numbers and under
TorchScript they use torch's own operators. ``use_cuda_kernels`` sends the common reductions of CUDA
tensors to segbin's kernels too. This module needs the ``torch`` extra.

>>> import torch
>>> import segbin.torch_scatter as torch_scatter
>>> torch_scatter.scatter_max(torch.tensor([1.0, 4.0, 2.0]), torch.tensor([2, 2, 0]))
(tensor([2., 0., 4.]), tensor([2, 3, 1]))

A *group* is the set of elements that share an id, or that lie between two offsets. A wrong dtype
raises ``TypeError``. A wrong shape, and on segbin's kernels a bad id or offset, raises
``ValueError``. So do integers given to a softmax or a logsumexp.
"""

from segbin._extras import require as _require

_require("torch", "segbin.torch_scatter", "torch")

from segbin.torch_scatter import composite, utils  # noqa: E402
from segbin.torch_scatter._coo import (  # noqa: E402
    gather_coo,
    segment_add_coo,
    segment_coo,
    segment_max_coo,
    segment_mean_coo,
    segment_min_coo,
    segment_sum_coo,
)
from segbin.torch_scatter._csr import (  # noqa: E402
    gather_csr,
    segment_add_csr,
    segment_csr,
    segment_max_csr,
    segment_mean_csr,
    segment_min_csr,
    segment_sum_csr,
)
from segbin.torch_scatter._cuda import use_cuda_kernels  # noqa: E402
from segbin.torch_scatter._scatter import (  # noqa: E402
    scatter,
    scatter_add,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_sum,
)
from segbin.torch_scatter.composite import (  # noqa: E402
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_softmax,
    scatter_std,
)

__version__ = "2.1.2"
"""The release of torch_scatter that this module replaces. Some programs check it."""

__all__ = [
    "__version__",
    "composite",
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
    "use_cuda_kernels",
    "utils",
]
