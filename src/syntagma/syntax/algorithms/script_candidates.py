"""The edit scripts that apply to a word, and their features, computed from substring hashes.

A script replaces a prefix and a suffix of a word, and retains its core. The stem of the output is
the tab-separated word that contains the core. A script is more plausible if its stem is that of
other training words.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.ragged import compute_lengths, compute_offsets, gather_rows
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.syntax.algorithms.substring_hashes import (
    HashedStrings,
    Hashes,
    HashIndex,
    combine_hashes,
    concatenate_hashes,
    hash_strings,
)
from syntagma.syntax.algorithms.token_features import Column

# Column names are stored in model files. `joint` is the first letters that a script removes from
# the end, `support` counts the stem's training words in the same group and in any, and `rank`
# counts the longer known stems among the candidates.
COLUMNS = (
    *("script", "start_edit", "end_edit", "joint1", "joint2", "joint3"),
    *("stem", "stem_end1", "stem_end2", "stem_start1", "stem_length", "support", "rank"),
)
MAX_WORD_LENGTH = 48

_MAX_SCRIPTS_PER_AFFIX, _MAX_TRUNCATIONS = 6, 3
_SUPPORT_BUCKETS = np.array([0, 1, 2, 2, 4])

# A word in lower case, and its group: the part-of-speech tag, or "" if there is none.
type Entry = tuple[str, str]


class Script(NamedTuple):
    old_prefix: str = ""
    old_suffix: str = ""
    new_prefix: str = ""
    new_suffix: str = ""

    @classmethod
    def from_pair(cls, word: str, output: str) -> Script:
        """Keep the longest common substring of `word` and the stem of `output`."""
        stem = _find_stem(output)
        if word.startswith(stem):
            start, stem_start, size = 0, 0, len(stem)
        else:
            start, stem_start, size = SequenceMatcher(None, word, stem).find_longest_match()
        stem_start += output.index(stem)
        return cls(
            word[:start], word[start + size :], output[:stem_start], output[stem_start + size :]
        )


class Edits(NamedTuple):
    """Each edit puts the new affixes of its script around `words[entry][start:end]`."""

    entries: Int64Array
    starts: Int64Array
    ends: Int64Array
    scripts: Int64Array

    def select(self, selection: np.ndarray) -> Edits:
        return Edits(*(field[selection] for field in self))


class _Affixes(NamedTuple):
    """The hash and the length of one string for each script."""

    hashes: Hashes
    lengths: Int64Array

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> _Affixes:
        return cls(hash_strings(strings), compute_lengths(strings))


class _ScriptIndex(NamedTuple):
    """A multimap from strings to script indices."""

    keys: HashIndex
    offsets: Int64Array
    scripts: Int64Array

    @classmethod
    def from_lists(cls, scripts_by_key: dict[str, list[int]]) -> _ScriptIndex:
        lists = list(scripts_by_key.values())
        return cls(
            HashIndex.from_hashes(hash_strings(list(scripts_by_key))),
            compute_offsets(compute_lengths(lists)),
            np.array([script for scripts in lists for script in scripts], np.int64),
        )

    def find(self, hashes: Hashes) -> tuple[Int64Array, Int64Array]:
        """Return the index in `hashes`, and the script, of each match."""
        keys = self.keys.find(hashes)
        queries = np.flatnonzero(keys != UNKNOWN_CODE)
        indices, offsets = gather_rows(self.offsets, keys[queries])
        return queries.repeat(np.diff(offsets)), self.scripts[indices]


@dataclass(frozen=True)
class Inventory:
    """The training examples, and their scripts: the identity, then in descending frequency."""

    examples: dict[Entry, str]
    scripts: list[Script]
    # Whether unseen chains of suffixes may be removed, as agglutination needs.
    truncates: bool

    def list_edits(
        self, entries: Sequence[Entry], *, is_training: bool
    ) -> tuple[Edits, Hashes, dict[str, Column]]:
        """Return the edits of each entry, the hashes of their distinct outputs, and `COLUMNS`.

        Edits that remove less come first. In training, an entry's own example is left out of the
        counts, as if it were unseen.
        """
        words = HashedStrings.from_strings([word for word, _ in entries])
        own_stems = np.zeros(len(entries), np.uint64)
        if is_training:
            own_stems = hash_strings([_find_stem(self.examples[entry]) for entry in entries])
        indices, zeros = np.arange(len(entries)), np.zeros(len(entries), np.int64)
        cut_counts = np.where(words.lengths <= MAX_WORD_LENGTH, words.lengths, 0)
        cut_entries = indices.repeat(cut_counts)
        cuts = cut_counts.cumsum()[cut_entries] - np.arange(len(cut_entries))
        parts = (
            Edits(indices, zeros, words.lengths, zeros),
            self._match_scripts(words, cut_entries, cuts),
            self._match_truncations(words, cut_entries, cuts, own_stems),
        )
        edits = Edits(*map(np.concatenate, zip(*parts, strict=True)))
        edits = edits.select(np.lexsort((-edits.ends, edits.entries)))
        outputs = _hash_outputs(words, edits, *self._new_affixes)
        firsts = np.sort(np.unique(combine_hashes(outputs, edits.entries), return_index=True)[1])
        edits, groups = edits.select(firsts), hash_strings([group for _, group in entries])
        return edits, outputs[firsts], self._build_columns(words, groups, edits, own_stems)

    def apply_edits(self, entries: Sequence[Entry], edits: Edits) -> list[str]:
        rows = zip(*(field.tolist() for field in edits), strict=True)
        return [
            self.scripts[script].new_prefix
            + entries[entry][0][start:end]
            + self.scripts[script].new_suffix
            for entry, start, end, script in rows
        ]

    def _match_scripts(self, words: HashedStrings, entries: Int64Array, ends: Int64Array) -> Edits:
        """Find the scripts whose old suffix follows `ends`, and whose old prefix matches."""
        suffixes = words.hash_spans(entries, ends, words.lengths[entries])
        matches, scripts = self._scripts_by_suffix.find(suffixes)
        prefixes = self._old_prefixes
        edits = Edits(entries[matches], prefixes.lengths[scripts], ends[matches], scripts)
        edits = edits.select(edits.starts < edits.ends)
        return edits.select(
            words.hash_spans(edits.entries, 0, edits.starts) == prefixes.hashes[edits.scripts]
        )

    def _match_truncations(
        self, words: HashedStrings, entries: Int64Array, ends: Int64Array, own_stems: Hashes
    ) -> Edits:
        """Replace any suffix as those with the same first letter are, if the stem is then known.

        A suffix may also be removed if those with the same first two letters often are.
        """
        is_inside = (ends > 1) & (ends < words.lengths[entries])
        entries, ends = entries[is_inside], ends[is_inside]
        matches, scripts = self._scripts_by_joint.find(words.hash_spans(entries, ends, ends + 1))
        edits = Edits(entries[matches], np.zeros_like(matches), ends[matches], scripts)
        stems = _hash_outputs(words, edits, *self._stem_affixes)
        is_plausible = self._count_stems(stems) > (stems == own_stems[edits.entries])
        is_removal = self._new_affixes[1].lengths == 0
        removals = np.flatnonzero(is_removal[scripts])
        matches, scripts = self._scripts_by_joint.find(
            _hash_joints(words, edits.select(removals), 2)
        )
        is_plausible[removals[matches[is_removal[scripts]]]] = True
        return edits.select(is_plausible)

    def _build_columns(
        self, words: HashedStrings, groups: Hashes, edits: Edits, own_stems: Hashes
    ) -> dict[str, Column]:
        entries, starts, ends, scripts = edits
        (heads, tails), stems = self._stem_affixes, _hash_outputs(words, edits, *self._stem_affixes)
        is_own = stems == own_stems[entries]
        total_counts = self._count_stems(stems) - is_own
        group_counts = self._count_stems(combine_hashes(stems, groups[entries])) - is_own
        group_counts = group_counts.clip(0, len(_SUPPORT_BUCKETS) - 1)
        known_counts = compute_offsets(group_counts > 0)[:-1]
        first_edits = np.flatnonzero(np.diff(entries, prepend=-1))
        new_prefixes, new_suffixes = (affixes.hashes[scripts] for affixes in self._new_affixes)
        start_edits = combine_hashes(words.hash_spans(entries, 0, starts), new_prefixes)
        old_suffixes = words.hash_spans(entries, ends, words.lengths[entries])
        joints = {f"joint{size}": _hash_joints(words, edits, size) for size in (1, 2, 3)}
        first_letters = words.hash_spans(entries, starts, np.minimum(starts + 1, ends))
        columns: dict[str, np.ndarray] = {
            "script": combine_hashes(start_edits, old_suffixes, new_suffixes),
            "start_edit": start_edits,
            "end_edit": combine_hashes(joints["joint1"], new_suffixes),
            "stem": stems,
            "stem_end1": self._hash_stem_ends(words, edits, 1),
            "stem_end2": self._hash_stem_ends(words, edits, 2),
            "stem_start1": np.where(heads.lengths[scripts], heads.hashes[scripts], first_letters),
            "stem_length": heads.lengths[scripts] + ends - starts + tails.lengths[scripts],
            "support": 2 * _SUPPORT_BUCKETS[group_counts] + (total_counts > group_counts),
            "rank": np.minimum(known_counts - known_counts[first_edits][entries], 2),
        }
        return {name: Column.from_numbers(values) for name, values in (columns | joints).items()}

    def _hash_stem_ends(self, words: HashedStrings, edits: Edits, size: int) -> Hashes:
        """Hash the last `size` letters of each stem, which may span its core and its suffix."""
        tails, scripts = self._stem_suffix_ends[size], edits.scripts
        starts = np.maximum(edits.ends - size + tails.lengths[scripts], edits.starts)
        cores = words.hash_spans(edits.entries, starts, edits.ends)
        return concatenate_hashes(cores, edits.ends - starts, tails.hashes[scripts])

    def _count_stems(self, hashes: Hashes) -> Int32Array:
        index, counts = self._stem_counts
        return counts[index.find(hashes)]

    @cached_property
    def _stem_counts(self) -> tuple[HashIndex, Int32Array]:
        """The number of examples of each stem, and of each stem in each group."""
        stems = hash_strings(list(map(_find_stem, self.examples.values())))
        in_groups = combine_hashes(stems, hash_strings([group for _, group in self.examples]))
        hashes, counts = np.unique(np.concatenate([stems, in_groups]), return_counts=True)
        return HashIndex.from_hashes(hashes), np.append(counts, 0).astype(np.int32)

    @cached_property
    def _scripts_by_suffix(self) -> _ScriptIndex:
        lists, counts = defaultdict(list), Counter[tuple[str, ...]]()
        for index, script in sorted(enumerate(self.scripts), key=lambda item: len(item[1][0])):
            counts[script[:2]] += 1
            if counts[script[:2]] <= _MAX_SCRIPTS_PER_AFFIX:
                lists[script.old_suffix].append(index)
        return _ScriptIndex.from_lists(lists)

    @cached_property
    def _scripts_by_joint(self) -> _ScriptIndex:
        """The most frequent replacements of the suffixes that start with one or two letters."""
        replacements: dict[str, dict[str, int]] = defaultdict(dict)
        for index, script in enumerate(self.scripts if self.truncates else ()):
            if script.old_suffix and not script.old_prefix and not script.new_prefix:
                for size in (1, 2):
                    replacements[script.old_suffix[:size]].setdefault(script.new_suffix, index)
        return _ScriptIndex.from_lists(
            {joint: [*first.values()][:_MAX_TRUNCATIONS] for joint, first in replacements.items()}
        )

    @cached_property
    def _old_prefixes(self) -> _Affixes:
        return _Affixes.from_strings([script.old_prefix for script in self.scripts])

    @cached_property
    def _new_affixes(self) -> tuple[_Affixes, _Affixes]:
        _, _, prefixes, suffixes = zip(*self.scripts, strict=True)
        return _Affixes.from_strings(prefixes), _Affixes.from_strings(suffixes)

    @cached_property
    def _stem_affixes(self) -> tuple[_Affixes, _Affixes]:
        """The parts of the new affixes that are in the same word as the core."""
        prefixes = [script.new_prefix.rpartition("\t")[2] for script in self.scripts]
        suffixes = [script.new_suffix.partition("\t")[0] for script in self.scripts]
        return _Affixes.from_strings(prefixes), _Affixes.from_strings(suffixes)

    @cached_property
    def _stem_suffix_ends(self) -> dict[int, _Affixes]:
        suffixes = [script.new_suffix.partition("\t")[0] for script in self.scripts]
        return {size: _Affixes.from_strings([end[-size:] for end in suffixes]) for size in (1, 2)}


def _find_stem(output: str) -> str:
    return max(output.split("\t"), key=len) if "\t" in output else output


def _hash_outputs(
    words: HashedStrings, edits: Edits, prefixes: _Affixes, suffixes: _Affixes
) -> Hashes:
    """Hash each edit's core between its script's `prefixes` and `suffixes`."""
    entries, starts, ends, scripts = edits
    cores = words.hash_spans(entries, starts, ends)
    rests = concatenate_hashes(cores, ends - starts, suffixes.hashes[scripts])
    return concatenate_hashes(prefixes.hashes[scripts], prefixes.lengths[scripts], rests)


def _hash_joints(words: HashedStrings, edits: Edits, size: int) -> Hashes:
    """Hash the first `size` letters of each old suffix."""
    stops = np.minimum(edits.ends + size, words.lengths[edits.entries])
    return words.hash_spans(edits.entries, edits.ends, stops)
