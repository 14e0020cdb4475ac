"""What a function's code refers to, and whose code it is."""

import builtins
import dis
import functools
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from simband.core.part import own_packages

_STANDARD = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib")})


@functools.cache
def is_installed(file: str) -> bool:
    """Whether a file is Python's own or was put there by an installer, in whatever folder."""
    path = Path(file)
    if file.startswith((*_STANDARD, "<frozen")) or {"site-packages", "dist-packages"} & {
        *path.parts
    }:
        return True
    return any(
        path.relative_to(folder).as_posix() in _installed_in(folder) for folder in path.parents
    )


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    records = [each.read_text(encoding="utf-8") for each in folder.glob("*.dist-info/RECORD")]
    return {line.partition(",")[0] for record in records for line in record.splitlines()}


def code_blocks(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the comprehensions and functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_blocks(constant)


def steps_of(code: CodeType) -> list[dis.Instruction]:
    steps = (step for block in code_blocks(code) for step in dis.get_instructions(block))
    return [step for step in steps if step.opname != "EXTENDED_ARG"]


@functools.lru_cache(maxsize=4096)
def _dotted_names(code: CodeType) -> list[list[str]]:
    names: list[list[str]] = []
    is_open = False
    for step in steps_of(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            names.append([step.argval])
            is_open = True
        elif is_open := is_open and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            names[-1].append(step.argval)
    return names


def globals_of(function: FunctionType) -> dict[str, object]:
    """The globals and builtins that it reads. ``a.b.c`` is followed as far as modules go."""
    found = {}
    for first, *rest in _dotted_names(function.__code__):
        scope = function.__globals__ if first in function.__globals__ else vars(builtins)
        if first in scope:
            name, value = first, scope[first]
            while rest and isinstance(value, ModuleType) and hasattr(value, rest[0]):
                name, value = f"{name}.{rest[0]}", getattr(value, rest.pop(0))
            found[name] = value
    return found


def is_users(module: ModuleType) -> bool:
    """Whether a module may be edited: it is not installed, or its package defines parts."""
    package = module.__name__.partition(".")[0]
    if package == "simband":
        return module.__name__.startswith("simband.scenarios")
    own = vars(module) if vars(module).get("__file__") else vars(sys.modules.get(package, module))
    file = own.get("__file__")
    if package in sys.stdlib_module_names and (not file or is_installed(file)):
        return False
    if package in own_packages or package == "__main__":
        return True
    return not is_installed(file or next(iter(own.get("__path__", ())), "") + "/__init__.py")
