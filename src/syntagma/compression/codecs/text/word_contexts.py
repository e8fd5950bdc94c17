"""Order-n and word contexts for natural-language text, as a whole file or as a field."""

from syntagma.compression.entropy.bit_predictor import set_contexts
from syntagma.compression.entropy.match_model import predict_byte
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct


@tight_kernel
def set_word_contexts(model: Struct, kind: int, field: int, prefix: int) -> None:
    """Set the contexts of text. `field` identifies its field, and `prefix` hashes it so far."""
    history = model.history
    recent = history.recent
    word = history.word
    last_byte = history.recent & 255
    contexts = (
        hash_integers(2, recent << 40),
        hash_integers(5, word, last_byte),
        hash_integers(4, word, history.last_word, last_byte),
        hash_integers(6, last_byte),
        hash_integers(3, recent << 32),
        hash_integers(1, recent << 48),
        hash_integers(7, recent << 16),
        hash_integers(8, field, prefix),
        hash_integers(
            10,
            field,
            predict_byte(history, history.aligned_match),
            min(history.aligned_match.run_length, 2),
        ),
    )
    set_contexts(model.bit_predictor, kind, contexts)
