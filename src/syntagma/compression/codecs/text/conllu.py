"""Contexts for CoNLL-U: the column, the word and its neighbours, the sentence's text and arcs."""

import numpy as np

from syntagma.compression.codecs.byte_model import (
    NOT_CODED,
    ContextMixingCodec,
    code_fast_path,
    code_slow_path,
)
from syntagma.compression.codecs.text.conllu_heads import (
    DEPREL,
    DEPS,
    FEATS,
    FORM,
    HEAD,
    ID,
    IRREGULAR_HEAD,
    LEMMA,
    MAX_WORDS,
    MISC,
    SENTENCE,
    UPOS,
    XPOS,
    attach_word,
    clear_sentence,
    code_head,
    get_word,
    hash_suffix,
    predict_word_ahead,
    read_text_byte,
    skip_tokens,
    update_lexicon,
)
from syntagma.compression.codecs.text.word_contexts import set_word_contexts
from syntagma.compression.entropy.bit_predictor import set_contexts
from syntagma.compression.entropy.match_model import (
    NO_BYTE,
    append_byte,
    get_byte,
    predict_byte,
    reset_match,
)
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

_COMMENT, _TEXT = MISC + 1, MISC + 2
_TAB, _NEWLINE, _SPACE, _HASH, _EQUALS, _COLON, _DASH, _ZERO = b"\t\n #=:-0"
_TEXT_PREFIX = int.from_bytes(b" text = ")
_KEY_SLOTS = 256

_LEXER = define_struct(
    column=int,
    start=int,
    # Hashes of the field so far, and of its bytes that differ from the expected bytes.
    prefix=int,
    mismatch_hash=int,
    # The ID so far as an integer, and its last non-digit byte (0 for a regular word).
    id_value=int,
    id_mark=int,
    # The hash and start offset of each column. A word's hashes are also stored in the sentence.
    line=(np.int64, 10),
    starts=(np.int64, 10),
    # Hashes of the form's suffix, and of how the lemma's suffix differs from it.
    suffix=int,
    inflection=int,
    # The offset of the next form in `# text`. In a multiword token: its last ID and end offset.
    cursor=int,
    token_last_id=int,
    token_end=int,
    # The kind of the previous line, which for a comment is its key.
    key=int,
    # The start offset of the last comment value, overall and by key.
    value_start=int,
    value_starts=(np.int64, _KEY_SLOTS),
    sentence=SENTENCE,
)


@tight_kernel
def _code_bytes(model: Struct, lexer: Struct, source: UInt8Array, end: int) -> None:
    history = model.history
    while history.length < end:
        _set_prediction_keys(model, lexer)
        byte = code_fast_path(model, source[history.length])
        if byte == NOT_CODED:
            _set_byte_contexts(model, lexer)
            byte = code_slow_path(model, source[history.length])
        _advance_lexer(history, lexer, byte, model.byte_predictor.expected)
        if byte == _TAB and lexer.column == HEAD and not lexer.id_mark:
            head = _read_head(source, history.length, lexer.sentence.word_id)
            _write_head(history, lexer, code_head(model, lexer.sentence, head))


@tight_kernel
def _read_head(source: UInt8Array, start: int, word_id: int) -> int:
    """Parse the HEAD column at `start`, or return `IRREGULAR_HEAD` unless it is canonical."""
    head = 0
    for offset in range(start, min(start + 4, len(source))):
        if source[offset] == _TAB and offset > start and head < MAX_WORDS and head != word_id:
            return head
        if not _ZERO <= source[offset] <= _ZERO + 9 or (offset > start and not head):
            break
        head = 10 * head + source[offset] - _ZERO
    return IRREGULAR_HEAD


