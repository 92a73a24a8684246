"""Mamba-2's scan in its chunked form, built on exp_segsum, and checked against the fused ssd_scan.

Start from `chunked_scan` for a variant of the layer that ssd_scan does not cover.
"""

import sys

import numpy as np
from numpy.typing import NDArray

import segbin

Array = NDArray[np.float32]


def chunked_scan(
    x: Array, dt: Array, A: Array, B: Array, C: Array, chunk: int = 64
) -> tuple[Array, Array]:
    """Gives `y` and the final state, for arguments as `segbin.ssd_scan` takes them."""
    batch, length, heads, channels = x.shape
    B, C = (np.repeat(grouped, heads // B.shape[2], axis=2) for grouped in (B, C))
    # With the heads before the tokens, `@` takes each head's matrices.
    u, a, B, C = (np.swapaxes(array, 1, 2) for array in (x * dt[..., None], dt * A, B, C))
    state = np.zeros((batch, heads, B.shape[-1], channels), x.dtype)
    y = np.empty_like(u)

    for start in range(0, length, chunk):
        tokens = np.s_[:, :, start : start + chunk]
        # One more position in front stands for the incoming state.
        decay = segbin.exp_segsum(np.pad(a[tokens], [(0, 0), (0, 0), (1, 0)]))
        from_state, between = decay[..., 1:, :1], decay[..., 1:, 1:]
        B_transposed = np.swapaxes(B[tokens], 2, 3)
        y[tokens] = from_state * (C[tokens] @ state)
        y[tokens] += (between * (C[tokens] @ B_transposed)) @ u[tokens]
        state = from_state[..., -1:, :] * state + (between[..., -1:, :] * B_transposed) @ u[tokens]
    return np.swapaxes(y, 1, 2), np.swapaxes(state, 2, 3)


def main() -> int:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2, 300, 8, 16), np.float32)
    dt = rng.uniform(0.001, 0.1, x.shape[:3]).astype(np.float32)
    A = -np.arange(1, 9, dtype=np.float32)
    B, C = rng.standard_normal((2, 2, 300, 2, 32), np.float32)

    fused = segbin.ssd_scan(x, dt, A, B, C, return_final_state=True)
    differences = [
        np.abs(ours - theirs).max() / np.abs(theirs).max()
        for ours, theirs in zip(chunked_scan(x, dt, A, B, C), fused, strict=True)
    ]
    print("Largest relative difference: {:.1e} in y, {:.1e} in the state".format(*differences))
    return 0 if all(difference < 1e-5 for difference in differences) else 1


if __name__ == "__main__":
    sys.exit(main())
