"""A binary min-heap in an array, whose element 0 is its size. `heapq` compiles far more slowly."""

from syntagma.core.arrays import Int64Array
from syntagma.core.jit.kernels import tight_kernel


@tight_kernel
def push_key(heap: Int64Array, key: int) -> None:
    heap[0] += 1
    index = heap[0]
    while index > 1 and key < heap[index >> 1]:
        heap[index] = heap[index >> 1]
        index >>= 1
    heap[index] = key


@tight_kernel
def pop_key(heap: Int64Array) -> int:
    """Remove and return the minimum. The heap must not be empty."""
    min_key, last_key = int(heap[1]), heap[heap[0]]
    heap[0] -= 1
    size, index = heap[0], 1
    while 2 * index <= size:
        child = 2 * index
        child += child < size and heap[child + 1] < heap[child]
        if last_key <= heap[child]:
            break
        heap[index], index = heap[child], child
    heap[index] = last_key
    return min_key
