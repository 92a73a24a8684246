"""Real xarray, with `segbin.flox` and without it."""

import dask.array as da
import flox
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dask.distributed import Client, LocalCluster

import segbin.flox
from segbin.flox import _aggregate

NAMES = ["sum", "prod", "mean", "var", "std", "max", "min", "median", "first", "last", "count"]


@pytest.fixture
def calls(monkeypatch):
    """The names of the reductions that reach segbin, once it is enabled."""
    names = []

    def spy(*arguments, **options):
        names.append(arguments[3])
        return segbin.segment_reduce(*arguments, **options)

    monkeypatch.setattr(_aggregate, "segment_reduce", spy)
    yield names
    segbin.flox.disable()


def cube(dtype=np.float64):
    rng = np.random.default_rng(0)
    values = (1 + 3 * rng.random((50, 3, 4))).astype(dtype)
    if values.dtype.kind == "f":
        values[rng.random(values.shape) < 0.3] = np.nan
        values[:, 0, 0] = np.nan
    time = pd.date_range("2001-01-01", periods=56, freq="MS").delete(range(12, 18))
    return xr.DataArray(values, {"time": time}, ("time", "y", "x"))


def assert_same_with_segbin(compute):
    expected = compute()
    segbin.flox.enable()
    actual = compute()
    assert actual.dtype == expected.dtype
    xr.testing.assert_allclose(actual, expected, rtol=1e-5 if actual.dtype == "f4" else 1e-12)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
@pytest.mark.parametrize(
    "group",
    [lambda array: array.groupby("time.month"), lambda array: array.resample(time="QS")],
    ids=["groupby", "resample with empty quarters"],
)
def test_xarray_gives_the_same(name, dtype, group, calls):
    assert_same_with_segbin(lambda: getattr(group(cube(dtype)), name)())
    assert calls or name == "median"  # For which xarray does not use flox.


@pytest.mark.parametrize("name", ["sum", "mean", "std", "max"])
@pytest.mark.parametrize("skipna", [False, True])
def test_chunked_arrays_give_the_same(name, skipna, calls):
    array = cube().chunk(time=17, x=2)
    assert_same_with_segbin(
        lambda: getattr(array.groupby("time.month"), name)(skipna=skipna).compute()
    )
    assert calls


@pytest.mark.parametrize("name", ["sum", "prod", "var"])
@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.uint32])
def test_integers_do_not_wrap_in_their_own_dtype(name, dtype, calls):
    array = xr.DataArray(np.full(2, np.iinfo(dtype).max, dtype), {"group": ("x", [0, 0])}, "x")
    segbin.flox.enable()
    expected = getattr(array.astype(np.float64), name)().item()
    assert getattr(array.groupby("group"), name)().item() == pytest.approx(expected, rel=1e-15)
    assert calls


def test_quantiles_give_the_same(calls):
    assert_same_with_segbin(lambda: cube().groupby("time.month").quantile([0.1, 0.5]))
    assert "quantile" in calls


def test_only_an_absent_group_gets_the_fill(calls):
    segbin.flox.enable()
    options = {"engine": "numpy", "size": 3, "fill_value": -1}
    arrays = np.array([0, 1]), np.array([2, np.nan])
    for name, of_nothing in ("nansum", 0), ("nanmax", np.nan):
        result = flox.core.generic_aggregate(*arrays, func=name, **options)
        np.testing.assert_array_equal(result, [2, of_nothing, -1])


def test_floats_are_summed_precisely(calls):
    segbin.flox.enable()
    values = np.full(1_000_000, 288.15, np.float32)
    total, _ = flox.groupby_reduce(values, np.zeros(len(values), int), func="sum")
    assert total == np.float32(1_000_000 * float(values[0]))


def test_what_segbin_lacks_goes_to_flox(calls):
    segbin.flox.enable()
    groups = np.array([0, 0, 1])
    assert flox.groupby_reduce(np.array([1j, 2, 3]), groups, func="sum")[0].tolist() == [2 + 1j, 3]
    assert flox.groupby_scan(np.arange(3.0), groups, func="nancumsum").tolist() == [0, 1, 2]
    assert "sum" not in calls


def test_disable_puts_everything_back(calls):
    modules = flox.aggregations, flox.core, flox.scan
    originals = [module.generic_aggregate for module in modules]
    segbin.flox.enable()
    segbin.flox.enable()
    assert not {module.generic_aggregate for module in modules} & {*originals}
    segbin.flox.disable()
    assert [module.generic_aggregate for module in modules] == originals


@pytest.mark.parametrize("other", [None, lambda group_idx, array, *, func: None])
def test_another_flox_is_refused_and_left_alone(other, monkeypatch):
    original = flox.core.generic_aggregate
    if other:
        monkeypatch.setattr(flox.scan, "generic_aggregate", other)
    else:
        monkeypatch.delattr(flox.scan, "generic_aggregate")
    with pytest.raises(RuntimeError, match=r"flox \S+ is not recognised, so nothing was changed"):
        segbin.flox.enable()
    assert flox.core.generic_aggregate is original


def test_a_cluster_is_enabled_as_the_manual_says():
    # Only in float64 do these add up to 2, and flox's own engine would add them in float32.
    values = da.from_array(np.float32([2**30, 1, 1, -(2**30)] + [0] * 4), 8)
    total, _ = flox.groupby_reduce(values, np.zeros(8, int), func="sum", engine="flox")
    assert total.compute() != 2
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        client.register_worker_callbacks(segbin.flox.enable)
        assert total.compute() == 2
