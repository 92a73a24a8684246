import math
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from bench.key_problems import ByKey
from bench.libraries import Ways, aligned, thread_count
from bench.problems import Array, Bincount, ByteHistogram, ExpSegsum, SegmentSum, numpy_dtype
from bench.task_problems import UFUNCS, Accumulation, Aggregation, OffsetSum, Reduction, Softmax

VERSION = torch.__version__
torch.set_num_threads(thread_count())
torch.set_grad_enabled(False)


def _tensor(array: Array) -> Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(aligned(array).view("int16")).view(torch.bfloat16)
    return torch.from_numpy(aligned(array))


def to_numpy(tensor: Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(numpy_dtype("bfloat16"))
    return tensor.numpy()


def segment_sum(problem: SegmentSum, data_array: Array, id_array: Array) -> Ways:
    data, ids, shape = _tensor(data_array), _tensor(id_array), problem.result_shape
    column = (-1,) + (1,) * (data.ndim - 1)

    def index_add(values: Tensor) -> Tensor:
        return values.new_zeros(shape).index_add_(0, ids, values)

    def scatter_add(values: Tensor) -> Tensor:  # Its parallel path takes int64 ids.
        cells = ids.long().view(column).expand_as(values)
        return values.new_zeros(shape).scatter_add_(0, cells, values)

    def segment_reduce(values: Tensor) -> Tensor:
        offsets = torch.searchsorted(ids, torch.arange(problem.segments + 1))
        return torch.segment_reduce(values, "sum", offsets=offsets, unsafe=True)

    formulas: dict[str, Callable[[Tensor], Tensor]] = {
        "index_add_": index_add,
        "scatter_add_": scatter_add,
    }
    if problem.skew == "sorted" and data.is_floating_point():
        formulas["segment_reduce"] = segment_reduce
    for name, formula in formulas.items():
        if problem.is_16_bit:
            yield f"{name} in float32", lambda f=formula: f(data.float()).to(data.dtype)
        else:
            yield name, lambda f=formula: f(data)
    if problem.is_16_bit:  # It alone accumulates in float32 of its own accord.
        yield "scatter_add_", lambda: scatter_add(data)


def bincount(problem: Bincount, id_array: Array, weight_array: Array | None = None) -> Ways:
    ids, shape, bins = _tensor(id_array), problem.result_shape, problem.bins
    weights = None if weight_array is None else _tensor(weight_array)

    def flat_bincount() -> Tensor:
        size = math.prod(shape)
        cells = ids + torch.arange(0, size, bins, dtype=ids.dtype)[:, None]
        addends = None if weights is None else weights.view(-1)
        return torch.bincount(cells.view(-1), addends, size).view(shape)

    def scatter_add(index: Tensor) -> Tensor:
        addends = torch.ones((), dtype=torch.int32).expand_as(ids) if weights is None else weights
        return addends.new_zeros(shape).scatter_add_(-1, index, addends)

    if problem.binary:
        yield "scatter_", lambda: torch.zeros(shape).scatter_(-1, ids.long(), 1.0)
        return
    if ids.ndim == 1:
        yield "bincount", lambda: torch.bincount(ids, weights, bins)
    else:
        yield "flat bincount", flat_bincount
    yield "scatter_add_", lambda: scatter_add(ids.long())
    if ids.dtype == torch.int32:
        yield "scatter_add_ by int32", lambda: scatter_add(ids)


def exp_segsum(problem: ExpSegsum, array: Array) -> Ways:
    x, shape = _tensor(array), problem.result_shape
    wide = torch.promote_types(x.dtype, torch.float32)

    def down_columns() -> Tensor:
        terms = x.to(wide)[..., :, None].expand(shape).tril(-1)
        return terms.cumsum_(-2).exp_().tril_().to(x.dtype)

    def along_rows() -> Tensor:  # `cumsum` is quickest along the last axis.
        terms = x.to(wide)[..., None, :].expand(shape).triu(1)
        return x.new_empty(shape).copy_(terms.cumsum_(-1).exp_().triu_().mT)

    yield "masked cumsum", down_columns
    yield "masked cumsum, transposed", along_rows


def byte_histogram(problem: ByteHistogram, array: Array, mask_array: Array | None = None) -> Ways:
    data = _tensor(array)
    if mask_array is None:
        yield "bincount", lambda: torch.bincount(data, minlength=256)
    else:
        mask = _tensor(mask_array)
        yield "bincount", lambda: torch.bincount(data, mask.float(), 256)


def reduction(problem: Reduction, data_array: Array, id_array: Array) -> Ways:
    shape, dim, last = problem.value_shape, problem.axes[0], problem.axes[-1]
    data, ids = _tensor(data_array).flatten(dim, last), _tensor(id_array)
    if problem.strides:
        data = torch.empty_strided(data.shape, problem.strides, dtype=data.dtype).copy_(data)
    along = (-1,) + (1,) * len(problem.inner)
    if problem.reduce == "count":
        yield "bincount", lambda: torch.bincount(ids).view(along).expand(shape).contiguous()
        return
    reduce = problem.reduce.removeprefix("arg")
    name, start = {"max": "amax", "min": "amin"}.get(reduce, reduce), UFUNCS[reduce][1]

    def index() -> Tensor:
        spread = ids.flatten(dim, last) if problem.id_shape else ids.view(along)
        return spread.long().expand_as(data)

    def scatter_reduce() -> Tensor:
        result = data.new_full(shape, start)
        return result.scatter_reduce_(dim, index(), data, name, include_self=name != "mean")

    def with_index() -> tuple[Tensor, Tensor]:
        values, length = scatter_reduce(), data.shape[dim]
        is_extreme = data == values.gather(dim, index())
        positions = torch.arange(length).view(along).where(is_extreme, length)
        return values, torch.full(shape, length).scatter_reduce_(dim, index(), positions, "amin")

    def finish(sums: Tensor) -> Tensor:
        if name == "mean":
            sums /= torch.bincount(ids.view(-1), minlength=problem.segments).view(along)
        return sums

    if reduce != problem.reduce:
        yield "scatter_reduce_", lambda: with_index()[1]
    else:
        yield "scatter_reduce_", with_index if problem.with_index else scatter_reduce
    if name == "sum" or (name == "mean" and not problem.id_shape):
        yield "scatter_add_", lambda: finish(data.new_zeros(shape).scatter_add_(dim, index(), data))
    if name in ("sum", "mean") and not problem.id_shape:
        yield (
            "index_add_",
            lambda: finish(data.new_zeros(shape).index_add_(dim, ids.view(-1), data)),
        )


def offset_sum(problem: OffsetSum, data_array: Array, offset_array: Array) -> Ways:
    data, offsets = _tensor(data_array), _tensor(offset_array)
    yield "segment_reduce", lambda: torch.segment_reduce(data, "sum", offsets=offsets, unsafe=True)


def accumulation(problem: Accumulation, data_array: Array, id_array: Array) -> Ways:
    data, ids = _tensor(data_array), _tensor(id_array)
    first, second = (_tensor(problem.new_table()) for _ in range(2))
    yield "index_add_", lambda: first.index_add_(0, ids, data)
    yield "index_put_", lambda: second.index_put_((ids,), data, accumulate=True)


def softmax(problem: Softmax, data_array: Array, id_array: Array) -> Ways:
    data, ids = _tensor(data_array), _tensor(id_array)

    def composed(spread: Callable[[Tensor], Tensor]) -> Tensor:
        peaks = data.new_full((problem.segments,), -math.inf).scatter_reduce_(0, ids, data, "amax")
        powers = (data - spread(peaks)).exp_()
        return powers.div_(spread(torch.zeros_like(peaks).scatter_add_(0, ids, powers)))

    yield "scatter and gather", lambda: composed(lambda table: table.gather(0, ids))
    yield "scatter and index_select", lambda: composed(lambda table: table.index_select(0, ids))


def aggregation(problem: Aggregation, stored: Array, edge_index: Array, weight: Array) -> Ways:
    warnings.filterwarnings("ignore", "Sparse")
    x, size = _tensor(stored).T if problem.transposed else _tensor(stored), problem.shape[:1] * 2
    wide = torch.sparse_coo_tensor(_tensor(edge_index[::-1]), _tensor(weight), size).to_sparse_csr()
    indices = wide.crow_indices().int(), wide.col_indices().int()
    narrow = torch.sparse_csr_tensor(*indices, wide.values(), size)
    for name, matrix in {"CSR": wide, "CSR of int32": narrow}.items():
        yield name, lambda m=matrix: m @ x
        if problem.transposed:
            yield f"{name}, after a copy", lambda m=matrix: m @ x.contiguous()
        if x.shape[1] == 1:
            yield f"{name}, by a vector", lambda m=matrix: m.mv(x.view(-1)).view(-1, 1)


def by_key(problem: ByKey, keys: Array, values: Array) -> Ways:
    voxels, points = _tensor(keys), _tensor(values)

    def means(flat: Tensor) -> Tensor:
        _, ids, counts = torch.unique(flat, return_inverse=True, return_counts=True)
        return points.new_zeros(len(counts), 3).index_add_(0, ids, points) / counts[:, None]

    if problem.is_cloud:  # `unique` of whole rows is many times slower.
        yield "unique", lambda: means(voxels[:, 0] << 42 | voxels[:, 1] << 21 | voxels[:, 2])
