"""Replaces functions of another package: all of them, or none."""

import importlib
import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from segbin._extras import require

Function: TypeAlias = Callable[..., Any]


def signature_of(function: Function) -> str:
    """The parameters and defaults, as text. The kernels package wraps a function in a module."""
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


class Target(NamedTuple):
    """A function to replace.

    Attributes:
        module: The name of the module that holds it.
        name: Its name there, as in ``Class.method`` for a method.
        replacement: Takes the original function, and returns the one to use instead.
        signatures: The known results of ``signature_of`` for the original. With any other, the
            package is not recognised. None skips the check.
        is_optional: If it is not recognised, skip it and still replace the other targets.
    """

    module: str
    name: str
    replacement: Callable[[Function], Function]
    signatures: Collection[str] | None
    is_optional: bool = False


@dataclass(kw_only=True)
class Patch:
    """Implements ``enable`` and ``disable`` for the module ``segbin.<extra>``."""

    extra: str
    package: str
    targets: Sequence[Target]
    _originals: list[tuple[object, str, Function]] = field(default_factory=list, init=False)

    def apply(self) -> None:
        if self._originals:
            return
        found = []
        for target in self.targets:
            try:
                found.append((target, *self._find(target)))
            except RuntimeError:
                if not target.is_optional:
                    raise
        for target, owner, name, original in found:
            self._originals.append((owner, name, original))
            setattr(owner, name, target.replacement(original))

    def undo(self) -> None:
        while self._originals:
            setattr(*self._originals.pop())

    def _find(self, target: Target) -> tuple[object, str, Function]:
        feature = f"segbin.{self.extra}"
        version = require(self.package, feature, self.extra).__version__
        refusal = f"{feature}: {self.package} {version} is not recognised, so nothing was changed"
        *classes, name = target.name.split(".")
        try:
            owner = reduce(getattr, classes, importlib.import_module(target.module))
            original = getattr(owner, name)
        except (ModuleNotFoundError, AttributeError) as error:
            raise RuntimeError(f"{refusal}: {error}") from error
        if target.signatures and (found := signature_of(original)) not in target.signatures:
            known = " or ".join(target.signatures)
            raise RuntimeError(
                f"{refusal}: {target.module}.{target.name} takes {found}, not {known}"
            )
        return owner, name, original
