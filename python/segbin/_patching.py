"""Replaces a function of another package, in all of its modules or in none."""

import importlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, TypeAlias

from segbin._extras import require

Function: TypeAlias = Callable[..., Any]


def signature_of(function: Function) -> str:
    """The parameters and their defaults. The kernels package wraps a function in a module."""
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


@dataclass(kw_only=True)
class Patch:
    """What ``enable`` and ``disable`` of ``segbin.<extra>`` do.

    Attributes:
        modules: Each holds ``function`` under that name.
        signature: What ``signature_of`` must give for it, or else the package is not recognised.
        replacement: Takes the original, and gives what stands in for it.
    """

    extra: str
    package: str
    modules: Sequence[str]
    function: str
    signature: str
    replacement: Callable[[Function], Function]
    _originals: dict[ModuleType, Function] = field(default_factory=dict, init=False)

    def apply(self) -> None:
        if self._originals:
            return
        self._originals.update([self._find(name) for name in self.modules])
        for module, original in self._originals.items():
            setattr(module, self.function, self.replacement(original))

    def undo(self) -> None:
        while self._originals:
            module, original = self._originals.popitem()
            setattr(module, self.function, original)

    def _find(self, name: str) -> tuple[ModuleType, Function]:
        feature = f"segbin.{self.extra}"
        version = require(self.package, feature, self.extra).__version__
        refusal = f"{feature}: {self.package} {version} is not recognised, so nothing was changed"
        try:
            module = importlib.import_module(name)
            original = getattr(module, self.function)
        except (ModuleNotFoundError, AttributeError) as error:
            raise RuntimeError(f"{refusal}: {error}") from error
        if (found := signature_of(original)) != self.signature:
            problem = f"{name}.{self.function} takes {found}, not {self.signature}"
            raise RuntimeError(f"{refusal}: {problem}")
        return module, original
