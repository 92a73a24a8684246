"""segbin.torch_scatter, on segbin's kernels and on torch's own operators."""

import doctest
import math
from functools import partial

import pytest
import torch
from torch.testing import assert_close

import scatter_references as references
import segbin.torch_scatter as ts
from segbin.torch_scatter import _kernels, _shortcuts
from tensors import RecordOperators, check_derivatives, leaf, tracing_sizes_from_data

INF, NAN = math.inf, math.nan
NAMES = ["sum", "add", "mean", "min", "max"]
FUNCTIONS = [name for name in ts.__all__ if name.startswith(("scatter", "segment", "gather"))]
SIZE = 4  # The last group is always empty.
# The shapes of src and of the index, and dim.
LAYOUTS = [
    ((7,), (7,), -1),
    ((7, 2), (7,), 0),
    ((2, 7), (7,), -1),
    ((7, 2), (7, 1), 0),
    ((7, 2), (7, 2), 0),
    ((2, 5, 2), (2, 5), 1),
    ((2, 5, 2), (1, 5, 2), -2),
    ((2, 2, 3), (2, 2), 2),
    ((5, 2), (1,), 0),
]
RANGES = [
    ((7,), [0, 2, 2, 7]),
    ((7, 2), [1, 4, 4, 6]),
    ((2, 7), [[1, 4, 4, 6]]),
    ((2, 7, 2), [[1, 4, 4, 6], [0, 0, 3, 7]]),
    ((2, 7, 2), [[0, 4, 7, 7], [0, 0, 3, 7]]),
    ((2, 2, 7), [[[1, 4, 4, 6], [0, 0, 3, 7]]]),
]


@pytest.fixture(params=["shortcuts", "kernels", "torch"])
def route(request, monkeypatch):
    """The last is what a GPU gets."""
    if request.param != "shortcuts":
        monkeypatch.setattr(_shortcuts, "_reduce", lambda *arguments: None)
    if request.param == "torch":
        monkeypatch.setattr(_kernels, "serves", lambda src: False)
    return request.param


on_every_route = pytest.mark.usefixtures("route")


def ids(*shape):
    return torch.randint(SIZE - 1, shape, generator=torch.Generator().manual_seed(sum(shape)))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_same_with_gradients(actual, expected, *inputs, retain_graph=True):
    assert_close(actual, expected)
    actual, expected = as_tuple(actual)[0], as_tuple(expected)[0]
    grad = leaf(*actual.shape).detach().to(actual.dtype)
    found = torch.autograd.grad(actual, inputs, grad, retain_graph=retain_graph)
    assert_close(found, torch.autograd.grad(expected, inputs, grad, retain_graph=True))


def call_of(name, src, index, indptr, prepare=lambda function: function):
    """A call of any function, for rows in `SIZE` groups."""
    function = prepare(getattr(ts, name))
    if name == "gather_csr":
        return function(src[:SIZE], indptr, src.new_zeros(src.shape))
    if name == "gather_coo":
        return function(src, index)
    if name.endswith("csr"):
        return function(src, indptr)
    return function(src, index, dim_size=SIZE, **{} if name.endswith("coo") else {"dim": 0})


def test_there_are_25_functions_and_the_example_holds():
    assert len(FUNCTIONS) == 25
    assert ts.composite.__all__ == [name for name in FUNCTIONS if name in vars(ts.composite)]
    assert doctest.testmod(ts) == (0, 3)


@on_every_route
@pytest.mark.parametrize(("shape", "index_shape", "dim"), LAYOUTS)
@pytest.mark.parametrize("name", [*NAMES, "mul"])
def test_scatter(name, shape, index_shape, dim):
    src, index = leaf(*shape), ids(*index_shape)
    expected = references.reduce(name, src, index, dim % len(shape), SIZE)
    actual = getattr(ts, f"scatter_{name}")(src, index, dim, dim_size=SIZE)
    assert_same_with_gradients(actual, expected, src)
    inferred = as_tuple(expected)[0].narrow(dim, 0, int(index.max()) + 1)
    assert_same_with_gradients(ts.scatter(src, index, dim, reduce=name), inferred, src)


