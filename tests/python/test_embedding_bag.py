"""segbin.torch.embedding_bag and EmbeddingBag, against torch's own and a plain loop."""

import copy
import doctest
import inspect
import pickle
import weakref

import pytest
import torch
from torch.autograd import forward_ad
from torch.nn import functional
from torch.testing import assert_close

import segbin
from segbin.torch import EmbeddingBag, embedding_bag
from tensors import leaf

ROWS = 30
OFFSETS = [0, 0, 3, 4, 4, 25, 38]  # Of 40 ids.
every_mode = pytest.mark.parametrize("mode", ["sum", "weighted", "mean", "max"])


def ids(*shape, rows=ROWS - 5):
    return torch.randint(rows, shape, generator=torch.Generator().manual_seed(sum(shape)))


def options_for(mode, input, dtype=torch.float64):
    weights = leaf(*input.shape).detach().to(dtype).requires_grad_()
    return {"mode": "sum", "per_sample_weights": weights} if mode == "weighted" else {"mode": mode}


def results_of(function, input, table, *rest, **options):
    """The result, and its gradients."""
    result = function(input, table, *rest, **options)
    inputs = [t for t in (table, options.get("per_sample_weights")) if t is not None]
    grad = leaf(*result.shape).detach().bfloat16().to(result.dtype)
    return [result, *torch.autograd.grad(result, inputs, grad)]


def test_the_arguments_are_those_of_torch_and_the_example_holds():
    def described(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert described(embedding_bag) == described(functional.embedding_bag)
    assert described(EmbeddingBag.forward) == described(torch.nn.EmbeddingBag.forward)
    names = {"torch": torch, "segbin": segbin}
    (example,) = doctest.DocTestFinder().find(embedding_bag, globs=names)
    assert doctest.DocTestRunner().run(example) == (0, 2)


@every_mode
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("padding_idx", [None, 3, 3 - ROWS])
@pytest.mark.parametrize("form", ["starts", "last offset", "int32", "rows"])
def test_results_and_gradients_are_those_of_torch(form, padding_idx, sparse, mode):
    input, offsets = ids(40), torch.tensor(OFFSETS + [40] * (form == "last offset"))
    input[[3, 7, 8, 30]] = 3  # One bag has nothing but padding.
    if form == "int32":
        input, offsets = input.int(), offsets.int()
    if form == "rows":
        input, offsets = input.view(5, 8).T, None
    options = options_for(mode, input)
    options |= {"padding_idx": padding_idx, "include_last_offset": form == "last offset"}
    table = leaf(ROWS, 19)
    actual = results_of(embedding_bag, input, table, offsets, sparse=sparse, **options)
    if sparse:
        used = sorted({*input.flatten().tolist()} - ({3} if padding_idx else set()))
        assert actual[1].indices().tolist() == [used]
        actual[1] = actual[1].to_dense()
    assert_close(actual, results_of(functional.embedding_bag, input, table, offsets, **options))


@every_mode
@pytest.mark.parametrize("width", [1, 64, 100, 300])
def test_many_ids_give_the_same_bits_at_any_thread_count(width, mode):
    input, table = ids(20_000, rows=70) ** 2 // 7, leaf(1000, width).float()
    offsets = torch.cat([torch.tensor([0]), ids(500, rows=15_000).sort().values])
    options = options_for(mode, input, torch.float32)
    found = []
    for threads in 1, 3:
        segbin.set_num_threads(threads)
        found.append(results_of(embedding_bag, input, table, offsets, sparse=True, **options))
        found[-1][1] = found[-1][1].to_dense()
    assert_close(*found, rtol=0, atol=0)
    expected = results_of(
        functional.embedding_bag, input, table.double(), offsets, **options_for(mode, input)
    )
    for ours, theirs in zip(found[0], expected, strict=True):
        assert (ours - theirs).norm() < 1e-5 * theirs.norm()


@every_mode
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_are_rounded_once(dtype, sparse, mode):
    input, table = ids(4, 600, rows=5), leaf(5, 16).detach().to(dtype).requires_grad_()
    options = options_for(mode, input, dtype)
    actual = results_of(embedding_bag, input, table, sparse=sparse, **options)
    widened = {k: v if k == "mode" else v.float() for k, v in options.items()}
    expected = results_of(embedding_bag, input, table.float(), **widened)
    assert_close([a.to_dense() for a in actual], [e.to(dtype) for e in expected], rtol=0, atol=0)


@every_mode
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("shape", "offsets", "bags"),
    [((0,), [0, 0], 2), ((0,), [], 0), ((3, 0), None, 3), ((0, 3), None, 0)],
)
def test_no_ids(shape, offsets, bags, sparse, mode):
    input, table = ids(*shape), leaf(ROWS, 4)
    offsets = None if offsets is None else torch.tensor(offsets, dtype=torch.int64)
    options = options_for(mode, input)
    result, grad, *_ = results_of(embedding_bag, input, table, offsets, sparse=sparse, **options)
    assert_close((result, grad.to_dense()), (table.new_zeros(bags, 4), torch.zeros_like(table)))


