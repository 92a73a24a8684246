"""Lists the functions of transformers that ``enable`` replaces, and the calls that each takes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from segbin._patching import Function, Patch, Target, signature_of
from segbin.hf import _decoding, _packing, _scan

# Each model's module has its own copy of the functions. The hybrids have attention layers too.
_ATTENTION_OF_MODELS = {
    "mamba2": None,
    "bamba": "BambaAttention",
    "zamba2": "Zamba2Attention",
    "falcon_h1": "FalconH1Attention",
    "nemotron_h": "NemotronHAttention",
    "granitemoehybrid": "GraniteMoeHybridAttention",
}


def enable() -> None:
    """Replace the Mamba-2 functions of transformers with segbin's, for the whole process.

    Calls on other devices than the CPU still go to the original functions. Calling this a second
    time has no effect.

    Raises:
        ImportError: transformers is not installed.
        RuntimeError: The installed release of transformers is not recognised. Nothing is changed
            then.
    """
    _PATCH.apply()


def disable() -> None:
    """Restore the functions of transformers. It has no effect unless ``enable`` was called."""
    _PATCH.undo()


def _targets_in(module: str, attention: str | None) -> Iterator[Target]:
    def target(name: str, ours: Function, takes: Callable[..., bool]) -> Target:
        return Target(module, name, partial(_choose, ours, takes), [signature_of(ours)])

    yield target("mamba2_chunk_scan", _scan._chunk_scan, _scan.takes)

    yield target("mamba2_selective_state_update", _decoding.update_state, _decoding.takes_state)
    yield target("causal_conv1d_update", _decoding.update_convolution, _decoding.takes_convolution)
    # transformers 5.17 has neither this function nor, below, a dilation.
    layer = target("mamba2_scan_forward", _decoding.update_layer, _decoding.takes_layer)
    yield layer._replace(is_optional=True)

    convolution = target("causal_conv1d_fn", _packing.convolve, _packing.is_packed)
    dilated = signature_of(_packing.convolve)
    yield convolution._replace(signatures=[dilated, dilated.replace(" dilation=1,", "")])
    fused = target(
        "mamba2_split_conv1d_scan_combined", _packing.decline_to_fuse, _packing.is_packed
    )
    yield fused._replace(signatures=None)
    if attention:
        yield Target(module, f"{attention}.forward", _packing.within_documents, None)
    else:
        yield Target(module, "Mamba2ForCausalLM.forward", _packing.handing_on_seq_idx, None)


def _choose(ours: Function, takes: Callable[..., bool], original: Function) -> Function:
    def chosen(*args: Any, **kwargs: Any) -> Any:
        # Only the GPU kernels know `cu_seqlens`, so transformers decides what it means on a CPU.
        is_ours = kwargs.get("cu_seqlens") is None and takes(*args, **kwargs)
        return (ours if is_ours else original)(*args, **kwargs)

    return chosen


_PATCH = Patch(
    extra="hf",
    package="transformers",
    targets=[
        target
        for model, attention in _ATTENTION_OF_MODELS.items()
        for target in _targets_in(f"transformers.models.{model}.modeling_{model}", attention)
    ],
)
