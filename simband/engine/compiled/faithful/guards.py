"""Make compiled code raise wherever Python would, though numba by itself would go on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.extending import intrinsic, overload, register_jitable
from numba.typed import Dict

from simband.engine.compiled.faithful.arrays import check_index
from simband.engine.compiled.faithful.editor import Editor, does
from simband.engine.compiled.faithful.scalars import LIMIT
from simband.engine.compiled.refusals import refuse
from simband.engine.compiled.structs import owner_of

#: A loop looks for Ctrl-C once in so many turns.
TURNS = 1024


def guard_steps(state: Any) -> None:
    editor = Editor(state)
    headers = set(compute_cfg_from_blocks(editor.function.blocks).loops())
    sizes: dict[int, tuple[ir.Var, ir.Var]] = {}  # for each loop: its container and first size
    for statement, expression in editor.statements():
        if editor.label in headers:
            headers.remove(editor.label)
            editor.put(editor.call(_heed_signals))
        if does(expression, "make_function"):
            refuse("this lambda is not compiled", "write a loop, or use np.argmax", editor.loc)
        elif does(expression, "getitem"):
            expression.index = editor.present(expression.index)
            editor.put(editor.call(_guard_index, expression.value, expression.index))
        elif isinstance(statement, ir.SetItem):
            statement.index = editor.present(statement.index)
            editor.put(editor.call(_guard_index, statement.target, statement.index))
            editor.put(editor.call(_guard_item, statement.target, statement.value))
        elif does(expression, "inplace_binop"):
            expression.rhs = editor.put(editor.call(_operand, expression.lhs, expression.rhs))
        elif does(expression, "getiter") and (container := _container(editor, expression.value)):
            sizes[id(expression)] = container, editor.put(editor.call(_size, container))
            expression.value = editor.put(editor.call(_iterable, expression.value))
        elif (
            does(expression, "iternext") and (loop := id(editor.source(expression.value))) in sizes
        ):
            editor.put(editor.call(_same_size, *sizes[loop]))
        elif isinstance(statement, ir.SetAttr):
            made = editor.definition(statement.value)
            if does(made, "build_list", "build_map") and not made.items:  # whose type nothing says
                old = editor.put(ir.Expr.getattr(statement.target, statement.attr, editor.loc))
                made.op, made._kws = "build_tuple", {"items": []}
                statement.value = editor.put(editor.call(_emptied, old))


def _container(editor: Editor, looped_over: ir.Var) -> ir.Var | None:
    """What a loop goes through, unless that is made for it, as a range is."""
    if not does(made := editor.source(looped_over), "call", "build_tuple", "build_list"):
        return looped_over
    method: Any = editor.source(made.func) if made.op == "call" else None
    return (
        method.value
        if does(method, "getattr") and method.attr in ("items", "keys", "values")
        else None
    )


def guard_names(state: Any) -> None:
    """Keep a flag for each variable that may be read before it is set."""
    editor = Editor(state)
    first = editor.function.blocks[min(editor.function.blocks)]
    doubtful = sorted(name for name in _read_before_set(editor.function.blocks) if name[0] != "$")
    flags = {name: first.scope.redefine(f"has_{name}", first.loc) for name in doubtful}
    for statement, _ in editor.statements():
        target = statement.target if isinstance(statement, ir.Assign) else None
        for name in flags.keys() & {each.name for each in editor.read_by(statement)}:
            editor.put(editor.call(_require, flags[name]))
        if target and target.name in flags:
            editor.block.body.append(
                ir.Assign(ir.Const(True, editor.loc), flags[target.name], editor.loc)
            )
    first.body[:0] = [
        ir.Assign(ir.Const(False, first.loc), flag, first.loc) for flag in flags.values()
    ]
    editor.refresh()


def _read_before_set(blocks: dict[int, Any]) -> set[str]:
    """The names that some path from the start reads without having set."""
    names, before = compute_use_defs(blocks), None
    needed = {label: set(names.usemap[label]) for label in blocks}
    while before != (before := sum(map(len, needed.values()))):
        for label, block in blocks.items():
            for following in block.terminator.get_targets():
                needed[label] |= needed[following] - names.defmap[label]
    return needed[min(blocks)]


@register_jitable
def _require(condition: bool) -> None:
    if not condition:
        raise RuntimeError("Python raises here")


@intrinsic
def _heed_signals(typing: Any) -> Any:
    """Let Python handle Ctrl-C, and run its other threads, even if a loop never ends."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        counter = cgutils.alloca_once(builder, cgutils.intp_t)
        builder.store(turns := builder.add(builder.load(counter), cgutils.intp_t(1)), counter)
        with cgutils.if_unlikely(
            builder, cgutils.is_null(builder, builder.and_(turns, turns.type(TURNS - 1)))
        ):
            python = context.get_python_api(builder)
            python.restore_thread(python.save_thread())
            kind = llvm.FunctionType(cgutils.int32_t, [])
            check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
            with cgutils.if_unlikely(
                builder, cgutils.is_not_null(builder, builder.call(check, []))
            ):
                context.call_conv.return_exc(builder)

    return types.void(), emit


