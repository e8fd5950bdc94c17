"""Data augmentation by swapping the names of entities of the same type.

From `ann beats bob`, which means `beats(ann,bob)`, follows what `bob beats ann` means.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import combinations, islice

from syntagma.worlds.algorithms.situations import Situations
from syntagma.worlds.formulas import AND, Formula, build_formula
from syntagma.worlds.sentences import Words

_MAX_SWAPS = 200_000
_MAX_PATTERN_COST = 20_000_000


def augment_by_entity_swaps(
    meanings: Mapping[Words, Formula], situations: Situations
) -> dict[Words, Formula]:
    """Return the swapped sentences, except from swaps that contradict a training sentence."""
    names = _infer_entity_names(meanings)
    augmented: dict[Words, Formula] = {}
    pairs = [pair for pair in _find_swappable_pairs(situations) if names.keys() >= set(pair)]
    # Extracting a sentence's patterns takes time cubic in its length.
    max_sentence_count = (
        _MAX_PATTERN_COST * len(meanings) / sum((len(words) + 2) ** 3 for words in meanings)
    )
    for first, second in islice(pairs, _MAX_SWAPS // len(meanings)):
        entities = {first: second, second: first}
        words = {names[one]: names[other] for one, other in entities.items()}
        swapped = dict(_swap_entities(meanings, words, entities, situations))
        if all(
            meanings.get(swapped_sentence, meaning) == meaning
            for swapped_sentence, meaning in swapped.items()
        ):
            augmented |= swapped
        if len(augmented) > max_sentence_count:
            break
    return augmented


def _swap_entities(
    meanings: Mapping[Words, Formula],
    words: Mapping[str, str],
    entities: Mapping[str, str],
    situations: Situations,
) -> Iterator[tuple[Words, Formula]]:
    """Yield each affected sentence with `words` swapped, and its meaning with `entities`."""
    rename = cache(partial(Formula.rename, names=entities))
    exists = cache(
        lambda fact: all(event in situations.events.index for event in fact.iterate_events())
    )
    for sentence, meaning in meanings.items():
        if not words.keys().isdisjoint(sentence):
            swapped_sentence = tuple(words.get(word, word) for word in sentence)
            facts = list(map(rename, meaning.get_conjuncts()))
            if swapped_sentence in meanings or (
                all(map(exists, facts)) and situations.compute_mask(facts)
            ):
                yield swapped_sentence, build_formula(AND, facts)


def _find_swappable_pairs(situations: Situations) -> list[tuple[str, str]]:
    """Return the pairs of entities that occur as the same argument of the same predicate."""
    entities_by_slot: dict[tuple[str, int], set[str]] = {}
    for event in situations.events.index:
        for position, entity in enumerate(event.parts):
            entities_by_slot.setdefault((event.name, position), set()).add(entity.name)
    return sorted(
        {pair for group in entities_by_slot.values() for pair in combinations(sorted(group), 2)}
    )


def _infer_entity_names(meanings: Mapping[Words, Formula]) -> dict[str, str]:
    """Map each entity to its name: the most specific word that always co-occurs with it."""
    counts = Counter[str]()
    co_occurring: dict[str, set[str]] = {}
    for words, meaning in meanings.items():
        entities = {entity.name for event in meaning.iterate_events() for entity in event.parts}
        for word in dict.fromkeys(words):
            counts[word] += 1
            co_occurring[word] = co_occurring.get(word, entities) & entities
    names: dict[str, str] = {}
    for word in sorted(counts, key=lambda word: (len(co_occurring[word]), -counts[word])):
        if len(unnamed := co_occurring[word] - names.keys()) == 1:
            names[unnamed.pop()] = word
    return names
