"""Parse revision by stacking (Hall and Novák 2005, Nivre and McDonald 2008).

Two projective parsers read a sentence in opposite directions. A ranker scores the heads that they
propose and, in a wide search, those near them in either tree. The maximum spanning tree may have
crossing arcs.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_row_ids
from syntagma.core.symbols import factorise_values
from syntagma.model import ModelContents
from syntagma.syntax.algorithms.arc_features import find_outer_children
from syntagma.syntax.algorithms.arc_hybrid import bucket_distance
from syntagma.syntax.algorithms.candidate_ranker import Candidates, Ranker
from syntagma.syntax.algorithms.spanning_tree import find_best_arcs
from syntagma.syntax.algorithms.structured_perceptron import TrainingConfig
from syntagma.syntax.algorithms.token_features import NONE, TokenFeatures

# These names are stored in model files. `l`, `r`, `p` and `n` are the outermost children and the
# adjacent words, and the prefix `h` selects those of the candidate head. `inner` and `outer` are
# its children next to the word. The last line holds numbers: the head's `_classify_kinship` in the
# forward and the backward tree, the signed distance, a base-3 digit for each agreement feature,
# and the counts of arcs crossed and of words in between: verbs, punctuation and the head's tag.
POSITIONS = (
    *("0", "head", "l", "r", "p", "n", "hl", "hr", "hp", "hn", "grand", "inner", "outer"),
    *("forward", "backward", "reach", "agreement", "crossings", "verbs", "marks", "rivals"),
)
_HEAD = POSITIONS.index("head")
_UNRELATED, _PARENT, _GRANDPARENT, _SIBLING, _CHILD, _NEPHEW, _UNCLE = range(7)
_WINDOW, _SHORT_SENTENCE_WORDS = 16, 10
# A wide search gains only on a small treebank, or on one with this fraction of crossing arcs.
_SMALL_CORPUS_WORDS, _MIN_CROSSING_FRACTION = 100_000, 0.01
# Each arc has the shared component 1, and one for its direction and length.
_OUTPUTS = np.array([[1, component] for component in range(2, 8)], np.int32)
_LENGTH_BOUNDARIES = (-4, -1, 1, 2, 5)
_AGREEMENT_FEATURES = ("Case", "Gender", "Number", "Person")
# An arc that both parsers propose is retained if such arcs are this accurate in training.
_MIN_ACCURACY = 0.9
_EXCLUDED_SCORE = -(1 << 30)


class _Search(NamedTuple):
    max_candidates: int
    # Added to the forward parser's arc, because that parser is better than its jackknifed copies.
    forward_bonus: int


_NARROW_SEARCH, _WIDE_SEARCH = _Search(2, 150), _Search(12, 24)


class Proposals(NamedTuple):
    """The heads from the left-to-right parser and from the right-to-left parser."""

    forward: Int32Array
    backward: Int32Array


class _Words(NamedTuple):
    """What the kernel reads about each word. All arrays have a final element for `NONE`."""

    forward: Int32Array
    backward: Int32Array
    outer_children: Int32Array
    tags: Int32Array
    is_verb: BoolArray
    is_mark: BoolArray
    inflections: Int32Array


@dataclass(frozen=True)
class Reviser:
    """`reliable_arcs` holds the `_hash_arc_types` that need no revision if the parsers agree."""

    ranker: Ranker
    reliable_arcs: Int32Array
    search: _Search

    @classmethod
    def learn(
        cls,
        config: TrainingConfig,
        token_features: TokenFeatures,
        proposals: Proposals,
        heads: Int32Array,
        random: np.random.Generator,
    ) -> Reviser:
        """Train on `proposals` from parsers that have not seen these sentences."""
        is_agreed = proposals.forward == proposals.backward
        arc_types, codes = np.unique(
            _hash_arc_types(token_features, proposals.forward)[is_agreed], return_inverse=True
        )
        correct_counts = np.bincount(codes, (proposals.forward == heads)[is_agreed])
        reliable_arcs = arc_types[correct_counts >= _MIN_ACCURACY * (np.bincount(codes) + 1)]
        is_wide = len(heads) < _SMALL_CORPUS_WORDS or _has_many_crossings(heads)
        search = _WIDE_SEARCH if is_wide else _NARROW_SEARCH
        candidates = _list_candidates(
            token_features, proposals, reliable_arcs, search.max_candidates
        )
        words = candidates.positions[:, 0]
        is_gold = candidates.positions[:, _HEAD] == heads[words]
        contexts = np.flatnonzero(is_gold & (np.diff(candidates.offsets) > 1)[words])
        gold = np.full((len(heads), 2), NONE, np.int32)
        gold[words[contexts]] = np.column_stack([contexts, candidates.output_ranges[contexts, 0]])
        ranker = Ranker.learn(config, token_features, candidates, _OUTPUTS, gold, random)
        return cls(ranker, reliable_arcs, search)

    def list_candidates(self, token_features: TokenFeatures, proposals: Proposals) -> Candidates:
        return _list_candidates(
            token_features, proposals, self.reliable_arcs, self.search.max_candidates
        )

    def revise(self, token_features: TokenFeatures, proposals: Proposals) -> Int32Array:
        """Return each word's head in the best tree."""
        candidates = self.list_candidates(token_features, proposals)
        scores = self.ranker.score(token_features, candidates)[1]
        scores[candidates.offsets[:-1]] += self.search.forward_bonus
        heads = candidates.positions[:, _HEAD].copy()
        _exclude_second_roots(token_features.offsets, candidates, scores)
        return heads[find_best_arcs(token_features.offsets, candidates.offsets, heads, scores)]

    def store(self, name: str) -> ModelContents:
        settings, arrays = self.ranker.store(name)
        settings[f"{name}_max_candidates"], settings[f"{name}_forward_bonus"] = self.search
        return settings, arrays | {f"{name}_reliable_arcs": self.reliable_arcs}

    @classmethod
    def restore(cls, stored: ModelState, name: str, columns: Collection[str]) -> Reviser:
        ranker = Ranker.restore(stored, name, POSITIONS, columns, len(_OUTPUTS))
        reliable_arcs = stored.get_array(f"{name}_reliable_arcs", np.int32, (None,))
        search = _Search(
            int(stored.get_setting(f"{name}_max_candidates", int)),
            int(stored.get_setting(f"{name}_forward_bonus", int)),
        )
        is_valid = 2 <= search.max_candidates <= 2 * _WINDOW and abs(search.forward_bonus) < 1 << 15
        check_integrity(is_valid, f"the {name} has a search out of range")
        return cls(ranker, reliable_arcs, search)


