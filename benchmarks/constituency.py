"""Constituency parsing of GUM, beside NLTK's `ViterbiParser`."""

import time
from functools import partial
from typing import Any

from benchmarks.harness import Case, Entry, Quality, Target, get_data_path
from syntagma import trees
from syntagma.core.io import files
from syntagma.trees.constituency.treebank import convert_forest, format_parse

_SHORT_LENGTH, _SHORT_COUNT = 10, 3


def split_treebank() -> tuple[trees.Forest, trees.Forest]:
    """Hold out every eighth document."""
    lines = files.read_text(get_data_path("trees/gum_six_genres_labelled.tsv.xz")).splitlines()
    rows = [line.split("\t") for line in lines if "(" in line]
    indices = {name: index for index, name in enumerate(dict.fromkeys(row[1] for row in rows))}
    training = [tree for _, name, tree in rows if indices[name] % 8 != 7]
    held_out = [tree for _, name, tree in rows if indices[name] % 8 == 7]
    return trees.parse("\n".join(training)), trees.parse("\n".join(held_out))


def train_parser(k: int | None, splits: tuple[trees.Forest, trees.Forest]) -> Any:
    return trees.learn(splits[0], method="parser", k=k)


def evaluate_parser(splits: tuple[trees.Forest, trees.Forest], parser: Any) -> Quality:
    parser.predict("Load the kernels .")
    start = time.process_time()
    metrics = parser.evaluate(splits[1])
    return {
        "F1": metrics["f1"],
        "Tag accuracy": metrics["tag_accuracy"],
        "Milliseconds a sentence": 1000 * (time.process_time() - start) / metrics["sentences"],
        "File MB": len(parser.serialise()) / 1e6,
    }


def select_short_sentences(training: trees.Forest, held_out: trees.Forest) -> list[list[str]]:
    """NLTK rejects unknown words, and takes minutes on a sentence of typical length."""
    known_words = set(training.vocabulary)
    sentences = [parse.words for parse in convert_forest(held_out)]
    matches = [s for s in sentences if len(s) == _SHORT_LENGTH and known_words.issuperset(s)]
    return matches[:_SHORT_COUNT]


def prepare_ours() -> tuple[Any, list[list[str]]]:
    splits = split_treebank()
    return train_parser(None, splits), select_short_sentences(*splits)


def prepare_nltk() -> tuple[Any, list[list[str]]]:
    import nltk

    splits = split_treebank()
    texts = (format_parse(parse, "ROOT") for parse in convert_forest(splits[0]))
    rules = [rule for text in texts for rule in nltk.Tree.fromstring(text).productions()]
    grammar = nltk.induce_pcfg(nltk.Nonterminal("ROOT"), rules)
    return nltk.ViterbiParser(grammar, max_time=None), select_short_sentences(*splits)


def parse_with_nltk(data: tuple[Any, list[list[str]]]) -> list[Any]:
    return [data[0].parse_one(words) for words in data[1]]


CASES = [
    Case(
        "Training on 3,975 trees, and the F1 on 661",
        [
            Entry(name, split_treebank, partial(train_parser, k), evaluate_parser, False, 1)
            for name, k in (("latent grammars", None), ("k = 2", 2), ("k = 3", 3))
        ],
        [
            Target("F1 82.5", lambda ours, *_: ours.quality["F1"] >= 0.825),
            Target("training in a minute", lambda ours, *_: ours.cpu_seconds <= 60),
        ],
        needs_data=True,
    ),
    Case(
        "Parsing sentences of ten words",
        [
            Entry("Syntagma", prepare_ours, lambda data: data[0].predict(data[1])),
            Entry("NLTK", prepare_nltk, parse_with_nltk, warm_up=False, repeat_count=1),
        ],
        [Target("200 times NLTK", lambda ours, peer: peer.cpu_seconds >= 200 * ours.cpu_seconds)],
        needs_data=True,
    ),
]
