"""Refuse what numba would compile into something other than it means in Python."""

import inspect
import operator
from types import FunctionType
from typing import Any

from numba import types
from numba.core import ir
from numba.core.typeconv import Conversion

from simband.core.reflection import code_blocks, steps_of
from simband.engine.compiled.faithful import scalars
from simband.engine.compiled.refusals import refuse
from simband.engine.compiled.structs import owner_of

_INSTRUCTIONS = {
    "PUSH_EXC_INFO": ("try and with are not compiled", "test with an if instead"),
    "IMPORT_NAME": ("an import inside a method is not compiled", "move it to the top of the file"),
    "STORE_GLOBAL": ("a global is changed", "keep it in an attribute"),
    "DELETE_ATTR": ("an attribute is deleted", "set it to None"),
}
#: Attributes, by their behaviour's key and name, that were found to need floats.
wanted_floats: set[tuple[str, str]] = set()


def check_code(function: FunctionType) -> None:
    for block in code_blocks(function.__code__):
        if block.co_flags & inspect.CO_GENERATOR:
            place = ir.Loc(block.co_filename, block.co_firstlineno)
            refuse("this generator is not compiled", "use a list comprehension, in [ ]", place)
    for step in steps_of(function.__code__):
        if step.opname in _INSTRUCTIONS:
            line = step.positions and step.positions.lineno or function.__code__.co_firstlineno
            refuse(*_INSTRUCTIONS[step.opname], ir.Loc(function.__code__.co_filename, line))


def _statements(state: Any, *kinds: type) -> list[Any]:
    return [each for block in state.func_ir.blocks.values() for each in block.find_insts(kinds)]


def _is_narrowed(state: Any, value: Any, place: Any) -> bool:
    """Whether storing would change the value: numba stores 0.5 in a whole number as 0."""
    if isinstance(value, types.Optional) and not isinstance(place, types.Optional):
        value = value.type  # the store raises if there is none
    conversion = state.typingctx.can_convert(types.unliteral(value), place)
    return conversion is None or conversion > Conversion.safe


def check_attributes(state: Any) -> None:
    for store in _statements(state, ir.SetAttr):
        if not (owner := owner_of(state.typemap[store.target.name])):
            continue
        name, new = store.attr, state.typemap[store.value.name]
        if name in owner.behaviour.properties:
            refuse(f"the property '{name}' is set", "call a method instead", store.loc)
        if name not in owner.behaviour.reassigned:
            refuse(
                f"'{name}' is set from outside", "set it in a method of its own class", store.loc
            )
        if _is_narrowed(state, new, old := owner.own_fields[name]):
            if (getattr(old, "dtype", old), getattr(new, "dtype", new)) == (
                types.int64,
                types.float64,
            ):
                wanted_floats.add((owner.key_of_behaviour, name))
            problem = f"'{name}' starts as {old} and later holds {types.unliteral(new)}"
            refuse(problem, "start it as the kind of value that it will hold", store.loc)


def check_types(state: Any) -> None:
    for step in _statements(state, ir.Assign):
        if isinstance(step.value, ir.Expr) and step.value.op in (
            "cast",
            "phi",
        ):  # where values meet
            sources = {types.unliteral(state.typemap[each.name]) for each in step.value.list_vars()}
            result = (
                state.return_type if step.value.op == "cast" else state.typemap[step.target.name]
            )
            if types.boolean in sources and isinstance(result, types.Number):
                refuse(
                    "a value is sometimes True or False, and sometimes a number",
                    "use int()",
                    step.loc,
                )
    for step in _statements(state, ir.Assign):
        kind = state.typemap[step.target.name]
        inner = kind.dtype if isinstance(kind, types.Array | types.List) else kind
        if isinstance(inner, types.Number) and types.unliteral(inner) not in (
            types.int64,
            types.float64,
        ):
            refuse(
                f"numpy and numba compute with {inner} differently", "use int and float", step.loc
            )
        if isinstance(kind, types.Set):
            refuse(
                "a compiled set has another order",
                "use a list, or an array of True and False",
                step.loc,
            )
    for store in _statements(state, ir.SetItem):
        target, new = state.typemap[store.target.name], state.typemap[store.value.name]
        is_item = not isinstance(state.typemap[store.index.name], types.SliceType)
        holds = (
            target.value_type
            if isinstance(target, types.DictType)
            else getattr(target, "dtype", None)
        )
        if (
            isinstance(target, types.List | types.DictType)
            and is_item
            and _is_narrowed(state, new, holds)
        ):
            refuse(
                f"a list or dict of {holds} is given {new}",
                "start it with floats, such as 0.0",
                store.loc,
            )


def guard_arithmetic(state: Any) -> None:
    """Make whole numbers raise where they would wrap, and refuse what is ambiguous for booleans."""
    for step in _statements(state, ir.Assign):
        expression = step.value
        if not isinstance(expression, ir.Expr) or expression.op not in (
            "unary",
            "binop",
            "inplace_binop",
        ):
            continue
        kinds = [state.typemap[each.name] for each in expression.list_vars()]
        kinds = [kind.type if isinstance(kind, types.Optional) else kind for kind in kinds]
        name = "immutable_fn" if expression.op == "inplace_binop" else "fn"
        function = getattr(expression, name)
        if (
            all(isinstance(kind, types.Boolean) for kind in kinds)
            and function in _UNLIKE_ON_BOOLEANS
        ):
            refuse(
                "True and False add up and invert differently in Python and numpy",
                "use int(), or not",
                step.loc,
            )
        if function in scalars.CHECKED and all(isinstance(kind, scalars.WHOLE) for kind in kinds):
            setattr(expression, name, scalars.CHECKED[function])
            del state.calltypes[expression]
            state.calltypes[expression] = types.int64(types.int64, types.int64)
        elif function in scalars.ON_FLOATS and {types.float64} <= {
            *map(types.unliteral, kinds)
        } <= {types.float64, types.int64}:
            setattr(expression, name, scalars.ON_FLOATS[function])


_UNLIKE_ON_BOOLEANS = (operator.add, operator.sub, operator.invert, operator.neg)
