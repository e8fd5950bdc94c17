import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk import Tree

import syntagma
from syntagma import InputError, trees
from syntagma.core.symbols import Vocabulary
from syntagma.trees.constituency import (
    binarisation,
    chart,
    decoding,
    hypergraph,
    state_vectors,
    treebank,
)
from syntagma.trees.constituency.latent_grammar import LatentCounts, estimate_weights

CAT, DOG = "(NP (DT the) (NN cat))", "(NP (DT a) (NN dog))"
WITH_DOG = f"(PP (IN with) {DOG})"
TREEBANK = [
    f"(ROOT (S {CAT} (VP (VBZ sees) {DOG}) (. .)))",
    f"(ROOT (S {DOG} (VP (VBZ sleeps)) (. .)))",
    f"(ROOT (S {DOG} (VP (VBZ sees) {CAT} {WITH_DOG}) (. .)))",
    f"(ROOT (S {CAT} (VP (VBZ sees) (NP {CAT} {WITH_DOG})) (. .)))",
    "(ROOT (S (VP (VB sleep))))",
]


def parse_treebank(*lines):
    return treebank.convert_forest(trees.parse("\n".join(lines), format="penn"))


@cache
def learn_parser(k=None):
    return trees.learn(trees.parse("\n".join(TREEBANK * 8)), method="parser", k=k)


def test_convert_forest_drops_traces_function_tags_and_wrapper():
    (parse,) = parse_treebank("(TOP (S (NP-SBJ-1 (-NONE- *)) (VP=2 (VB go) (-LRB- -LRB-))))")
    assert parse == (["go", "-LRB-"], ["VB", "-LRB-"], [("S", 0, 2), ("VP", 0, 2)])


def test_score_parses_follows_evalb():
    expected = parse_treebank("(ROOT (S (NP (N a)) (VP (V b) (PRT (P c)) (. .))))")
    predicted = parse_treebank("(ROOT (S (X (N a)) (VP (N b) (ADVP (P c))) (NP (. .))))")
    scores = treebank.score_parses(expected, predicted)
    assert (scores["precision"], scores["recall"], scores["exact_match"]) == (0.75, 0.75, 0)
    assert scores["tag_accuracy"] == pytest.approx(2 / 3)


def compute_naive_total(grammar, tensors, leaf_scores):
    """The inside algorithm by recursion over spans, with at most one unary rule on each."""

    @cache
    def compute_bottom(symbol, start, end):
        total = leaf_scores(symbol, start) * (end == start + 1)
        for (parent, left, right), tensor in zip(grammar.rules, tensors, strict=True):
            for split in range(start + 1, end if parent == symbol and right else 0):
                children = compute_top(left, start, split), compute_top(right, split, end)
                total = total + np.einsum("abc,b,c", tensor, *children)
        return total

    @cache
    def compute_top(symbol, start, end):
        return compute_bottom(symbol, start, end) + sum(
            tensor[:, :, 0] @ compute_bottom(left, start, end)
            for (parent, left, right), tensor in zip(grammar.rules, tensors, strict=True)
            if parent == symbol and not right
        )

    return compute_top(binarisation.ROOT_SYMBOL, 0, 9)[0]


@pytest.mark.parametrize("is_right_branching", [True, False])
def test_inside_outside_matches_naive_recursion_and_its_gradient(is_right_branching):
    parses, rng = parse_treebank(*TREEBANK), np.random.default_rng(0)
    tags = Vocabulary.from_values(tag for parse in parses for tag in parse.tags)
    labels = Vocabulary.from_values(["NP", "PP", "S", "VP"])
    markovisation = binarisation.Markovisation(is_right_branching=is_right_branching)
    grammar, _ = binarisation.binarise_treebank(parses, tags, labels, markovisation)
    tag_scores = np.eye(len(tags))[tags.encode(parses[2].tags)]
    graph = chart.build_pruned_chart(chart.index_grammar(grammar), tag_scores).graph
    state_counts = np.array([1, 1, *rng.integers(1, 4, grammar.symbol_count - 2)], np.int32)
    shapes = state_counts[grammar.rules]
    all_expansions = [
        (rule, *pair) for rule, row in enumerate(shapes) for pair in np.ndindex(*row[1:])
    ]
    expansions = np.array([row for row in all_expansions if row[1] != row[2] + 1], np.int32)
    is_state = np.arange(16) < shapes[expansions[:, 0], :1]
    counts = LatentCounts(
        state_counts, expansions, rng.uniform(1, 9, is_state.shape) * is_state, None
    )
    weights, word_scores = estimate_weights(counts, grammar.rules), rng.uniform(1, 2, (9, 16))

    def score_leaf(symbol, position):
        is_tag = symbol - binarisation.FIRST_TAG_SYMBOL == tag_scores[position].argmax()
        return word_scores[position, : state_counts[symbol]] * is_tag

    def compute_total(values):
        tensors = list(map(np.zeros, shapes))
        for (rule, left, right), row in zip(expansions, values, strict=True):
            tensors[rule][:, left, right] = row[: shapes[rule, 0]]
        return compute_naive_total(grammar, tensors, score_leaf)

    gradients, total = np.zeros_like(weights.values), compute_total(weights.values)
    scores = hypergraph.run_inside_outside(
        graph, weights, word_scores[graph.leaf_positions], gradients
    )
    assert scores.inside[graph.roots[0], 0] == pytest.approx(total)
    step = 1e-6 * rng.normal(size=gradients.shape) * weights.values
    change = np.log(compute_total(weights.values + step) / total)
    assert np.vdot(gradients, step) == pytest.approx(change, rel=1e-3)
    totals = state_vectors.sum_rows(
        weights.values, grammar.rules[expansions[:, 0], 0], len(state_counts)
    )
    for parent in grammar.rules[:, 0]:
        assert totals[parent] == pytest.approx(1.0 * (np.arange(16) < state_counts[parent]))


