"""The state of a CoNLL-U sentence, and a model that codes each word's head as binary decisions."""

import numpy as np

from syntagma.compression.entropy.bit_predictor import (
    acquire_slots,
    code_node,
    prefetch_slots,
    set_contexts,
)
from syntagma.compression.entropy.match_model import is_word_byte
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
MAX_WORDS = 512
# A head that is not a canonical integer below `MAX_WORDS`. It is coded byte by byte instead.
IRREGULAR_HEAD = -1

_DIRECTION_KIND, _LEFT_KIND, _RIGHT_KIND, _CROSSING_KIND = range(16, 20)
_LEFT, _RIGHT, _ROOT, _IRREGULAR = range(4)
_LEXICON_SIZE = 1 << 16
_SPACE = 32

_WORD = define_struct(
    # A hash of each column.
    columns=(np.int64, 10),
    head=int,
    # Whether an arc spans the word, so that a later arc to it would be non-projective.
    is_covered=int,
    # Of its dependents so far: a hash of their relations, the last relation, and the last
    # adposition or conjunction.
    relations=int,
    last_relation=int,
    marker=int,
)
# A token of the `# text` comment: a run of letters, or one other character.
_TOKEN = define_struct(start=int, form=int, suffix=int)

SENTENCE = define_struct(
    word_id=int,
    max_id=int,
    has_root=int,
    words=(_WORD, MAX_WORDS),
    next_token=int,
    token_count=int,
    tokens=(_TOKEN, MAX_WORDS),
    # The most recent tags of each form and of each suffix.
    lexicon=(np.int16, _LEXICON_SIZE),
)


@tight_kernel
def get_word(sentence: Struct, word_id: int) -> Struct:
    return sentence.words[word_id & (MAX_WORDS - 1)]


@tight_kernel
def clear_sentence(sentence: Struct) -> None:
    for word_id in range(min(sentence.max_id + 1, MAX_WORDS)):
        word = sentence.words[word_id]
        word.head = word.is_covered = word.relations = word.last_relation = word.marker = 0
    sentence.word_id = sentence.max_id = sentence.has_root = 0
    sentence.next_token = sentence.token_count = 0


@tight_kernel
def read_text_byte(sentence: Struct, history: Struct, byte: int) -> None:
    """Tokenise the `# text` comment incrementally, given its latest byte."""
    if byte > _SPACE:
        if not (is_word_byte(byte) and is_word_byte(history.recent >> 8 & 255)):
            token = sentence.tokens[sentence.token_count & (MAX_WORDS - 1)]
            token.start = history.length - 1
            token.form = 0
            token.suffix = 0
            sentence.token_count += 1
        token = sentence.tokens[(sentence.token_count - 1) & (MAX_WORDS - 1)]
        token.form, token.suffix = hash_integers(token.form + byte), hash_suffix(history.recent)


@tight_kernel
def hash_suffix(recent: int) -> int:
    """Hash the last three bytes, or four if the last is not ASCII."""
    return hash_integers(recent << (32 if recent & 128 else 40))


@tight_kernel
def skip_tokens(sentence: Struct, cursor: int) -> None:
    """Skip the tokens that start before offset `cursor`."""
    while sentence.next_token < sentence.token_count:
        if sentence.tokens[sentence.next_token & (MAX_WORDS - 1)].start >= cursor:
            break
        sentence.next_token += 1


@tight_kernel
def predict_word_ahead(sentence: Struct, distance: int) -> tuple[int, int]:
    """Return the likely form and tags of the word `distance` to the right, or zeros."""
    index = sentence.next_token + distance - 1
    if index >= sentence.token_count:
        return 0, 0
    token = sentence.tokens[index & (MAX_WORDS - 1)]
    lexicon = sentence.lexicon
    tags = lexicon[token.form & (_LEXICON_SIZE - 1)] or lexicon[token.suffix & (_LEXICON_SIZE - 1)]
    return token.form, tags | 1


@tight_kernel
def update_lexicon(sentence: Struct, suffix: int) -> None:
    columns = get_word(sentence, sentence.word_id).columns
    tags = hash_integers(columns[UPOS], columns[XPOS]) | 1
    sentence.lexicon[columns[FORM] & (_LEXICON_SIZE - 1)] = tags
    sentence.lexicon[suffix & (_LEXICON_SIZE - 1)] = tags


