from collections.abc import Callable

import jax
import jax.numpy as jnp

from bench.libraries import Call, Ways, aligned
from bench.problems import Array, Bincount, ByteHistogram, ExpSegsum, SegmentSum

VERSION = jax.__version__
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # It only delays an awaited result.

_UNCHECKED = "promise_in_bounds"


def compiled(formula: Callable[..., jax.Array], *arrays: Array) -> Call:
    jitted = jax.jit(formula)
    inputs = [jax.device_put(aligned(array)) for array in arrays]
    return lambda: jitted(*inputs).block_until_ready()


def widened(array: jax.Array) -> jax.Array:
    return array.astype(jnp.float32) if array.itemsize == 2 else array


def segment_sum(problem: SegmentSum, *inputs: Array) -> Ways:
    def formula(data: jax.Array, ids: jax.Array) -> jax.Array:
        is_sorted = problem.skew == "sorted"
        return jax.ops.segment_sum(
            widened(data), ids, problem.segments, indices_are_sorted=is_sorted, mode=_UNCHECKED
        ).astype(data.dtype)

    yield "segment_sum", compiled(formula, *inputs)


def _count(ids: jax.Array, addends: jax.Array | None, bins: int) -> jax.Array:
    if addends is None:
        addends = jnp.int32(1)
    cells = jnp.zeros(bins, addends.dtype).at[ids]
    return cells.add(addends, mode=_UNCHECKED, wrap_negative_indices=False)


def bincount(problem: Bincount, *inputs: Array) -> Ways:
    def one_row(ids: jax.Array, weights: jax.Array | None = None) -> jax.Array:
        if not problem.binary:
            return _count(ids, weights, problem.bins)
        cells = jnp.zeros(problem.bins, jnp.float32).at[ids]
        return cells.set(1, mode=_UNCHECKED, wrap_negative_indices=False)

    yield "scatter", compiled(jax.vmap(one_row) if len(problem.shape) == 2 else one_row, *inputs)
    if len(problem.shape) == 2:
        yield "scatter by row", compiled(lambda *a: jax.lax.map(lambda r: one_row(*r), a), *inputs)


def exp_segsum(problem: ExpSegsum, *inputs: Array) -> Ways:
    def formula(x: jax.Array) -> jax.Array:
        terms = jnp.tril(jnp.broadcast_to(widened(x)[..., None], problem.result_shape), -1)
        return jnp.tril(jnp.exp(jnp.cumsum(terms, axis=-2))).astype(x.dtype)

    yield "masked cumsum", compiled(formula, *inputs)


def byte_histogram(problem: ByteHistogram, *inputs: Array) -> Ways:
    def formula(data: jax.Array, mask: jax.Array | None = None) -> jax.Array:
        return _count(data.astype(jnp.int32), None if mask is None else mask.astype(jnp.int32), 256)

    yield "scatter", compiled(formula, *inputs)
