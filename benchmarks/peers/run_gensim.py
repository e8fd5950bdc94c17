# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["gensim>=4.4.0"]
# ///
"""gensim's rows of the word benchmarks. It has no build for Python 3.14."""

import gzip
import re
import sys
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from timing import print_timing

WORD_PATTERN = re.compile(r"[^\W\d_]+")


def train_skip_gram(corpus_path: str, output_path: str) -> None:
    """Tuned for a small text, where gensim's defaults leave the vectors undertrained."""
    token_path = Path(output_path).with_suffix(".tokens")
    settings = {"window": 8, "sample": 5e-5, "alpha": 0.05, "epochs": 10, "workers": 1}

    def train() -> None:
        with gzip.open(corpus_path, "rt", encoding="utf-8") as lines:
            sentences = [" ".join(WORD_PATTERN.findall(line.lower())) for line in lines]
        token_path.write_text("\n".join(sentences), encoding="utf-8")
        model = Word2Vec(corpus_file=str(token_path), sg=1, vector_size=100, **settings)
        np.savez(output_path, words=model.wv.index_to_key, vectors=model.wv.vectors)

    print_timing(train, 1)


def find_neighbours(word2vec_path: str, query_path: str, dimension_count: str) -> None:
    """Query the leading dimensions of vectors that Syntagma exported."""
    exported = KeyedVectors.load_word2vec_format(word2vec_path, binary=True)
    vectors = KeyedVectors(int(dimension_count))
    vectors.add_vectors(exported.index_to_key, exported.vectors[:, : vectors.vector_size] + 1e-9)
    queries = Path(query_path).read_text(encoding="utf-8").split()
    print_timing(lambda: [vectors.most_similar(query) for query in queries], 3)


if __name__ == "__main__":
    {"skip-gram": train_skip_gram, "neighbours": find_neighbours}[sys.argv[1]](*sys.argv[2:])
