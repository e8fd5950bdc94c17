"""The examples and experiments of Sahlgren's slides on Random Indexing (ScandSum, 2003).

His test sets (TOEFL, CLEF) are not public, so the experiments use others of the same kind, found
through SYNTAGMA_DATA. The ranking of the methods is comparable; the absolute figures are not.
"""

import argparse
import os
from pathlib import Path

import numpy as np

from syntagma import words

# The index terms of the nine titles in the example of Deerwester and others (1990).
TITLES = [
    "human interface computer",
    "computer user system response time survey",
    "interface user system eps",
    "human system system eps",
    "user response time",
    "trees",
    "trees graph",
    "trees graph minors",
    "graph minors survey",
]
# Two rows of their matrix, reconstructed from two dimensions.
RECONSTRUCTED_ROWS = {
    "human": [0.16, 0.40, 0.38, 0.47, 0.18, -0.05, -0.12, -0.16, -0.09],
    "graph": [-0.06, 0.34, -0.15, -0.30, 0.20, 0.31, 0.69, 0.98, 0.85],
}
# Lund and Burgess's sentence: the weight of each word before the row's, in a window of five.
SENTENCE = "The horse raced past the barn fell"
HAL_WORDS = ["barn", "fell", "horse", "past", "raced", "the"]
LEFT_CONTEXT_COUNTS = {
    "barn": [0, 0, 2, 4, 3, 6],
    "fell": [5, 0, 1, 3, 2, 4],
    "the": [0, 0, 3, 5, 4, 2],
}


def print_row(label: str, values: object) -> None:
    cells = (f"{value:6.2f}" for value in np.ravel(values))
    print(f"  {label:<14}", *cells)


def run_lsa_example() -> None:
    print("LSA: the word-by-document counts, reconstructed from two dimensions")
    space = words.learn(TITLES, method="lsa", min_count=1, dimensions=2)
    counts = space.counts().toarray()
    left, singular_values, right = np.linalg.svd(counts, full_matrices=False)
    reconstructed = left[:, :2] * singular_values[:2] @ right[:2]
    for word, published in RECONSTRUCTED_ROWS.items():
        print_row(f"{word}, paper", published)
        print_row(f"{word}, ours", reconstructed[space.words.index[word]])
    cosine = space.similarity("human", "user")
    print(f"  'human' and 'user' share no title, and their learned cosine is {cosine:.2f}")


def run_hal_example() -> None:
    print(f"\nHAL: '{SENTENCE}'; columns {', '.join(HAL_WORDS)}")
    space = words.learn([SENTENCE], method="hal", window=5, min_count=1)
    indices = space.words.encode(HAL_WORDS)
    left_counts = space.counts().toarray()[:, ::2][np.ix_(indices, indices)]
    for word, published in LEFT_CONTEXT_COUNTS.items():
        print_row(f"{word}, paper", published)
        print_row(f"{word}, ours", left_counts[HAL_WORDS.index(word)])
    print_row("variance, ours", left_counts.var(axis=0))
    print("  the slides have 3.47 for 'barn' and 4.33 for 'past'")


def measure_random_indexing_noise() -> None:
    print("\nRandom Indexing: K = FS, and K S' is F plus noise that falls with the dimensions")
    space = words.learn(TITLES, method="ri-documents", min_count=1)
    counts = space.counts().toarray()
    for dimensions in (20, 200, 1800):
        projections = (
            words.index_vectors(range(9), dimensions, seed).toarray() for seed in range(50)
        )
        noise = np.mean(
            [
                np.abs(counts @ projection @ projection.T / 8 - counts).mean()
                for projection in projections
            ]
        )
        print(f"  {dimensions:>5} dimensions: mean error {noise:.4f}")


def run_synonym_test(data_directory: Path) -> None:
    print("\nSynonyms: the slides' TOEFL; our WordNet items, after 5 million words of Wikipedia")
    text = words.read(data_directory / "wikipedia-vital-5m.txt.gz")
    test_set = words.read_exams(data_directory / "synonym-choice-wordnet.tsv")
    runs = [
        ("RI", "67%", {"method": "ri"}),
        ("RI, lemmas or stems", "72%", {"method": "ri", "stem": True}),
        ("RI, damped", "", {"method": "ri", "damped": True}),
        ("RI, documents", "", {"method": "ri-documents"}),
        ("LSA", "64.4%", {"method": "lsa"}),
        ("HAL", "", {"method": "hal"}),
        ("PPMI, the default", "", {}),
    ]
    for name, published, options in runs:
        score = words.learn(text, **options).evaluate(test_set)
        figures = f"{score['accuracy']:.1%} of {score['covered']}"
        print(f"  {name:<20} paper {published or '-':<6} ours {figures}")


def run_query_expansion(data_directory: Path) -> None:
    print("\nQuery expansion, MAP. The slides: plain expansion harms, and combined runs do better")
    for name in ("cranfield", "med"):
        documents = words.read_documents(data_directory / f"{name}-docs.tsv.gz")
        grades = words.read_judgements(data_directory / f"{name}-qrels.tsv")
        for method in ("bm25", "expansion", "combined", "query-vector", "hybrid"):
            index = words.learn_index(documents, method=method)
            score = index.evaluate(grades, queries=data_directory / f"{name}-queries.tsv")["map"]
            print(f"  {name:<10} {method:<13} {score:.3f}")


def run_cross_language_search(data_directory: Path) -> None:
    print(
        "\nSwedish queries for their English sentences, among 2,500 held out; mean reciprocal rank"
    )
    pairs = list(zip(*words.read_pairs(data_directory / "tatoeba-eng-swe.tsv.gz"), strict=True))
    english = sorted({sentence for sentence, _ in pairs})
    held_out = set(np.random.default_rng(0).choice(english, 2500, replace=False).tolist())
    training = [pair for pair in pairs if pair[0] not in held_out]
    queries = {sentence: swedish for sentence, swedish in pairs if sentence in held_out}
    index = words.learn_index({text: text for text in queries}, method="bm25", language="none")
    grades = {sentence: [sentence] for sentence in queries}
    for method in (None, "ri", "em"):
        dictionary = words.learn_dictionary(training, method=method) if method else None
        score = index.evaluate(grades, queries=queries, dictionary=dictionary)["map"]
        print(f"  {method or 'no dictionary':<14} {score:.3f}")


def main() -> None:
    experiments = {
        "synonyms": run_synonym_test,
        "expansion": run_query_expansion,
        "languages": run_cross_language_search,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=experiments)
    only = parser.parse_args().only
    if not only:
        run_lsa_example()
        run_hal_example()
        measure_random_indexing_noise()
    if "SYNTAGMA_DATA" not in os.environ:
        print("\nSet SYNTAGMA_DATA to run the experiments.")
        return
    for name in [only] if only else experiments:
        experiments[name](Path(os.environ["SYNTAGMA_DATA"], "words"))


if __name__ == "__main__":
    main()