@on_every_route
@pytest.mark.parametrize(("shape", "indptr"), RANGES)
@pytest.mark.parametrize("name", NAMES)
def test_ranges_and_sorted_ids(name, shape, indptr):
    src, indptr = leaf(*shape), torch.tensor(indptr)
    index, dim = references.ids_of_ranges(indptr, src), indptr.ndim - 1
    expected = references.reduce(name, src, index, dim, 3)
    assert_same_with_gradients(getattr(ts, f"segment_{name}_csr")(src, indptr), expected, src)
    out = torch.full_like(as_tuple(expected)[0], 9)
    assert ts.segment_csr(src, indptr, out, name) is out
    assert_same_with_gradients(out, as_tuple(expected)[0], src)

    index = index.clamp(min=0).sort().values
    expected = references.reduce(name, src, index, dim, SIZE)
    actual = getattr(ts, f"segment_{name}_coo")(src, index, dim_size=SIZE)
    assert_same_with_gradients(actual, expected, src)
    assert_close(ts.segment_coo(src, index, None, SIZE, name), as_tuple(expected)[0])


@on_every_route
@pytest.mark.parametrize("dtype", [torch.float64, torch.int32])
@pytest.mark.parametrize(("shape", "indptr"), RANGES)
def test_gathers(shape, indptr, dtype):
    indptr, like = torch.tensor(indptr), torch.zeros(shape, dtype=dtype)
    index, dim = references.ids_of_ranges(indptr, like), indptr.ndim - 1
    table = (100 * leaf(*shape[:dim], 3, *shape[dim + 1 :])).to(dtype)
    spread = references.expanded(index, like, dim)
    rows = table.gather(dim, spread.clamp(min=0))
    pairs = [
        (ts.gather_coo(table, index.clamp(min=0)), rows),
        (ts.gather_coo(table, index.clamp(min=0), like.clone()), rows),
        (ts.gather_csr(table, indptr, like + 9), rows.masked_fill(spread < 0, 9)),
        (
            ts.gather_csr(table, indptr),
            rows.masked_fill(spread < 0, 0).narrow(dim, 0, indptr.flatten()[-1]),
        ),
    ]
    for actual, expected in pairs:
        assert_close(actual, expected)
        if table.requires_grad:
            assert_same_with_gradients(actual, expected, table)


@on_every_route
@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.int8, torch.int32, torch.int64]
)
@pytest.mark.parametrize("name", [*NAMES, "mul"])
def test_a_result_has_the_dtype_of_src(name, dtype):
    src = torch.tensor([-3, 2, -4, 5, 2, 1, 5]).to(dtype)
    index, indptr = torch.tensor([0, 0, 0, 2, 2, 2, 2]), torch.tensor([0, 3, 3, 7])
    assert_close(
        getattr(ts, f"scatter_{name}")(src, index.int()), references.reduce(name, src, index, 0, 3)
    )
    if name != "mul":
        expected = references.reduce(name, src, index, 0, 3, rounding="trunc")
        assert_close(getattr(ts, f"segment_{name}_coo")(src, index), expected)
        assert_close(getattr(ts, f"segment_{name}_csr")(src, indptr.int()), expected)


@on_every_route
def test_bools_are_summed_by_or():
    src = torch.tensor([True, True, False])
    assert_close(ts.scatter_sum(src, torch.tensor([0, 0, 1])), torch.tensor([True, False]))


@on_every_route
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_sums_and_counts_do_not_stall(dtype):
    src, index = torch.ones(4096, dtype=dtype), torch.zeros(4096, dtype=torch.int64)
    assert ts.scatter_sum(src, index).item() == 4096
    assert ts.scatter_sum(src, index, out=src.new_zeros(5000))[0].item() == 4096
    assert ts.scatter_mean(3 * src, index).item() == 3
    assert ts.scatter_mean(3 * src, index, out=src.new_zeros(1)).item() == 3
    assert (ts.scatter_softmax(src, index) == 1 / 4096).all()


