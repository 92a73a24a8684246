"""segbin works with a torch that has dropped its private names."""

import re

from support import ROOT, run_python


def test_one_module_knows_the_private_names():
    private = re.compile(
        r"""(?<!\.)\btorch(\.\w+)*\._[a-zA-Z]|from torch\S* import .*\b_|"_C"|forward_ad\._"""
    )
    sources = [*(ROOT / "python/segbin").rglob("*.py"), *(ROOT / "python/src").iterdir()]
    users = {source.name for source in sources if private.search(source.read_text())}
    assert users == {"_torch_internals.py"}


def test_the_public_route_gives_the_same_values_and_refuses_what_it_cannot_do():
    run_python("""
        import importlib, types
        import pytest, torch

        torch.Tensor.__dlpack_c_exchange_api__ = None  # It is public, but older releases lack it.
        # torch itself needs its names, so they are hidden from the probes alone.
        import_module = importlib.import_module
        importlib.import_module = lambda name, *rest: (
            types.ModuleType(name) if name.startswith("torch") else import_module(name, *rest)
        )
        from segbin import _torch_internals
        importlib.import_module = import_module
        assert _torch_internals.AUTOGRAD is None and _torch_internals.is_traced()

        import segbin
        from calls import CALLS
        from tensors import assert_same_tensor, leaf, to_tensor

        for call in CALLS:
            assert_same_tensor(call(to_tensor), call())

        edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 2]])

        def layer(x, scores):
            targets = segbin.Segments(edge_index[1])
            weight = segbin.segment_softmax(scores, targets)
            y = segbin.aggregate(x, segbin.Graph(edge_index, 3), weight)
            return segbin.segment_max(y, [0, 0, 1]) + segbin.segment_sum(y, [1, 0, 1], 2)

        inputs = x, scores = leaf(3, 2), leaf(4)
        assert torch.autograd.gradcheck(layer, inputs)
        assert torch.autograd.gradgradcheck(layer, inputs)
        compiled = torch.compile(segbin.exp_segsum, fullgraph=True, backend="aot_eager")
        assert_same_tensor(compiled(x), torch.vmap(segbin.exp_segsum)(x))

        with pytest.raises(NotImplementedError, match="exp_segsum: forward mode"):
            torch.func.jvp(segbin.exp_segsum, (x,), (x,))
        with pytest.raises(ValueError, match="gradient"):
            segbin.exp_segsum(scores, out=torch.empty(4, 4, dtype=torch.float64))
    """)
