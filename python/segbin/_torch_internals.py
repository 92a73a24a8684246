"""The only module that uses private names of torch.

Any release of torch may remove one, so each is looked up with a fallback that gives the same
values through public functions. The fallbacks are slower. Without ``AUTOGRAD``, forward mode and
the derivatives of ``torch.func`` are not available. ``_core`` reads several of the names here.
"""

import contextlib
import functools
import importlib
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch.autograd import forward_ad


def _probe(module: str, name: str, default: Any = None) -> Any:
    try:
        return operator.attrgetter(name)(importlib.import_module(module))
    except (ImportError, AttributeError):
        return default


def _probe_all(**places: tuple[str, str]) -> Any:
    """Looks up several names, and returns None unless all of them exist."""
    found = {name: _probe(*place) for name, place in places.items()}
    return None if any(value is None for value in found.values()) else SimpleNamespace(**found)


def _assume_so() -> bool:
    return True


is_transformed = _probe("torch._C", "_are_functorch_transforms_active", _assume_so)
is_profiled = _probe("torch.autograd", "_profiler_enabled", _assume_so)
_has_function_mode = _probe("torch._C", "_is_torch_function_mode_enabled", _assume_so)
_has_dispatch_mode = _probe("torch._C", "_len_torch_dispatch_stack", _assume_so)
_is_jit_tracing = _probe("torch._C", "_is_tracing", _assume_so)

OBSERVERS = (is_transformed, _has_function_mode, _has_dispatch_mode, _is_jit_tracing)
"""If one of these returns true, a transform, mode or tracer needs to see every operator."""

empty_on_cpu = _probe("torch._C._dynamo.guards", "_empty_strided_cpu")
"""Takes sizes, strides and a dtype, and makes a tensor without the dispatcher. It may be None."""

forward_level: Callable[[], int] = functools.partial(getattr, forward_ad, "_current_level", 0)
"""Returns a negative number while forward mode is off, so that no tensor can have a tangent."""

AUTOGRAD = _probe_all(
    function=("torch.autograd.function", "_SingleLevelFunction"),
    to_save=("torch._C", "_FunctionBase.to_save"),  # `_core` sets it, as `save_for_backward` does.
    allow_single_level=("torch._functorch.utils", "enable_single_level_autograd_function"),
    is_forward_mode_enabled=("torch._C", "_is_fwd_grad_enabled"),
    set_forward_mode=("torch.autograd.forward_ad", "_set_fwd_grad_enabled"),
    below=("torch._C", "_AutoDispatchBelowAutograd"),
    keys_below=("torch._C", "_after_autograd_keyset"),
)
"""The names needed to write an autograd kernel that behaves like torch's built-in ones, or None."""


def autograd_function(forward: Any, backward: Any) -> Any:
    """Makes an autograd function, shown in graphs as ``SegbinBackward``, and returns its ``apply``.

    It needs ``AUTOGRAD``. ``backward`` must bind to its first argument as a method does.
    """
    passes = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type("Segbin", (AUTOGRAD.function,), passes)
    if node := getattr(function, "_backward_cls", None):
        node.apply = backward  # torch's own looks for `backward` anew in each call.
    return function.apply


_FUNCTORCH = _probe_all(
    tracks_gradient=("torch._C._functorch", "is_gradtrackingtensor"),
    unwrap=("torch._C._functorch", "get_unwrapped"),
)

outside_transforms = _probe("torch._C", "_DisableFuncTorch", contextlib.nullcontext)
"""A context in which ``torch.func`` wraps no new tensor. Use it only if not ``is_traced``."""


def is_traced() -> bool:
    """Whether a tracer may be recording operators. It would treat other work as a constant."""
    if torch.compiler.is_compiling() or _is_jit_tracing() or _has_dispatch_mode():
        return True
    if outside_transforms is contextlib.nullcontext and is_transformed():
        return True
    if not _has_function_mode():  # A trace before autograd shows only as a function mode.
        return False
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    return get_proxy_mode() is not None


def unwrapped(ids: Any) -> Any:
    """Removes the gradient wrappers that ``torch.func`` puts even on ids, and that hide memory."""
    if _FUNCTORCH and isinstance(ids, torch.Tensor) and not torch.compiler.is_compiling():
        while _FUNCTORCH.tracks_gradient(ids):
            ids = _FUNCTORCH.unwrap(ids)
    return ids


def has_tangent(tensor: torch.Tensor) -> bool:
    # There is only ever level 0.
    return forward_level() >= 0 and forward_ad.unpack_dual(tensor, level=0).tangent is not None


def carries_derivative(tensor: torch.Tensor) -> bool:
    """Whether reading its values as plain numbers would lose a gradient or a tangent."""
    if (tensor.requires_grad and torch.is_grad_enabled()) or has_tangent(tensor):
        return True
    if _FUNCTORCH and not torch.compiler.is_compiling() and _FUNCTORCH.tracks_gradient(tensor):
        return carries_derivative(_FUNCTORCH.unwrap(tensor))  # For an enclosing transform.
    return False


_unsafe_view = _probe("torch", "ops.aten._unsafe_view")


def reshaped_as_new(tensor: torch.Tensor, shape: tuple[int, ...]) -> Any:
    """Reshapes so that autograd sees a new tensor, since it restricts in-place changes to a view.

    Nothing else may use ``tensor`` afterwards, and it must not be saved for a backward pass.
    """
    if _unsafe_view is None:
        return tensor.reshape(shape).clone()
    return _unsafe_view(tensor.contiguous(), shape)


def with_zeros_stored(tensor: torch.Tensor) -> torch.Tensor:
    """Gives real memory to autograd's "zero tensors", which have none until they are copied."""
    return tensor.clone() if getattr(tensor, "_is_zerotensor", bool)() else tensor


_count_users = _probe("torch._C", "_storage_Use_Count")
CAN_COUNT_USERS = _count_users is not None and hasattr(torch.UntypedStorage, "_cdata")


def has_no_tensor(storage: Any) -> bool:
    """Whether torch itself holds no reference to ``storage``. It needs ``CAN_COUNT_USERS``."""
    return bool(_count_users(storage._cdata) == 1)


def current_stream(device_index: int) -> int:
    # The public way builds a `torch.cuda.Stream` for each call.
    raw = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return int(raw(device_index) if raw else torch.cuda.current_stream(device_index).cuda_stream)


def count_of_changes(tensor: torch.Tensor) -> int | None:
    """The number of in-place changes to the tensor, or None if torch does not count them."""
    return None if tensor.is_inference() else getattr(tensor, "_version", None)


def has_hooks(module: Any) -> bool:
    kinds = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
    return any(getattr(module, kind, True) for kind in kinds)


def spare_gradients_of_integers(ctx: Any) -> None:
    """Stops autograd making a zero gradient for an index, if this torch has the setting."""
    ctx._materialize_non_diff_grads = False


_SPARSE = _probe_all(
    indices=("torch", "Tensor._indices"), set_coalesced=("torch", "Tensor._coalesced_")
)


def mark_coalesced(tensor: torch.Tensor | None, rows: torch.Tensor) -> None:
    """Marks a sparse gradient as coalesced if its indices are ``rows``, so optimisers skip that."""
    if _SPARSE is None or tensor is None or not tensor.is_sparse:
        return
    indices = _SPARSE.indices(tensor)
    if indices.data_ptr() == rows.data_ptr() and indices.numel() == rows.numel():
        _SPARSE.set_coalesced(tensor, True)
