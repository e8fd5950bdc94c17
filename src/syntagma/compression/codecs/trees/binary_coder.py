"""Rico's method 1: the first-child, next-sibling binary tree, with adaptive counts from 1.

Each slot of the binary tree holds a label or is empty. A labelled slot has two child slots or none.
"""

import numpy as np

from syntagma.compression.codecs.trees.tree_codec import PreorderNodes, TreeCodec
from syntagma.compression.container import DamagedBlockError
from syntagma.compression.entropy.frequency_tables import (
    FrequencyTables,
    add_symbol,
    code_symbol,
    create_tables,
)
from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct


def _code_binary_tree(coder: Struct, nodes: PreorderNodes, k: int) -> None:
    tables = create_tables(nodes.label_count + 1, 3 * nodes.label_count + 1)
    node_count = len(nodes.labels)
    # The roots are the children of a virtual node, which comes last.
    root_count = node_count - nodes.child_counts.sum()
    child_counts = np.append(nodes.child_counts, root_count).astype(np.int32)
    coded_counts = np.zeros(node_count + 1, np.int32)
    slot_parents = np.zeros(node_count + 1, np.int32)
    if not _code_slots(coder, tables, nodes, child_counts, coded_counts, slot_parents):
        raise DamagedBlockError
    nodes.child_counts[:] = coded_counts[:-1]


@tight_kernel
def _code_slots(
    coder: Struct,
    tables: FrequencyTables,
    nodes: PreorderNodes,
    child_counts: Int32Array,
    coded_counts: Int32Array,
    slot_parents: Int32Array,
) -> bool:
    """Code the slots in preorder. Returns False if the payload is corrupt.

    `slot_parents` is a stack with the parent of each pending slot, and `coded_counts` holds the
    number of children of each node coded so far.
    """
    # Context i predicts whether label i has child slots. One more context predicts the labels.
    empty_label = label_context = nodes.label_count
    for label in range(nodes.label_count):
        add_symbol(tables, label_context, label)
        for has_slots in range(2):
            add_symbol(tables, label, has_slots)
    add_symbol(tables, label_context, empty_label)
    node = 0
    stack_size = 1
    slot_parents[0] = len(nodes.labels)
    while stack_size:
        stack_size -= 1
        parent = slot_parents[stack_size]
        is_filled = not coder.decoding and coded_counts[parent] < child_counts[parent]
        label = nodes.labels[node] if is_filled else empty_label
        label = code_symbol(tables, coder, label_context, label, False)
        if label == empty_label:
            continue
        if node == len(nodes.labels):
            return False
        nodes.labels[node] = label
        coded_counts[parent] += 1
        has_slots = int(child_counts[node] > 0 or coded_counts[parent] < child_counts[parent])
        if code_symbol(tables, coder, label, has_slots, False):
            slot_parents[stack_size + 1] = node
            stack_size += 2
        node += 1
    return node == len(nodes.labels)


TREE_BINARY = TreeCodec(_code_binary_tree)