@every_mode
def test_ids_after_the_last_offset_are_left_out(mode):
    input, table, offsets = ids(40), leaf(ROWS, 4), torch.tensor(OFFSETS)
    input[-1] = -1
    options = options_for(mode, input)

    def reference(input, table, per_sample_weights=None, **options):
        weights = None if per_sample_weights is None else per_sample_weights[:38]
        return functional.embedding_bag(
            input[:38], table, offsets[:-1], per_sample_weights=weights, **options
        )

    actual = results_of(embedding_bag, input, table, offsets, include_last_offset=True, **options)
    assert_close(actual, results_of(reference, input, table, **options))


def test_the_first_of_equal_maxima_gets_the_gradient_and_nan_propagates():
    table = torch.tensor([[1.0, 0], [1, torch.nan], [0, 5]], requires_grad=True)
    result = embedding_bag(torch.tensor([[2, 1, 0]]), table, mode="max")
    assert_close(result, torch.tensor([[1, torch.nan]]), equal_nan=True)
    assert torch.autograd.grad(result.sum(), table)[0].tolist() == [[0, 0], [1, 1], [0, 0]]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("mode", ["sum", "mean"])
def test_a_gradient_is_scaled_by_frequency(mode, sparse):
    input, table = ids(5, 8), leaf(ROWS, 4)
    options = {"mode": mode, "scale_grad_by_freq": True, "sparse": sparse}
    actual = results_of(embedding_bag, input, table, **options)[1].to_dense()
    plain = results_of(functional.embedding_bag, input, table, mode=mode)[1]
    assert_close(actual, plain / input.flatten().bincount(minlength=ROWS).clamp(min=1)[:, None])


def test_only_the_weights_need_a_gradient():
    input, table = ids(5, 8), leaf(ROWS, 4).detach()
    weights = leaf(5, 8)
    assert torch.autograd.gradcheck(
        lambda weights: embedding_bag(input, table, mode="sum", per_sample_weights=weights), weights
    )


@every_mode
def test_nothing_is_as_large_as_the_table(mode):
    """An array with an element for each row would take 8 GiB, and one of its shape 8 TiB."""
    rows = 2**31 - 2
    row = leaf(1, 512)
    table = row.detach().expand(rows, -1).requires_grad_()
    input = torch.tensor([[rows - 1, 5], [5, 5]])
    result, grad, *_ = results_of(
        embedding_bag, input, table, sparse=True, **options_for(mode, input)
    )
    expected = results_of(functional.embedding_bag, 0 * input, row, **options_for(mode, input))
    assert grad.indices().tolist() == [[5, rows - 1]]
    assert_close([result, grad.values().sum(0, keepdim=True)], expected[:2])


@pytest.mark.parametrize(
    "optimiser", [torch.optim.SGD, torch.optim.SparseAdam, torch.optim.Adagrad]
)
@pytest.mark.parametrize("max_norm", [None, 1.5])
def test_a_module_trains_as_that_of_torch_does(optimiser, max_norm):
    options = {"sparse": True, "padding_idx": 2, "max_norm": max_norm, "dtype": torch.float64}
    ours, theirs = EmbeddingBag(ROWS, 8, **options), torch.nn.EmbeddingBag(ROWS, 8, **options)
    ours.load_state_dict(theirs.state_dict())
    for module in ours, theirs:
        stepper = optimiser(module.parameters(), lr=0.1)
        for count in 40, 41, 42:
            stepper.zero_grad()
            module(ids(count), torch.tensor(OFFSETS)).square().sum().backward()
            assert module.weight.grad.is_coalesced() or module is theirs
            stepper.step()
    assert_close(ours.state_dict(), theirs.state_dict())


def test_a_module_is_made_copied_and_called_twice():
    table, input = leaf(ROWS, 4).detach(), ids(5, 8)
    module = EmbeddingBag.from_pretrained(table.clone(), freeze=False, max_norm=1.0, sparse=True)
    theirs = torch.nn.EmbeddingBag.from_pretrained(table, freeze=False, max_norm=1.0)
    for each in theirs, (ours := pickle.loads(pickle.dumps(copy.deepcopy(module)))):
        (each(input) * each(input + 1)).sum().backward()
    assert type(ours) is EmbeddingBag
    assert b"segbin.torch._" not in pickle.dumps(ours)
    assert_close(ours.weight.grad.to_dense(), theirs.weight.grad)


def test_gradients_that_meet_are_added_and_not_taken_for_coalesced():
    table, input = leaf(ROWS, 4), ids(5, 8)
    found = []
    for function in embedding_bag, functional.embedding_bag:
        for _ in range(2):
            function(input, table, sparse=True).sum().backward()
            (
                functional.embedding(input, table, sparse=True).sum()
                + function(input + 1, table, sparse=True).sum()
            ).backward()
            found.append(table.grad.coalesce().clone())
            table.grad.zero_()
        table.grad = None
    assert_close(found[:2], found[2:])