@on_every_route
@pytest.mark.parametrize("rows", [2, 9])
@pytest.mark.parametrize("name", [*NAMES, "mul"])
def test_out_joins_the_reduction(name, rows):
    src, index, start = leaf(rows, 3), ids(rows), leaf(3, SIZE).T
    out = start.clone()
    assert not out.is_contiguous()
    actual = getattr(ts, f"scatter_{name}")(src, index, 0, out, dim_size=99)
    assert as_tuple(actual)[0] is out
    # The values of `out` come first, and so win a tie.
    joined = torch.cat([start, src]), torch.cat([torch.arange(SIZE), index])
    expected = references.reduce("sum" if name == "mean" else name, *joined, 0, SIZE)
    if name == "mean":
        expected = expected / index.bincount(minlength=SIZE).clamp(min=1)[:, None]
    if name in ("min", "max"):
        expected = expected[0], torch.where(expected[1] < SIZE, rows, expected[1] - SIZE)
    assert_same_with_gradients(actual, expected, src, start)


@on_every_route
@pytest.mark.parametrize(("name", "sign"), [("max", 1), ("min", -1)])
def test_extremes_skip_nan_and_take_the_first_of_equals(name, sign):
    src = (sign * torch.tensor([NAN, 2, 2, NAN, -INF, NAN, -INF, 1])).requires_grad_()
    index = torch.tensor([0, 0, 0, 1, 2, 2, 2, 3])
    values, arg = getattr(ts, f"scatter_{name}")(src, index)
    assert (sign * values).tolist() == [2, 0, -INF, 1]
    assert arg.tolist() == [1, 8, 4, 7]
    assert torch.autograd.grad(values.sum(), src)[0].tolist() == [0, 1, 0, 0, 1, 0, 0, 1]
    values, arg = getattr(ts, f"scatter_{name}")(
        src, index, out=sign * torch.tensor([2, -5, 0, 0.0])
    )
    assert ((sign * values).tolist(), arg.tolist()) == ([2, -5, 0, 1], [8, 8, 8, 7])


@on_every_route
def test_a_factor_of_zero_gets_no_gradient():
    src = torch.tensor([0.0, 3, 2, 5], requires_grad=True)
    ts.scatter_mul(src, torch.tensor([0, 0, 1, 1])).sum().backward()
    assert src.grad.tolist() == [0, 0, 5, 2]


@on_every_route
@pytest.mark.parametrize("shape", [(0,), (0, 3), (0, 0, 2)])
@pytest.mark.parametrize("name", [*NAMES, "mul"])
def test_no_elements(name, shape):
    src, none = leaf(*shape), torch.zeros(0, dtype=torch.int64)
    zeros = src.new_zeros(2, *shape[1:])
    assert_same_with_gradients(ts.scatter(src, none, 0, None, 2, name), zeros + src.sum(), src)
    assert_same_with_gradients(ts.scatter(src, none, 0, reduce=name), src, src)
    assert_close(ts.scatter(src, none, 0, zeros + 7, reduce=name), zeros + 7)
    if name == "mul":
        return
    indptr = torch.tensor([0, 0, 0])
    assert_close(ts.segment_csr(src, indptr, reduce=name), zeros)
    assert_close(ts.segment_csr(src, indptr, zeros + 7, name), zeros + 7)
    for result in (
        ts.segment_csr(src, none, reduce=name),
        ts.segment_coo(src, none, reduce=name),
        ts.gather_coo(src, none),
        ts.gather_csr(src, none),
        *(getattr(ts, function)(src, none, 0) for function in ts.composite.__all__),
    ):
        assert_same_with_gradients(result, src, src)


@on_every_route
@pytest.mark.parametrize(("shape", "index_shape", "dim"), LAYOUTS)
def test_composites(shape, index_shape, dim):
    src, index, axis = leaf(*shape), ids(*index_shape), dim % len(shape)

    def log_total(values, _=None):
        if len(values) == 0:
            return values.sum()
        return values.max() + ((values - values.max()).exp().sum() + 0.25).log()

    def deviation(lost, values, _):
        if len(values) < 2:
            return 0 * values.sum()
        return ((values - values.mean()).square().sum() / (len(values) - lost + 1e-6)).sqrt()

    per_group = partial(references.by_group, src=src, index=index, dim=axis, size=SIZE)
    per_element = partial(references.within_groups, src=src, index=index, dim=axis)
    for actual, expected in (
        (ts.scatter_softmax(src, index, dim), per_element(lambda values: values.softmax(0))),
        (ts.scatter_log_softmax(src, index, dim, 0.25), per_element(lambda v: v - log_total(v))),
        (ts.scatter_logsumexp(src, index, dim, None, SIZE, 0.25), per_group(log_total)),
        (ts.scatter_std(src, index, dim, None, SIZE), per_group(partial(deviation, 1))),
        (ts.scatter_std(src, index, dim, None, SIZE, False), per_group(partial(deviation, 0))),
    ):
        assert_same_with_gradients(actual, expected, src)


