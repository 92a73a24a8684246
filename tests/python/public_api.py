"""Describes what users of the package may rely on. After a deliberate change, run:

.venv/bin/python tests/python/public_api.py > tests/python/public_api.txt
"""

import argparse
import importlib
import inspect
import pkgutil

import torch

import segbin
from segbin._cli.arguments import parser
from segbin.cann_bench._launcher import parser as launcher

SUBMODULES = [m.name for m in pkgutil.iter_modules(segbin.__path__) if not m.name.startswith("_")]
MODULES = [segbin, *(importlib.import_module(f"segbin.{name}") for name in SUBMODULES)]


def signature(function):
    """The parameters and their defaults, whose spelling does not vary with Python's version."""
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def describe(name, value):
    if inspect.isfunction(value):
        return name + signature(value)
    if inspect.ismodule(value):
        return f"{name}: {', '.join(describe(n, getattr(value, n)) for n in value.__all__)}"
    if not inspect.isclass(value):
        return name
    if issubclass(value, torch.nn.Module):
        # Its parameters are those of its base's installed release.
        return f"{name}: a subclass of {value.__base__.__name__}"
    if fields := inspect.get_annotations(value):
        return f"{name}: {', '.join(fields)}"
    members = sorted(member for member in vars(value) if not member.startswith("_"))
    return f"{name}{signature(value)}: {', '.join(members)}"


def python_names():
    for module in MODULES:
        yield module.__name__
        for name in getattr(module, "__all__", []):
            yield f"    {describe(name, getattr(module, name))}"


def torch_operators():
    """Also the private ones, because exported programs call them."""
    yield "torch.ops.segbin"
    for name in sorted(torch.ops.segbin):
        yield f"    {getattr(torch.ops.segbin, name).default._schema}".replace("segbin::", "")


def describe_argument(action):
    words = [*action.option_strings] or [action.metavar]
    if action.option_strings and action.nargs != 0:
        words.append("|".join(action.choices or ["VALUE"]))
    if action.default not in (None, argparse.SUPPRESS) and action.nargs != 0:
        words.append(f"(default {action.default})")
    return " ".join(words) if action.required else f"[{' '.join(words)}]"


def command_line(command):
    yield f"$ {command.prog}"
    for action in command._actions:
        if isinstance(action.choices, dict):
            for subcommand in action.choices.values():
                yield from command_line(subcommand)
        elif action.dest != "help":
            yield f"    {describe_argument(action)}"


def lines():
    return [*python_names(), *torch_operators(), *command_line(launcher()), *command_line(parser())]


if __name__ == "__main__":
    print(*lines(), sep="\n")
