"""Keep a public name where the manual shows it, though its code lives in a higher package."""

import importlib
from collections.abc import Callable


def lazily(package: str, homes: dict[str, list[str]]) -> Callable[[str], object]:
    """A module's ``__getattr__``, which imports a name from its home when it is first used."""

    def find(name: str) -> object:
        for home, names in homes.items():
            if name in names:
                return getattr(importlib.import_module(f"simband.{home}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
