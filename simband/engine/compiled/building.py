"""Make structs in compiled code: from a Python object's contents, or from another struct."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.cpython.listobj import ListInstance
from numba.experimental import structref
from numba.extending import intrinsic, overload

from simband.core.part import clone
from simband.engine.compiled.members import fields, pointer
from simband.engine.compiled.structs import Owner, View


def _new(context: Any, builder: Any, owner: Owner, values: list[Any]) -> Any:
    """A struct that takes over the references in ``values``."""
    made = context.compile_internal(builder, lambda: structref.new(owner), owner(), [])
    struct = fields(context, builder, owner, made)
    for name, value in zip(owner.field_dict, values, strict=True):
        setattr(struct, name, value)
    return made


def _assemble(context: Any, builder: Any, kind: Any, given: Any, value: Any) -> Any:
    if isinstance(kind, types.List) and isinstance(given, types.Array):
        return context.compile_internal(builder, lambda items: list(items), kind(given), [value])
    if not isinstance(kind, Owner | types.List):
        context.nrt.incref(builder, kind, value)
        return value
    kinds = kind.field_dict.values() if isinstance(kind, Owner) else [kind.dtype] * len(given)
    members = zip(kinds, given, cgutils.unpack_tuple(builder, value), strict=True)
    values = [_assemble(context, builder, *member) for member in members]
    if isinstance(kind, Owner):
        return _new(context, builder, kind, values)
    items = ListInstance.allocate(context, builder, kind, len(values))
    items.size = context.get_constant(types.intp, len(values))
    for index, item in enumerate(values):
        items.inititem(context.get_constant(types.intp, index), item, incref=False)
    return items.value


def _copy(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, Owner | View):
        owner = kind.owner if isinstance(kind, View) else kind
        struct = fields(context, builder, kind, value)
        members = owner.field_dict.items()
        values = [_copy(context, builder, inner, getattr(struct, name)) for name, inner in members]
        return _new(context, builder, owner, values)
    if isinstance(kind, types.List) and isinstance(kind.dtype, Owner):
        return context.compile_internal(builder, _clone_each, kind(kind), [value])
    if isinstance(kind, types.List) or (isinstance(kind, types.Array) and kind.mutable):
        return context.compile_internal(builder, _copy_of, kind(kind), [value])
    context.nrt.incref(builder, kind, value)
    return value


def _clone_each(items: Any) -> Any:
    return [clone(item) for item in items]


def _copy_of(items: Any) -> Any:
    return items.copy()


@intrinsic
def assemble(typing: Any, owner: Any, contents: Any) -> Any:
    """The struct for what `flatten` returned."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _assemble(context, builder, owner.instance_type, contents, args[1])

    return owner.instance_type(owner, contents), emit


@intrinsic
def disassemble(typing: Any, view: Any) -> Any:
    """The values of a struct's fields, in order."""
    contents = types.Tuple(list(view.owner.field_dict.values()))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        struct = fields(context, builder, view, args[0])
        values = [getattr(struct, name) for name in view.owner.field_dict]
        context.nrt.incref(builder, contents, made := context.make_tuple(builder, contents, values))
        return made

    return contents(view), emit


@intrinsic
def _clone(typing: Any, part: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Reads of constant fields may move freely, so they must not meet these first writes.
        builder.function.attributes.add("noinline")
        return _copy(context, builder, part, args[0])

    return (part.owner if isinstance(part, View) else part)(part), emit


@overload(clone, strict=False, jit_options={"forceinline": False})
def _compiled_clone(part: Any) -> Any:
    return lambda part: _clone(part)


@intrinsic
def lend(typing: Any, arguments: Any) -> Any:
    """A call's arguments with each struct as a bare pointer; Python keeps the structs alive."""
    lent = types.Tuple([View(kind) if isinstance(kind, Owner) else kind for kind in arguments])

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            pointer(context, builder, kind, value) if isinstance(kind, Owner) else value
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, args[0]), strict=True)
        ]
        result = context.make_tuple(builder, lent, values)
        context.nrt.incref(builder, lent, result)
        return result

    return lent(arguments), emit