def _has_many_crossings(heads: Int32Array) -> bool:
    """Count the arcs over a nearby word whose own head lies outside them."""
    words = np.flatnonzero(heads != NONE)
    firsts, lasts = np.minimum(words, heads[words]), np.maximum(words, heads[words])
    is_crossed = np.zeros(len(words), bool)
    for distance in range(1, _WINDOW):
        inner_heads = heads.take(firsts + distance, mode="clip")
        is_crossed |= (firsts + distance < lasts) & ((inner_heads < firsts) | (inner_heads > lasts))
    return bool(is_crossed.sum() >= _MIN_CROSSING_FRACTION * len(heads))


def _hash_arc_types(token_features: TokenFeatures, heads: Int32Array) -> Int32Array:
    """Hash the tags of each word and of its head, and the direction and adjacency of the arc."""
    tags = token_features.stack_hashes(["fine"])[0]
    steps = np.where(heads == NONE, 0, (heads - np.arange(len(heads))).clip(-2, 2))
    return np.asarray(tags[1:] * 31 + tags[heads + 1] * 5 + steps, np.int32)


def _exclude_second_roots(
    sentence_offsets: Int64Array, candidates: Candidates, scores: Int32Array
) -> None:
    """Of the two proposed roots, retain the one that gains more over its best other head."""
    is_root = candidates.positions[:, _HEAD] == NONE
    alternatives = np.maximum.reduceat(
        np.where(is_root, _EXCLUDED_SCORE, scores), candidates.offsets[:-1]
    )
    arcs = np.flatnonzero(is_root)
    words = candidates.positions[arcs, 0]
    gains, sentences = scores[arcs] - alternatives[words], compute_row_ids(sentence_offsets)[words]
    first = np.flatnonzero(sentences[1:] == sentences[:-1])
    scores[arcs[first + (gains[first] >= gains[first + 1])]] = _EXCLUDED_SCORE


def _list_candidates(
    token_features: TokenFeatures,
    proposals: Proposals,
    reliable_arcs: Int32Array,
    max_candidates: int,
) -> Candidates:
    is_fixed = proposals.forward == proposals.backward
    if max_candidates > _NARROW_SEARCH.max_candidates:
        is_fixed &= np.isin(_hash_arc_types(token_features, proposals.forward), reliable_arcs)
    tags = token_features.columns["tag"]
    codes, names = np.append(tags.codes, np.int32(NONE)), np.array(tags.names)
    words = _Words(
        np.append(proposals.forward, np.int32(NONE)),
        np.append(proposals.backward, np.int32(NONE)),
        find_outer_children(proposals.forward),
        codes,
        (names == "VERB")[codes],
        np.isin(names, ["PUNCT", "CCONJ"])[codes],
        _encode_inflections(token_features),
    )
    capacity = len(is_fixed) + (max_candidates - 1) * np.count_nonzero(~is_fixed)
    positions = np.empty((capacity, len(POSITIONS)), np.int32)
    offsets = np.zeros(len(is_fixed) + 1, np.int64)
    _fill_candidates(words, token_features.offsets, is_fixed, max_candidates, positions, offsets)
    positions = positions[: offsets[-1]]
    outputs = np.digitize(positions[:, POSITIONS.index("reach")], _LENGTH_BOUNDARIES)
    return Candidates(positions, np.column_stack([outputs, outputs + 1]).astype(np.int32), offsets)


