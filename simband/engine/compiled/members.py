"""Teach numba to read and set a struct's attributes, and to call its methods."""

import functools
import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    overload,
)

from simband.engine.compiled.functions import jitted
from simband.engine.compiled.refusals import refuse
from simband.engine.compiled.structs import ADDRESS, Owner, Unset, View, left_out, owner_of


def pointer(context: Any, builder: Any, kind: Owner | View, value: Any) -> Any:
    """The address of the struct behind a reference."""
    if isinstance(kind, View):
        return value
    data = context.nrt.meminfo_data(builder, context.make_helper(builder, kind, value).meminfo)
    return builder.bitcast(data, context.get_value_type(View(kind)))


def fields(context: Any, builder: Any, kind: Owner | View, value: Any) -> Any:
    """The struct behind a reference, with its fields as attributes."""
    owner = kind.owner if isinstance(kind, View) else kind
    address = pointer(context, builder, kind, value)
    return context.make_helper(builder, owner.get_data_type(), ref=address)


def _is_constant(owner: Owner, name: str) -> bool:
    """A field that no method reassigns outlives every call, so reading it needs no count."""
    return name not in owner.behaviour.reassigned


def _function(owner: Owner, name: str) -> Any:
    return types.Dispatcher(jitted(owner.behaviour.functions[name], owner.is_checked))


def _call(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    signature = function.get_call_type(context.typing_context, tuple(kinds), {})
    call = context.get_function(function, signature)
    context.add_linking_libs(getattr(call, "libs", ()))
    return call(builder, values)


@functools.cache
def _method(kind: Owner | View, name: str) -> Any:
    view = kind if isinstance(kind, View) else View(kind)
    function = _function(view.owner, name)
    first = () if name in view.owner.behaviour.static else (view,)

    class Call(AbstractTemplate):
        key = (kind, name)

        def generic(self, args: Any, kws: Any) -> Any:
            signature = function.get_call_type(self.context, (*first, *args), kws)
            if not first:
                return signature.replace(recvr=kind)
            return signature.replace(args=(kind, *signature.args[1:])).as_method()

    @lower_builtin(Call.key, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        own = [pointer(context, builder, kind, args[0]) for _ in first]
        return _call(context, builder, function, (*first, *signature.args[1:]), (*own, *args[1:]))

    return types.BoundFunction(Call, kind)


class _Members(AttributeTemplate):
    def generic_resolve(self, kind: Owner | View, name: str) -> Any:
        view = kind if isinstance(kind, View) else View(kind)
        owner, field = view.owner, view.owner.own_fields.get(name)
        if name in owner.behaviour.properties:
            return _function(owner, name).get_call_type(self.context, (view,), {}).return_type
        if isinstance(field, Owner) and _is_constant(owner, name):
            return View(field)
        if field is not None:
            return field.type if isinstance(field, Unset) else field
        if name in owner.behaviour.functions:
            return _method(kind, name)
        if name in owner.behaviour.left_out:
            refuse(owner.behaviour.left_out[name], "do that in start(), and draw only from its rng")
        if what := left_out.get(owner.name, {}).get(name):
            remedy = "use int, float, arrays, lists, dicts, deques and @sb.compilable objects"
            refuse(f"'{name}' holds {what}", remedy)
        refuse(f"'{name}' is no attribute or plain method", "set it in start()")


for _kind in (Owner, View):
    infer_getattr(type(f"_{_kind.__name__}Members", (_Members,), {"key": _kind}))


def _get(context: Any, builder: Any, kind: Owner | View, value: Any, name: str) -> Any:
    view = kind if isinstance(kind, View) else View(kind)
    owner, address = view.owner, pointer(context, builder, kind, value)
    if name in owner.behaviour.properties:
        return _call(context, builder, _function(owner, name), (view,), (address,))
    field, is_constant = owner.own_fields[name], _is_constant(owner, name)
    is_inner = is_constant and isinstance(field, Owner)
    before = len(builder.block.instructions)
    value = getattr(fields(context, builder, view, address), ADDRESS + name if is_inner else name)
    if is_constant:  # without this hint, every write to an array forces a reload
        for step in builder.block.instructions[before:]:
            if step.opname == "load" and step.operands[0].opname != "alloca":
                step.set_metadata("invariant.load", builder.module.add_metadata([]))
    if is_inner:
        return value
    if is_constant and isinstance(field, types.Array | types.NumPyRandomGeneratorType):
        uncounted = context.make_helper(builder, field, value)
        uncounted.meminfo = cgutils.get_null_value(uncounted.meminfo.type)
        return uncounted._getvalue()
    context.nrt.incref(builder, field, value)
    return context.cast(builder, value, field, field.type) if isinstance(field, Unset) else value


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    owner = kind.owner if isinstance(kind, View) else kind
    struct, field = fields(context, builder, kind, args[0]), owner.own_fields[name]
    value = context.cast(builder, args[1], given, field)
    context.nrt.incref(builder, field, value)
    context.nrt.decref(builder, field, getattr(struct, name))
    setattr(struct, name, value)


for _kind in (Owner, View):
    lower_getattr_generic(_kind)(_get)
    lower_setattr_generic(_kind)(_set)


def _has(kind: Any, method: str) -> bool:
    return (owner := owner_of(kind)) is not None and method in owner.behaviour.functions


@overload(len, strict=False)
def _length(part: Any) -> Any:
    return (lambda part: part.__len__()) if _has(part, "__len__") else None


@overload(bool, strict=False)
def _truth(part: Any) -> Any:
    return (lambda part: part.__len__() > 0) if _has(part, "__len__") else None


@overload(operator.getitem, strict=False)
def _item(part: Any, index: Any) -> Any:
    return (lambda part, index: part.__getitem__(index)) if _has(part, "__getitem__") else None
