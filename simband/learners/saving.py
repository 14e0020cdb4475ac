"""A learner's state in a JSON file."""

import functools
import hashlib
import importlib
import json
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from simband.core.encoding import Decoder, Encoder, name_of
from simband.core.part import Part, is_built_in
from simband.core.problem import Problem

#: Raise this when `encoding` or a learner's attributes change, so that older releases refuse.
FORMAT = 1
KIND = "simband learner"
_DOMAINS = ("simband.nature.domains", "simband.nature.routes")


class _UnknownClass(ValueError):
    pass


def save(learner: Part, path: str | os.PathLike[str]) -> None:
    state = Encoder().encode(learner, type(learner).__name__)
    head = {"kind": KIND, "format": FORMAT, "checksum": _checksum(state)}
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(_text(head | {"learner": state}))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str], classes: Iterable[type]) -> object:
    state, decoder = _read(path), Decoder(functools.partial(_class_named, list(classes)))
    try:
        return decoder.decode(state)
    except _UnknownClass as unknown:
        raise ValueError(
            f"{path} holds a {unknown}, which is not known here; define or import that class, "
            "and pass it in classes=[...]"
        ) from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from error


def _read(path: str | os.PathLike[str]) -> Any:
    try:
        whole = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a saved learner: {error}") from None
    if not isinstance(whole, dict) or whole.get("kind") != KIND:
        raise ValueError(f"{path} is not a saved learner")
    if isinstance(number := whole.get("format"), int) and number > FORMAT:
        raise ValueError(
            f"{path} has format {number}, but this simband reads up to {FORMAT}; upgrade simband"
        )
    if not isinstance(number, int) or whole.get("checksum") != _checksum(whole.get("learner")):
        raise ValueError(f"{path} is damaged: it is not as it was saved")
    return whole["learner"]


def _text(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _checksum(state: object) -> str:
    return hashlib.sha256(_text(state).encode()).hexdigest()


def _class_named(passed: list[type], name: str) -> type:
    """One of simband's learners, their pieces or the domains, or else one that the user offers."""
    module, _, own_name = name.partition(":")
    if module in _DOMAINS:
        importlib.import_module(module)
    if module.startswith("simband.") and module in sys.modules:
        found = getattr(sys.modules[module], own_name, None)  # which follows a class that has moved
        home = getattr(found, "__module__", "")
        is_allowed = home.startswith("simband.learners.") or home in _DOMAINS or found is Problem
        if is_allowed and isinstance(found, type):
            return found
    defined = [each for each in _subclasses(Part) if not is_built_in(each)]
    listed = getattr(sys.modules.get(module), "__dict__", {}).get(own_name)
    if isinstance(listed, type) and vars(listed).get("_compilable") and not is_built_in(listed):
        defined.append(listed)
    # The latest definition wins. A class that is passed may have been in another module before.
    matches = [each for each in defined if name_of(each) == name]
    matches += [each for each in passed if each.__qualname__ == own_name]
    matches += [each for each in passed if name_of(each) == name]
    if not matches:
        raise _UnknownClass(f"{own_name} from {module}")
    return matches[-1]


def _subclasses(cls: type[Part]) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
