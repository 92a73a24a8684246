"""Makes a torch operator of each row of the table."""

from types import SimpleNamespace

from segbin._table import TABLE
from segbin.torch._derivatives import derivatives_of
from segbin.torch._driver import Operator
from segbin.torch._several import SeveralReductions

_CLASSES = {"segment_reduce": SeveralReductions}

OPERATORS = SimpleNamespace(
    **{name: _CLASSES.get(name, Operator)(row, derivatives_of(row)) for name, row in TABLE.items()}
)
"""The functions of ``segbin._core``, called through torch's dispatcher."""

RECORDERS = SimpleNamespace(
    **{name: op.for_plain_tensors() for name, op in vars(OPERATORS).items()}
)
"""The same functions without the dispatcher, for calls that only need a gradient."""
