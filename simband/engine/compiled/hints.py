"""What the loop and the parts can say to the compiler."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from simband.core.vectors import prefetch
from simband.engine.compiled.refusals import refuse


@intrinsic
def vetted(typing: Any, action: Any) -> Any:
    """What `SlotRules.vet` is in Python: only the types that it accepts are compiled."""
    kind = action.type if isinstance(action, types.Optional) else types.unliteral(action)
    if not isinstance(kind, types.Integer) and not (
        isinstance(kind, types.Array) and kind.ndim == 1
    ):
        refuse(f"act() returns {action}", "return an int for an arm, or an array for a point")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        context.nrt.incref(builder, kind, args[0])
        return args[0]

    return kind(kind), emit


@intrinsic
def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 2, 1))])  # read, to L2, data

    return types.void(array, types.intp), emit


@overload(prefetch, strict=False)
def _compiled_prefetch(array: Any, first: Any, count: Any) -> Any:
    def by_cache_lines(array: Any, first: int, count: int) -> None:
        for offset in range(first, first + count, 8):
            _prefetch(array, offset)

    return by_cache_lines
