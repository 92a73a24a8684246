"""ssd_scan on NumPy arrays and torch tensors, against the recurrence under torch's autograd."""

import runpy
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import segbin
import segbin.torch
from support import LAYOUTS, ROOT, assert_same_bits, bfloat16, generators
from tensors import assert_same_tensor, to_leaf, to_numpy, to_tensor

EXAMPLE = runpy.run_path(ROOT / "examples/chunked_scan.py")
PER_TOKEN = ("x", "dt", "B", "C")
every_optional_input = pytest.mark.parametrize(
    "omitted", [(), ("D",), ("initial_state",), ("D", "initial_state")], ids=str
)


def draw(T=40, omitted=(), rng=None, b=2, H=6, P=5, G=2, N=7):
    rng = rng or np.random.default_rng(0)
    inputs = {
        "x": rng.standard_normal((b, T, H, P)),
        "dt": 10 ** rng.uniform(-3, -1, (b, T, H)),
        "A": -(10 ** rng.uniform(-2, 1.3, H)),
        "B": rng.standard_normal((b, T, G, N)),
        "C": rng.standard_normal((b, T, G, N)),
        "D": rng.standard_normal(H),
        "initial_state": rng.standard_normal((b, H, P, N)),
    }
    return {name: array.astype(np.float32) for name, array in inputs.items() if name not in omitted}


def each(convert, inputs):
    return {name: convert(value) for name, value in inputs.items()}


def scan(**inputs):
    return segbin.ssd_scan(**inputs, return_final_state=True)