@tight_kernel
def attach_word(sentence: Struct) -> None:
    """Record the current word's arc, once its relation is known."""
    word = get_word(sentence, sentence.word_id)
    head = get_word(sentence, word.head)
    relation = word.columns[DEPREL]
    head.relations = hash_integers(head.relations, relation)
    head.last_relation = relation
    if word.head > sentence.word_id and not word.relations and not head.marker:
        head.marker = word.columns[LEMMA]


@tight_kernel
def code_head(model: Struct, sentence: Struct, head: int) -> int:
    """Code the head's direction, then one flag per candidate in that direction, nearest first."""
    word_id = sentence.word_id
    word, leftmost = get_word(sentence, word_id), word_id
    for other_id in range(word_id - 1, 0, -1):
        leftmost = other_id if get_word(sentence, other_id).head == word_id else leftmost
    for other_id in range(leftmost, word_id):
        get_word(sentence, other_id).is_covered = True
    direction = _LEFT if head < word_id else _RIGHT
    if head <= 0:
        direction = _ROOT if head == 0 else _IRREGULAR
    direction = _code_direction(model, sentence, leftmost, direction)
    if direction == _LEFT:
        head = _code_left_head(model, sentence, head)
    elif direction == _RIGHT:
        head = _code_right_head(model, sentence, head)
    else:
        head = 0 if direction == _ROOT else IRREGULAR_HEAD
    word.head, sentence.max_id = max(head, 0), max(sentence.max_id, head)
    sentence.has_root |= head == 0
    return head


@tight_kernel
def _code_direction(model: Struct, sentence: Struct, leftmost: int, direction: int) -> int:
    word = get_word(sentence, sentence.word_id)
    previous = get_word(sentence, leftmost - 1)
    upos = word.columns[UPOS]
    xpos = word.columns[XPOS]
    form = word.columns[FORM]
    next_form, next_tags = predict_word_ahead(sentence, 1)
    _, later_tags = predict_word_ahead(sentence, 2)
    state = hash_integers(sentence.has_root, leftmost == 1, previous.head > sentence.word_id)
    contexts = (
        hash_integers(41, upos, word.relations, state),
        hash_integers(43, form, state),
        hash_integers(52, upos, state),
        hash_integers(42, xpos, upos, next_tags, state),
        hash_integers(44, upos, previous.columns[UPOS], previous.columns[DEPREL], state),
        hash_integers(45, upos, word.columns[FEATS], state),
        hash_integers(46, upos, next_form),
        hash_integers(47, upos, next_tags, later_tags),
        hash_integers(48, upos, word.marker, sentence.has_root),
        hash_integers(49, form, next_tags),
        hash_integers(50, upos, word.relations, previous.columns[XPOS], next_tags),
        hash_integers(51, xpos, previous.columns[LEMMA]),
    )
    set_contexts(model.bit_predictor, _DIRECTION_KIND, contexts)
    high_bit = _code_decision(model, upos, 1, direction >> 1)
    return 2 * high_bit + _code_decision(model, upos, 2 + high_bit, direction & 1)


