"""What release 0.1.0 wrote to files still loads and runs."""

import pickle

import pytest
import torch

import segbin.torch
from released.make import FOLDER, Program, inputs
from support import IS_NUMPY_1
from tensors import IS_OLDEST_TORCH, assert_same_tensor


def test_every_released_schema_is_unchanged():
    schemas = {str(getattr(torch.ops.segbin, name).default._schema) for name in torch.ops.segbin}
    released = set((FOLDER / "schemas.txt").read_text().splitlines())
    assert released
    assert released - schemas == set()


def assert_same_as_today(program):
    x, ids = inputs()
    x.requires_grad_()
    for actual, expected in zip(program(x, ids), Program()(x, ids), strict=True):
        assert_same_tensor(actual, expected)
        if expected.requires_grad:
            assert_same_tensor(*(torch.autograd.grad(y, x, y)[0] for y in (actual, expected)))


@pytest.mark.skipif(IS_NUMPY_1, reason="NumPy 1.25 cannot read the arrays that NumPy 2 pickled")
def test_released_pickles_load():
    program = Program()
    program.segments, program.graph = pickle.loads((FOLDER / "groupings.pickle").read_bytes())
    assert (type(program.segments), type(program.graph)) == (segbin.Segments, segbin.Graph)
    assert_same_as_today(program)


@pytest.mark.skipif(IS_OLDEST_TORCH, reason="it cannot read the archives of later releases")
def test_a_released_exported_program_runs():
    assert_same_as_today(torch.export.load(FOLDER / "program.pt2").module())


def test_the_released_graph_operator_takes_a_batch():
    x, edge_index = torch.arange(6.0).reshape(2, 3), torch.tensor([[0, 2], [1, 1]])
    result, index = torch.vmap(lambda row: torch.ops.segbin.aggregate(row, edge_index, 3, 2))(x)
    assert (result.tolist(), index.shape) == ([[0, 2], [0, 8]], (2, 0))
