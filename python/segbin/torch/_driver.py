"""Makes a torch operator of a row of the table."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any

import torch

from segbin import _core
from segbin._groupings import Graph
from segbin._shapes import Arguments
from segbin._table import INDEXED, Parameter, Row
from segbin._torch_internals import AUTOGRAD
from segbin.torch import _autograd, _released
from segbin.torch._autograd import DerivativesFor
from segbin.torch._fake import fake_results, require_all_meta_or_none
from segbin.torch._fitting import fit
from segbin.torch._recording import Recorder
from segbin.torch._schema import LIBRARY, NOT_CAPTURED, TAGS, Schema
from segbin.torch._vmap import call_for_each_sample, call_once

_ACCUMULATE = (Parameter("accumulate", "flag", False),)


class Operator:
    """Registers a row in ``torch.ops.segbin``. It is called like the row's function in ``_core``.

    A schema fixes the number of results, so the operator returns an empty tensor for each result
    that a call lacks, as torch's own do. A reduction that picks an element, such as a maximum,
    always returns its index too, because its derivatives need it.
    """

    def __init__(self, row: Row, derivatives: DerivativesFor, kernel: Any = None) -> None:
        self._row = row
        self._derivatives = derivatives
        self._kernel = kernel or getattr(_core, row.name)
        self._schema = Schema(row)
        self._names = [parameter.name for parameter in row.parameters]
        # torch 2.6 cannot trace the making of an `Arguments`, but can that of a named tuple.
        self._traceable: Any = namedtuple("Values", self._names)  # type: ignore[misc]
        self._arrays_at = [i for i, p in enumerate(row.parameters) if p.holds_arrays]
        self._flag_at = self._names.index("return_index") if "return_index" in self._names else None
        self._no_destination = row.no_destination
        self._tags = TAGS + NOT_CAPTURED if row.may_synchronise else TAGS
        self._recorder = AUTOGRAD and Recorder(row, self._kernel, derivatives)

        start, with_edges = (
            released.get(row.name) for released in (_released.STARTS_OF_ROWS, _released.WITH_EDGES)
        )
        name = f"{row.name}_v2" if start or with_edges else row.name
        self._whole_ops = self._register(name, self._schema.declarations)
        self._released_ops = start and self._register(row.name, start)
        self._released_length = start.count(",") + 1 if start else 0
        if with_edges:
            self._register_with_edges(with_edges)

    def __call__(self, *given: Any) -> Any:
        row = self._row
        values = fit(row.name, row.parameters, given)
        out = given[len(values)] if row.takes_out else None
        accumulate = row.accumulates and fit(row.name, _ACCUMULATE, given[-1:])[0]
        if out is None and not accumulate:
            return self._results(values)
        if not isinstance(out, torch.Tensor):
            _autograd.refuse_derivatives(row.name, values)
            return self._kernel(*given)
        if self._flag_at is None or not values[self._flag_at]:
            self._write(out, accumulate, self._schema.items(values))
            return out
        index = self._results(values)[1]
        values[self._flag_at] = False
        self._write(out, accumulate, self._schema.items(values))
        return out, index

    def for_plain_tensors(self) -> Callable[..., Any]:
        """A much faster equivalent, for calls that need a gradient but not torch's dispatcher."""
        return self._recorder.function(self) if self._recorder else self

    def _results(self, values: list[Any]) -> Any:
        if not torch.compiler.is_dynamo_compiling():
            needs = _core.torch_needs(tuple([values[i] for i in self._arrays_at]))
            if needs == _core.NEEDS_GRADIENT and self._recorder and self._recorder.takes(values):
                return self._recorder.record(values)
            _autograd.refuse_lost_tangents(self._row.name, values)
        return self._as_core_gives(self._dispatch(self._schema.items(values)), values)

    def _as_core_gives(self, results: Any, values: list[Any]) -> Any:
        if self._flag_at is not None:
            return results if values[self._flag_at] else results[0]
        if len(self._row.results) == 1:
            return results
        arguments = self._traceable(*values)
        return [
            results[i] if result.is_given(arguments) else None
            for i, result in enumerate(self._row.results)
        ]

    def _ops_for(self, items: list[Any]) -> tuple[Any, list[Any]]:
        """Uses the released schema where it is enough, so that traced graphs do not change."""
        if self._released_ops and self._schema.fits_start(items, self._released_length):
            return self._released_ops, items[: self._released_length]
        return self._whole_ops, items

    def _dispatch(self, items: list[Any]) -> Any:
        ops, items = self._ops_for(items)
        return ops[0](*items)

    def _write(self, out: torch.Tensor, accumulate: bool, items: list[Any]) -> None:
        _autograd.refuse_lost_writes(self._row.name, (out, *items))
        ops, items = self._ops_for(items)
        ops[1](out, accumulate, *items)

    def _bind(self, values: Sequence[Any]) -> Arguments:
        arguments = dict(zip(self._names, values, strict=True))
        if self._row.reduce:
            arguments["reduce"] = self._row.reduce
        return Arguments(**arguments)

    def _bind_items(self, items: Sequence[Any]) -> Arguments:
        return self._bind(self._schema.values(items))

    def _named(self, items: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self._schema.names, self._schema.complete(items), strict=True))

    def _define(self, name: str, declarations: str, *, writes: bool) -> Any:
        if writes:
            # Writing needs its own operator, as accumulating rounds differently from `out += ...`.
            name = f"_{name}_out"
            schema = f"(Tensor(a!) out, bool accumulate, {declarations}) -> ()"
        else:
            schema = f"({declarations}) -> ({', '.join(['Tensor'] * len(self._row.results))})"
        LIBRARY.define(name + schema, tags=self._tags)
        return getattr(torch.ops.segbin, name).default

    def _register(self, name: str, declarations: str) -> tuple[Any, Any]:
        """Gives the operator, and the one that writes to ``out`` if the row takes that."""
        op = self._define(name, declarations, writes=False)
        _implement(op, self._run, self._run_fake)
        _autograd.register(op, self._derivatives, self._bind_items, self._schema.names)
        torch.library.register_vmap(op, self._run_vmap, lib=LIBRARY)
        if not self._row.takes_out:
            return op, None
        out_op = self._define(name, declarations, writes=True)
        _implement(out_op, self._run_out, self._run_out_fake)
        _autograd.register_refusal(out_op, self._row.name)
        return op, out_op

    def _register_with_edges(self, declarations: str) -> None:
        at: Any = self._schema.graph_at

        def items_for(*given: Any) -> list[Any]:
            graph = Graph(given[at], (given[at + 1], given[at + 2]))
            return self._schema.items([*given[:at], graph, *given[at + 3 :]])

        def forward(*given: Any) -> Any:
            return self._dispatch(items_for(*given))

        def forward_out(out: torch.Tensor, accumulate: bool, *given: Any) -> None:
            self._write(out, accumulate, items_for(*given))

        for writes, kernel in (False, forward), (True, forward_out):
            op = self._define(self._row.name, declarations, writes=writes)
            for key in "CompositeImplicitAutograd", "FuncTorchBatchedDecomposition":
                LIBRARY.impl(op, kernel, key)

    def _compute(self, values: list[Any]) -> Any:
        """Gives one result, or a tuple with None for each that the call lacks."""
        if (at := self._flag_at) is None:
            return self._kernel(*values, *self._no_destination)
        if values[at] or (self._row.reduce or values[self._names.index("reduce")]) in INDEXED:
            return self._kernel(*values[:at], True, *values[at + 1 :], *self._no_destination)
        return self._kernel(*values, *self._no_destination), None

    def _without_none(self, results: Sequence[Any]) -> tuple[torch.Tensor, ...]:
        first = results[0]
        if self._flag_at is not None and results[1] is None:
            return first, first.new_empty((0, *first.shape[1:]), dtype=torch.int64)
        return tuple(first.new_empty(0) if result is None else result for result in results)

    def _run(self, *items: Any) -> Any:
        results = self._compute(self._schema.values(items))
        return results if len(self._row.results) == 1 else self._without_none(results)

    def _run_fake(self, *items: Any) -> Any:
        require_all_meta_or_none(self._row.name, self._named(items))
        if len(self._row.results) > 1:
            return self._without_none(
                fake_results(self._row, self._bind_items(items), self._compute)
            )
        return fake_results(self._row, self._bind_items(items), lambda v: [self._compute(v)])[0]

    def _run_out(self, out: torch.Tensor, accumulate: bool, *items: Any) -> None:
        self._kernel(*self._schema.values(items), *(out, accumulate)[: len(self._no_destination)])

    def _run_out_fake(self, out: torch.Tensor, accumulate: bool, *items: Any) -> None:
        require_all_meta_or_none(self._row.name, self._named(items) | {"out": out})

    def _run_vmap(self, info: Any, axes: Sequence[int | None], *items: Any) -> tuple[Any, Any]:
        named = self._named(items)
        batches = {
            name: named[name].movedim(axis, 0)
            for name, axis in zip(named, axes, strict=False)
            if isinstance(axis, int)
        }

        def call(changes: dict[str, Any]) -> Any:
            return self._dispatch([*(named | changes).values()])

        once = call_once(self._row, self._bind_items(items), batches, info.batch_size)
        if once is None:
            return call_for_each_sample(call, named, batches, info.batch_size), 0
        changes, axis = once
        results = call(changes)
        if self._flag_at is None or self._row.results[1].is_given(self._bind_items(items)):
            return results, axis
        sample = [size for i, size in enumerate(results[0].shape) if i != axis]
        return (results[0], results[1].new_empty((0, *sample[1:]))), (axis, None)


def _implement(op: Any, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
    # For every device, so that an unsupported one gets segbin's error and not the dispatcher's.
    LIBRARY.impl(op, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(op, fake, lib=LIBRARY)