def _encode_inflections(token_features: TokenFeatures) -> Int32Array:
    """Return a code for each word's value of each of `_AGREEMENT_FEATURES`; 0 if it has none."""
    codes = np.zeros((token_features.word_count + 1, len(_AGREEMENT_FEATURES)), np.int32)
    if column := token_features.columns.get("inflection"):
        for index, feature in enumerate(_AGREEMENT_FEATURES):
            pattern = re.compile(f"{feature}=[^|]+")
            values = ["".join(pattern.findall(name)) for name in ("", *column.names)]
            codes[:-1, index] = factorise_values(values)[1][1:][column.codes]
    return codes


@tight_kernel
def _fill_candidates(
    words: _Words,
    sentence_offsets: Int64Array,
    is_fixed: BoolArray,
    max_candidates: int,
    positions: Int32Array,
    offsets: Int64Array,
) -> None:
    """List the proposed heads of each word, then the nearest words that are related to it."""
    count = 0
    for sentence in range(len(sentence_offsets) - 1):
        start, end = sentence_offsets[sentence], sentence_offsets[sentence + 1]
        for word in range(start, end):
            forward, backward = words.forward[word], words.backward[word]
            if is_fixed[word]:
                positions[count] = NONE
                positions[count, 0], positions[count, _HEAD] = word, forward
                count = offsets[word + 1] = count + 1
                continue
            for step in range(2 * _WINDOW + 2):
                if step < 2:
                    head = backward if step else forward
                    is_candidate = step == 0 or backward != forward
                else:
                    head = word + (step // 2 if step % 2 else -(step // 2))
                    is_candidate = (
                        start <= head < end
                        and head not in (forward, backward)
                        and _is_plausible(words, word, head, end - start)
                    )
                if is_candidate:
                    _fill_positions(words, word, head, start, end, positions[count])
                    count += 1
                    if count - offsets[word] == max_candidates:
                        break
            offsets[word + 1] = count


@tight_kernel
def _is_plausible(words: _Words, word: int, head: int, sentence_length: int) -> bool:
    return not words.is_mark[head] and (
        abs(head - word) == 1
        or sentence_length <= _SHORT_SENTENCE_WORDS
        or _classify_kinship(words.forward, word, head) not in (_UNRELATED, _NEPHEW)
        or _UNRELATED < _classify_kinship(words.backward, word, head) <= _CHILD
    )


@tight_kernel
def _classify_kinship(heads: Int32Array, word: int, other: int) -> int:
    """Return what `other` is to `word` in the tree `heads`."""
    parent, other_parent = heads[word], heads[other]
    if other == parent:
        return _PARENT
    if other == heads[parent]:
        return _GRANDPARENT
    if other == NONE:
        return _UNRELATED
    if other_parent == parent:
        return _SIBLING
    if other_parent == word:
        return _CHILD
    if heads[other_parent] == parent:
        return _NEPHEW
    return _UNCLE if other_parent == heads[parent] else _UNRELATED


@tight_kernel
def _fill_positions(
    words: _Words, word: int, head: int, start: int, end: int, row: Int32Array
) -> None:
    """Write the value of each of `POSITIONS` for the arc from `head` to `word`."""
    row[0], row[_HEAD] = word, head
    for first, node in ((2, word), (6, head)):
        row[first], row[first + 1] = words.outer_children[node, 0], words.outer_children[node, 1]
        row[first + 2] = node - 1 if node > start else NONE
        row[first + 3] = node + 1 if start <= node < end - 1 else NONE
    side, inner, outer, agreement = 1 if head > word else -1, NONE, NONE, 0
    crossing_count = verb_count = mark_count = rival_count = 0
    if head != NONE:
        for distance in range(min(abs(head - word) - 1, 2 * _WINDOW), 0, -1):
            between = word + side * distance
            parent = words.forward[between]
            inner = between if parent == head else inner
            crossing_count += not min(word, head) <= parent <= max(word, head)
            verb_count += words.is_verb[between]
            mark_count += words.is_mark[between]
            rival_count += words.tags[between] == words.tags[head]
        for distance in range(_WINDOW, 0, -1):
            beyond = word - side * distance
            outer = beyond if start <= beyond < end and words.forward[beyond] == head else outer
    for feature in range(words.inflections.shape[1]):
        value, head_value = words.inflections[word, feature], words.inflections[head, feature]
        agreement = 3 * agreement + (min(value, head_value) > 0) * (1 + (value == head_value))
    row[10], row[11], row[12] = words.forward[head], inner, outer
    row[13] = _classify_kinship(words.forward, word, head)
    row[14] = _classify_kinship(words.backward, word, head)
    row[15], row[16] = side * bucket_distance(word, head), agreement
    row[17], row[18] = min(crossing_count, 2), min(verb_count, 2)
    row[19], row[20] = min(mark_count, 3), min(rival_count, 2)
