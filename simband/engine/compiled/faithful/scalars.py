"""Python's arithmetic on single numbers. Each function takes types, and returns code or None."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from simband.engine.compiled.refusals import refuse

WHOLE, NUMBER = types.Integer | types.Boolean, types.Integer | types.Boolean | types.Float
LIMIT = 2.0**63


def _with_overflow_check(instruction: str) -> Any:
    def checked(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pair = getattr(builder, instruction)(*args)
            with cgutils.if_unlikely(builder, builder.extract_value(pair, 1)):
                context.call_conv.return_user_exc(builder, OverflowError, ("over 64 bits",))
            return builder.extract_value(pair, 0)

        return types.int64(types.int64, types.int64), emit

    return intrinsic(checked)


multiply = _with_overflow_check("smul_with_overflow")
CHECKED = {
    operator.add: _with_overflow_check("sadd_with_overflow"),
    operator.sub: _with_overflow_check("ssub_with_overflow"),
    operator.mul: multiply,
}


def _within_whole_floats(operation: Callable[[Any, Any], Any]) -> Any:
    """A float may stand for a whole number, which it can do only up to 2^53."""

    def checked(left: Any, right: Any) -> Any:
        if abs(left) >= 2.0**53:
            raise OverflowError("over 53 bits")
        return operation(left, right)

    checked.__qualname__ = f"checked_{operation.__name__}"
    return register_jitable(checked)


ON_FLOATS = {each: _within_whole_floats(each) for each in (operator.mod, operator.floordiv)}


@intrinsic
def _c_power(typing: Any, base: Any, exponent: Any) -> Any:
    """The C library's, as in Python. The optimiser would put products in its place."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        slot = cgutils.alloca_once_value(
            builder, cgutils.get_or_insert_function(builder.module, kind, "pow")
        )
        address = builder.load_atomic(slot, "monotonic", 8)
        return builder.call(address, args)

    return types.float64(types.float64, types.float64), emit


@register_jitable
def _usual(result: float, argument: float) -> float:
    """Python raises where C returns NaN, or makes an infinity of finite numbers."""
    if not math.isfinite(result) and (math.isnan(result) or math.isfinite(argument)):
        raise ArithmeticError("no finite result")
    return result


@register_jitable
def _whole_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ArithmeticError("a negative power of a whole number")
    result = 1
    while exponent:
        result = multiply(result, base) if exponent & 1 else result
        exponent >>= 1
        base = multiply(base, base) if exponent else base
    return result


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, WHOLE) and isinstance(exponent, WHOLE):
        return lambda base, exponent: _whole_power(base + 0, exponent + 0)
    return float_power(base, exponent)


def float_power(base: Any, exponent: Any) -> Any:
    if isinstance(base, NUMBER) and isinstance(exponent, NUMBER):
        return lambda base, exponent: _usual(_c_power(base, exponent), 0.0 * base + 0.0 * exponent)
    return None


def shift_left(value: Any, places: Any) -> Any:
    if isinstance(value, WHOLE) and isinstance(places, WHOLE):
        return lambda value, places: multiply(value, _whole_power(2, places + 0))
    return None


def shift_right(value: Any, places: Any) -> Any:
    if isinstance(value, WHOLE) and isinstance(places, WHOLE):
        return lambda value, places: value // _whole_power(2, places + 0)
    return None


def as_float(value: Any) -> Any:
    return (lambda value: value * 1.0) if isinstance(value, NUMBER) else None


def to_whole(function: Callable[..., int]) -> Callable[..., Any]:
    """For ``int``, ``round``, ``math.floor`` and the like."""

    def rounded(value: float) -> int:
        if not -LIMIT < value < LIMIT:
            raise OverflowError("over 64 bits")
        return function(value)

    def for_type(value: Any) -> Any:
        if isinstance(value, WHOLE):
            return lambda value: value + 0
        return rounded if isinstance(value, types.Float) else None

    return for_type


def from_math(function: Callable[..., float]) -> Callable[..., Any]:
    """For a function of one number that Python takes from the C library."""

    def for_type(x: Any) -> Any:
        return (lambda x: _usual(function(x * 1.0), x * 1.0)) if isinstance(x, NUMBER) else None

    return for_type


def extreme(beats: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    """For ``min`` and ``max``, which keep the first of equals, and of what NaN leaves unordered."""

    def of_many(first: Any) -> Any:
        best = first[0]
        for item in first:
            if beats(item, best):
                best = item
        return best

    def for_types(first: Any, second: Any = None, third: Any = None) -> Any:
        if second is None:
            is_flat = (
                isinstance(first, types.List | types.UniTuple) or getattr(first, "ndim", 0) == 1
            )
            return of_many if is_flat else None
        if third is None:
            return lambda first, second: second if beats(second, first) else first

        def of_three(first: Any, second: Any, third: Any) -> Any:
            best = second if beats(second, first) else first
            return third if beats(third, best) else best

        return of_three

    return for_types


def total(items: Any) -> Any:
    kind = getattr(items, "dtype", None)
    if not isinstance(kind, NUMBER) or getattr(items, "ndim", 1) != 1:
        return None
    if (
        isinstance(kind, types.Float)
        and not isinstance(items, types.Array)
        and sys.version_info >= (3, 12)
    ):
        refuse("sum() rounds Python's floats and numpy's differently", "use np.sum")
    add = CHECKED[operator.add] if isinstance(kind, WHOLE) else operator.add

    def in_order(items: Any) -> Any:
        result = 0
        for item in items:
            result = add(result, item)
        return result

    return in_order
