"""Fused element-wise formulas over blocks of `BLOCK_WIDTH` float32 values.

Numba vectorises a loop only if it is long and touches few arrays. A step of a small network is
short and touches many, so its formulas are written on whole blocks.
"""

from collections.abc import Callable
from typing import Any

from syntagma.core.jit.intrinsics import intrinsic
from syntagma.core.jit.simd.codegen import emit_broadcast, emit_vector_pointer

BLOCK_WIDTH = 16


def _define_operator(instruction: str, *, reflected: bool = False) -> Callable[[Block, Any], Block]:
    def apply(self: Block, other: Block | float) -> Block:
        operands = [self.value, self.to_vector(other)]
        if reflected:
            operands.reverse()
        return Block(self.builder, getattr(self.builder, instruction)(*operands))

    return apply


class Block:
    """A symbolic block in a formula. Each operation on it emits LLVM IR."""

    def __init__(self, builder: Any, value: Any, address: Any = None) -> None:
        self.builder, self.value, self._address = builder, value, address

    __add__ = __radd__ = _define_operator("fadd")
    __mul__ = __rmul__ = _define_operator("fmul")
    __sub__ = _define_operator("fsub")
    __rsub__ = _define_operator("fsub", reflected=True)
    __truediv__ = _define_operator("fdiv")

    def to_vector(self, operand: Block | float) -> Any:
        if isinstance(operand, Block):
            return operand.value
        return self.value.type([float(operand)] * BLOCK_WIDTH)

    def set(self, other: Block) -> None:
        """Store `other` in the array that this block was loaded from."""
        self.value = other.value
        self.builder.store(self.value, self._address, align=4)

    def clip(self, limit: float) -> Block:
        """Clip each value to the range from `-limit` to `limit`."""
        value = self.value
        for comparison, bound in ((">", self.to_vector(limit)), ("<", self.to_vector(-limit))):
            is_outside = self.builder.fcmp_ordered(comparison, value, bound)
            value = self.builder.select(is_outside, bound, value)
        return Block(self.builder, value)

    def flush_to_zero(self, limit: float) -> Block:
        """Replace each value whose magnitude is below `limit` with zero."""
        is_below = self.builder.fcmp_ordered("<", self.value, self.to_vector(limit))
        is_above = self.builder.fcmp_ordered(">", self.value, self.to_vector(-limit))
        is_small = self.builder.and_(is_below, is_above)
        return Block(self.builder, self.builder.select(is_small, self.to_vector(0), self.value))


def blockwise(formula: Callable[..., None]) -> Callable[..., Any]:
    """Turn `formula` into an intrinsic that applies it to each block of its arrays, in one pass.

    Its arguments are float32 scalars, and contiguous arrays of equal size, in whole blocks.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        from numba import types
        from numba.core import cgutils

        def load_block(value_type: Any, value: Any, index: Any) -> Block:
            if value_type == types.float32:
                return Block(builder, emit_broadcast(builder, value, BLOCK_WIDTH))
            assert (value_type.dtype, value_type.layout) == (types.float32, "C")
            pointer = emit_vector_pointer(context, builder, value_type, value, BLOCK_WIDTH)
            address = builder.gep(pointer, [index])
            return Block(builder, builder.load(address, align=4), address)

        value_types, values = signature.args[0], cgutils.unpack_tuple(builder, arguments[0])
        size = context.make_array(value_types[0])(context, builder, values[0]).nitems
        with cgutils.for_range(builder, builder.udiv(size, size.type(BLOCK_WIDTH))) as loop:
            operands = zip(value_types, values, strict=True)
            formula(*(load_block(*operand, loop.index) for operand in operands))

    def define(_: Any, *value_types: Any) -> Any:
        from numba import types

        return types.void(types.StarArgTuple.from_types(value_types)), generate

    return intrinsic(define)
