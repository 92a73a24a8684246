"""How the parameters of a row appear to torch's dispatcher, which knows no groupings.

A call has a *value* for each parameter of the row, and an *item* for each of the schema. They
differ only in that a ``Segments`` or a ``Graph`` is one value, and an item for each of its arrays.
"""

from collections.abc import Sequence
from typing import Any

import torch

from segbin._groupings import Graph, Segments, shared_with_torch
from segbin._table import REQUIRED, Parameter, Row

LIBRARY = torch.library.Library("segbin", "DEF")
TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout)
"""Any strides give the same bits, so a compiler is free to choose them."""
NOT_CAPTURED = (torch.Tag.cudagraph_unsafe,) if hasattr(torch.Tag, "cudagraph_unsafe") else ()
"""Keeps an operator out of the CUDA graphs that torch.compile makes. torch 2.6 lacks it."""

# torch 2.6 lacks the first. Outside Dynamo, its `is_compiling` is true only in an export.
_is_exporting = getattr(torch.compiler, "is_exporting", torch.compiler.is_compiling)

_TYPES = {
    "array": "Tensor",
    "size": "SymInt",
    "integer": "int",
    "flag": "bool",
    "scalar": "Scalar",
    "dtype": "ScalarType",
    "shape": "SymInt[]",
    "reduce": "str",
    "out_of_range": "str",
}
_GRAPH_ARRAYS = (
    *(f"by_{end}_{part}" for end in ("source", "target") for part in ("offsets", "order", "ends")),
    "edge_index",
)
_SEGMENTS_ARRAYS = ("offsets", "order")  # These go last. Its ids go in `segment_ids`.


def _items_of(parameter: Parameter) -> list[tuple[str, str, Any]]:
    """The type, name and default of each item of the schema that a parameter becomes."""
    name, default = parameter.name, parameter.default
    match parameter.kind:
        case "graph":
            return [("Tensor", array, REQUIRED) for array in _GRAPH_ARRAYS]
        case "segment_ids":
            return [("Tensor?", name, REQUIRED)]
        case "axis":
            return [("int[]", name, [default])]
        case kind:
            return [(_TYPES[kind] + "?" * (default is None), name, default)]


def _declaration(type: str, name: str, default: Any) -> str:
    written = repr(default).replace("'", '"')
    return f"{type} {name}" if default is REQUIRED else f"{type} {name}={written}"


def as_tensors(grouping: Segments | Graph) -> Sequence[Any]:
    """The grouping's arrays as tensors, without a copy."""
    if grouping._checked is None or grouping._is_on_gpu:
        return grouping._arrays
    if torch.compiler.is_dynamo_compiling():
        if grouping._tensors is not None:
            return grouping._tensors
    elif _is_exporting():
        # An exported program would copy what `from_numpy` gave in every call.
        return grouping._tensors or shared_with_torch(grouping._arrays)
    # Active modes see `from_numpy`, which a fake tensor mode needs in order to convert these.
    return [array if array is None else torch.from_numpy(array) for array in grouping._arrays]


class Schema:
    def __init__(self, row: Row) -> None:
        items = [item for parameter in row.parameters for item in _items_of(parameter)]
        kinds = [parameter.kind for parameter in row.parameters]
        self.graph_at = kinds.index("graph") if "graph" in kinds else None
        self._ids_at = kinds.index("segment_ids") if "segment_ids" in kinds else None
        if self._ids_at is not None:
            items += [("Tensor?", array, None) for array in _SEGMENTS_ARRAYS]
        self.names = [name for _, name, _ in items]
        self.defaults = [default for _, _, default in items]
        self.declarations = ", ".join(_declaration(*item) for item in items)

    def complete(self, items: Sequence[Any]) -> list[Any]:
        """The dispatcher leaves out the last items where they have their defaults."""
        return [*items, *self.defaults[len(items) :]]

    def fits_start(self, items: Sequence[Any], length: int) -> bool:
        """Whether a released schema of ``length`` items suffices. Those need ``num_segments``."""
        for i in range(length, len(items)):
            default = self.defaults[i]
            if items[i] is not None if default is None else items[i] != default:
                return False
        return self._ids_at is None or items[self._ids_at + 1] is not None

    def items(self, values: Sequence[Any]) -> list[Any]:
        if (at := self.graph_at) is not None:
            return [*values[:at], *as_tensors(values[at]), *values[at + 1 :]]
        if (at := self._ids_at) is None:
            return list(values)
        if not isinstance(values[at], Segments):
            return [*values, None, None]
        offsets, ids, order = as_tensors(values[at])
        return [*values[:at], ids, *values[at + 1 :], offsets, order]

    def values(self, items: Sequence[Any]) -> list[Any]:
        values = self.complete(items)
        if (at := self.graph_at) is not None:
            arrays = slice(at, at + len(_GRAPH_ARRAYS))
            values[arrays] = [Graph._of(tuple(values[arrays]))]
        elif (at := self._ids_at) is not None:
            *values, offsets, order = values
            if offsets is not None:
                values[at] = Segments._of((offsets, values[at], order))
        return values
