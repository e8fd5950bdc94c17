"""Fixed-point SIMD arithmetic for logistic mixers. It wraps, so every processor agrees.

`inputs` is an int32 field of a record, whose length is known at compile time.
"""

from typing import Any

from syntagma.core.jit.intrinsics import intrinsic
from syntagma.core.jit.simd.codegen import emit_broadcast, emit_vector_pointer


@intrinsic
def compute_dot_product(_: Any, weights: Any, inputs: Any) -> Any:
    """Return `sum((weights >> 4) * inputs)` in 32 bits."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _emit_pointers(context, builder, signature, arguments)
        weight_vector, input_vector = (builder.load(pointer, align=4) for pointer in pointers)
        vector_type = input_vector.type
        products = builder.mul(builder.ashr(weight_vector, vector_type(4)), input_vector)
        reduce_add = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector_type.element, [vector_type]),
            f"llvm.vector.reduce.add.v{vector_type.count}i32",
        )
        return builder.sext(builder.call(reduce_add, [products]), ir.IntType(64))

    return types.int64(weights, inputs), generate


@intrinsic
def add_scaled(_: Any, weights: Any, inputs: Any, step: Any) -> Any:
    """Compute `weights += round(inputs * step / 2**16)` in 32 bits."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        weight_pointer, input_pointer = _emit_pointers(context, builder, signature, arguments)
        input_vector = builder.load(input_pointer, align=4)
        vector_type = input_vector.type
        step_value = builder.trunc(arguments[2], vector_type.element)
        products = builder.mul(input_vector, emit_broadcast(builder, step_value, vector_type.count))
        update = builder.ashr(builder.add(products, vector_type(1 << 15)), vector_type(16))
        weight_vector = builder.load(weight_pointer, align=4)
        builder.store(builder.add(weight_vector, update), weight_pointer, align=4)

    return types.void(weights, inputs, types.int64), generate


def _emit_pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Emit vector pointers to `weights` and `inputs`, the first two arguments."""
    width = signature.args[1].shape[0]
    return [
        emit_vector_pointer(context, builder, signature.args[index], arguments[index], width)
        for index in range(2)
    ]
