"""Reference implementations that compute the ideal code length of each model, in bits."""

from collections import Counter, defaultdict
from math import log2


def compute_ppm_bits(data, k, backs_off):
    """PPM method D with exclusion and update exclusion."""
    tables, bits = defaultdict(Counter), 0
    padded = bytes(k) + data
    for index, byte in enumerate(data, k):
        excluded = set()
        for order in range(k - 1, -1, -1) if backs_off else [k - 1]:
            seen = tables[padded[index - order : index]]
            total = sum(2 * n - 1 for other, n in seen.items() if other not in excluded)
            if total:
                count = 2 * seen[byte] - 1 if byte in seen else len(seen)
                bits += log2((total + len(seen)) / count)
            excluded |= set(seen)
            seen[byte] += 1
            if seen[byte] > 1:
                break
        else:
            bits += log2(256 - len(excluded - {byte}))
    return bits


class FrequencyTables:
    """Method D frequency tables that accumulate a code length."""

    def __init__(self):
        self.tables, self.bits = defaultdict(dict), 0

    def add_context(self, context, symbols):
        self.tables[context] = dict.fromkeys(symbols, 1)

    def code_symbol(self, context, symbol, may_escape=False):
        seen = self.tables[context]
        if seen:
            total = sum(seen.values()) + may_escape * len(seen)
            self.bits += log2(total / seen.get(symbol, len(seen)))
        seen[symbol] = seen.get(symbol, -1) + 2
        return seen[symbol] > 1


def compute_binary_tree_bits(trees, labels):
    counts = FrequencyTables()
    counts.add_context("slot", [*labels, None])
    for label in labels:
        counts.add_context(label, [False, True])

    def code_slot(siblings):
        counts.code_symbol("slot", siblings[0][0] if siblings else None)
        if siblings:
            (label, *children), *rest = siblings
            counts.code_symbol(label, bool(children or rest))
            if children or rest:
                code_slot(children)
                code_slot(rest)

    code_slot(trees)
    return counts.bits


def compute_tree_ppm_bits(trees, labels, k):
    counts, unary_counts = FrequencyTables(), defaultdict(lambda: [0.25, 0.25])
    counts.add_context("root", labels)
    counts.add_context("child", labels)

    def truncate_tree(tree, depth):
        return (tree[0], *(truncate_tree(child, depth - 1) for child in tree[1:] if depth > 1))

    def code_rule(tree, depth):
        if counts.code_symbol(
            (depth, truncate_tree(tree, depth - 1)), truncate_tree(tree, depth), may_escape=True
        ):
            return
        for digit in range(len(tree) if depth == 2 else 0):
            digit_counts, is_more = unary_counts[tree[0], min(digit, 7)], digit < len(tree) - 1
            counts.bits += log2(sum(digit_counts) / digit_counts[is_more])
            digit_counts[is_more] += 1
        for child in tree[1:]:
            counts.code_symbol("child", child[0]) if depth == 2 else code_rule(child, depth - 1)

    def code_subtree(tree):
        code_rule(tree, k)
        for child in tree[1:]:
            code_subtree(child)

    for tree in trees:
        counts.code_symbol("root", tree[0])
        for depth in range(2, k):
            code_rule(tree, depth)
        code_subtree(tree)
    return counts.bits
