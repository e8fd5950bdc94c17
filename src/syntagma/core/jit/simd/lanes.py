"""Short SIMD vectors as values in kernels, without bounds checks.

Numba vectorises long loops by itself, but not a few independent values inside a serial loop.
"""

from functools import cache
from typing import Any

from syntagma.core.jit.intrinsics import intrinsic
from syntagma.core.jit.simd.codegen import emit_broadcast, emit_vector_pointer

LANE_COUNT = 8


@cache
def _register_vector_type() -> Any:
    from llvmlite import ir
    from numba import types
    from numba.extending import models, register_model

    class Vector(types.Type):  # type: ignore[misc]
        def __init__(self, element_type: Any) -> None:
            self.element_type = element_type
            self.is_float = isinstance(element_type, types.Float)
            super().__init__(f"lanes({element_type})")

    @register_model(Vector)
    class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
        def __init__(self, manager: Any, vector: Vector) -> None:
            element_type = manager.lookup(vector.element_type).get_value_type()
            super().__init__(manager, vector, ir.VectorType(element_type, LANE_COUNT))

    return Vector


def _emit_row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from numba import types

    array_type, row_type = signature.args[:2]
    pointer = emit_vector_pointer(context, builder, array_type, arguments[0], LANE_COUNT)
    return builder.gep(pointer, [context.cast(builder, arguments[1], row_type, types.intp)])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Load a row of a contiguous array that has `LANE_COUNT` columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_address(context, builder, signature, arguments), align=1)

    return _register_vector_type()(array.dtype)(array, row), generate


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Store `vector` in a row of `array`, and return it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _emit_row_address(context, builder, signature, arguments)
        builder.store(arguments[2], address, align=1)
        return arguments[2]

    return vector(array, row, _register_vector_type()(array.dtype)), generate


@intrinsic
def add(_: Any, vector: Any, addend: Any) -> Any:
    """Add another vector, or one scalar to every lane."""
    is_scalar = addend != vector

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if is_scalar:
            right = emit_broadcast(builder, right, LANE_COUNT)
        return builder.fadd(left, right) if vector.is_float else builder.add(left, right)

    return vector(vector, vector.element_type if is_scalar else vector), generate


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return left(left, left), _create_select_generator(">")


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    return left(left, left), _create_select_generator("<")


def _create_select_generator(comparison: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compare = builder.fcmp_ordered if signature.args[0].is_float else builder.icmp_signed
        return builder.select(compare(comparison, *arguments), *arguments)

    return generate
