"""Choose the code for each call of a library, once the types of its arguments are known.

In order: an exact imitation; numba's own, where that is known to be exact; the library itself.
"""

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.extending import overload, register_jitable

from simband.core.fingerprints import digest
from simband.engine.compiled.faithful import arrays, generators, scalars
from simband.engine.compiled.faithful.callouts import CONSTANT, Callout
from simband.engine.compiled.refusals import refuse
from simband.engine.compiled.structs import owner_of

Target = Callable[..., Any] | str

#: These move, compare or count, or round as every processor must, so numba's own are exact.
_UFUNCS = """add subtract multiply divide negative abs sqrt square maximum minimum isnan isinf
isfinite logical_and logical_or logical_not"""
_OTHERS = """zeros ones full empty zeros_like ones_like full_like empty_like eye identity array
asarray ascontiguousarray copy shape concatenate append where nonzero flatnonzero count_nonzero
argmax argmin max min amax amin any all cumsum outer fill astype reshape ravel flatten transpose
array_equal random standard_normal standard_exponential"""
EXACT_UFUNCS, EXACT_NAMES = {getattr(np, name) for name in _UFUNCS.split()}, set(_OTHERS.split())
#: Python takes these from the C library, as numba does.
_FROM_C = "sqrt exp expm1 log log2 log10 log1p sin cos tan atan tanh erf erfc fabs"


def _power(base: Any, exponent: Any) -> Any:
    return scalars.power(base, exponent) or arrays.power(base, exponent)


def _range(stop: Any) -> Any:
    return (lambda stop: np.arange(stop)) if isinstance(stop, types.Integer) else None


def _as_list(items: Any) -> Any:
    return lambda items: list(items)


def _whether_any(items: Any) -> Any:
    return (
        (lambda items: np.asarray(items).any())
        if arrays.is_vector(items) or arrays.is_list(items)
        else None
    )


def _whether_all(items: Any) -> Any:
    return (
        (lambda items: np.asarray(items).all())
        if arrays.is_vector(items) or arrays.is_list(items)
        else None
    )


def _in_order(items: Any) -> Any:
    return (lambda items: sorted(items)) if isinstance(items, types.List) else None


IMITATIONS: dict[Any, Callable[..., Any]] = {
    float: scalars.as_float,
    sum: scalars.total,
    list: _as_list,
    any: _whether_any,
    all: _whether_all,
    sorted: _in_order,
    min: scalars.extreme(operator.lt),
    max: scalars.extreme(operator.gt),
    pow: _power,
    operator.pow: _power,
    operator.ipow: scalars.power,
    math.pow: scalars.float_power,
    operator.lshift: scalars.shift_left,
    operator.ilshift: scalars.shift_left,
    operator.rshift: scalars.shift_right,
    operator.irshift: scalars.shift_right,
    **{each: scalars.to_whole(each) for each in (int, round, math.floor, math.ceil, math.trunc)},
    **{getattr(math, name): scalars.from_math(getattr(math, name)) for name in _FROM_C.split()},
    **{ufunc: arrays.by_numpys_loop(ufunc) for ufunc in arrays.LOOPS},
    **dict.fromkeys([np.sum, "sum"], arrays.total),
    **dict.fromkeys([np.mean, "mean"], arrays.mean),
    **dict.fromkeys([np.clip, "clip"], arrays.clip),
    **dict.fromkeys([np.dot, np.matmul, operator.matmul, "dot"], arrays.product),
    np.arange: _range,
}
METHODS = {
    name for kind in (np.ndarray, np.random.Generator) for name in dir(kind) if name[0] != "_"
}


def is_redirected(function: object) -> bool:
    """Whether a call of this global goes through `site`."""
    if not callable(function) or isinstance(function, type) and function not in (int, float, list):
        return False
    if isinstance(function, np.ufunc):
        return function not in EXACT_UFUNCS
    home = str(getattr(function, "__module__", "")).partition(".")[0]
    if home == "math":
        return function not in (math.isnan, math.isinf, math.isfinite, math.copysign)
    return home in ("numpy", "scipy") or (
        home in ("builtins", "_operator") and function in IMITATIONS
    )


@functools.cache
def site(target: Target, keywords: tuple[str, ...]) -> Callable[..., Any]:
    """A function of one tuple: a method's object, the arguments, and then the named ones."""

    def call(arguments: tuple[object, ...]) -> object:
        raise NotImplementedError("compiled only")

    @overload(call, strict=False, prefer_literal=True, jit_options={"forceinline": True})
    def for_types(arguments: Any) -> Any:
        return _code(target, keywords, list(arguments))

    return call


