"""The parameters that torch operators had in release 0.1.0, for those that have gained more.

Exported programs hold these schemas, so they must never change. The operator with all of a row's
parameters is named ``<name>_v2``.
"""

_IDS = "Tensor segment_ids, SymInt num_segments"
_POLICY = 'str out_of_range="raise"'
_EXTREME = f"Tensor data, {_IDS}, Scalar fill=0, bool return_index=False, {_POLICY}"
_REDUCE, _INDEX = 'str reduce="sum"', "Tensor? index=None"
_EDGES = "Tensor edge_index, SymInt num_sources, SymInt num_targets"
_SCAN = (
    "Tensor x, Tensor dt, Tensor A, Tensor B, Tensor C, Tensor? D=None, Tensor? initial_state=None"
)

STARTS_OF_ROWS = {
    "segment_sum": f"Tensor data, {_IDS}, ScalarType? dtype=None, bool precise=False, {_POLICY}",
    "segment_mean": f"Tensor data, {_IDS}, Scalar fill=0, {_POLICY}",
    "segment_max": _EXTREME,
    "segment_min": _EXTREME,
    "segment_reduce_backward": f"Tensor grad, {_IDS}, {_REDUCE}, {_INDEX}, {_POLICY}",
    "segment_softmax": f"Tensor data, {_IDS}, {_POLICY}",
    "segment_softmax_backward": f"Tensor grad, Tensor y, {_IDS}, {_POLICY}",
    "bincount": (
        "Tensor x, Tensor? weights=None, SymInt minlength=0, SymInt? length=None, "
        f"Tensor? mask=None, ScalarType? dtype=None, {_POLICY}"
    ),
    "confusion_matrix": "Tensor target, Tensor prediction, SymInt num_classes, int? ignore=None",
    "ssd_scan": f"{_SCAN}, bool return_final_state=False",
    "ssd_scan_backward": f"Tensor grad, {_SCAN}, Tensor? grad_final_state=None",
}
"""Schemas that are a prefix of their row. The later parameters take their defaults."""

WITH_EDGES = {
    "aggregate": f"Tensor x, {_EDGES}, Tensor? weight=None, {_REDUCE}, bool return_index=False",
    "aggregate_backward": f"Tensor grad, {_EDGES}, Tensor? weight=None, {_REDUCE}, {_INDEX}",
    "aggregate_weight_backward": (
        f"Tensor grad, Tensor x, {_EDGES}, {_REDUCE}, bool per_head=False, {_INDEX}"
    ),
}
"""Schemas that take ungrouped edges. Each makes a ``Graph`` and calls its ``_v2`` operator."""