def _check_mask(values: Any, mask: Any, axis: int) -> None:
    for own in range(mask.ndim):
        if mask.shape[own] != values.shape[axis + own]:
            raise IndexError("a mask of the wrong shape")


def _check_indices(values: Any, index: Any, axis: int) -> None:
    check_index(values.shape[axis], index)


@intrinsic
def _guard_index(typing: Any, values: Any, index: Any) -> Any:
    kinds = list(index) if isinstance(index, types.BaseTuple) else [index]
    is_array = isinstance(getattr(values, "type", values), types.Array)
    fancy = [
        axis for axis, kind in enumerate(kinds) if is_array and not isinstance(kind, _PLAIN_INDEX)
    ]
    if fancy and (
        len(fancy) > 1
        or not isinstance(kinds[fancy[0]], types.Array)
        or {types.none, types.ellipsis} & {*kinds}
    ):
        refuse(
            f"an array is indexed with {index}", "use whole numbers, slices and at most one array"
        )
    array = getattr(values, "type", values) if fancy else values

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for axis in fancy:
            own = (
                builder.extract_value(args[1], axis)
                if isinstance(index, types.BaseTuple)
                else args[1]
            )
            check = _check_mask if kinds[axis].dtype == types.boolean else _check_indices
            given = [args[0], own, cgutils.intp_t(axis)]
            context.compile_internal(
                builder, check, types.void(array, kinds[axis], types.intp), given
            )

    return types.void(array, index), emit


_PLAIN_INDEX = (
    types.Integer | types.Optional | types.SliceType | types.NoneType | types.EllipsisType
)


def _check_whole(value: float) -> None:
    _require(-LIMIT < value < LIMIT)


@intrinsic
def _guard_item(typing: Any, values: Any, value: Any) -> Any:
    """An array of whole numbers takes no NaN, and nothing past its range."""
    is_cut = isinstance(getattr(values, "dtype", None), types.Integer) and value == types.float64

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if is_cut:
            context.compile_internal(builder, _check_whole, types.void(value), args[1:])

    return types.void(values, value), emit


def _fitting(target: Any, given: Any) -> Any:
    operand = np.asarray(given)
    _require(operand.ndim <= target.ndim)
    for axis in range(1, operand.ndim + 1):
        _require(operand.shape[-axis] == 1 or operand.shape[-axis] == target.shape[-axis])
    return operand


@intrinsic
def _operand(typing: Any, target: Any, given: Any) -> Any:
    """The right side of ``target += given``. numba does not check that its shape fits."""
    result, is_array = given, isinstance(target, types.Array)
    if (
        is_array
        and isinstance(getattr(given, "dtype", given), types.Float)
        and not isinstance(target.dtype, types.Float)
    ):
        refuse(f"an array of {target.dtype} is changed by fractions", "make it with floats")
    has_shape = is_array and isinstance(given, types.Array | types.List | types.UniTuple)
    if has_shape and not isinstance(given, types.Array):
        result = types.Array(types.unliteral(given.dtype), 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if has_shape:
            return context.compile_internal(builder, _fitting, signature, args)
        context.nrt.incref(builder, given, args[1])
        return args[1]

    return result(target, given), emit


def _compiled_only(for_types: Callable[..., Any]) -> Callable[..., Any]:
    def function(*values: Any) -> Any:
        raise NotImplementedError("compiled only")

    overload(function, strict=False)(for_types)
    return function


def _is_deque(kind: Any) -> bool:
    return (owner := owner_of(kind)) is not None and "as_list" in owner.behaviour.functions


@_compiled_only
def _iterable(value: Any) -> Any:
    return (lambda value: value.as_list()) if _is_deque(value) else lambda value: value


@_compiled_only
def _size(value: Any) -> Any:
    """Of a dict or deque, which may not change while a loop goes through it."""
    is_watched = _is_deque(value) or isinstance(value, types.DictType)
    return (lambda value: len(value)) if is_watched else lambda value: 0


@_compiled_only
def _same_size(value: Any, size: Any) -> Any:
    return lambda value, size: _require(_size(value) == size)


@_compiled_only
def _emptied(value: Any) -> Any:
    if isinstance(value, types.List):
        return lambda value: value[:0]
    if not isinstance(value, types.DictType):
        return None
    key_type, value_type = value.key_type, value.value_type
    return lambda value: Dict.empty(key_type, value_type)