@tight_kernel
def _write_head(history: Struct, lexer: Struct, head: int) -> None:
    """Append the digits of a head that `code_head` has coded, and the tab, to the history."""
    if head != IRREGULAR_HEAD:
        for unit in (100, 10, 1):
            if head >= unit or unit == 1:
                append_byte(history, _ZERO + head // unit % 10)
        append_byte(history, _TAB)
        _advance_lexer(history, lexer, _TAB, NO_BYTE)


@tight_kernel
def _set_prediction_keys(model: Struct, lexer: Struct) -> None:
    byte_predictor = model.byte_predictor
    column = lexer.column
    line = lexer.line
    prefix = lexer.prefix
    expected = predict_byte(model.history, model.history.related_match)
    if column == ID:
        word_id = lexer.sentence.word_id
        next_form, _ = predict_word_ahead(lexer.sentence, 1)
        first_key = hash_integers(word_id, next_form == 0, lexer.key, prefix)
        second_key = hash_integers(next_form, lexer.mismatch_hash, word_id < 9)
    elif column == FORM:
        expected = _TAB if expected <= _SPACE else expected
        first_key = hash_integers(expected, _classify_byte(model.history.recent & 255))
        second_key = hash_integers(expected, prefix)
    elif column == LEMMA:
        first_key = hash_integers(line[FORM], prefix)
        second_key = hash_integers(expected, lexer.mismatch_hash, lexer.suffix)
    elif column == DEPS:
        if expected == _TAB and model.history.related_match.position < lexer.starts[DEPREL]:
            expected = _COLON
        first_key = hash_integers(
            expected, lexer.mismatch_hash, line[DEPREL] if expected == _TAB else 0
        )
        second_key = hash_integers(
            first_key, get_word(lexer.sentence, lexer.sentence.word_id).marker
        )
    elif column == MISC:
        has_space_after = get_byte(model.history, lexer.cursor) <= _SPACE
        first_key = hash_integers(has_space_after, lexer.token_end > 0, prefix)
        second_key = hash_integers(line[FORM], prefix)
    elif column >= _COMMENT:
        first_key = hash_integers(model.history.recent << 16)
        second_key = hash_integers(lexer.key, prefix)
    else:
        upos = line[UPOS] if column > UPOS else 0
        xpos = line[XPOS] if column > XPOS else 0
        first_key = hash_integers(upos, xpos, prefix)
        second_key = hash_integers(line[FORM], first_key)
    byte_predictor.kind = column
    byte_predictor.expected = expected
    byte_predictor.keys[0] = hash_integers(column, first_key)
    byte_predictor.keys[1] = hash_integers(second_key, column, 1)


@tight_kernel
def _classify_byte(byte: int) -> int:
    """Map all letters to `a` and all digits to `0`."""
    if 97 <= byte | 32 <= 122 or byte >= 128:
        return 97
    return _ZERO if _ZERO <= byte <= _ZERO + 9 else byte


@tight_kernel
def _set_byte_contexts(model: Struct, lexer: Struct) -> None:
    column = lexer.column
    model.selector = hash_integers(column, lexer.line[UPOS] if XPOS <= column <= DEPS else 0)
    if column >= _COMMENT:
        set_word_contexts(model, column, lexer.key, lexer.prefix)
    elif UPOS <= column <= FEATS:
        _set_tag_contexts(model, lexer)
    elif column == DEPREL:
        _set_relation_contexts(model, lexer)
    else:
        _set_copy_contexts(model, lexer)


@tight_kernel
def _set_tag_contexts(model: Struct, lexer: Struct) -> None:
    sentence = lexer.sentence
    column = lexer.column
    line = lexer.line
    word = get_word(sentence, sentence.word_id)
    previous = get_word(sentence, sentence.word_id - 1)
    upos = line[UPOS] if column > UPOS else 0
    xpos = line[XPOS] if column > XPOS else 0
    local_context = hash_integers(column, upos, xpos, lexer.prefix, lexer.id_mark)
    next_tags = predict_word_ahead(sentence, 1)[1]
    is_inflected = line[FORM] != line[LEMMA]
    initial = get_byte(model.history, lexer.starts[FORM]) >> 5
    contexts = (
        hash_integers(101, local_context, line[FORM], line[LEMMA]),
        hash_integers(102, local_context, lexer.suffix, is_inflected),
        hash_integers(111, local_context),
        hash_integers(
            103, local_context, previous.columns[column], previous.head >= sentence.word_id
        ),
        hash_integers(104, local_context, word.relations, is_inflected, initial),
        hash_integers(105, local_context, line[LEMMA]),
        hash_integers(106, local_context, line[FORM], next_tags),
        hash_integers(
            107, local_context, line[FORM], previous.columns[XPOS], previous.columns[DEPREL]
        ),
        hash_integers(108, local_context, previous.columns[FORM]),
        hash_integers(109, local_context, lexer.inflection),
        hash_integers(110, local_context, previous.columns[XPOS], next_tags, is_inflected),
        hash_integers(112, local_context, lexer.suffix, word.marker),
        hash_integers(
            116, column, model.history.word, model.history.last_word, previous.columns[FEATS]
        ),
    )
    set_contexts(model.bit_predictor, column, contexts)


@tight_kernel
def _set_relation_contexts(model: Struct, lexer: Struct) -> None:
    sentence, line = lexer.sentence, lexer.line
    word = get_word(sentence, sentence.word_id)
    head = get_word(sentence, word.head)
    offset = word.head - sentence.word_id
    if offset > 0:
        head_lemma, head_tags = predict_word_ahead(sentence, offset)
    elif word.head:
        head_lemma = head.columns[LEMMA]
        head_tags = head.columns[UPOS]
    else:
        head_lemma = head_tags = offset = 0
    local_context = hash_integers(line[UPOS], offset > 0, offset < 0, lexer.prefix)
    contexts = (
        hash_integers(121, local_context, head_tags, word.relations),
        hash_integers(122, local_context, line[FORM], head_tags),
        hash_integers(131, lexer.prefix, offset > 0),
        hash_integers(123, local_context, line[XPOS], max(-6, min(offset, 6))),
        hash_integers(124, local_context, head.relations, head_tags),
        hash_integers(125, local_context, line[FEATS], head_tags),
        hash_integers(126, local_context, head_lemma, word.marker),
        hash_integers(127, local_context, line[LEMMA]),
        hash_integers(128, local_context, word.marker, head_tags),
        hash_integers(
            129,
            local_context,
            predict_word_ahead(sentence, 1)[1],
            head.last_relation,
            word.relations != 0,
        ),
        hash_integers(130, local_context, line[LEMMA], head_lemma),
        hash_integers(132, local_context, word.relations),
        hash_integers(133, local_context, get_word(sentence, sentence.word_id - 1).columns[FORM]),
    )
    set_contexts(model.bit_predictor, DEPREL, contexts)


@tight_kernel
def _set_copy_contexts(model: Struct, lexer: Struct) -> None:
    """Set the contexts of the columns that mostly copy text: ID, FORM, LEMMA, DEPS and MISC."""
    history = model.history
    sentence = lexer.sentence
    column = lexer.column
    line = lexer.line
    word = get_word(sentence, sentence.word_id)
    expected = model.byte_predictor.expected
    related_match = history.related_match
    head = get_word(sentence, word.head)
    local_context = hash_integers(column, lexer.mismatch_hash, expected)
    lookahead = hash_integers(
        get_byte(history, related_match.position + 1),
        get_byte(history, related_match.position + 2) == _TAB,
    )
    if column == DEPS:
        near_context = hash_integers(word.marker, line[DEPREL])
        far_context = hash_integers(head.head, head.columns[DEPREL])
    else:
        near_context = hash_integers(lexer.suffix, lookahead)
        far_context = get_word(sentence, sentence.word_id - (column > ID)).columns[XPOS]
    last_byte = history.recent & 255
    contexts = (
        hash_integers(
            151, column, history.word, last_byte, NO_BYTE if lexer.mismatch_hash else expected
        ),
        hash_integers(146, column, history.recent << 32),
        hash_integers(141, local_context, near_context),
        hash_integers(150, column, last_byte),
        model.byte_predictor.keys[0],
        model.byte_predictor.keys[1],
        hash_integers(142, column, lexer.prefix),
        hash_integers(143, local_context, lookahead),
        hash_integers(144, column, history.recent << 48, expected),
        hash_integers(145, local_context, far_context),
        hash_integers(147, column, history.word, last_byte, near_context),
        hash_integers(148, local_context, predict_word_ahead(sentence, 1)[0]),
        hash_integers(
            149, column, lexer.mismatch_hash, line[DEPREL], head.columns[DEPREL], head.columns[DEPS]
        ),
    )
    set_contexts(model.bit_predictor, column, contexts)


@tight_kernel
def _advance_lexer(history: Struct, lexer: Struct, byte: int, expected: int) -> None:
    column = lexer.column
    if byte == _NEWLINE:
        _end_line(history, lexer)
    elif byte == _TAB and column < MISC:
        _end_column(history, lexer)
    else:
        lexer.prefix = hash_integers(lexer.prefix + byte)
        if byte != expected and byte != expected | 32:
            lexer.mismatch_hash = hash_integers(lexer.mismatch_hash + byte)
        if column == _TEXT:
            read_text_byte(lexer.sentence, history, byte)
        elif column == _COMMENT:
            _read_comment(history, lexer, byte)
        elif column == ID:
            _read_id(lexer, byte)


@tight_kernel
def _read_id(lexer: Struct, byte: int) -> None:
    if _ZERO <= byte <= _ZERO + 9:
        lexer.id_value = min(10 * lexer.id_value + byte - _ZERO, MAX_WORDS)
    else:
        lexer.id_value, lexer.id_mark = 0, byte | 256
        lexer.column = _COMMENT if byte == _HASH else ID


@tight_kernel
def _read_comment(history: Struct, lexer: Struct, byte: int) -> None:
    if history.recent == _TEXT_PREFIX:
        lexer.column, lexer.cursor = _TEXT, history.length
    if byte == _SPACE and history.recent >> 8 & 255 == _EQUALS:
        lexer.key, lexer.prefix = lexer.prefix, 0
        reset_match(history.aligned_match, lexer.value_starts[lexer.key & (_KEY_SLOTS - 1)])
        reset_match(history.related_match, lexer.value_start)
        lexer.value_starts[lexer.key & (_KEY_SLOTS - 1)] = history.length
        lexer.value_start = lexer.value_start if lexer.column == _TEXT else history.length


@tight_kernel
def _end_column(history: Struct, lexer: Struct) -> None:
    sentence, column = lexer.sentence, lexer.column
    if column == ID:
        _begin_word(lexer)
    lexer.line[column] = lexer.prefix
    if not lexer.id_mark:
        get_word(sentence, sentence.word_id).columns[column] = lexer.prefix
        if column == XPOS:
            update_lexicon(sentence, lexer.suffix)
        elif column == DEPREL:
            attach_word(sentence)
    if column == FORM:
        lexer.suffix = hash_suffix(history.recent >> 8)
        _skip_form(history, lexer)
    elif column == LEMMA:
        lexer.inflection = hash_integers(
            history.recent >> 8 & 0xFFFF, lexer.mismatch_hash, lexer.suffix
        )
    _begin_column(history, lexer, column + 1)


@tight_kernel
def _begin_word(lexer: Struct) -> None:
    sentence = lexer.sentence
    if not lexer.id_mark and not 0 < lexer.id_value < MAX_WORDS:
        lexer.id_mark = 1
    if not lexer.id_mark:
        sentence.word_id = lexer.id_value
        sentence.max_id = max(sentence.max_id, lexer.id_value)
    lexer.key = lexer.id_mark


@tight_kernel
def _skip_form(history: Struct, lexer: Struct) -> None:
    """Advance the cursor in `# text`. The words of a multiword token need not concatenate to it."""
    end = lexer.cursor + history.length - 1 - lexer.start
    if lexer.id_mark == _DASH | 256:
        lexer.token_last_id, lexer.token_end = lexer.id_value, end
    elif not lexer.id_mark:
        if lexer.token_end and lexer.id_value >= lexer.token_last_id:
            end, lexer.token_end = lexer.token_end, 0
        lexer.cursor = end
        skip_tokens(lexer.sentence, end)


@tight_kernel
def _begin_column(history: Struct, lexer: Struct, column: int) -> None:
    reset_match(history.aligned_match, lexer.starts[column])
    lexer.column = column
    lexer.prefix = 0
    lexer.mismatch_hash = 0
    lexer.start = lexer.starts[column] = history.length
    if column == FORM:
        while get_byte(history, lexer.cursor) == _SPACE and lexer.cursor < history.length:
            lexer.cursor += 1
        reset_match(history.related_match, lexer.cursor)
    elif column == LEMMA:
        reset_match(history.related_match, lexer.starts[FORM])
    else:
        reset_match(history.related_match, lexer.starts[HEAD] if column == DEPS else 0)


@tight_kernel
def _end_line(history: Struct, lexer: Struct) -> None:
    if lexer.column == ID:
        clear_sentence(lexer.sentence)
        lexer.token_end, lexer.key = 0, 2
    lexer.id_value = lexer.id_mark = 0
    _begin_column(history, lexer, ID)


CODEC = ContextMixingCodec(_LEXER, _code_bytes)
