"""numpy's functions, rounded as numpy rounds them. Each takes types, and returns code or None."""

import ctypes
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from simband.engine.compiled.faithful.scalars import NUMBER

BLOCK = 128
_VECTORISED = "exp exp2 expm1 log log2 log10 log1p sin cos tanh cbrt"


def is_vector(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and isinstance(kind.dtype, NUMBER)


def is_list(kind: Any) -> bool:
    return isinstance(kind, types.List) and isinstance(kind.dtype, NUMBER)


@register_jitable
def _block_sum(values: Any, first: int, count: int) -> float:
    """Eight running sums, and then what is left over."""
    result, stop = 0.0, first + count - count % 8
    if count >= 8:
        a = b = c = d = e = f = g = h = 0.0
        for at in range(first, stop, 8):
            a, b, c, d = a + values[at], b + values[at + 1], c + values[at + 2], d + values[at + 3]
            e, f = e + values[at + 4], f + values[at + 5]
            g, h = g + values[at + 6], h + values[at + 7]
        result = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for at in range(stop, first + count):
        result += values[at]
    return result


@register_jitable
def _pairwise_sum(values: Any) -> float:
    """numpy halves a long array, at a multiple of 8, until the pieces are blocks."""
    if len(values) <= BLOCK:
        return _block_sum(values, 0, len(values))
    todo, sums, first = [len(values)], [0.0], 0  # a 0 in `todo` joins the last two sums
    while todo:
        count = todo.pop()
        if count > BLOCK:
            half = count // 16 * 8
            todo.append(0)
            todo.append(count - half)
            todo.append(half)
        elif count:
            sums.append(_block_sum(values, first, count))
            first += count
        else:
            sums.append(sums.pop() + sums.pop())
    return sums[1]


def total(values: Any) -> Any:
    if not (is_vector(values) or is_list(values)):
        return None
    if isinstance(values.dtype, types.Float):
        return lambda values: _pairwise_sum(values)
    return lambda values: np.asarray(values).sum()


def mean(values: Any) -> Any:
    is_flat = is_vector(values) or is_list(values)
    return (lambda values: _pairwise_sum(values) / len(values)) if is_flat else None


def power(base: Any, exponent: Any) -> Any:
    """numpy squares where it can."""
    if isinstance(base, types.Array) and getattr(exponent, "literal_value", None) == 2:
        return lambda base, exponent: base * base
    return None


def clip(value: Any, low: Any, high: Any) -> Any:
    if isinstance(low, NUMBER) and isinstance(high, NUMBER):
        return lambda value, low, high: np.minimum(np.maximum(value, low), high)
    return None


def product(left: Any, right: Any) -> Any:
    """Both numpy and numba hand these to BLAS."""
    kinds = left, right
    if all(isinstance(each, types.Array) and each.ndim <= 2 and each.is_contig for each in kinds):
        return (
            (lambda left, right: np.dot(left, right))
            if left.dtype == right.dtype == types.float64
            else None
        )
    return None


def _find_loops() -> dict[np.ufunc, object]:
    """numpy's own loops for the functions that it computes with vector instructions.

    Its docs call this way to them experimental. Where it fails, numpy is called through Python.
    """
    found = {}
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    for name in _VECTORISED.split():
        ufunc = getattr(np, name)
        try:
            _, capsule = ufunc._resolve_dtypes_and_context((np.dtype(float), None))
            ufunc._get_strided_loop(capsule)
            address = address_of(
                capsule, b"numpy_1.24_ufunc_call_info"
            )  # the name fixes its layout
        except (AttributeError, TypeError, ValueError):
            continue
        llvmlite.binding.add_symbol(f"simband_loop_{name}", address)
        found[ufunc] = capsule
    return found


LOOPS = _find_loops()


def _loop(ufunc: np.ufunc) -> Any:
    def run(context: Any, builder: Any, source: Any, target: Any, count: Any) -> None:
        name, word = f"simband_loop_{ufunc.__name__}", cgutils.voidptr_t
        call_info = builder.module.globals.get(name) or ir.GlobalVariable(
            builder.module, ir.ArrayType(word, 3), name
        )
        loop, state, extra = cgutils.unpack_tuple(builder, builder.load(call_info))

        def pointer_to(*values: Any) -> Any:
            return builder.bitcast(
                cgutils.alloca_once_value(builder, cgutils.pack_array(builder, values)), word
            )

        data = pointer_to(*(builder.bitcast(each, word) for each in (source, target)))
        strides = pointer_to(cgutils.intp_t(8), cgutils.intp_t(8))
        loop = builder.bitcast(loop, ir.FunctionType(cgutils.int32_t, [word] * 5).as_pointer())
        builder.call(loop, [state, data, pointer_to(count), strides, extra])

    def on_number(typing: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            # Far enough apart that numpy sees no overlap, for which it has another loop.
            room = cgutils.alloca_once(builder, args[0].type, size=32)
            builder.store(args[0], room)
            run(
                context,
                builder,
                room,
                result := builder.gep(room, [cgutils.intp_t(16)]),
                cgutils.intp_t(1),
            )
            return builder.load(result)

        return types.float64(types.float64), emit

    def on_array(typing: Any, x: Any, out: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            source, target = (
                context.make_helper(builder, *each) for each in zip((x, out), args, strict=True)
            )
            run(context, builder, source.data, target.data, source.nitems)

        return types.void(x, out), emit

    return intrinsic(on_number), intrinsic(on_array)


def by_numpys_loop(ufunc: np.ufunc) -> Callable[..., Any]:
    on_number, on_array = _loop(ufunc)

    def of_floats(x: Any) -> Any:
        out = np.empty(x.shape)
        on_array(x, out)
        return out

    def of_others(x: Any) -> Any:
        out = np.empty(x.shape)
        on_array(x.copy() * 1.0, out)
        return out

    def for_type(x: Any) -> Any:
        if isinstance(x, types.Integer | types.Float):
            return lambda x: on_number(x)
        if isinstance(x, types.Array) and x.ndim and x.dtype in (types.int64, types.float64):
            return of_floats if x.dtype == types.float64 and x.layout == "C" else of_others
        return None

    return for_type


@register_jitable
def check_index(length: int, index: Any) -> None:
    """numba's bounds checks pass over an array of indices."""
    for each in index.flat:
        if not -length <= each < length:
            raise IndexError("index out of range")