def test_latent_states_learn_what_plain_grammar_cannot():
    """Only the determiner, two levels down, tells which phrase the last word forms."""
    lines = [
        f"(ROOT (S (NP (DT {determiner}) (NN cat)) ({label} (X here))))"
        for determiner, label in (("the", "VP"), ("a", "PP"))
    ]
    forest = trees.parse("\n".join(lines * 40))
    assert trees.learn(forest, method="parser").predict(["the cat here", "a cat here"]) == lines
    assert trees.learn(forest, method="parser", k=2).evaluate(forest)["f1"] < 1


def test_tagger_tags_unknown_word_by_its_neighbours_ambiguity_class():
    """Each marker precedes a word once, and has its tag from sentences without one."""
    names = ["".join(letters) for letters in np.random.default_rng(0).choice([*"abcd"], (202, 9))]
    lines = [f"(S (P ({'AB'[index % 2]} {names[index]})))" for index in range(102)]
    lines += [
        f"(S ({'AB'[index % 2]} {names[index]}) ({'XY'[index % 2]} {names[index + 102]}))"
        for index in range(100)
    ]
    parser = trees.learn(trees.parse("\n".join(lines)), method="parser", k=2)
    for marker, expected in ((names[100], "X"), (names[101], "Y")):
        probabilities = parser.ensemble.tagger.predict_tags([marker, "unknown"])
        assert probabilities[1, parser.tags.index[expected]] > 0.6


@given(st.integers(1, 6), st.integers(0, 99))
def test_decode_spans_finds_best_bracketing(length, seed):
    posteriors = np.random.default_rng(seed).random((length, length + 1, 1))
    gains = np.maximum(posteriors[..., 0] - decoding.BRACKET_THRESHOLD, 0)

    def compute_best(start, end):
        parts = (compute_best(start, m) + compute_best(m, end) for m in range(start + 1, end))
        return gains[start, end] + max(parts, default=0)

    phrases = decoding.decode_spans(posteriors, np.array([[0, -1]], np.int32))
    total = sum(gains[start, end] for _, start, end in phrases)
    assert total == pytest.approx(compute_best(0, length))


@pytest.mark.parametrize("k", [None, 2, 3])
def test_parser_reproduces_unambiguous_trees_and_round_trips(k, tmp_path):
    sentences = ["the cat sees a dog .", "a dog sleeps .", "", "sleep"]
    learn_parser(k).save(tmp_path / "m.syn")
    for parser in (learn_parser(k), syntagma.load(tmp_path / "m.syn")):
        assert parser.predict(sentences) == [*TREEBANK[:2], "", TREEBANK[4]]


@settings(max_examples=20)
@given(st.lists(st.sampled_from(["the", "cat", ".", "(", "zzz", "New York", "é"]), min_size=1))
def test_every_sentence_gets_tree_over_its_words(words):
    for tokens in (words, words * (250 // len(words) + 1)):
        (tree,) = learn_parser().predict([tokens])
        expected = [token.replace("(", "-LRB-").replace(" ", "_") for token in tokens]
        assert Tree.fromstring(tree).leaves() == expected


def test_raw_text_is_tokenised_unless_it_already_is():
    def list_words(*lines):
        return Tree.fromstring(learn_parser().predict(lines)[0]).leaves()

    expected = ["the", "cat", "-LRB-", "3.5", "-RRB-", "does", "n't", "sleep", "."]
    assert list_words("the cat (3.5) doesn't sleep.") == expected
    assert list_words("the U.S. cat", "a dog .") == ["the", "U.S.", "cat"]


def test_alternatives_show_both_attachments():
    best, other = learn_parser(2).list_alternatives("a dog sees the cat with a dog .", top=2)
    assert {best.tree.count("(NP (NP"), other.tree.count("(NP (NP")} == {0, 1}
    assert 0 < other.probability <= 1


def test_commands(cli, write):
    write("bank.ptb", "\n".join(TREEBANK * 4))
    assert "2-testable" in cli(
        "learn", "trees", "bank.ptb", "--method=parser", "--k=2", "-o", "m.syn"
    )
    assert cli("predict", "m.syn", "-", stdin="a dog sleeps.\n\n") == f"{TREEBANK[1]}\n\n"
    assert json.loads(cli("evaluate", "m.syn", "-", "--json", stdin=TREEBANK[0]))["f1"] == 1
    cli("show", "m.syn", "--sentence", "the <b> sleeps", "-o", "m.html")
    assert "<b>" not in Path("m.html").read_text()


@pytest.mark.parametrize("text", ["(S (NP DT NN) (VP VBZ))", "a(b c)"])
def test_trees_without_tagged_words_are_rejected(text):
    with pytest.raises(InputError, match="needs trees with words"):
        trees.learn(trees.parse(text), method="parser")


def test_stored_parser_keeps_its_answers():
    parser = syntagma.load(Path(__file__).with_name("parser-version-1.syn"))
    assert parser.predict("a dog sleeps .") == [TREEBANK[1]]
