"""The derivatives of each row of the table.

They are written with segbin's public functions and torch's own, and so have derivatives themselves.
"""

from segbin._table import Row
from segbin.torch._autograd import DerivativesFor
from segbin.torch._derivatives import counts, graphs, reductions, scans, softmax

_BY_ROW = {
    "segment_reduce_backward": reductions.SPREAD,
    "segment_softmax": softmax.SOFTMAX,
    "segment_softmax_backward": softmax.SOFTMAX_BACKWARD,
    "aggregate": graphs.derivatives_of_operator_for("grad"),
    "aggregate_backward": graphs.derivatives_of_operator_for("x"),
    "aggregate_weight_backward": graphs.derivatives_of_operator_for("weight"),
    "bincount": counts.BINCOUNT,
    "dense_bincount": counts.DENSE_BINCOUNT,
    "confusion_matrix": None,
    "byte_histogram": None,
    "bin_ids": None,
    "factorize": None,
    "exp_segsum": scans.EXP_SEGSUM,
    "exp_segsum_backward": scans.EXP_SEGSUM_BACKWARD,
    "ssd_scan": scans.SSD_SCAN,
    "ssd_scan_backward": scans.SSD_SCAN_BACKWARD,
}


def derivatives_of(row: Row) -> DerivativesFor:
    if row.reduce or row.name == "segment_reduce":
        return reductions.derivatives_for
    derivatives = _BY_ROW[row.name]
    return lambda a: derivatives
