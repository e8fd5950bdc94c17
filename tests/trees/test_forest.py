from hypothesis import given
from hypothesis import strategies as st

from syntagma import trees
from syntagma.trees import Forest

LABELS = st.text('ab (){}"\\,#\t\n<[é', max_size=3)

TUPLES = st.recursive(
    st.tuples(LABELS),
    lambda inner: st.tuples(LABELS, st.lists(inner, max_size=4)).map(lambda t: (t[0], *t[1])),
)


def list_nodes(tree, parent=-1, depth=0, nodes=None):
    nodes = [] if nodes is None else nodes
    index = len(nodes)
    nodes.append((tree[0], parent, depth, len(tree) - 1))
    for child in tree[1:]:
        list_nodes(child, index, depth + 1, nodes)
    return nodes


@given(st.lists(TUPLES, min_size=1, max_size=4))
def test_forest_arrays_match_recursive_traversal(tuples):
    forest, nodes = trees.as_forest(tuples), []
    for tree in tuples:
        list_nodes(tree, nodes=nodes)
    columns = forest.labels.tolist(), forest.parents, forest.depths, forest.child_counts
    assert list(zip(*columns, strict=True)) == nodes
    assert list(forest) == [trees.as_tree(tree) for tree in tuples]
    assert forest[::-1] == trees.as_forest(tuples[::-1]) == Forest.concatenate(list(forest)[::-1])


@given(st.lists(TUPLES, min_size=1, max_size=4), st.sampled_from(["braces", "terms"]))
def test_write_round_trips_through_parse(tuples, notation):
    forest = trees.as_forest(tuples)
    assert trees.parse("\n".join(forest.write(notation)), format=notation) == forest