def _code(target: Target, keywords: tuple[str, ...], kinds: list[Any]) -> Any:
    if not all(kind.is_precise() for kind in kinds):  # numba asks again once it knows
        return None
    values = [f"arguments[{at}]" for at in range(len(kinds))]
    is_librarys = not isinstance(target, str) or isinstance(
        _solid(kinds[0]), types.Array | types.NumPyRandomGeneratorType
    )
    for at, kind in enumerate(kinds if is_librarys else []):
        if isinstance(kind, types.Optional):
            values[at], kinds[at] = f"present({values[at]})", kind.type
        if (owner := owner_of(kinds[at])) and "as_list" in owner.behaviour.functions:
            values[at], kinds[at] = f"{values[at]}.as_list()", owner.own_fields["items"]
    if "key" in keywords:
        refuse(
            "this key= is not compiled", "make a list of the keys, and use np.argmax or np.argsort"
        )
    split = len(kinds) - len(keywords)
    named = dict(zip(keywords, values[split:], strict=True))
    listed = [*values[:split], *(f"{name}={value}" for name, value in named.items())]
    key = digest(
        str(getattr(target, "__name__", target)),
        getattr(target, "__module__", None),
        keywords,
        str(kinds),
    )

    if is_librarys and (imitation := _imitation(target, keywords, kinds, values)):
        code, passed = imitation
        code = _renamed(code, f"imitation_{key}")
        return _function(
            key, f"return code({', '.join(passed)})", code=register_jitable(forceinline=True)(code)
        )
    if not is_librarys or _is_exact_in_numba(target, keywords, kinds):
        if isinstance(target, str):
            return _function(key, f"return {listed[0]}.{target}({', '.join(listed[1:])})")
        return _function(key, f"return code({', '.join(listed)})", code=target)
    callout = Callout(target, keywords, kinds)
    passed = [
        value for value, kind in zip(values, kinds, strict=True) if not isinstance(kind, CONSTANT)
    ]
    return _function(
        key, f"return code(({''.join(each + ', ' for each in passed)}))", code=callout.compiled()
    )


def _solid(kind: Any) -> Any:
    return kind.type if isinstance(kind, types.Optional) else kind


@numba.extending.intrinsic
def present(typing: Any, optional: Any) -> Any:
    """The value in an optional. Casting it raises if there is none."""
    kind = _solid(optional)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        context.nrt.incref(builder, kind, args[0])
        return args[0]

    return kind(kind), emit


def _imitation(
    target: Target, keywords: tuple[str, ...], kinds: list[Any], values: list[str]
) -> Any:
    """The code and its arguments, if there is an imitation for these types."""
    if isinstance(target, str) and isinstance(kinds[0], types.NumPyRandomGeneratorType):
        for_types, defaults = generators.METHODS.get(target, (None, {}))
        names = [*list(defaults)[: len(kinds) - len(keywords) - 1], *keywords]
        given = dict(zip(names, zip(kinds[1:], values[1:], strict=True), strict=False))
        required = {name for name in defaults if defaults[name] is ...}
        if (
            for_types is None
            or len(given) < len(kinds) - 1
            or not required <= given.keys() <= defaults.keys()
        ):
            return None
        filled = [
            given.get(name) or (types.maybe_literal(value) or numba.typeof(value), repr(value))
            for name, value in defaults.items()
        ]
        kinds, values = (
            [kinds[0], *(kind for kind, _ in filled)],
            [values[0], *(text for _, text in filled)],
        )
    elif keywords or (for_types := IMITATIONS.get(target)) is None:
        return None
    try:
        inspect.signature(for_types).bind(*kinds)
    except TypeError:
        return None
    return (code, values) if (code := for_types(*kinds)) else None


def _is_exact_in_numba(target: Target, keywords: tuple[str, ...], kinds: list[Any]) -> bool:
    name = target if isinstance(target, str) else getattr(target, "__name__", "")
    if name not in EXACT_NAMES or not {*keywords} <= {"dtype", "size", "shape"}:
        return False
    if not isinstance(target, str) and getattr(np, name, None) is not target:
        return False
    typing, split = cpu_target.typing_context, len(kinds) - len(keywords)
    given, named = kinds[:split], dict(zip(keywords, kinds[split:], strict=True))
    try:
        if isinstance(target, str):
            function, given = typing.resolve_getattr(kinds[0], target), given[1:]
        else:
            function = typing.resolve_value_type(target)
        return typing.resolve_function_type(function, given, named) is not None
    except Exception:
        return False


def _renamed(code: Any, name: str) -> Any:
    """A copy. Machine code from the cache is linked by name, so different code needs another."""
    copy = type(code)(code.__code__, code.__globals__, name, code.__defaults__, code.__closure__)
    copy.__qualname__ = name
    return copy


def _function(key: str, body: str, **scope: object) -> Any:
    scope |= {"present": present, "__name__": __name__}
    exec(f"def call_{key}(arguments): {body}", scope)
    return scope[f"call_{key}"]
