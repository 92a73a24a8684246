import runpy

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import segbin
from support import (
    ID_DTYPES,
    ROOT,
    assert_same_bits,
    generators,
    layouts,
    lengths,
    random_values,
    run_python,
)


@given(generators, lengths, st.sampled_from([(), (1,), (3,)]), st.sampled_from(ID_DTYPES), layouts)
def test_keys_are_numbered_as_they_sort_or_as_they_appear(rng, length, row, dtype, layout):
    keys = random_values(rng, (40, *row), dtype)[rng.integers(0, 40, length)]
    uniques, firsts, ids = np.unique(keys, True, True, axis=0)
    for ours, theirs in zip(
        segbin.factorize(layout(keys), sort=True), (ids.ravel(), uniques), strict=True
    ):
        assert_same_bits(ours, theirs)
    ids, uniques = segbin.factorize(layout(keys))
    assert_same_bits(uniques, keys[np.sort(firsts)])
    assert_same_bits(uniques[ids], keys)


def test_tensors_give_tensors_also_when_compiled():
    def sums(keys, values):
        ids, uniques = segbin.factorize(keys, sort=True)
        return uniques, segbin.segment_sum(values, ids, uniques.shape[0])

    arguments = torch.tensor([[7, 1], [2, 2], [7, 1]]), torch.tensor([1.0, 2, 4])
    for function in sums, torch.compile(sums, backend="aot_eager"):
        uniques, totals = function(*arguments)
        assert (uniques.tolist(), totals.tolist()) == ([[2, 2], [7, 1]], [2, 5])


def test_floats_and_nulls_are_refused():
    with pytest.raises(TypeError, match="factorize: keys must have an integer dtype"):
        segbin.factorize([1.5])
    with pytest.raises(TypeError, match="factorize: keys must have no nulls"):
        segbin.factorize(pd.array([1, None], "Int64"))


@pytest.mark.parametrize("sort", [False, True])
def test_it_takes_at_most_40_bytes_for_each_distinct_key_and_its_width(sort):
    # The table has just doubled, so it is at its emptiest.
    rise = run_python(f"""
        import re, numpy as np, segbin
        from pathlib import Path

        def kibibytes(name):
            return int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

        keys = np.arange(2**22 * 2 // 3 + 1)
        keys <<= 32
        before = kibibytes("VmRSS")
        ids, uniques = segbin.factorize(keys, sort={sort})
        print(((kibibytes("VmHWM") - before) * 1024 - ids.nbytes - uniques.nbytes) / len(keys))
    """)
    assert float(rise) <= 40 + 8


def test_the_voxel_example_agrees_with_numpy(tmp_path):
    assert runpy.run_path(ROOT / "examples/voxel_downsampling.py")["main"](tmp_path / "a.png") == 0
