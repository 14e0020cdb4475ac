"""Call the library itself from compiled code, where no imitation is known to be exact."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from simband.engine.compiled.refusals import GENERAL_REMEDY, refuse

#: Arguments such as ``dtype=float``, which are known when compiling and are not passed at run time.
CONSTANT = types.Function | types.NumberClass | types.DType


class Callout:
    """A call of a function, or of a method by its name, whose result has a known type."""

    def __init__(
        self, target: Callable[..., Any] | str, keywords: tuple[str, ...], kinds: list[Any]
    ) -> None:
        self.target, self.keywords = target, keywords
        self.constants = {
            at: _example(kind, 0) for at, kind in enumerate(kinds) if isinstance(kind, CONSTANT)
        }
        # The type comes from trying the call. Whole numbers must often be small, or rise.
        for wholes in (
            [1] * len(kinds),
            range(1, len(kinds) + 1),
            [0] * len(kinds),
            [2] * len(kinds),
        ):
            examples = [_example(*each) for each in zip(kinds, wholes, strict=True)]
            try:
                with warnings.catch_warnings(action="ignore"):
                    result = _plain(self._call(examples))
                self.returns, self.outline = numba.typeof(result), _outline(result)
            except Exception:
                continue
            if not isinstance(result, list | dict):
                return
        name = getattr(target, "__name__", target)
        refuse(f"the type of what {name} returns here is not known", GENERAL_REMEDY)

    def __call__(self, *passed: object) -> object:
        arguments = list(passed)
        for at, constant in self.constants.items():
            arguments.insert(at, constant)
        result = _plain(self._call(arguments))
        if _outline(result) != self.outline:
            raise TypeError("a result changed its type")
        return result

    def compiled(self) -> Any:
        """A function of a tuple, for numba, whose code holds the interpreter's lock."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            python, (kind,) = context.get_python_api(builder), signature.args
            context.nrt.incref(builder, kind, args[0])
            passed = python.from_native_value(kind, args[0], context.get_env_manager(builder))
            callout = python.unserialize(python.serialize_object(self))
            result = python.call(callout, passed)
            python.decref(callout)
            python.decref(passed)
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
                context.call_conv.return_exc(builder)
            value = python.to_native_value(self.returns, result).value
            python.decref(result)
            return value

        return intrinsic(lambda typing, arguments: (self.returns(arguments), emit))

    def _call(self, arguments: list[Any]) -> object:
        split = len(arguments) - len(self.keywords)
        named = dict(zip(self.keywords, arguments[split:], strict=True))
        if isinstance(self.target, str):
            return operator.methodcaller(self.target, *arguments[1:split], **named)(arguments[0])
        return self.target(*arguments[:split], **named)


def _plain(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_plain, result))
    return np.require(result, requirements=["C", "W"]) if isinstance(result, np.ndarray) else result


def _outline(result: Any) -> object:
    if isinstance(result, tuple):
        return tuple(map(_outline, result))
    return (result.dtype, result.ndim) if isinstance(result, np.ndarray) else np.dtype(type(result))


def _example(kind: Any, whole: int) -> Any:
    if isinstance(kind, types.IntegerLiteral | types.StringLiteral | types.BooleanLiteral):
        return kind.literal_value
    if isinstance(kind, types.Array):
        values = np.full((2,) * kind.ndim, 0.5) + (np.eye(2) if kind.ndim == 2 else 0)
        return (values if isinstance(kind.dtype, types.Float) else np.ceil(values)).astype(
            as_dtype(kind.dtype)
        )
    if isinstance(kind, types.List):
        return [_example(kind.dtype, whole)] * 2
    if isinstance(kind, types.BaseTuple):
        return tuple(_example(each, whole) for each in kind)
    if isinstance(kind, CONSTANT):
        return kind.typing_key if isinstance(kind, types.Function) else as_dtype(kind.dtype)
    simple = {types.int64: whole, types.float64: 0.5, types.boolean: True, types.none: None}
    if kind in simple or isinstance(kind, types.NumPyRandomGeneratorType):
        return simple.get(kind, np.random.default_rng(0))
    refuse(f"a library's function is given {kind}", "give it numbers or arrays")
