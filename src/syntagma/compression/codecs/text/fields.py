"""Contexts shared by JSON and XML, whose text is a sequence of fields with a name and a path."""

import numpy as np

from syntagma.compression.entropy.bit_predictor import set_contexts
from syntagma.compression.entropy.match_model import get_byte, predict_byte, reset_match
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

# Field kinds. Each format numbers its own kinds from `MARKUP` upwards.
TEXT, NUMBER, MARKUP = 0, 1, 2

_TABLE_SIZE = 1 << 14
_PREFIX_BYTES = 4

# Per name or path: the start of its last value, and the name of a field with similar values.
_FIELD_ENTRY = define_struct(position=int, similar_name=int)

FIELDS = define_struct(
    kind=int,
    name=int,
    path=int,
    # A nearby value that often determines the field, such as a sibling or an attribute.
    local_context=int,
    start=int,
    # A hash of the field so far.
    prefix=int,
    last_value=int,
    entries=(_FIELD_ENTRY, _TABLE_SIZE),
    # By hash of a value's first bytes: the name of the last field that began with them.
    names_by_prefix=(np.int64, _TABLE_SIZE),
)


@tight_kernel
def _get_entry(fields: Struct, key: int) -> Struct:
    return fields.entries[key & (_TABLE_SIZE - 1)]


@tight_kernel
def begin_field(fields: Struct, history: Struct, name: int, path: int, local_context: int) -> None:
    """Start a field of kind `fields.kind`, and point the matches at similar earlier fields."""
    fields.name = name
    fields.path = path
    fields.local_context = local_context
    fields.start, fields.prefix = history.length, 0
    path_entry = _get_entry(fields, path)
    name_entry = _get_entry(fields, name)
    reset_match(history.aligned_match, path_entry.position or name_entry.position)
    reset_match(
        history.related_match,
        _get_entry(fields, name_entry.similar_name).position if name_entry.similar_name else 0,
    )
    path_entry.position = name_entry.position = history.length


@tight_kernel
def extend_field(fields: Struct, history: Struct, byte: int) -> None:
    fields.prefix = hash_integers(fields.prefix + byte)
    if history.length - fields.start == _PREFIX_BYTES and fields.kind < MARKUP:
        _record_prefix(fields)


@tight_kernel
def _record_prefix(fields: Struct) -> None:
    """Link this field's name to the last other field whose value had the same first bytes."""
    slot = fields.prefix & (_TABLE_SIZE - 1)
    if fields.names_by_prefix[slot] and fields.names_by_prefix[slot] != fields.name:
        _get_entry(fields, fields.name).similar_name = fields.names_by_prefix[slot]
    fields.names_by_prefix[slot] = fields.name


@tight_kernel
def end_value(fields: Struct, history: Struct) -> None:
    if history.length - fields.start <= _PREFIX_BYTES:
        _record_prefix(fields)
    fields.last_value = fields.prefix


@tight_kernel
def set_prediction_keys(model: Struct, fields: Struct) -> None:
    history, byte_predictor = model.history, model.byte_predictor
    byte_predictor.kind = fields.kind
    byte_predictor.keys[0] = hash_integers(fields.path, fields.local_context, fields.prefix)
    byte_predictor.keys[1] = hash_integers(fields.name, history.recent << 40)
    byte_predictor.expected = predict_byte(history, history.related_match)


@tight_kernel
def set_field_contexts(model: Struct, fields: Struct) -> None:
    history = model.history
    name = fields.name
    prefix = fields.prefix
    recent = history.recent
    word = history.word
    offset = min(history.length - fields.start, 255)
    last_byte = recent & 255
    aligned_byte = predict_byte(history, history.aligned_match)
    related_byte = model.byte_predictor.expected
    model.selector = hash_integers(name)
    if fields.kind >= MARKUP:
        markup_contexts = (
            hash_integers(21, name, prefix),
            hash_integers(22, prefix, fields.kind),
            hash_integers(23, last_byte, related_byte),
            hash_integers(2, recent << 40),
            hash_integers(24, fields.path, prefix),
            hash_integers(25, name, fields.local_context, prefix),
            hash_integers(26, name, fields.last_value, prefix),
            hash_integers(1, recent << 48),
            hash_integers(5, word, last_byte),
        )
        set_contexts(model.bit_predictor, fields.kind, markup_contexts)
        return
    value_contexts = (
        hash_integers(5, word, last_byte),
        hash_integers(34, name, last_byte),
        hash_integers(2, recent << 40),
        hash_integers(
            31,
            name,
            aligned_byte,
            min(history.aligned_match.miss_count, 2),
            min(history.aligned_match.run_length, 1),
        ),
        hash_integers(4, word, history.last_word, last_byte),
        hash_integers(33, name),
        hash_integers(3, recent << 24),
        hash_integers(32, name, offset),
        hash_integers(6, last_byte),
        hash_integers(1, recent << 48),
        hash_integers(35, name, word, last_byte),
        hash_integers(
            36,
            related_byte,
            min(history.related_match.run_length, 2),
            get_byte(history, history.related_match.position + 1),
        ),
        hash_integers(37, name, fields.last_value, prefix),
    )
    set_contexts(model.bit_predictor, fields.kind, value_contexts)