@on_every_route
def test_composites_of_values_that_are_not_finite():
    src = torch.tensor([-INF, -INF, 1, -INF, 2, NAN, INF, 1e30], requires_grad=True)
    index = torch.tensor([0, 0, 1, 1, 2, 2, 3, 3])
    assert_close(
        ts.scatter_softmax(src, index), torch.tensor([0, 0, 1, 0, *[NAN] * 4]), equal_nan=True
    )
    assert ts.scatter_log_softmax(src, index)[:4].tolist() == [-INF, -INF, 0, -INF]
    totals = ts.scatter_logsumexp(src, index, dim_size=5)
    assert totals.tolist() == [0, 1, 2, INF, 0]
    assert torch.autograd.grad(totals.sum(), src)[0].tolist() == [0, 0, 1, 0, 1, 0, 1, 0]
    out = torch.tensor([-7, 1, 500, 3, -INF])
    assert ts.scatter_logsumexp(src, index, out=out) is out
    assert_close(out, torch.tensor([-7, 1 + math.log(2), 500, 3, -INF]))


@on_every_route
def test_std_adds_its_squares_to_out():
    out = torch.tensor([10.0, 4])
    result = ts.scatter_std(torch.tensor([1.0, 3, 5]), torch.tensor([0, 0, 0]), out=out)
    assert_close(result, torch.tensor([3.0, 2]))
    assert out.tolist() == [18, 4]


def test_broadcast():
    src = torch.zeros(2, 3, 4)
    assert_close(
        ts.utils.broadcast(torch.arange(3), src, -2), torch.arange(3)[:, None] + src.long()
    )
    index = ids(2, 3)
    assert_close(ts.utils.broadcast(index, src, 2), index[..., None] + src.long())


@pytest.mark.parametrize("name", ["sum", "mean", "max"])
@pytest.mark.parametrize(
    ("drawn", "given", "read"),
    [
        ((6, 1, 1), (6, 3, 2), (6,)),
        ((6, 1, 1), (6, 1, 1), (6,)),
        ((6, 1), (6, 1), (6,)),
        ((6, 3, 1), (6, 3, 2), (6, 3, 1)),
    ],
)
def test_an_expanded_index_reaches_the_kernel_as_it_was(drawn, given, read, name):
    src, index = leaf(6, 3, 2), ids(2, *drawn)[1].expand(given)
    result = ts.scatter(src, index, 0, None, SIZE, name)
    assert_same_with_gradients(
        result, as_tuple(references.reduce(name, src, index, 0, SIZE))[0], src
    )
    node = result.grad_fn
    while node.name() != "SegbinBackward":
        node = node.next_functions[0][0]
    assert node.saved_tensors[0].shape == read


def test_a_large_mean_has_the_bits_of_a_sum_over_a_count():
    src, index = leaf(5000, 64).float(), ids(5000)
    sums = src.new_zeros(SIZE, 64).index_add_(0, index, src)
    expected = sums / index.bincount(minlength=SIZE).clamp(min=1)[:, None]
    assert torch.equal(ts.scatter_mean(src, index, 0, dim_size=SIZE), expected)


def test_an_exported_program_does_not_take_every_index_for_expanded():
    class Sum(torch.nn.Module):
        def forward(self, src, index):
            return ts.scatter_sum(src, index, 0, dim_size=SIZE)

    src, index = leaf(6, 3).detach(), ids(6, 3)
    program = torch.export.export(Sum(), (src, index[:, :1].expand(6, 3))).module()
    assert_close(program(src, index), references.reduce("sum", src, index, 0, SIZE))


