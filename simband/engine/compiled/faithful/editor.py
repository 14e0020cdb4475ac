"""Read and change a function in numba's own form, before its types are known."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from numba.core import ir
from numba.core.ir_utils import build_definitions

from simband.engine.compiled.faithful import calls

UNKNOWN = object()


class Editor:
    """Goes through a function's statements, and puts new ones before the present one."""

    def __init__(self, state: Any) -> None:
        self.function = state.func_ir
        self.refresh()

    def refresh(self) -> None:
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
        self.refresh()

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
        is_attribute = does(self.definition(variable), "getattr")
        return self.put(self.call(calls.present, variable)) if is_attribute else variable

    def definition(self, variable: ir.Var) -> Any:
        found = self.function._definitions.get(variable.name, [])
        return found[0] if len(found) == 1 else None

    def source(self, variable: ir.Var) -> Any:
        """Its definition, past any other names for it."""
        names, found = [variable.name], []
        for name in names:
            for made in self.function._definitions.get(name, []):
                if not isinstance(made, ir.Var):
                    found.append(made)
                elif made.name not in names:
                    names.append(made.name)
        return found[0] if len(found) == 1 else None

    @staticmethod
    def read_by(statement: Any) -> list[ir.Var]:
        if not isinstance(statement, ir.Assign):
            return statement.list_vars()
        value = statement.value
        return (
            [value]
            if isinstance(value, ir.Var)
            else value.list_vars()
            if isinstance(value, ir.Expr)
            else []
        )

    def constant(self, variable: ir.Var) -> Any:
        """The global, or the member of a module, that a variable holds."""
        if isinstance(made := self.source(variable), ir.Global | ir.FreeVar):
            return made.value
        if does(made, "getattr") and isinstance(home := self.constant(made.value), ModuleType):
            return getattr(home, made.attr, UNKNOWN)
        return UNKNOWN


def does(expression: Any, *operations: str) -> bool:
    return isinstance(expression, ir.Expr) and expression.op in operations
