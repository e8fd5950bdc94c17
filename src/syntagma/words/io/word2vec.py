"""Writers of the word2vec text and binary formats (Mikolov et al. 2013)."""

from collections.abc import Callable

from syntagma.core.arrays import Float32Array
from syntagma.core.symbols import Vocabulary


def format_text(words: Vocabulary, vectors: Float32Array) -> bytes:
    row_format = b" %.6f" * vectors.shape[1]
    return _format_file(words, vectors, lambda vector: row_format % tuple(vector.tolist()))


def format_binary(words: Vocabulary, vectors: Float32Array) -> bytes:
    return _format_file(words, vectors, lambda vector: b" " + vector.astype("<f4").tobytes())


def _format_file(
    words: Vocabulary, vectors: Float32Array, format_vector: Callable[[Float32Array], bytes]
) -> bytes:
    """Omit zero vectors (words without contexts), because other tools divide by the norm."""
    # A space ends a word in these formats, so a phrase has underscores, as in word2vec's own.
    rows = zip(words, vectors, strict=True)
    lines = [
        "_".join(str(word).split()).encode() + format_vector(vector) + b"\n"
        for word, vector in rows
        if vector.any()
    ]
    return b"".join([b"%d %d\n" % (len(lines), vectors.shape[1]), *lines])
