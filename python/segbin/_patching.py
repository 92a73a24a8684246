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
    """The parameters and their defaults. The kernels package wraps a function in a module."""
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


class Target(NamedTuple):
    """A function to replace.

    Attributes:
        name: Its name in ``module``, as in ``Class.method`` for a method.
        replacement: Takes the original, and gives what stands in for it.
        signatures: ``signature_of`` must give one of them, or else the package is not recognised.
            None suits a replacement that only passes its arguments on.
        is_optional: Whether to leave it alone where it is not recognised, and replace the others.
    """

    module: str
    name: str
    replacement: Callable[[Function], Function]
    signatures: Collection[str] | None
    is_optional: bool = False


@dataclass(kw_only=True)
class Patch:
    """What ``enable`` and ``disable`` of ``segbin.<extra>`` do."""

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
