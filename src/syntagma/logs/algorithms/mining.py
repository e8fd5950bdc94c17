"""Template mining: merges patterns that become equal when a word is replaced by a wildcard."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median_high
from typing import NamedTuple

from syntagma.logs.algorithms.matching import TemplateIndex, align_pattern
from syntagma.logs.algorithms.shapes import (
    WILDCARD,
    Pattern,
    collapse_wildcards,
    count_constants,
    is_state,
)

_MAX_ROUNDS = 6
# A name follows these words, so that fewer distinct values prove a variable.
_NAME_PREFIXES = frozenset({"user", "username", "host", "account", "for", "by", "from", "as"})


@dataclass(slots=True)
class Cluster:
    """The records of one pattern, whose wildcards replace up to `max_words` words in all.

    `widths` has the number of tokens for each element of the pattern, or 0 if it varies.
    """

    record_count: int
    example: bytes
    widths: tuple[int, ...]
    max_words: int = 0


class Thresholds(NamedTuple):
    """The numbers of distinct words that prove a variable, and of constants that must remain."""

    values: int = 5
    names: int = 2
    constants: int = 2


class _Merge(NamedTuple):
    target: Pattern
    members: list[Pattern]


type Clusters = dict[Pattern, Cluster]

DEFAULT_THRESHOLDS = Thresholds()


def mine_templates(shapes: Clusters, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> Clusters:
    """Generalise `shapes`, and count each under the template that matching would give it."""
    merged = {pattern: replace(cluster) for pattern, cluster in shapes.items()}
    _merge_clusters(merged, thresholds)
    patterns, index = list(merged), index_clusters(merged)
    templates: Clusters = {}
    for shape, cluster in shapes.items():
        match = index.match_shape(shape)
        add_cluster(templates, patterns[match.template] if match else shape, shape, cluster)
    return templates


def index_clusters(clusters: Clusters) -> TemplateIndex:
    return TemplateIndex(list(clusters), [cluster.max_words for cluster in clusters.values()])


def _merge_clusters(clusters: Clusters, thresholds: Thresholds) -> None:
    # Pairs of a word and the variable after it, which reveal that variable in other patterns.
    known_values: set[tuple[str, str]] = set()
    for _ in range(_MAX_ROUNDS):
        merges = list(_propose_word_merges(clusters, known_values, thresholds))
        if not (merges := merges or list(_propose_rare_word_merges(clusters, thresholds))):
            break
        for merge in sorted(merges, key=lambda merge: (-len(merge.members), merge.target)):
            for pattern in merge.members:
                if member := clusters.pop(pattern, None):
                    add_cluster(clusters, merge.target, pattern, member)


def add_cluster(clusters: Clusters, target: Pattern, pattern: Pattern, member: Cluster) -> Cluster:
    """Add `member` to the cluster of `target`, which generalises its `pattern`."""
    spans = iter(align_pattern(target, pattern) or ())
    parts = (member.widths[slice(*next(spans))] if word == WILDCARD else (1,) for word in target)
    widths = tuple(sum(part) if all(part) else 0 for part in parts)
    word_count = member.max_words + count_constants(pattern) - count_constants(target)
    cluster = clusters.setdefault(target, Cluster(0, member.example, widths))
    if widths != cluster.widths:
        pairs = zip(widths, cluster.widths, strict=True)
        cluster.widths = tuple(width if width == other else 0 for width, other in pairs)
    cluster.record_count += member.record_count
    cluster.max_words = max(cluster.max_words, word_count)
    return cluster


def _propose_word_merges(
    clusters: Clusters, known_values: set[tuple[str, str]], thresholds: Thresholds
) -> Iterator[_Merge]:
    groups: defaultdict[Pattern, list[tuple[Pattern, int]]] = defaultdict(list)
    for pattern in clusters:
        spare_count = count_constants(pattern) - thresholds.constants
        for index, word in enumerate(pattern if spare_count >= 0 else ()):
            # A target that already has records of its own may keep one constant fewer.
            target = _mask_word(pattern, index)
            if word != WILDCARD and (spare_count or target in clusters):
                groups[target].append((pattern, index))
    # A word beside a wildcard belongs to it if many templates exist both with and without it.
    optional_counts = Counter(
        pattern[index]
        for target, group in groups.items()
        for pattern, index in group
        if target in clusters and len(target) < len(pattern)
    )
    new_values: set[tuple[str, str]] = set()
    for target, group in groups.items():
        pairs = [(pattern[index - 1] if index else "", pattern[index]) for pattern, index in group]
        if len(group) > 1 and _is_variable(set(pairs), thresholds):
            new_values.update(pair for pair in pairs if pair[0] not in ("", WILDCARD))
            yield _Merge(target, [pattern for pattern, _ in group])
            continue
        members = [
            pattern
            for (pattern, _), pair in zip(group, pairs, strict=True)
            if count_constants(target) >= thresholds.constants
            and not is_state(pair[1], pair[0])
            and (
                pair in known_values
                or optional_counts[pair[1]] >= thresholds.values
                or (target in clusters and _can_absorb(target, pattern))
            )
        ]
        if members:
            yield _Merge(target, members)
    known_values |= new_values


def _mask_word(pattern: Pattern, index: int) -> Pattern:
    start = index - (index > 0 and pattern[index - 1] == WILDCARD)
    end = index + 1 + (pattern[index + 1 : index + 2] == (WILDCARD,))
    return (*pattern[:start], WILDCARD, *pattern[end:])


def _is_variable(pairs: set[tuple[str, str]], thresholds: Thresholds) -> bool:
    """Judge the words that occur at one index, each given with the word before it."""
    words = {word for _, word in pairs}
    are_names = all(previous.lower() in _NAME_PREFIXES for previous, _ in pairs)
    if len(words) < (thresholds.names if are_names else thresholds.values):
        return False
    return 3 * sum(is_state(word, previous) for previous, word in pairs) < len(pairs)


def _can_absorb(target: Pattern, pattern: Pattern) -> bool:
    """A word beside a wildcard is weaker evidence than a word in its position."""
    return len(target) == len(pattern) or count_constants(target) >= 3


def _propose_rare_word_merges(clusters: Clusters, thresholds: Thresholds) -> Iterator[_Merge]:
    """Find several variables at once, whose values never recur with each other."""
    frequencies = Counter(word for pattern in clusters for word in set(pattern))
    groups: defaultdict[Pattern, list[Pattern]] = defaultdict(list)
    for pattern in clusters:
        counts = [frequencies[word] for word in pattern if word != WILDCARD]
        cutoff = median_high(counts) / thresholds.values if counts else 0
        words = tuple(WILDCARD if frequencies[word] <= cutoff else word for word in pattern)
        if words != pattern and count_constants(words) >= thresholds.constants:
            groups[words].append(pattern)
    for members in groups.values():
        columns = [set(column) for column in zip(*members, strict=True)]
        variables = [column for column in columns if len(column) > 1]
        are_proven = (_is_variable({("", word) for word in c}, thresholds) for c in variables)
        if variables and all(are_proven):
            target = (WILDCARD if len(column) > 1 else min(column) for column in columns)
            yield _Merge(collapse_wildcards(target), members)
