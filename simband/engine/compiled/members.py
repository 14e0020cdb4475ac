"""Teach numba to read and set a struct's attributes, and to call its methods."""

import functools
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from simband.engine.compiled.functions import jitted
from simband.engine.compiled.structs import Owner, View, behaviours


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: View) -> None:
        struct = manager.lookup(view.owner.get_data_type()).get_value_type()
        super().__init__(manager, view, struct.as_pointer())


def pointer(context: Any, builder: Any, kind: Owner | View, value: Any) -> Any:
    """The address of the struct behind a reference."""
    if isinstance(kind, View):
        return value
    meminfo = context.make_helper(builder, kind, value).meminfo
    # The data pointer is the fourth word of numba's MemInfo. Its own accessor is a call, on which
    # `_get` could not put its hint.
    words = builder.bitcast(meminfo, context.get_value_type(View(kind)).as_pointer())
    return builder.load(builder.gep(words, [cgutils.int32_t(3)]))


def fields(context: Any, builder: Any, kind: Owner | View, value: Any) -> Any:
    """The struct behind a reference, with its fields as attributes."""
    owner = kind.owner if isinstance(kind, View) else kind
    address = pointer(context, builder, kind, value)
    return context.make_helper(builder, owner.get_data_type(), ref=address)


def is_lent(view: View, name: str) -> bool:
    """A field that no method reassigns outlives every call, so reading it needs no count."""
    return name not in behaviours[view.owner.behaviour].reassigned


@functools.cache
def _method(kind: Owner | View, name: str) -> Any:
    view = kind if isinstance(kind, View) else View(kind)
    function = types.Dispatcher(jitted(behaviours[view.owner.behaviour].methods[name]))

    class Call(AbstractTemplate):
        key = (kind, name)

        def generic(self, args: Any, kws: Any) -> Any:
            signature = function.get_call_type(self.context, (view, *args), kws)
            return signature.replace(args=(kind, *signature.args[1:])).as_method()

    @lower_builtin(Call.key, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        signature = function.get_call_type(context.typing_context, (view, *signature.args[1:]), {})
        call = context.get_function(function, signature)
        context.add_linking_libs(getattr(call, "libs", ()))
        return call(builder, (pointer(context, builder, kind, args[0]), *args[1:]))

    return types.BoundFunction(Call, kind)


@infer_getattr
class _OwnerMembers(AttributeTemplate):
    key = Owner

    def generic_resolve(self, owner: Owner, name: str) -> Any:
        return _method(owner, name) if name in behaviours[owner.behaviour].methods else None


@infer_getattr
class _ViewMembers(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> Any:
        kind = view.owner.field_dict.get(name)
        if kind is not None:
            return View(kind) if isinstance(kind, Owner) and is_lent(view, name) else kind
        if name in behaviours[view.owner.behaviour].methods:
            return _method(view, name)
        raise TypingError(
            f"'{name}' is not set in start() to a number, a numpy array, a random generator "
            "or a compilable object, nor is it a plain method"
        )


@lower_getattr_generic(View)
def _get(context: Any, builder: Any, view: View, address: Any, name: str) -> Any:
    kind = view.owner.field_dict[name]
    before = len(builder.block.instructions)
    value = getattr(fields(context, builder, view, address), name)
    if is_lent(view, name) and isinstance(kind, Owner):
        value = pointer(context, builder, kind, value)
    if is_lent(view, name):  # without this hint, every write to an array forces a reload
        for step in builder.block.instructions[before:]:
            if step.opname == "load" and step.operands[0].opname != "alloca":
                step.set_metadata("invariant.load", builder.module.add_metadata([]))
    if is_lent(view, name) and isinstance(kind, Owner):
        return value
    if is_lent(view, name) and isinstance(kind, types.Array | types.NumPyRandomGeneratorType):
        lent = context.make_helper(builder, kind, value)
        lent.meminfo = cgutils.get_null_value(lent.meminfo.type)
        return lent._getvalue()
    context.nrt.incref(builder, kind, value)
    return value


@lower_setattr_generic(View)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    view, kind = signature.args
    struct = fields(context, builder, view, args[0])
    context.nrt.incref(builder, kind, args[1])
    context.nrt.decref(builder, kind, getattr(struct, name))
    setattr(struct, name, args[1])
