"""Numba intrinsics: functions that emit LLVM IR, and that only kernels can call.

A definition takes the typing context and the argument types. It returns the call's signature and
the function that generates its code.
"""

from collections.abc import Callable
from typing import Any

from syntagma.core.jit.numba_internals import define_intrinsic as intrinsic

__all__ = ["hash_integers", "intrinsic", "prefetch"]

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` into the cache. An index out of bounds is harmless."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        # For reading, with the highest locality, into the data cache.
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, types.int64), generate


def _define_hash(_: Any, *part_types: Any) -> Any:
    """A 64-bit multiplicative hash of any number of integers. Archives depend on its values."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    int64 = ir.IntType(64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = cgutils.unpack_tuple(builder, arguments[0])
        parts = [
            context.cast(builder, value, part_type, types.int64)
            for value, part_type in zip(values, part_types, strict=True)
        ]
        state = int64(len(parts))
        # The extra round spreads the last part's high bits over the whole hash.
        for part in [*parts, int64(0)]:
            state = builder.mul(builder.add(state, part), int64(_GOLDEN_RATIO))
            state = builder.xor(state, builder.lshr(state, int64(32)))
        return state

    return types.int64(types.StarArgTuple.from_types(part_types)), generate


hash_integers: Callable[..., int] = intrinsic(_define_hash)
