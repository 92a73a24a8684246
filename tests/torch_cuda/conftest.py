"""These tests need only NumPy, torch and pytest, which is all that a GPU machine may have."""

import pytest
import torch
from cards import EmulatedCard, RealCard

import segbin

NEED_ANOTHER_BUILD = ("gpu", "emulated", "no_driver")


def pytest_collection_modifyitems(config, items):
    """Deselects the tests with those markers, unless -m names them."""
    unasked = {marker for marker in NEED_ANOTHER_BUILD if marker not in config.option.markexpr}
    deselected = [item for item in items if any(m.name in unasked for m in item.iter_markers())]
    config.hook.pytest_deselected(items=deselected)
    items[:] = [item for item in items if item not in deselected]


@pytest.fixture
def emulated_card(monkeypatch):
    assert segbin.info()["cuda"], "this build has no CUDA back end"
    return EmulatedCard(monkeypatch)


@pytest.fixture
def real_card():
    assert segbin.info()["cuda"], "this build has no CUDA back end"
    assert torch.cuda.is_available(), "torch finds no GPU"
    return RealCard()


@pytest.fixture(
    params=[
        pytest.param("emulated_card", marks=pytest.mark.emulated),
        pytest.param("real_card", marks=pytest.mark.gpu),
    ]
)
def card(request):
    return request.getfixturevalue(request.param)
