"""Change a function before numba knows its types: redirect its calls, and guard its steps."""

import operator
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.ir_utils import build_definitions
from numba.extending import intrinsic, overload
from numba.typed import Dict

from simband.engine.compiled.faithful import calls
from simband.engine.compiled.faithful.arrays import check_index
from simband.engine.compiled.refusals import refuse
from simband.engine.compiled.structs import owner_of

_OPERATORS = {operator.pow, operator.ipow, operator.matmul}
_SHIFTS = {operator.lshift, operator.ilshift, operator.rshift, operator.irshift}
#: A loop looks for Ctrl-C once in so many turns.
TURNS = 1024
_UNKNOWN = object()


class _Editor:
    """Goes through a function's statements, and puts new ones before the present one."""

    def __init__(self, state: Any) -> None:
        self.function = state.func_ir
        self.function._definitions = build_definitions(self.function.blocks)

    def statements(self) -> Iterator[tuple[Any, Any]]:
        """Each, with the expression that it assigns, if any."""
        for label, block in self.function.blocks.items():
            self.label, self.block = label, block
            old, self.block.body = self.block.body, []
            for statement in old:
                self.loc = statement.loc
                is_expression = isinstance(statement, ir.Assign) and isinstance(
                    statement.value, ir.Expr
                )
                yield statement, statement.value if is_expression else None
                self.block.body.append(statement)
        self.function._definitions = build_definitions(self.function.blocks)

    def put(self, value: Any) -> ir.Var:
        variable = self.block.scope.redefine("$simband", self.loc)
        self.block.body.append(ir.Assign(value, variable, self.loc))
        return variable

    def call(self, function: Any, *arguments: ir.Var) -> ir.Expr:
        return ir.Expr.call(
            self.put(ir.Global("simband", function, self.loc)), arguments, (), self.loc
        )

    def present(self, variable: ir.Var) -> ir.Var:
        """An attribute that began as None, where it no longer can be."""
        is_attribute = _does(self.definition(variable), "getattr")
        return self.put(self.call(calls.present, variable)) if is_attribute else variable

    def definition(self, variable: ir.Var) -> Any:
        found = self.function._definitions.get(variable.name, [])
        return found[0] if len(found) == 1 else None

    def constant(self, variable: ir.Var) -> Any:
        """The global, or the member of a module, that a variable holds."""
        made = self.definition(variable)
        if isinstance(made, ir.Global | ir.FreeVar):
            return made.value
        if isinstance(made, ir.Var):
            return self.constant(made)
        if _does(made, "getattr") and isinstance(home := self.constant(made.value), ModuleType):
            return getattr(home, made.attr, _UNKNOWN)
        return _UNKNOWN


def _does(expression: Any, *operations: str) -> bool:
    return isinstance(expression, ir.Expr) and expression.op in operations


def redirect_own_calls(state: Any) -> None:
    """simband's own code needs only its powers, and numpy's rounding."""
    redirect_calls(state, is_users=False)


def redirect_calls(state: Any, is_users: bool = True) -> None:
    editor, replaced = _Editor(state), set()

    def through_site(target: calls.Target, arguments: list[ir.Var], named: Any = ()) -> ir.Expr:
        values = editor.put(
            ir.Expr.build_tuple([*arguments, *(each for _, each in named)], editor.loc)
        )
        return editor.call(calls.site(target, tuple(name for name, _ in named)), values)

    for statement, expression in editor.statements():
        if _does(expression, "binop", "inplace_binop"):
            if expression.fn in _OPERATORS or (is_users and expression.fn in _SHIFTS):
                statement.value = through_site(expression.fn, [expression.lhs, expression.rhs])
        elif _does(expression, "call") and not expression.vararg and not expression.varkwarg:
            function, made = editor.constant(expression.func), editor.definition(expression.func)
            if function is not _UNKNOWN:
                is_wanted = is_users or function is float or isinstance(function, np.ufunc)
                if not (is_wanted and calls.is_redirected(function)):
                    continue
                statement.value = through_site(function, expression.args, expression.kws)
            elif is_users and _does(made, "getattr") and made.attr in calls.METHODS:
                statement.value = through_site(
                    made.attr, [made.value, *expression.args], expression.kws
                )
            else:
                continue
            replaced.add(expression.func.name)
    # numba would still try to find a type for a function that is no longer called.
    used = {
        each.name
        for step, _ in editor.statements()
        for each in step.list_vars()
        if each is not getattr(step, "target", None)
    }
    for statement, _ in editor.statements():
        if isinstance(statement, ir.Assign) and statement.target.name in replaced - used:
            statement.value = ir.Const(None, statement.loc)


def add_guards(state: Any) -> None:
    editor = _Editor(state)
    headers = set(compute_cfg_from_blocks(editor.function.blocks).loops())
    for statement, expression in editor.statements():
        if editor.label in headers:
            headers.remove(editor.label)
            editor.put(editor.call(_heed_signals))
        if _does(expression, "make_function"):
            refuse(
                "a lambda or generator is not compiled",
                "write a loop, or use np.argmax",
                editor.loc,
            )
        elif _does(expression, "getitem"):
            expression.index = editor.present(expression.index)
            editor.put(editor.call(_guard_index, expression.value, expression.index))
        elif isinstance(statement, ir.SetItem):
            statement.index = editor.present(statement.index)
            editor.put(editor.call(_guard_index, statement.target, statement.index))
        elif _does(expression, "getiter") and _does(
            editor.definition(expression.value), "getattr", "getitem"
        ):
            expression.value = editor.put(editor.call(_iterable, expression.value))
        elif isinstance(statement, ir.SetAttr):
            made = editor.definition(statement.value)
            if _does(made, "build_list", "build_map") and not made.items:  # whose type nothing says
                old = editor.put(ir.Expr.getattr(statement.target, statement.attr, editor.loc))
                made.op, made._kws = "build_tuple", {"items": []}
                statement.value = editor.put(editor.call(_emptied, old))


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


def _compiled_only(for_types: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def function(value: Any) -> Any:
        raise NotImplementedError("compiled only")

    overload(function, strict=False)(for_types)
    return function


@_compiled_only
def _iterable(value: Any) -> Any:
    is_deque = (owner := owner_of(value)) and "as_list" in owner.behaviour.functions
    return (lambda value: value.as_list()) if is_deque else lambda value: value


@_compiled_only
def _emptied(value: Any) -> Any:
    if isinstance(value, types.List):
        return lambda value: value[:0]
    if not isinstance(value, types.DictType):
        return None
    key_type, value_type = value.key_type, value.value_type
    return lambda value: Dict.empty(key_type, value_type)
