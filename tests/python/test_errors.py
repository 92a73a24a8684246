"""Errors name what is at fault, as docs/reference/calls.md says and as work in pieces relies on."""

import re

import numpy as np
import pytest

from calls import CALLS, every_call
from segbin._errors import restated

CHECKED_IDS = [
    pytest.param(call, name, id=f"{call.name}-{name}")
    for call in CALLS
    for name, array in call.arrays.items()
    if array.dtype == np.int64 and call.name not in ("dense_bincount", "factorize")
]


@every_call
def test_a_message_starts_with_the_argument_at_fault(call):
    for name, array in call.arrays.items():
        with pytest.raises(TypeError, match=rf"^{call.name}: ") as caught:
            call(**{name: array.astype(complex)})
        assert caught.value.argument == name


@pytest.mark.parametrize(("call", "name"), CHECKED_IDS)
def test_a_bad_id_is_placed_in_the_whole_input(call, name):
    ids = call.arrays[name].copy()
    ids[..., 2] = 77
    unmasked = {"mask": None} if "mask" in call.arrays else {}
    position = (102,) if ids.ndim == 1 else (100, 202)
    start = re.escape(f"whole: {name}{list(position)} ")
    with (
        pytest.raises(ValueError, match=rf"^{start}.*\b77$") as caught,
        restated("whole", {name: [100, 200][: ids.ndim]}),
    ):
        call(**{name: ids}, **unmasked)
    assert (caught.value.function, caught.value.position) == ("whole", position)


def test_another_error_is_not_taken_for_an_operators():
    message = "f: x[3] is wrong"
    with pytest.raises(ValueError, match="wrong") as caught, restated("whole", {"x": [100]}):
        raise ValueError(message)
    assert str(caught.value) == message
