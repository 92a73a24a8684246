"""Makes a torch operator of each row of the table."""

from types import SimpleNamespace

from segbin._table import TABLE
from segbin.torch._derivatives import derivatives_of
from segbin.torch._driver import Operator

OPERATORS = SimpleNamespace(
    **{name: Operator(row, derivatives_of(row)) for name, row in TABLE.items()}
)
"""The counterpart of ``segbin._core``."""