def test_a_graph_that_is_gone_leaves_nothing_on_the_table():
    table, input = leaf(ROWS, 4), ids(5, 8)
    other_graph = table * 1
    (grad,) = torch.autograd.grad(embedding_bag(input, table, sparse=True).sum(), table)
    storage = weakref.ref(grad.indices().untyped_storage())
    del grad
    assert storage() is None, other_graph


def test_changing_the_ids_afterwards_does_not_change_the_gradient():
    input, table = ids(5, 8), leaf(ROWS, 4)
    expected = torch.autograd.grad(functional.embedding_bag(input, table).sum(), table)
    result = embedding_bag(input, table).mul_(1)
    input.zero_()
    assert_close(torch.autograd.grad(result.sum(), table), expected)


def test_calls_without_a_kernel_go_to_torch():
    input, table = ids(5, 8), leaf(ROWS, 4)
    expected = results_of(embedding_bag, input, table)
    assert "EmbeddingBags" in expected[0].grad_fn.name()
    torch.compiler.reset()
    compiled = torch.compile(embedding_bag, fullgraph=True, backend="aot_eager")
    assert_close(results_of(compiled, input, table), expected)
    grad = torch.func.grad(lambda table: (embedding_bag(input, table) ** 2).sum())(table)
    assert_close(grad, torch.autograd.grad(embedding_bag(input, table).square().sum(), table)[0])
    assert_close(
        embedding_bag(torch.nested.as_nested_tensor(input, layout=torch.jagged), table), expected[0]
    )
    on_meta = embedding_bag(input.to("meta"), table.to("meta"))
    assert (on_meta.is_meta, on_meta.shape) == (True, (5, 4))


def test_a_tangent_is_not_dropped():
    table = torch.ones(ROWS, 4)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward AD"):
        embedding_bag(ids(5, 8), forward_ad.make_dual(table, table))


@every_mode
@pytest.mark.parametrize("options", [{}, {"padding_idx": 3, "scale_grad_by_freq": True}])
def test_a_batch_of_gradients_equals_each_alone(mode, options):
    input, table = ids(40), leaf(ROWS, 4)
    input[[3, 7, 8, 30]] = 3
    options = options | options_for(mode, input)
    inputs = [t for t in (table, options.get("per_sample_weights")) if t is not None]
    result = embedding_bag(input, table, torch.tensor(OFFSETS), **options)
    grads = leaf(3, *result.shape).detach()

    def gradients(grad, **batching):
        return torch.autograd.grad(result, inputs, grad, retain_graph=True, **batching)

    expected = tuple(map(torch.stack, zip(*map(gradients, grads), strict=True)))
    assert_close(gradients(grads, is_grads_batched=True), expected)
    assert_close(torch.vmap(gradients)(grads), expected)


IDS, STARTS = torch.tensor([0, 2, 1]), torch.tensor([0, 2])
BAD_ARGUMENTS = [
    ({"input": IDS + 1}, ValueError, r"input\[1\] .*3"),
    ({"input": -IDS[None], "offsets": None}, ValueError, r"input\[0, 1\] .*-2"),
    ({"input": IDS << 32}, ValueError, r"input\[1\] "),
    ({"input": IDS.float()}, TypeError, "input must .*float32"),
    ({"input": IDS.view(1, 1, 3)}, ValueError, "input must have 1 or 2 axes"),
    ({"input": IDS[None]}, ValueError, "offsets must be None"),
    ({"offsets": None}, ValueError, "offsets must be given"),
    ({"offsets": STARTS[None]}, ValueError, "offsets must be 1-D"),
    ({"offsets": STARTS.float()}, TypeError, "offsets must .*float32"),
    ({"offsets": STARTS + 1}, ValueError, "offsets must run from 0"),
    ({"offsets": STARTS * 2}, ValueError, r"offsets\[1\] .*4"),
    ({"offsets": IDS}, ValueError, r"offsets\[2\] must not be below"),
    ({"offsets": STARTS[:0], "include_last_offset": True}, ValueError, "offsets must .*not empty"),
    ({"weight": torch.zeros(3)}, ValueError, "weight must have 2 axes"),
    ({"mode": "min"}, ValueError, "mode must be"),
    ({"padding_idx": 3}, ValueError, "padding_idx must name one of the 3 rows"),
    ({"padding_idx": -4}, ValueError, "padding_idx must name one of the 3 rows"),
    ({"per_sample_weights": torch.ones(2)}, ValueError, "per_sample_weights must have input's"),
    ({"per_sample_weights": IDS, "mode": "sum"}, TypeError, "per_sample_weights must hold floats"),
    ({"per_sample_weights": torch.ones(3)}, NotImplementedError, "per_sample_weights needs mode"),
]


@pytest.mark.parametrize(("changes", "kind", "message"), BAD_ARGUMENTS)
def test_a_bad_argument_is_named_and_the_table_is_left_alone(changes, kind, message):
    table = torch.ones(3, 2)
    arguments = {"input": IDS, "weight": table, "offsets": STARTS, "max_norm": 0.5} | changes
    with pytest.raises(kind, match=f"^embedding_bag: {message}"):
        embedding_bag(**arguments)
    assert (table == 1).all()
