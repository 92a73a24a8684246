"""Messages start as docs/calls.md says, which the command and segbin.dask rely on."""

import numpy as np
import pytest

from calls import CALLS, every_call
from segbin._errors import argument_at_fault, positions_from

CHECKED_IDS = [
    pytest.param(call, name, id=f"{call.name}-{name}")
    for call in CALLS
    for name, array in call.arrays.items()
    if array.dtype == np.int64 and call.name != "dense_bincount"
]


@every_call
def test_a_message_starts_with_the_argument_at_fault(call):
    for name, array in call.arrays.items():
        with pytest.raises(TypeError, match=rf"^{call.name}: ") as caught:
            call(**{name: array.astype(complex)})
        assert argument_at_fault(caught.value) == name


@pytest.mark.parametrize(("call", "name"), CHECKED_IDS)
def test_a_bad_id_is_placed_in_the_whole_input(call, name):
    ids = call.arrays[name].copy()
    ids[..., 2] = 77
    unmasked = {"mask": None} if "mask" in call.arrays else {}
    position = "102" if ids.ndim == 1 else "100, 202"
    with (
        pytest.raises(ValueError, match=rf"^{call.name}: {name}\[{position}\] .*\b77$"),
        positions_from([100, 200]),
    ):
        call(**{name: ids}, **unmasked)


def test_brackets_later_in_a_message_are_no_position():
    message = "f: x must have shape [3], like y[4]"
    with pytest.raises(ValueError, match="shape") as caught, positions_from([100]):
        raise ValueError(message)
    assert str(caught.value) == message
