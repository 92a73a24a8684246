"""The three cases of CANN's UnsortedSegmentSum document, each checked against a plain sum.

Run it with: python -m segbin.cann_bench examples/cann/unsorted_segment_sum.py
"""

import sys

import cann_bench
import numpy as np
import torch


def plain_sum(data: np.ndarray, segment_ids: np.ndarray, num_segments: int) -> np.ndarray:
    """Adds the rows in order, floats in float32, and rounds once."""
    wide = np.float32 if data.dtype.kind == "f" else data.dtype
    sums = np.zeros((num_segments, *data.shape[1:]), wide)
    np.add.at(sums, segment_ids, data.astype(wide))
    return sums.astype(data.dtype)


def check(data: torch.Tensor, num_segments: int) -> bool:
    segment_ids = torch.randint(0, num_segments, (len(data),), dtype=torch.int32, device="npu")
    y = cann_bench.unsorted_segment_sum(data, segment_ids, num_segments=num_segments)

    expected = plain_sum(data.cpu().numpy(), segment_ids.cpu().numpy(), num_segments)
    same = y.cpu().numpy().tobytes() == expected.tobytes()
    print(y.dtype, tuple(data.shape), "->", tuple(y.shape), "same bits" if same else "DIFFERENT")
    return same


if __name__ == "__main__":
    torch.manual_seed(0)
    results = [
        check(torch.randn(1048576, dtype=torch.float16, device="npu"), 1024),
        check(torch.randn(1024, 1024, dtype=torch.float32, device="npu"), 256),
        check(torch.randint(-1000, 1000, (2048, 512), dtype=torch.int32, device="npu"), 512),
    ]
    sys.exit(0 if all(results) else 1)
