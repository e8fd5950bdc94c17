"""The examples and experiments of Rico's thesis on stochastic tree languages.

His data (the Penn Treebank, NIST Special Database 3) is not free, so the experiments use other data
of the same kind, found through SYNTAGMA_DATA. What carries over is how the methods compare.
"""

import argparse
import bz2
import gzip
import os
from functools import partial
from pathlib import Path

import numpy as np
import rico_handwriting
import rico_surfaces

from syntagma import compress, trees

# A label, the states of its children, the state that results, and the probability.
RULES = [
    ("a", [], "q1", 0.5),
    ("b", [], "q2", 0.3),
    ("a", ["q2"], "q1", 0.5),
    ("a", ["q1", "q2"], "q2", 0.7),
]
TREE = "a(a(a(a b)) b)"
SAMPLE = ["b(a(a b) b(a b))", "b(a b)"]
# For each k, the probability of each rule that is not certain.
PUBLISHED_RULES = {
    3: {"b(a(a b) b(a b))": 1 / 3, "b(a b)": 2 / 3},
    2: {"a": 3 / 4, "a(a b)": 1 / 4, "b": 3 / 6, "b(a b)": 3 / 6},
}
# Each compressor, with its published ratio on the Penn Treebank without words.
COMPRESSORS = {
    "gzip": (gzip.compress, "6.52"),
    "bzip2": (bz2.compress, "10.92"),
    "3-grams": (partial(compress, method="kgram", k=3), "9.08"),
    "method 1, binary": (partial(compress, method="tree-binary"), "no better than gzip"),
    "method 2, k=2": (partial(compress, method="tree-rules", k=2), ""),
    "method 2, k=3": (partial(compress, method="tree-rules", k=3), "9.10"),
    "method 3, k=3": (partial(compress, method="tree-ppm", k=3), "13.94"),
    "our default": (compress, ""),
}
# The slides do not give their grammar. This one, of statements, is learned from these trees.
PROGRAMS = [
    "statement(if expression(term(factor(name))) then statement(stop))",
    "statement(name = expression(expression(term(factor(name))) "
    "+ term(term(factor(1)) * factor(name))))",
    "statement(while expression(term(factor(open expression(term(factor(name))) close))) "
    "do statement(begin statement(print expression(term(factor(name)))) statement(stop) end))",
]


def show_automaton_example() -> None:
    print(f"A stochastic tree automaton, on {TREE}")
    probability = np.exp(trees.TreeAutomaton(RULES, {"q2": 1}).score(TREE)[0])
    print(f"  paper 0.0158, ours {probability:.6f} (the paper's own six factors give 0.011025)")


def show_k_testable_example() -> None:
    print(f"\nThe 3-testable fragments of {TREE}")
    for name, fragments in [
        ("2-root", trees.k_roots(TREE, 2)),
        ("3-forks", trees.k_forks(TREE, 3)),
        ("2-subtrees", trees.k_subtrees(TREE, 2)),
    ]:
        print(f"  {name:<11}", ", ".join(fragments.write()))
    automaton = trees.learn(TREE, k=3).automaton()
    print(f"  states      paper a, a(a), a(a b), b; ours {', '.join(sorted(automaton.states))}")
    print(f"  final       paper a(a b); ours {', '.join(automaton.final)}")


def show_stochastic_example() -> None:
    for k, published in PUBLISHED_RULES.items():
        print(f"\nThe stochastic {k}-testable model of {' and '.join(SAMPLE)}")
        model = trees.learn(SAMPLE, k=k, method="unsmoothed")
        for label, children, _, probability in model.automaton().rules:
            rule = f"{label}({' '.join(children)})" if children else label
            print(f"  {rule:<18} paper {published.get(rule, 1):.3f}, ours {probability:.3f}")
        print("  the two trees get", *np.exp(model.score(SAMPLE)).round(4))


def print_compression_ratios(title: str, lines: list[str], *, is_treebank: bool) -> None:
    fractions = (0.1, 0.25, 0.5, 1)
    texts = [
        "".join(f"{line}\n" for line in lines[: int(fraction * len(lines))]).encode()
        for fraction in fractions
    ]
    print(f"\nCompression ratio against file size: {title}")
    sizes = (f"{len(text) / 1000:5.0f} kB" for text in texts)
    print(f"  {'':<18}", *sizes, "  paper, on the Penn Treebank" * is_treebank)
    for name, (compressor, published) in COMPRESSORS.items():
        cells = (f"{len(text) / len(compressor(text)):8.2f}" for text in texts)
        print(f"  {name:<18}", *cells, f"  {published}" * is_treebank)


def run_grammar_compression() -> None:
    sample = trees.learn(PROGRAMS, k=2, method="unsmoothed").sample(count=3500)
    print_compression_ratios("trees sampled from a grammar", list(sample), is_treebank=False)
    print("  In the paper, the best method's ratio is 2.5 times that of gzip.")


def run_treebank_compression(data_directory: Path) -> None:
    lines = (data_directory / "trees/gum_six_genres_nowords.ptb").read_text().splitlines()
    print_compression_ratios("the GUM treebank without words", lines, is_treebank=True)


def main() -> None:
    experiments = {
        "treebank": run_treebank_compression,
        "digits": rico_handwriting.reproduce_digit_experiment,
        "words": rico_handwriting.reproduce_word_experiment,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=experiments)
    only = parser.parse_args().only
    if not only:
        show_automaton_example()
        show_k_testable_example()
        show_stochastic_example()
        run_grammar_compression()
        rico_surfaces.main()
    if "SYNTAGMA_DATA" not in os.environ:
        print("\nThe experiments are skipped: SYNTAGMA_DATA is not set.")
        return
    for name in [only] if only else experiments:
        experiments[name](Path(os.environ["SYNTAGMA_DATA"]))


if __name__ == "__main__":
    main()
