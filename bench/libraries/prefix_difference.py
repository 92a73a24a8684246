"""`exp(c[i] - c[j])` for the prefix sums `c`, in JAX: a short cut that is not `exp_segsum`.

It passes on the benchmark's mild inputs. But one large value cancels the digits of all that follow
it, and `-inf`, which separates packed sequences, gives NaN. So it is no peer: it shows what those
who can live with that would gain.
"""

import jax
import jax.numpy as jnp

from bench.libraries import Ways, jax_ways
from bench.problems import Array, ExpSegsum

VERSION = jax_ways.VERSION


def exp_segsum(problem: ExpSegsum, *inputs: Array) -> Ways:
    def formula(x: jax.Array) -> jax.Array:
        prefix = jnp.cumsum(jax_ways.widened(x), axis=-1)
        return jnp.tril(jnp.exp(prefix[..., :, None] - prefix[..., None, :])).astype(x.dtype)

    yield "prefix difference", jax_ways.compiled(formula, *inputs)
