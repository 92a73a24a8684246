"""Thins a point cloud to one point for each voxel, and checks the result against NumPy's.

The cloud is simulated: a laser scanner in a room samples what is near far more densely than what is
far. Pass a file name to save the picture.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import segbin

VOXEL_METRES = 0.25


def scan_room(rays: int) -> NDArray[np.float32]:
    """Where rays from the origin meet the floor and the walls, or a ball."""
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((rays, 3))
    directions[:, 2] = -abs(directions[:, 2]) / 2
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    walls = np.where(directions > 0, [6, 4, 1], [-2, -2, -1.6])
    distances = (walls / directions).min(axis=1)
    centre = np.array([2.5, 1, -0.8])
    along = directions @ centre
    depth = 0.8**2 - centre @ centre + along**2
    distances = np.where((depth > 0) & (along > 0), along - np.sqrt(abs(depth)), distances)
    return (directions * rng.normal(distances, 0.005)[:, None]).astype(np.float32)


def main(path: str | None = None) -> int:
    points = scan_room(120_000)

    voxels = np.floor(points / VOXEL_METRES).astype(np.int32)
    ids, occupied = segbin.factorize(voxels, sort=True)
    centroids = segbin.segment_mean(points, ids, len(occupied))

    figure = Figure(figsize=(10, 3.7), dpi=80, layout="constrained")
    for axes, cloud, size in zip(figure.subplots(1, 2), (points, centroids), (0.5, 9), strict=True):
        dots = axes.scatter(cloud[:, 0], cloud[:, 1], size, cloud[:, 2], lw=0, vmin=-1.6, vmax=0)
        axes.set(title=f"{len(cloud):,} points, from above", xlabel="metres", aspect="equal")
    figure.colorbar(dots, label="height in metres")
    if path is not None:
        figure.savefig(path)

    _, inverse, counts = np.unique(voxels, axis=0, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(inverse.ravel(), column) for column in points.T])
    agrees = np.allclose(centroids, sums / counts[:, None], rtol=1e-6, atol=0)
    print(f"{len(points)} points fall into {len(centroids)} voxels")
    print("NumPy", "agrees" if agrees else "DISAGREES")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
