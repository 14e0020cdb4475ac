"""Look over each function once numba knows its types."""

import operator
from typing import Any

from numba import types
from numba.core import ir
from numba.core.errors import TypingError
from numba.core.rewrites import Rewrite, register_rewrite

from simband.engine.compiled.members import is_lent
from simband.engine.compiled.structs import View


@register_rewrite("after-inference")
class Review(Rewrite):
    """numba shows this every function that it compiles; it touches only those made by `jitted`."""

    def match(self, func_ir: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        for store in block.find_insts(ir.SetAttr):
            if isinstance(typemap[store.target.name], View):
                _check_store(store, typemap[store.target.name], typemap[store.value.name])
        is_built_in = func_ir.func_id.func.__globals__.get("__simband_built_in__")
        if is_built_in is False:
            _check_whole_numbers(block, typemap)
        if is_built_in:
            for access in (*block.find_exprs("getitem"), *block.find_insts(ir.SetItem)):
                _index_from_the_front(access, calltypes)
            for step in block.find_exprs("binop"):
                if step.fn is operator.floordiv and calltypes[step].args == (types.intp,) * 2:
                    del calltypes[step]  # nor do they divide negative whole numbers
                    calltypes[step] = types.uintp(types.uintp, types.uintp)
        return False


def _check_store(store: Any, view: View, new: Any) -> None:
    """Refuse what would differ from Python: numba stores 0.5 in an integer field as 0."""
    old = view.owner.field_dict[store.attr]
    if isinstance(new, types.Float) and isinstance(old, types.Integer | types.Boolean):
        raise TypingError(
            f"'{store.attr}' starts as a whole number and later holds a fraction; "
            "start it as a float, such as 0.0",
            loc=store.loc,
        )
    if is_lent(view, store.attr):
        raise TypingError(f"only its own object's methods may set '{store.attr}'", loc=store.loc)


def _check_whole_numbers(block: Any, typemap: Any) -> None:
    """Refuse more of the same: a fraction put in a list of integers, and 2 ** -1, which is 0."""
    for store in block.find_insts(ir.SetItem | ir.StaticSetItem):
        target, new = typemap[store.target.name], typemap[store.value.name]
        is_whole = isinstance(target, types.List) and isinstance(target.dtype, types.Integer)
        if is_whole and isinstance(new, types.Float):
            raise TypingError(
                "a list of whole numbers is given a fraction; use np.zeros", store.loc
            )
    for step in (*block.find_exprs("binop"), *block.find_exprs("inplace_binop")):
        base, power = typemap[step.lhs.name], typemap[step.rhs.name]
        is_whole = isinstance(base, types.Integer) and isinstance(power, types.Integer)
        is_small = getattr(power, "literal_value", None) in (0, 1, 2, 3)
        if step.fn in (operator.pow, operator.ipow) and is_whole and not is_small:
            raise TypingError(
                "a power of a whole number may wrap or truncate; use 2.0 **", step.loc
            )


def _index_from_the_front(access: Any, calltypes: Any) -> None:
    """Built-in parts never index an array with a negative variable, so skip the test for one."""
    signature = calltypes[access]
    array, index, *rest = signature.args
    if isinstance(array, types.Array) and index in (types.intp, types.UniTuple(types.intp, 2)):
        unsigned = types.uintp if index == types.intp else types.UniTuple(types.uintp, 2)
        del calltypes[access]
        calltypes[access] = signature.replace(args=(array, unsigned, *rest))
