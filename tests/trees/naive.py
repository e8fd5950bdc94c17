"""Trees as nested tuples, and the definitions that the kernels must agree with."""

from hypothesis import strategies as st


def generate_trees(labels):
    def add_parent(children_strategy):
        return st.builds(
            lambda label, rest: (label, *rest), labels, st.lists(children_strategy, max_size=3)
        )

    return st.recursive(st.tuples(labels), add_parent, max_leaves=12)


TREES = generate_trees(st.sampled_from("ab"))


def get_k_root(tree, k):
    return tree[:1] if k == 1 else (tree[0], *(get_k_root(child, k - 1) for child in tree[1:]))


def get_height(tree):
    return 1 + max(map(get_height, tree[1:]), default=0)


def list_subtrees(tree):
    return [tree, *(subtree for child in tree[1:] for subtree in list_subtrees(child))]