def recurrence(x, dt, A, B, C, D=None, initial_state=None):
    B, C = (value.repeat_interleave(len(A) // B.shape[2], 2) for value in (B, C))
    state = x.new_zeros(*x[:, 0].shape, B.shape[3]) if initial_state is None else initial_state
    rows = []
    for x_t, dt_t, B_t, C_t in zip(*(value.unbind(1) for value in (x, dt, B, C)), strict=True):
        added = torch.einsum("bh,bhp,bhn->bhpn", dt_t, x_t, B_t)
        state = torch.exp(dt_t * A)[..., None, None] * state + added
        rows.append(torch.einsum("bhpn,bhn->bhp", state, C_t))
    return torch.stack(rows, 1) + (0 if D is None else D[:, None] * x), state


def cotangent(result):
    return (torch.arange(result.numel()).view(result.shape) % 7 - 3).to(result.dtype)


def with_gradients(function, inputs):
    results = function(**inputs)
    results = results if isinstance(results, tuple) else (results,)
    return *results, *torch.autograd.grad(results, [*inputs.values()], [*map(cotangent, results)])


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape
    assert abs(actual - expected).max() <= tolerance * abs(expected).max()


@every_optional_input
@pytest.mark.parametrize("T", [1, 45, 300])
def test_results_and_gradients_match_a_float64_recurrence(T, omitted):
    inputs = draw(T, omitted)
    expected = with_gradients(recurrence, each(lambda a: to_leaf(a.astype(np.float64)), inputs))
    for pair in zip(with_gradients(scan, each(to_leaf, inputs)), expected, strict=True):
        assert pair[0].dtype == torch.float32
        assert_close(*pair)


def run_apart(x, dt, A, B, C, D=None, initial_state=None, *, seq_idx):
    """The recurrence, for each document by itself."""
    sequences, states = [], []
    for i, ids in enumerate(seq_idx):
        lengths = ids.unique_consecutive(return_counts=True)[1].tolist()
        documents = zip(*(v[i : i + 1].split(lengths, 1) for v in (x, dt, B, C)), strict=True)
        start, ys = None if initial_state is None else initial_state[i : i + 1], []
        for x_d, dt_d, B_d, C_d in documents:
            y, state = recurrence(x_d, dt_d, A, B_d, C_d, D, None if ys else start)
            ys.append(y)
        sequences.append(torch.cat(ys, 1))
        states.append(state)
    return torch.cat(sequences), torch.cat(states)


def draw_seq_idx(T=40, mean_length=9):
    """A value may come back after another."""
    starts = np.random.default_rng(T).random((2, T)) < 1 / mean_length
    return torch.tensor(starts.cumsum(1) % 3, dtype=torch.int32)


@pytest.mark.parametrize("omitted", [(), ("D", "initial_state")], ids=str)
@pytest.mark.parametrize(("T", "mean_length"), [(1, 1), (45, 1), (45, 5), (300, 70)])
def test_packed_documents_match_those_run_apart(T, mean_length, omitted):
    inputs, seq_idx = draw(T, omitted), draw_seq_idx(T, mean_length)
    wide = each(lambda a: to_leaf(a.astype(np.float64)), inputs)
    expected = with_gradients(partial(run_apart, seq_idx=seq_idx), wide)
    actual = with_gradients(partial(scan, seq_idx=seq_idx), each(to_leaf, inputs))
    for pair in zip(actual, expected, strict=True):
        assert_close(*pair)


def both_ways(inputs, **options):
    grads = {"grad": inputs["x"], "grad_final_state": inputs["initial_state"]}
    return *scan(**inputs, **options), *segbin.ssd_scan_backward(**inputs, **grads, **options)


def test_one_document_gives_the_bits_of_no_seq_idx():
    inputs, seq_idx = draw(300), np.broadcast_to([[7], [-1]], (2, 300))
    for pair in zip(both_ways(inputs, seq_idx=seq_idx), both_ways(inputs), strict=True):
        assert_same_bits(*pair)


@pytest.mark.parametrize(
    "convert",
    [*LAYOUTS.values(), np.ndarray.tolist, lambda ids: ids.astype(np.uint64) << np.uint64(62)],
    ids=[*LAYOUTS, "nested lists", "high bits"],
)
def test_any_form_of_seq_idx_gives_the_same_bits(convert):
    ids = draw_seq_idx().numpy()
    for pair in zip(*(both_ways(draw(), seq_idx=i) for i in (convert(ids), ids)), strict=True):
        assert_same_bits(*pair)


def test_a_slow_decay_does_not_drift_over_a_long_sequence():
    ones = np.ones((1, 50_000, 1, 1), np.float32)
    y = segbin.ssd_scan(ones, ones[..., 0], [-(2.0**-12)], ones, ones)
    expected = np.cumsum(np.exp(-(2.0**-12) * np.arange(ones.size)))
    np.testing.assert_allclose(y.ravel(), expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_16_bit_results_are_those_of_float32_rounded_once(dtype):
    narrow = each(lambda array: array.astype(dtype), draw(300))
    wide = each(lambda array: to_leaf(array.astype(np.float32)), narrow)
    y, state, *gradients = with_gradients(scan, each(to_leaf, narrow))
    wide_y, wide_state, *wide_gradients = with_gradients(scan, wide)
    assert_same_tensor(state, wide_state)
    for actual, expected in zip([y, *gradients], [wide_y, *wide_gradients], strict=True):
        if actual.ndim > 1:  # The gradients of A and D are rounded from float64.
            assert_same_tensor(actual, to_numpy(expected).astype(dtype))
        assert_close(actual.float(), expected, 2**-8)
    assert_same_bits(scan(**narrow)[0], to_numpy(y))


@settings(max_examples=40)
@given(generators, st.integers(1, 700), st.floats(0, 1))
def test_a_scan_split_in_two_equals_the_whole(rng, T, share):
    inputs, cut = draw(T, rng=rng), round(share * T)
    first, state = scan(**inputs | {name: inputs[name][:, :cut] for name in PER_TOKEN})
    rest = {name: inputs[name][:, cut:] for name in PER_TOKEN} | {"initial_state": state}
    second, state = scan(**inputs | rest)
    for pair in zip((np.concatenate([first, second], 1), state), scan(**inputs), strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("chunk", [1, 16, 100, 256])
def test_it_matches_the_chunked_form_built_on_exp_segsum(chunk):
    inputs = draw(230, ("D", "initial_state"))
    for pair in zip(scan(**inputs), EXAMPLE["chunked_scan"](**inputs, chunk=chunk), strict=True):
        assert_close(*pair)


def test_the_example_runs():
    assert EXAMPLE["main"]() == 0


@pytest.mark.parametrize(
    "convert", [*LAYOUTS.values(), np.ndarray.tolist], ids=[*LAYOUTS, "nested lists"]
)
def test_any_form_of_input_gives_the_same_bits(convert):
    for pair in zip(both_ways(each(convert, draw())), both_ways(draw()), strict=True):
        assert_same_bits(*pair)


@pytest.mark.parametrize(
    "convert",
    [
        *LAYOUTS.values(),
        lambda s: s[:, :, ::-1].copy()[:, :, ::-1],
        lambda s: s.repeat(2, 2)[:, :, ::2],
    ],
    ids=[*LAYOUTS, "rows reversed", "rows apart"],
)
def test_one_token_gives_the_same_bits_from_any_form_of_state(convert):
    inputs = draw(1, P=32, N=48)
    other = inputs | {"initial_state": convert(inputs["initial_state"])}
    for pair in zip(scan(**other), scan(**inputs), strict=True):
        assert_same_bits(*pair)
    assert_same_bits(segbin.ssd_scan(**inputs), scan(**inputs)[0])


def test_broadcast_inputs_and_gradients_give_the_same_bits():
    views = {name: to_tensor(array)[..., :1].expand(array.shape) for name, array in draw().items()}
    dense = each(torch.Tensor.contiguous, views)
    actual, expected = (segbin.ssd_scan_backward(v["x"], **v) for v in (views, dense))
    for pair in zip(actual, expected, strict=True):
        assert_same_tensor(*pair)


@every_optional_input
def test_what_was_left_out_is_not_returned(omitted):
    inputs = draw(omitted=omitted)
    for convert in (np.asarray, to_tensor, to_leaf):
        converted = each(convert, inputs)
        y = segbin.ssd_scan(**converted)
        assert type(y) is (np.ndarray if convert is np.asarray else torch.Tensor)
        gradients = segbin.ssd_scan_backward(y, **converted)._asdict()
        assert tuple(name for name, value in gradients.items() if value is None) == omitted


@pytest.mark.parametrize("convert", [np.asarray, to_leaf, lambda a: to_tensor(a).to("meta")])
def test_errors_name_the_argument(convert):
    inputs = draw()
    with pytest.raises(TypeError, match=r"ssd_scan: A must be .* float32, got float64"):
        scan(**each(convert, inputs | {"A": np.ones(6)}))
    with pytest.raises(ValueError, match=r"dt must have shape \(b, T, H\) = \(2, 40, 6\)"):
        scan(**each(convert, inputs | {"dt": inputs["dt"][:, 1:]}))
    with pytest.raises(ValueError, match=r"seq_idx must have shape \(b, T\) = \(2, 40\)"):
        scan(**each(convert, inputs | {"seq_idx": np.zeros(40, int)}))
    with pytest.raises(TypeError, match="seq_idx must have an integer dtype"):
        scan(**each(convert, inputs | {"seq_idx": np.zeros((2, 40))}))
    with pytest.raises(TypeError, match="return_final_state"):
        segbin.ssd_scan(**each(convert, inputs), return_final_state="no")


@pytest.mark.parametrize("size", [2**28, 2**40])
def test_a_state_too_large_is_a_memory_error(size):
    x = np.empty((1, 0, 1, size), np.float32)
    with pytest.raises(MemoryError, match="ssd_scan"):
        segbin.ssd_scan(x, x[..., 0], [1], x, x, return_final_state=True)


@pytest.mark.parametrize("shape", [(2**50, 0, 1, 1), (1, 2**50, 1, 0)], ids=str)
def test_empty_inputs_take_no_work_however_long_their_other_axes(shape):
    B = np.empty(shape, np.float32)
    x = B[:, :, :0]
    inputs = (x, np.empty(x.shape[:3], np.float32), [], B, B)
    assert segbin.ssd_scan(*inputs).shape == x.shape
    assert segbin.ssd_scan_backward(x, *inputs).B.shape == shape


@pytest.mark.parametrize("omitted", [(), ("D", "initial_state")], ids=str)
def test_opcheck(omitted):
    inputs = draw(omitted=omitted)
    leaves = tuple(map(to_leaf, inputs.values()))
    torch.library.opcheck(torch.ops.segbin.ssd_scan, leaves, {"return_final_state": not omitted})
    tensors = tuple(map(to_tensor, inputs.values()))
    torch.library.opcheck(torch.ops.segbin.ssd_scan_backward, (tensors[0], *tensors))


def test_opcheck_with_seq_idx():
    packed = {"seq_idx": draw_seq_idx()}
    torch.library.opcheck(torch.ops.segbin.ssd_scan_v2, (*map(to_leaf, draw().values()),), packed)
    tensors = tuple(map(to_tensor, draw().values()))
    torch.library.opcheck(torch.ops.segbin.ssd_scan_backward_v2, (tensors[0], *tensors), packed)


@pytest.mark.parametrize(
    ("function", "is_packed"), [(scan, False), (segbin.ssd_scan, False), (scan, True)]
)
def test_compiled_code_gives_the_same_bits_at_any_length(function, is_packed):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    for T in (40, 75):
        inputs = each(to_leaf, draw(T))
        options = {"seq_idx": draw_seq_idx(T)} if is_packed else {}
        results = (with_gradients(partial(f, **options), inputs) for f in (compiled, function))
        for pair in zip(*results, strict=True):
            assert_same_tensor(*pair)


def test_vmap_of_grad_gives_each_samples_gradient():
    inputs = each(to_tensor, draw(omitted=("D",)))

    def loss(A):
        return segbin.ssd_scan(**inputs | {"A": A}).square().sum()

    batch = inputs["A"] * torch.tensor([[1.0], [2.0], [3.0]])
    for A, gradient in zip(batch, torch.vmap(torch.func.grad(loss))(batch), strict=True):
        leaf = A.clone().requires_grad_()
        assert_same_tensor(gradient, *torch.autograd.grad(loss(leaf), leaf))


def test_vmap_of_grad_takes_a_batch_of_seq_idx():
    inputs = each(to_tensor, draw())

    def loss(A, seq_idx):
        return segbin.ssd_scan(**inputs | {"A": A}, seq_idx=seq_idx).square().sum()

    batch = torch.stack([draw_seq_idx(mean_length=length) for length in (2, 9, 30)])
    gradients = torch.vmap(torch.func.grad(loss), (None, 0))(inputs["A"], batch)
    for seq_idx, gradient in zip(batch, gradients, strict=True):
        leaf = inputs["A"].clone().requires_grad_()
        assert_same_tensor(gradient, *torch.autograd.grad(loss(leaf, seq_idx), leaf))


def test_a_seq_idx_that_changes_before_the_backward_pass_is_refused():
    seq_idx = draw_seq_idx()
    y = segbin.ssd_scan(**each(to_leaf, draw()), seq_idx=seq_idx)
    seq_idx.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_other_derivatives_are_refused_and_not_taken_for_zero():
    x, *rest = map(to_leaf, draw(omitted=("D", "initial_state")).values())
    with pytest.raises(NotImplementedError, match="reverse mode"):
        torch.func.jvp(lambda x: segbin.ssd_scan(x, *rest), (x,), (x,))
    (gradient,) = torch.autograd.grad(segbin.ssd_scan(x, *rest).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="first derivatives"):
        gradient.sum().backward()
