"""The three histograms give what NumPy's give."""

import datetime
import decimal
import runpy
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segbin
from support import (
    INTEGERS,
    IS_NUMPY_1,
    ROOT,
    assert_same_bits,
    bfloat16,
    generators,
    layouts,
    quarters,
    run_python,
)

NUMBERS = [np.float16, np.float32, np.float64, *INTEGERS]


def outcome(function, *arguments, **options):
    """The counts and edges in one list, or the kind of error."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            counts, *edges = function(*arguments, **options)
    except (TypeError, ValueError) as error:
        return TypeError if isinstance(error, TypeError) else ValueError
    return [counts, *(edges[0] if isinstance(edges[0], list) else edges)]


def assert_like_numpy(name, *arguments, **options):
    expected = outcome(getattr(np, name), *arguments, **options)
    actual = outcome(getattr(segbin, name), *arguments, **options)
    if isinstance(expected, type) or isinstance(actual, type):
        assert actual is expected
        return
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def around(edges, dtype):
    """Values on, just above and just below each edge."""
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            on = edges.astype(dtype)
        return np.concatenate(
            [on, np.nextafter(on, dtype(np.inf)), np.nextafter(on, dtype(-np.inf))]
        )
    limits = np.iinfo(dtype)
    # Past 2**53, an integer is compared as the float that it rounds to.
    halves = [int(np.spacing(abs(float(edge)))) // 2 for edge in edges]
    near = [
        int(e) + k * half + step
        for e, half in zip(edges, halves, strict=True)
        for k in (-1, 0, 1)
        for step in (-1, 0, 1)
    ]
    return np.array([min(max(value, limits.min), limits.max) for value in near], dtype)


def any_range(rng, dtype, bins):
    """At any scale, and with bins that may be only a few floats wide."""
    if np.dtype(dtype).kind == "f":
        info = np.finfo(dtype)
        scale = (
            2.0 ** rng.integers(-3, 4)
            if rng.random() < 0.5
            else 2.0 ** rng.integers(info.minexp, info.maxexp - 4)
        )
        low = rng.uniform(-1, 1) * scale
        narrow = min(bins * info.eps * rng.uniform(1, 6), 2)
        return low, low + float(narrow if rng.random() < 0.4 else rng.uniform(0.1, 2)) * scale
    limits = np.iinfo(dtype)
    low = int(rng.integers(limits.min // 2, limits.max // 4))
    narrow = int(bins * max(np.spacing(abs(float(low))), 1) * rng.uniform(1, 6))
    return low, min(low + (narrow if rng.random() < 0.6 else limits.max // 4), limits.max)


@settings(max_examples=400)
@given(generators, st.sampled_from(NUMBERS), st.sampled_from([1, 2, 7, 10, 100, 256, 1000]))
def test_values_around_every_edge_are_counted_as_by_numpy(rng, dtype, bins):
    ends = any_range(rng, dtype, bins)
    kinds = [type(ends[0]), dtype, np.float64]
    ends = tuple(kinds[rng.integers(3)](end) for end in ends)
    values = around(np.linspace(float(ends[0]), float(ends[1]), bins + 1), dtype)
    for given_range in ends, None:
        try:
            edges = np.histogram_bin_edges(values, bins, given_range)
            near = np.concatenate([values, around(edges, dtype)]) if given_range else values
            np.histogram(near, bins, given_range)
        except (IndexError, ValueError):  # Also where NumPy's estimate leaves its table.
            continue
        assert_like_numpy("histogram", near, bins, given_range)
        assert_like_numpy("histogram", near, edges)
        # NumPy 1 rounds the last edge to the data's dtype, and so counts values beyond it.
        if not (IS_NUMPY_1 and dtype in (np.float16, np.float32)):
            assert_like_numpy("histogramdd", near, bins, [given_range])


@pytest.mark.parametrize("bins", [3, 256, 1500, 2000])
@pytest.mark.parametrize("ends", [(-1, 1), (0.1, 0.95), (np.float16(-3), np.float16(3.3))])
def test_every_float16_is_counted_as_by_numpy(bins, ends):
    assert_like_numpy("histogram", np.arange(2**16, dtype=np.uint16).view(np.float16), bins, ends)


def test_integers_past_2_to_53_are_counted_as_by_numpy():
    values = 2**62 + np.arange(-3000, 40_000)
    for bins in 3, 11, 30:
        assert_like_numpy("histogram", values, bins)
        assert_like_numpy("histogram", values, bins, (2**62 + 1, 2**62 + 35_001))
    edges = 2**62 + np.array([0, 1, 2, 700, 701])
    assert segbin.histogram(values, edges)[0].tolist() == [1, 1, 698, 2]
    assert_like_numpy("histogram", values.astype(np.uint64), edges)


@given(
    generators,
    st.sampled_from([None, np.float32, np.float64, np.int16, np.uint64]),
    layouts,
    st.booleans(),
)
def test_weights_and_densities_are_numpys(rng, dtype, layout, density):
    sample = layout(rng.standard_normal((rng.integers(0, 300), 3)))
    weights = None if dtype is None else abs(quarters(rng, len(sample), np.float64)).astype(dtype)
    options = {"density": density, "weights": weights}
    assert_like_numpy("histogram", sample[:, 0], 7, **options)
    assert_like_numpy("histogram", sample[:, 0], [-np.inf, -1, 0, 0, 2], **options)
    assert_like_numpy("histogramdd", sample, (2, [-1, 0, 3], 4), [None, None, (0, 1)], **options)
    assert_like_numpy("histogram2d", sample[:, 0], sample[:, 1].astype(np.float32), 5, **options)


@given(generators, st.sampled_from([0, -1, (0, 2), (), (0, 1, 2)]), layouts, st.booleans())
def test_an_axis_gives_a_histogram_for_each_other_index(rng, axis, layout, density):
    a, weights = rng.standard_normal((4, 3, 50)), 1 + abs(quarters(rng, (4, 3, 50), np.float64))
    counts, edges = segbin.histogram(layout(a), 6, None, density, layout(weights), axis=axis)
    assert_same_bits(edges, np.histogram_bin_edges(a, 6))
    last = range(-np.size(axis), 0)
    a, weights = np.moveaxis(a, axis, last), np.moveaxis(weights, axis, last)
    assert counts.shape == (*a.shape[: 3 - len(last)], 6)
    for index in np.ndindex(counts.shape[:-1]):
        expected = np.histogram(a[index], edges, density=density, weights=weights[index])[0]
        assert_same_bits(counts[index], expected)


@pytest.mark.parametrize(
    "arguments",
    [
        (3.5,),
        ([],),
        ([], [0, 1]),
        ([2, 2],),
        ([1, 2], [1]),
        ([1, 2], []),
        ([1, 2], [0, np.nan, 3]),
        ([True, False, True], 2),
        (range(20), "auto"),
        (np.arange(20, dtype=np.float32) ** 2, "fd", (3, 90)),
        (pd.Series([1.5, None, 4]), 2, (0, 5)),
        (np.array([1, 2, 9], np.longdouble),),
        ([1, 2, 9], 3, np.array([0, 9], np.longdouble)),
        ([1, 2], 2, None, False, [1j, 2]),
        ([1, 2], 2, None, False, [True, False]),
        ([1, 2], [0, 3], None, False, [decimal.Decimal(1), decimal.Decimal(2)]),
        (np.array([1, 5], "M8[D]"), np.array([0, 2, 9], "M8[D]")),
        ([datetime.timedelta(1)], [datetime.timedelta(0), datetime.timedelta(2)]),
        ([1, np.nan],),
        ([1, 2], 3, (0, np.inf)),
        ([1, 2], 3, (2, 1)),
        ([1, 2], [3, 2, 1]),
        ([1, 2], 0),
        ([1, 2], 2.5),
        ([1, 2], "nonsense"),
        ([1, 2], "auto", None, False, [1, 1]),
        ([1, 2], 2, None, False, [1]),
        ([1.0, 1 + 2e-16], 10),
        ([0, 1, 1], [False, True], None, True),
        ([1, 2], 2, 5),
        ([1, 2], 2, (1, 2, 3)),
        (np.ones((1,) * 17),),
        (np.array([-(2**63), 0, 2**63 - 1]), 7, (-1e19, 1e19)),
        (np.array([0, 2**63, 2**64 - 1], np.uint64), 4, (0, 2.0**64)),
    ],
    ids=repr,
)
def test_unusual_and_bad_arguments_end_as_in_numpy(arguments):
    assert_like_numpy("histogram", *arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        ([1, 2, 3],),
        ([[1, 2], [3, 5]], 2),
        (np.empty((0, 2)), 2),
        (np.eye(17), 1),
        (np.eye(2), np.array([[0, 1, 2], [0, 0.5, 1]])),
        (np.eye(2), [2]),
        (np.eye(2), [2, 0]),
        (np.eye(2), [2, 1.5]),
        (np.eye(2), [2, [1, 0]]),
        (np.eye(2), 2, [(0, 1)]),
        (np.eye(2), 2, [(0, 1), (0, np.nan)]),
        ([[1, 2], [3]],),
        (np.eye(2), 2, (0, 1)),
        ([np.array([2**60 + 1], np.uint64)], [[0, 2**60]]),
        (np.ones((2, 2, 2)),),
    ],
    ids=repr,
)
def test_unusual_and_bad_samples_end_as_in_numpy(arguments):
    assert_like_numpy("histogramdd", *arguments)


def test_numpys_own_tests_pass_with_these_functions_in_its_place():
    output = run_python("""
        import numpy as np, pytest, segbin
        from numpy.lib.tests import test_histograms, test_twodim_base

        class Elsewhere:  # Tests that write np.histogram reach segbin, and segbin reaches NumPy.
            def __getattr__(self, name):
                return getattr(segbin if name in NAMES else np, name)

        NAMES = "histogram", "histogram2d", "histogramdd"
        for module in test_histograms, test_twodim_base:
            vars(module).update({name: getattr(segbin, name) for name in NAMES}, np=Elsewhere())
        files = [test_histograms.__file__, test_twodim_base.__file__]
        options = ["-q", "-c", "/dev/null", "--noconftest", "-p", "no:cacheprovider"]
        # NumPy counts masked elements, which segbin refuses.
        chosen = "istogram and not big_arrays and not masked_mask_ignored"
        raise SystemExit(pytest.main([*options, *files, "-k", chosen]))
    """)
    assert " passed" in output


def test_changing_the_edges_of_one_call_does_not_reach_the_next():
    segbin.histogram([1], 2, (0, 4))[1][1] = 0.5
    assert_like_numpy("histogram", [1], 2, (0, 4))


def test_bfloat16_is_binned_as_float32():
    a = np.linspace(-3, 3, 500).astype(bfloat16)
    for ours, theirs in zip(segbin.histogram(a), np.histogram(a.astype(np.float32)), strict=True):
        assert_same_bits(ours, theirs)


@pytest.mark.parametrize("bins", [10**10, 2**70, [10**6, 10**6]], ids=repr)
def test_more_bins_than_memory_holds_are_refused_by_name(bins):
    with pytest.raises(MemoryError, match=r"bins asks for .* do not fit in memory"):
        segbin.histogramdd(np.eye(2), bins) if isinstance(bins, list) else segbin.histogram(
            [1], bins
        )


def test_a_masked_element_is_refused_and_never_counted():
    with pytest.raises(TypeError, match="histogram: a must have no masked elements"):
        segbin.histogram(np.ma.masked_equal([1, 2, 99], 99))


def test_neither_a_copy_nor_an_array_of_bin_numbers_is_made():
    sample = np.random.default_rng(0).random((500_000, 2), np.float32)
    times = 2**60 + np.arange(len(sample))
    tracemalloc.start()
    segbin.histogram(sample, weights=sample)
    segbin.histogram2d(sample[:, 0], sample[:, 1])
    segbin.binned_reduce(sample, sample[:, 0], ("mean", "max"))
    segbin.binned_reduce(times, times, "max", 9, (2**60, 2**61))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(sample) // 2


def test_the_density_plot_agrees_with_numpy(tmp_path):
    assert runpy.run_path(ROOT / "examples/density_plot.py")["main"](tmp_path / "a.png") == 0
