import bz2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import InputError, compress, decompress, trees
from syntagma.compression.codecs.trees.binary_coder import TREE_BINARY
from syntagma.compression.codecs.trees.rule_coder import TREE_PPM
from syntagma.compression.codecs.trees.tree_codec import PreorderNodes
from syntagma.compression.entropy import arithmetic_coder
from tests.compression import naive, samples
from tests.compression.helpers import (
    create_coder,
    round_trip_codec,
)
from tests.compression.samples import TREE_METHODS

labels = st.sampled_from(["a", "b", "NP", "é"])
tree_tuples = st.recursive(
    st.tuples(labels), lambda t: st.tuples(labels, t) | st.tuples(labels, t, t)
)


@pytest.mark.parametrize("method", TREE_METHODS)
@given(
    forest=st.lists(tree_tuples, min_size=1, max_size=8),
    notation=st.sampled_from(["penn", "braces", "terms"]),
    prefix=st.sampled_from(["", "class\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    has_final_newline=st.booleans(),
    k=st.integers(2, 8),
)
def test_tree_codec_round_trips_any_forest(
    method, forest, notation, prefix, newline, has_final_newline, k
):
    lines = [prefix + line for line in trees.as_forest(forest).write(notation)]
    data = (newline.join(lines) + newline * has_final_newline).encode()
    assert round_trip_codec(method, data, k=k) == data


@pytest.mark.parametrize("method", TREE_METHODS)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"(a b)\n(a  b)\n", "line 2: the text cannot be restored losslessly"),
        (b"(a b)\n(a b)\n\n", "line 3: the text cannot be restored losslessly"),
        (b"(a b)\n(a \xff)\n", "line 2: the text cannot be restored losslessly"),
        (b"(a b)\n(a b))\n", "line 2, column 6: this bracket closes nothing"),
        (b"\n", "line 1: the text cannot be restored losslessly"),
    ],
)
def test_tree_codec_rejects_text_that_it_cannot_restore(method, data, message):
    with pytest.raises(InputError, match=f"^{message}.*the default takes any file"):
        compress(data, method=method)


def encode_labels(tree, names):
    label, *children = (tree,) if isinstance(tree, str) else tree
    return (
        names.setdefault(label, len(names)),
        *(encode_labels(child, names) for child in children),
    )


def flatten_tree(tree):
    return [(tree[0], len(tree) - 1), *(node for child in tree[1:] for node in flatten_tree(child))]


@pytest.mark.parametrize("k", [0, 2, 3, 5])
def test_payload_length_matches_the_reference_model(k):
    random, names, encoder = samples.SampleRandom(2), {}, create_coder()
    trees = [encode_labels(random.make_tree(), names) for _ in range(100)]
    labels, counts = np.array(
        [node for tree in trees for node in flatten_tree(tree)], np.int32
    ).T.copy()
    (TREE_PPM if k else TREE_BINARY).code_nodes(
        encoder, PreorderNodes(labels, counts, len(names)), k
    )
    alphabet = range(len(names))
    ideal_bits = (
        naive.compute_tree_ppm_bits(trees, alphabet, k)
        if k
        else naive.compute_binary_tree_bits(trees, alphabet)
    )
    header = 3 if k else 0
    assert len(arithmetic_coder.finish_encoding(encoder)) == pytest.approx(
        ideal_bits / 8 + header, abs=2
    )


def test_tree_ppm_beats_bzip2_on_a_treebank_without_words(data):
    original = (data / "trees/gum_six_genres_nowords.ptb").read_bytes()
    archive = compress(original, method="tree-ppm")
    assert decompress(archive) == original
    assert len(archive) < len(bz2.compress(original))
