"""The ARPA format, which KenLM, SRILM and speech decoders read."""

import math
import re
from collections.abc import Iterator

import numpy as np

from syntagma.core.symbols import Vocabulary
from syntagma.ngrams.algorithms.backoff import Backoff
from syntagma.ngrams.algorithms.trie import Trie

MARKER_NAMES = ("<s>", "</s>")
_LOG10_ZERO = -99
_ESCAPE_PATTERN = re.compile(r"[\s\x00]|<(?=U\+)|^<(?=/?s>$)")
_ESCAPED_PATTERN = re.compile(r"<U\+((?!D[89A-F])[0-9A-F]{4})?>")


def format_model(trie: Trie, model: Backoff, vocabulary: Vocabulary, root: int) -> str:
    """Return the ARPA text of the class whose trie root is `root`."""
    names = np.array(
        [*MARKER_NAMES, *(_escape_symbol(str(symbol)) for symbol in vocabulary)], object
    )
    sections = list(_format_sections(trie, model, names, root))
    parts = [
        "\\data\\\n",
        *(f"ngram {order}={len(rows)}\n" for order, rows in enumerate(sections, 1)),
    ]
    for order, rows in enumerate(sections, 1):
        parts += [f"\n\\{order}-grams:\n", *rows]
    return "".join([*parts, "\n\\end\\\n"])


def _escape_symbol(symbol: str) -> str:
    return _ESCAPE_PATTERN.sub(lambda match: f"<U+{ord(match[0]):04X}>", symbol) or "<U+>"


def unescape_symbol(word: str) -> str:
    return _ESCAPED_PATTERN.sub(lambda match: chr(int(match[1], 16)) if match[1] else "", word)


def _format_sections(
    trie: Trie, model: Backoff, names: np.ndarray, root: int
) -> Iterator[list[str]]:
    probabilities, weights = (values / math.log(10) for values in model.unpack_values())
    probabilities = np.maximum(probabilities, _LOG10_ZERO)
    ngram_texts = np.empty(len(weights), object)
    for depth in range(1, trie.order + 1):
        nodes = (
            np.flatnonzero(trie.class_ids[trie.get_level(depth)] == root)
            + trie.level_offsets[depth]
        )
        words = names[trie.symbols[nodes]]
        ngram_texts[nodes] = words if depth == 1 else ngram_texts[trie.parents[nodes]] + " " + words
        columns = (
            probabilities[nodes].tolist(),
            ngram_texts[nodes].tolist(),
            weights[nodes].tolist(),
        )
        rows = [
            f"{value:.7g}\t{ngram}\t{weight:.7g}\n" if weight else f"{value:.7g}\t{ngram}\n"
            for value, ngram, weight in zip(*columns, strict=True)
        ]
        if depth == 1:
            unseen = weights[root] + model.log_uniform / math.log(10)
            rows += [f"{unseen:.7g}\t{name}\n" for name in np.delete(names, trie.symbols[nodes])]
        yield rows
