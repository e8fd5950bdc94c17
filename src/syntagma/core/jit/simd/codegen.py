"""LLVM IR for the vector operations that all SIMD intrinsics share."""

from typing import Any


def emit_broadcast(builder: Any, scalar: Any, width: int) -> Any:
    """Emit a vector with `scalar` in each of its `width` lanes."""
    from llvmlite import ir

    int32 = ir.IntType(32)
    first_lane = builder.insert_element(ir.VectorType(scalar.type, width)(None), scalar, int32(0))
    return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(int32, width)(None))


def emit_vector_pointer(context: Any, builder: Any, array_type: Any, array: Any, width: int) -> Any:
    """Emit a pointer to the data of a contiguous `array`, as vectors of `width` elements."""
    from llvmlite import ir

    vector_type = ir.VectorType(context.get_value_type(array_type.dtype), width)
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, vector_type.as_pointer())