@pytest.fixture
def arguments():
    index = torch.tensor([0, 0, 0, 1, 2, 2])
    return leaf(6, 2), index, torch.tensor([0, 3, 4, 6, 6])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_route_uses_its_own_operators(name, route, arguments):
    with RecordOperators() as mode:
        call_of(name, *arguments)
    assert any(op.namespace == "segbin" for op, _ in mode.calls) == (route != "torch")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_device_without_kernels(name, arguments):
    expected = as_tuple(call_of(name, *arguments))
    src, *keys = [argument.detach().to("meta") for argument in arguments]
    with RecordOperators() as mode:
        results = as_tuple(call_of(name, src.requires_grad_(), *keys))
        results[0].sum().backward()
    assert {op.namespace for op, _ in mode.calls} == {"aten"}
    assert [(r.is_meta, r.shape, r.dtype) for r in (*results, src.grad)] == [
        (True, e.shape, e.dtype) for e in (*expected, src)
    ]


def test_a_dtype_without_kernels(arguments):
    src, index, indptr = arguments
    src = torch.view_as_complex(src)
    for name in "scatter_sum", "scatter_mean", "segment_mean_csr", "gather_coo":
        parts = [call_of(name, part, index, indptr) for part in (src.real, src.imag)]
        assert_close(call_of(name, src, index, indptr), torch.complex(*parts))


@pytest.mark.parametrize(
    "name", ["scatter_mean", "scatter_max", "segment_csr", "gather_coo", *ts.composite.__all__]
)
def test_higher_derivatives_and_transforms(name, arguments):
    src, *keys = arguments
    check_derivatives(lambda src: as_tuple(call_of(name, src, *keys))[0], src)
    batch = leaf(3, 6, 2)
    expected = torch.stack([as_tuple(call_of(name, sample, *keys))[0] for sample in batch])
    assert_close(torch.vmap(lambda src: as_tuple(call_of(name, src, *keys))[0])(batch), expected)


@on_every_route
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_autocast_changes_nothing(dtype, arguments):
    src, *keys = arguments
    src = src.to(dtype)
    for name in FUNCTIONS:
        with torch.autocast("cpu", torch.bfloat16):
            actual = call_of(name, src, *keys)
        assert as_tuple(actual)[0].dtype == dtype
        assert_close(actual, call_of(name, src, *keys), rtol=0, atol=0)


@pytest.mark.parametrize("route", ["shortcuts", "torch"], indirect=True)
def test_everything_compiles_as_one_graph(route, arguments):
    def model(src, index, indptr):
        results = [as_tuple(call_of(name, src, index, indptr)) for name in distinct]
        results.append(ts.scatter_max(src, index[:, None].expand_as(src), 0, dim_size=SIZE))
        return [tensor for result in results for tensor in result]

    distinct = ["scatter_mul", "segment_mean_csr", "gather_csr", *ts.composite.__all__]
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    results = [function(*arguments) for function in (compiled, model)]
    assert_close(*results)
    totals = [sum(r.square().sum() for r in each) for each in results]
    assert_close(*[torch.autograd.grad(total, arguments[0]) for total in totals])


@tracing_sizes_from_data()
def test_compiled_code_takes_any_sizes_and_infers_the_groups():
    def model(src, index, indptr):
        peaks, arg = ts.scatter_max(ts.scatter_softmax(src, index, 0), index, 0)
        return ts.scatter_mean(src, index, 0) + peaks, arg, ts.segment_csr(src, indptr)

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows, indptr in (7, [0, 3, 7]), (11, [1, 2, 5, 9]):
        arguments = leaf(rows, 2), ids(rows), torch.tensor(indptr)
        with torch.compiler.set_stance("default" if rows == 7 else "fail_on_recompile"):
            actual = compiled(*arguments)
        assert_same_with_gradients(actual, model(*arguments), arguments[0], retain_graph=False)


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_torchscript(arguments):
    """Later releases of torch have it only under private names."""
    script = pytest.importorskip("torch.jit._script").script
    for name in FUNCTIONS:
        scripted = script(getattr(ts, name))
        actual, expected = call_of(name, *arguments, script), call_of(name, *arguments)
        assert_same_with_gradients(actual, expected, arguments[0])
        scripted.save_to_buffer()
        assert ("segbin::" in str(scripted.inlined_graph)) == (name == "scatter_softmax")
    with pytest.raises(torch.jit.Error, match="scatter: reduce must be sum"):
        script(ts.scatter)(*arguments[:2], 0, reduce="median")