@tight_kernel
def _code_left_head(model: Struct, sentence: Struct, head: int) -> int:
    word = get_word(sentence, sentence.word_id)
    rejected_count = 0
    is_blocked = False
    upos = word.columns[UPOS]
    dependent_context = hash_integers(word.columns[UPOS], word.relations)
    head_id = 1
    for word_id in range(sentence.word_id - 1, 1, -1):
        candidate = get_word(sentence, word_id)
        candidate_upos = candidate.columns[UPOS]
        is_last_projective = candidate.head == 0 or candidate.head > sentence.word_id
        if candidate.is_covered or is_blocked:
            crossing_contexts = (
                hash_integers(61, candidate.is_covered, is_blocked, upos),
                hash_integers(62, dependent_context, candidate_upos),
            )
            set_contexts(model.bit_predictor, _CROSSING_KIND, crossing_contexts)
        else:
            distance = min(sentence.word_id - word_id, 8)
            grandparent = get_word(sentence, candidate.head)
            contexts = (
                hash_integers(63, dependent_context, candidate_upos, is_last_projective),
                hash_integers(64, upos, word.marker, candidate.columns[DEPREL], is_last_projective),
                hash_integers(
                    73, is_last_projective, upos, predict_word_ahead(sentence, 1)[1] == 0
                ),
                hash_integers(
                    65,
                    word.columns[FORM],
                    candidate_upos,
                    is_last_projective,
                    predict_word_ahead(sentence, 1)[1],
                ),
                hash_integers(66, upos, word.marker, candidate.columns[LEMMA]),
                hash_integers(
                    67, word.columns[XPOS], candidate.columns[XPOS], distance, is_last_projective
                ),
                hash_integers(68, dependent_context, candidate.relations, candidate_upos),
                hash_integers(
                    69,
                    upos,
                    candidate_upos,
                    grandparent.columns[UPOS],
                    candidate.columns[DEPREL],
                    rejected_count,
                ),
                hash_integers(
                    70, word.columns[FEATS], candidate.columns[FEATS], word.last_relation
                ),
                hash_integers(71, word.columns[LEMMA], candidate.columns[LEMMA]),
                hash_integers(
                    72, word.marker, word.columns[FEATS], candidate_upos, candidate.last_relation
                ),
                hash_integers(74, word.marker, grandparent.columns[LEMMA], upos),
            )
            set_contexts(model.bit_predictor, _LEFT_KIND, contexts)
            rejected_count = min(rejected_count + 1, 3)
        if _code_decision(model, upos, 1, int(word_id == head)):
            head_id = word_id
            break
        is_blocked |= is_last_projective and not candidate.is_covered
    for word_id in range(head_id + 1, sentence.word_id):
        get_word(sentence, word_id).is_covered = True
    return head_id


@tight_kernel
def _code_right_head(model: Struct, sentence: Struct, head: int) -> int:
    word = get_word(sentence, sentence.word_id)
    is_blocked = False
    skipped_tags = 0
    upos = word.columns[UPOS]
    xpos = word.columns[XPOS]
    last_tags = 0
    for word_id in range(sentence.word_id + 1, MAX_WORDS - 1):
        distance = word_id - sentence.word_id
        pending_relation = get_word(sentence, word_id).last_relation
        form, tags = predict_word_ahead(sentence, distance)
        next_form, next_tags = predict_word_ahead(sentence, distance + 1)
        contexts = (
            hash_integers(81, upos, pending_relation, min(distance, 6), is_blocked),
            hash_integers(82, upos, tags, next_tags, pending_relation != 0),
            hash_integers(92, upos, tags),
            hash_integers(83, word.columns[FORM], tags, pending_relation != 0),
            hash_integers(84, upos, form),
            hash_integers(85, xpos, upos, tags, last_tags, pending_relation != 0),
            hash_integers(86, upos, next_form, pending_relation != 0),
            hash_integers(87, upos, word.relations, skipped_tags, tags),
            hash_integers(88, upos, word.columns[FEATS], tags, min(distance, 3)),
            hash_integers(89, word.columns[FORM], min(distance, 6), pending_relation),
            hash_integers(90, tags, next_tags, predict_word_ahead(sentence, distance + 2)[1], upos),
            hash_integers(91, word.columns[FORM], form),
        )
        set_contexts(model.bit_predictor, _RIGHT_KIND, contexts)
        if _code_decision(model, upos, 1, int(word_id == head)):
            return word_id
        is_blocked = is_blocked or pending_relation != 0
        skipped_tags = hash_integers(skipped_tags, tags)
        last_tags = tags
    return MAX_WORDS - 1


@tight_kernel
def _code_decision(model: Struct, selector: int, node: int, bit: int) -> int:
    bit_predictor = model.bit_predictor
    if node == 1:
        prefetch_slots(bit_predictor, node)
        acquire_slots(bit_predictor)
    selector_values = bit_predictor.mixer.selector_values
    selector_values[2] = hash_integers(bit_predictor.kind, node)
    selector_values[3] = hash_integers(bit_predictor.kind, selector, node)
    for index in range(4, len(selector_values)):
        context = bit_predictor.contexts[(index - 3) % bit_predictor.context_count]
        selector_values[index] = hash_integers(context, node)
    return code_node(bit_predictor, model.coder, node, 0, bit)
