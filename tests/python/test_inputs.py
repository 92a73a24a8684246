"""Every form of array gives what a plain NumPy array gives, or is refused."""

import sys
import tracemalloc

import numpy as np
import pytest

import segbin
from calls import every_call, for_each, make_calls
from support import LAYOUTS, assert_same_bits, run_python


class WithArrayMethod:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class WithDLPack:
    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


SHARING_FORMS = {
    "read-only": read_only,
    "subclass": lambda array: array.view(np.recarray),
    "nothing masked": np.ma.masked_array,
    "buffer": memoryview,
    "__array__": WithArrayMethod,
    "DLPack": WithDLPack,
}
if np.lib.NumpyVersion(np.__version__) >= "2.1.0":  # The first that can export such an array.
    SHARING_FORMS["read-only DLPack"] = lambda array: WithDLPack(read_only(array))
FORMS = (
    LAYOUTS
    | SHARING_FORMS
    | {
        "strided buffer": lambda array: memoryview(LAYOUTS["sliced"](array)),
        "strided DLPack": lambda array: WithDLPack(LAYOUTS["reversed"](array)),
    }
)


@every_call
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_inputs_changes_nothing(call, form):
    assert_same_bits(call(FORMS[form]), call())


def test_the_versioned_form_of_dlpack_is_asked_for_first():
    class Recording(WithDLPack):
        def __dlpack__(self, **options):
            asked.append(options)
            return super().__dlpack__()

    class WithoutVersions(WithDLPack):
        def __dlpack__(self):
            return super().__dlpack__()

    asked = []
    for producer in Recording, WithoutVersions:
        assert segbin.bincount(producer(np.array([1, 1]))).tolist() == [0, 2]
    assert asked == [{"max_version": (1, 0)}]


@every_call
def test_broadcast_inputs(call):
    def broadcast(array):
        return np.broadcast_to(array[:1], array.shape)

    assert_same_bits(call(broadcast), call(lambda array: broadcast(array).copy()))


@every_call
def test_lists(call):
    np.testing.assert_allclose(call(np.ndarray.tolist), call(), rtol=1e-5, atol=1e-6)


def test_tuples_and_ranges():
    assert segbin.segment_sum((1, 2, 4), range(3), 3).tolist() == [1, 2, 4]


def test_a_mask_may_be_a_list_of_integers():
    assert segbin.bincount([0, 1, 1], mask=[1, 0, 256]).tolist() == [1, 1]


def test_a_mapped_file(tmp_path):
    np.arange(4, dtype=np.float32).tofile(tmp_path / "data")
    data = np.memmap(tmp_path / "data", np.float32, "r")
    assert_same_bits(segbin.segment_sum(data, [0, 1, 0, 1], 2), np.float32([2, 4]))


@for_each(make_calls(scale=2000))
def test_inputs_are_not_copied(call):
    destination = {"out": call()} if call.row.takes_out else {}
    long_inputs = [array for array in call.arrays.values() if array.size >= 2000]
    for form in FORMS.values():
        inputs = {name: form(array) for name, array in call.arrays.items()}
        tracemalloc.start()
        call(**inputs, **destination)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < min(array.nbytes for array in long_inputs) / 4


@pytest.mark.parametrize("form", SHARING_FORMS)
def test_no_reference_to_an_input_is_kept(form):
    data = np.ones(3)
    before = sys.getrefcount(data)
    segbin.segment_sum(SHARING_FORMS[form](data), [0, 0, 0], 1)
    with pytest.raises(ValueError, match="segment_ids"):
        segbin.segment_sum(SHARING_FORMS[form](data), [0, 0, 9], 1)
    assert sys.getrefcount(data) == before


@pytest.mark.parametrize(
    ("error", "message", "data"),
    [
        (TypeError, "must be an array, got NoneType", None),
        (TypeError, "must be an array, got str", "12"),
        (TypeError, "must be an array, got set", {1, 2}),
        (TypeError, "must be an array, got generator", (x for x in [1, 2])),
        (TypeError, "got object", [1, None]),
        (TypeError, "got datetime64", np.zeros(2, "datetime64[s]")),
        (TypeError, "got DLPack type code 5", WithDLPack(np.ones(2, np.complex64))),
        (TypeError, "must have no masked elements", np.ma.masked_array([1, 2], [True, False])),
        (ValueError, "must have rows of equal length", [[1], [2, 3]]),
        (ValueError, "must be on the CPU", WithDLPack(np.ones(2), device=(2, 0))),
    ],
)
def test_what_would_be_misread_is_refused(error, message, data):
    with pytest.raises(error, match=rf"^segment_sum: data .*{message}"):
        segbin.segment_sum(data, [0, 0], 1)


FOREIGN_ARRAYS = """
    import numpy as np
    import segbin
    from calls import CALLS
    from support import assert_same_bits, bfloat16
    {setup}

    for call in CALLS:
        assert_same_bits(call(convert), call())
    data = np.array([1, 2, 4], bfloat16)
    assert_same_bits(segbin.segment_sum(convert(data), [1, 0, 1], 2), np.array([2, 5], bfloat16))
    assert segbin.bincount(convert(np.empty((2, 0), np.int32)), length=1).tolist() == [[0], [0]]
    assert segbin.dense_bincount(convert(np.int32([1])), convert(np.int32(2))).tolist() == [0, 1]
    assert type(segbin._arrays.as_input("", "", convert(data), "any")).__name__ == "PyCapsule"
"""


# These two run apart because each library starts threads, which the tests of fork must not inherit.
def test_jax_arrays_come_through_dlpack():
    setup = "from jax.numpy import asarray as convert"
    run_python(FOREIGN_ARRAYS.format(setup=setup), JAX_PLATFORMS="cpu")


def test_a_traced_jax_array_is_refused():
    code = """
        import jax, pytest, segbin

        for transform in jax.jit, jax.grad, jax.vmap:
            for wrap in lambda x: x, lambda x: [x]:
                with pytest.raises(TypeError, match="exp_segsum: x is a traced JAX array"):
                    transform(lambda x: segbin.exp_segsum(wrap(x)))(jax.numpy.ones((2, 2)))
    """
    run_python(code, JAX_PLATFORMS="cpu")


@pytest.mark.full
def test_tensorflow_tensors_come_through_dlpack():
    run_python(FOREIGN_ARRAYS.format(setup="from tensorflow import constant as convert"))