X, I = torch.zeros(3, 2), torch.tensor([0, 1, 1])  # noqa: E741
BAD_CALLS = [
    (lambda: ts.scatter(X, I, 0, reduce="amax"), ValueError, "scatter: reduce .* got 'amax'"),
    (lambda: ts.segment_coo(X, I, reduce="mul"), ValueError, "segment_coo: reduce .* got 'mul'"),
    (lambda: ts.segment_csr(X, I, reduce="mul"), ValueError, "segment_csr: reduce .* got 'mul'"),
    (lambda: ts.scatter_sum(X, I, 2), ValueError, r"scatter_sum: dim .* \[3, 2\], got 2"),
    (lambda: ts.scatter_max(X, I), ValueError, r"scatter_max: index must expand .* as \[1, 3\]"),
    (lambda: ts.scatter(X, I.view(3, 1, 1), 0), ValueError, "scatter: index must expand"),
    (lambda: ts.scatter(X, I.float(), 0), TypeError, "scatter: index must "),
    (lambda: ts.scatter(X, I, 0, dim_size=-1), ValueError, "scatter: dim_size must not be neg"),
    (lambda: ts.scatter(X, I, 0, X.T), ValueError, r"scatter: out must have shape \[2, 2\]"),
    (lambda: ts.scatter(X, I, 0, X.double()), TypeError, "scatter: out must have src's dtype"),
    (lambda: ts.segment_csr(X, I, X), ValueError, r"segment_csr: out must have shape \[2, 2\]"),
    (lambda: ts.segment_csr(X, I.float()), TypeError, "segment_csr: indptr must "),
    (lambda: ts.segment_csr(X, I.expand(2, 3)), ValueError, "segment_csr: indptr must expand"),
    (lambda: ts.segment_coo(I, X.long()), ValueError, "segment_coo: index must have from 1 to 1"),
    (lambda: ts.gather_csr(X, I), ValueError, "gather_csr: indptr must have 4 offsets"),
    (lambda: ts.gather_coo(X, I, X[:2]), ValueError, r"gather_coo: out must have shape \[3, 2\]"),
    (lambda: ts.scatter_softmax(I, I), ValueError, "scatter_softmax: src must hold floats"),
    (lambda: ts.scatter_log_softmax(I, I), ValueError, "scatter_log_softmax: src must hold"),
    (lambda: ts.scatter_logsumexp(I, I), ValueError, "scatter_logsumexp: src must hold floats"),
]


@on_every_route
@pytest.mark.parametrize(("call", "kind", "message"), BAD_CALLS, ids=range(len(BAD_CALLS)))
def test_bad_arguments_are_named(call, kind, message):
    with pytest.raises(kind, match=f"^{message}"):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ts.scatter_max(X, I, 0, dim_size=1), r"scatter_max: index\[1\] "),
        (lambda: ts.scatter_mul(X, -I, 0), r"scatter_mul: index\[1\] "),
        (lambda: ts.gather_coo(X, 3 * I), r"gather_coo: index\[1\] "),
        (lambda: ts.gather_coo(X.int(), 3 * I), r"gather_coo: index\[1\] "),
        (lambda: ts.scatter_sum(X, 9 * I, 0, torch.zeros(9, 2)), r"scatter_sum: index\[1\] "),
        (
            lambda: ts.scatter_sum(X, (-I)[:, None].expand(3, 2), 0, torch.zeros(9, 2)),
            r"scatter_sum: index\[1\] ",
        ),
        (lambda: ts.segment_csr(X, 1 - I), r"segment_csr: indptr\[1\] must not be below"),
        (lambda: ts.segment_csr(X, 4 * I), "segment_csr: src must have at least 4 rows"),
        (lambda: ts.segment_csr(X, (1 - I).repeat(3, 1)), "segment_csr: indptr must not fall"),
        (lambda: ts.segment_csr(X, (3 * I).repeat(3, 1)), "segment_csr: indptr must lie between"),
    ],
)
def test_a_bad_id_or_offset_is_named(call, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        call()
