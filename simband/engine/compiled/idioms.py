"""Spell idioms that numba lacks in ways that it has, and that mean the same.

This works on the function's source, and only if that still is the source of its code.
"""

import ast
import contextlib
import dis
import functools
import linecache
from types import CodeType, FunctionType
from typing import Any

from simband.core.reflection import code_blocks, steps_of

_CONSUMERS = ("min", "max", "sum", "list", "sorted")


def _first_least(items: Any, keys: Any) -> Any:
    best = 0
    for at in range(len(keys)):
        best = at if keys[at] < keys[best] else best
    return items[best]


def _first_greatest(items: Any, keys: Any) -> Any:
    best = 0
    for at in range(len(keys)):
        best = at if keys[at] > keys[best] else best
    return items[best]


_BY_KEY = {"min": _first_least, "max": _first_greatest}


class _Respelling(ast.NodeTransformer):
    def visit_With(self, node: ast.With) -> Any:
        """``with np.errstate(...)`` that only silences warnings, of which there are none here."""
        self.generic_visit(node)
        opened = [ast.unparse(item) for item in node.items]
        is_quiet = all(".errstate(" in text and "'ignore'" in text for text in opened)
        return node.body if is_quiet and "'raise'" not in str(opened) else node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        if len(node.args) != 1:
            return node
        (items,) = node.args
        # `any` and `all` stop early, which shows only if their items make calls.
        is_used_up = name in _CONSUMERS or (name in ("any", "all") and not _makes_calls(items))
        if isinstance(items, ast.GeneratorExp) and is_used_up:
            node.args = [
                items := ast.copy_location(ast.ListComp(items.elt, items.generators), items)
            ]
        if (
            name in _BY_KEY
            and [each.arg for each in node.keywords] == ["key"]
            and not _makes_calls(items)
        ):
            key, every = node.keywords[0].value, ast.unparse(items)
            if isinstance(key, ast.Lambda):
                keys = f"[{ast.unparse(key.body)} for {ast.unparse(key.args)} in {every}]"
            else:
                keys = f"[{ast.unparse(key)}(item_) for item_ in {every}]"
            new = ast.parse(f"{_BY_KEY[name].__name__}(list({every}), {keys})", mode="eval").body
            for part in ast.walk(new):
                ast.copy_location(part, node)
            return new
        return node


def _makes_calls(node: ast.AST) -> bool:
    calls = [ast.unparse(each.func) for each in ast.walk(node) if isinstance(each, ast.Call)]
    return not {*calls} <= {"range", "len"}


def respelled(function: FunctionType) -> FunctionType:
    code, own = _respelled(function.__code__, function.__code__.co_filename), function.__globals__
    if code is None or own.keys() & {*_CONSUMERS, "any", "all"}:
        return function
    scope = own | {helper.__name__: helper for helper in _BY_KEY.values()}
    copy = FunctionType(code, scope, function.__name__, function.__defaults__, function.__closure__)
    copy.__module__, copy.__kwdefaults__ = function.__module__, function.__kwdefaults__
    return copy


@functools.lru_cache(maxsize=1024)
def _respelled(code: CodeType, file: str) -> CodeType | None:
    names = {name for block in code_blocks(code) for name in block.co_names}
    if not names & {*_CONSUMERS, "any", "all", "errstate"}:
        return None

    def found_in(tree: ast.Module) -> CodeType:
        module = compile(tree, file, "exec", dont_inherit=True)
        place = code.co_name, code.co_firstlineno
        return next(
            each for each in code_blocks(module) if (each.co_name, each.co_firstlineno) == place
        )

    linecache.checkcache(file)
    with contextlib.suppress(SyntaxError, ValueError, StopIteration):
        tree = ast.parse("".join(linecache.getlines(file)))
        if _meaning(found_in(tree)) == _meaning(code):
            new = found_in(_Respelling().visit(tree))
            if _meaning(new) != _meaning(code) and new.co_freevars == code.co_freevars:
                return new
    return None


def _meaning(code: CodeType) -> list[object]:
    """Its steps, less what depends on whether it was compiled in a file or in a notebook's cell."""
    return [
        (step.opname.replace("METHOD", "ATTR"), None if _is_incidental(step) else repr(step.argval))
        for step in steps_of(code)
        if step.opname != "PUSH_NULL"
    ]


def _is_incidental(step: dis.Instruction) -> bool:
    return step.opcode in dis.hasjrel or isinstance(step.argval, CodeType)
