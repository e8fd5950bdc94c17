"""The two experiments of Letosa and Honkela (2010) and of Letosa's thesis, beside their figures.

Both worlds are reconstructions, so what carries over is how the methods compare.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from syntagma import worlds
from syntagma.worlds.algorithms.augmentation import augment_by_entity_swaps
from syntagma.worlds.sentences import Words

GROUPS = ("training", "new_wordings", "new_situations")
# For each group: comprehension, and the fraction understood.
# The published test means omit the misunderstood sentences.
PUBLISHED = [(0.3931, 0.897), (0.3330, 18 / 20), (0.3799, 7 / 8)]
PUBLISHED_CORRELATION = 0.9773
PUBLISHED_WORD_ACCURACY = 0.8261, 0.8891
SETUPS = [
    ("map", "elman"),
    ("map", "network"),
    ("competitive", "network"),
    ("competitive", "rules"),
    ("exact", "network"),
    ("exact", "rules"),
]
GRADES = ("right", "slightly wrong", "badly wrong")
SOMEBODY = ("somebody", "alguien")


class ScoredTranslation(NamedTuple):
    """A sentence's words, whether each was translated correctly, and if it has a reference."""

    words: list[str]
    correct: list[bool]
    has_reference: bool


def find_seen_sentences(world: worlds.World) -> set[Words]:
    """Return the training sentences, and those that augmentation derives by swapping names."""
    training = world.parser.training_meanings
    return {*training, *augment_by_entity_swaps(training, world.situations)}


def evaluate_unseen_sentences(world: worlds.World) -> dict[str, float]:
    """Evaluate on the held-out sentences that augmentation does not regenerate."""
    seen = find_seen_sentences(world)
    is_unseen = np.array([words not in seen for words in world.meanings])
    return dict(world.score_sentences().select(is_unseen).summarise())


def run_comprehension_experiment() -> None:
    print("Experiment 1: comprehension (fraction understood)\n")
    names = "".join(f"{group.replace('_', ' '):>17}" for group in (*GROUPS, "unseen"))
    print(f"{'space, reader':22}{'r':>7}{names}  its inference error")
    scores = "".join(f"{mean:10.3f} ({fraction:4.0%})" for mean, fraction in PUBLISHED)
    print(f"{'published':22}{PUBLISHED_CORRELATION:7.4f}{scores}")
    by_length = {}
    for space, method in SETUPS:
        world = worlds.learn(worlds.example("singers"), space=space, method=method)
        unseen = evaluate_unseen_sentences(world)
        metrics = world.evaluate() | {f"unseen_{key}": value for key, value in unseen.items()}
        name = f"{space}, {method}"
        scores = "".join(
            f"{metrics[f'{group}_comprehension']:10.3f} ({metrics[f'{group}_understood']:4.0%})"
            for group in (*GROUPS, "unseen")
        )
        error = metrics["unseen_inference_error"]
        print(f"{name:22}{metrics['belief_correlation']:7.4f}{scores}{error:8.3f}")
        lengths = np.array(list(map(len, world.meanings)))
        sentence_scores = world.score_sentences().comprehension
        by_length[name] = {n: sentence_scores[lengths == n].mean() for n in np.unique(lengths)}
    counts = metrics["unseen_sentences"], metrics["held_out_sentences"]
    print("\nUnseen: the {} of {} held-out sentences that no name swap gives.".format(*counts))
    print("In an exact space, r is 1 by definition.")
    print("\nComprehension by words in the sentence (published: it falls with length)\n")
    print(" " * 22 + "".join(f"{length:7}" for length in by_length[name]))
    for name, means in by_length.items():
        print(f"{name:22}" + "".join(f"{mean:7.3f}" for mean in means.values()))


def score_translations(
    world: worlds.World, source: str, target: str, translate: Callable[[str], str | None]
) -> Iterator[ScoredTranslation]:
    """Score each sentence for which `translate` does not return `None`.

    A word is correct if a reference has it at that position.
    """
    references = {
        sentence.meaning: sentence.text.split()
        for sentence in world.sentences
        if sentence.language == target
    }
    readings: dict[str, list[list[str]]] = {}
    for sentence in world.sentences:
        if sentence.language == source:
            sentence_references = readings.setdefault(sentence.text, [])
            sentence_references += (
                [references[sentence.meaning]] if sentence.meaning in references else []
            )
    for text, candidates in readings.items():
        words = text.split()
        if (predicted := translate(text)) is None:
            continue
        matches = [
            [
                predicted.split()[position : position + 1] == [word]
                for position, word in enumerate(reference)
            ]
            for reference in candidates
        ]
        yield ScoredTranslation(
            words, max(matches, key=sum, default=[False] * len(words)), bool(candidates)
        )


def compute_word_accuracy(
    results: list[ScoredTranslation], ignored_words: tuple[str, ...] = ()
) -> float:
    outcomes = (
        is_correct
        for result in results
        for word, is_correct in zip(result.words, result.correct, strict=True)
        if word not in ignored_words
    )
    return float(np.mean(list(outcomes)))


def run_translation_experiment() -> None:
    world = worlds.learn(worlds.example("bilingual"))
    print("\nExperiment 2: translation by maps, of their own training sentences as published")
    print(
        "Published, English to Spanish: {:.2%} of words, {:.2%} without 'somebody'".format(
            *PUBLISHED_WORD_ACCURACY
        )
    )
    print("A sentence with one wrong word is slightly wrong; with more, badly wrong.")
    for source, target in (("en", "es"), ("es", "en")):
        translate = partial(world.translate, to=target, from_=source, method="maps")
        all_results = list(score_translations(world, source, target, translate))
        results = [result for result in all_results if result.has_reference]
        grades = Counter(GRADES[min(result.correct.count(False), 2)] for result in results)
        print(f"\n{source} to {target}: {compute_word_accuracy(results):.2%} of words, ", end="")
        print(f"{compute_word_accuracy(results, SOMEBODY):.2%} without 'somebody'")
        print("  " + ", ".join(f"{grades[grade]} {grade}" for grade in GRADES), end="")
        print(f"; {len(all_results) - len(results)} have no counterpart")
        _print_word_accuracies(results)


def _print_word_accuracies(results: list[ScoredTranslation]) -> None:
    outcomes = Counter(
        pair for result in results for pair in zip(result.words, result.correct, strict=True)
    )
    words = sorted({word for word, _ in outcomes}, key=str.lower)
    cells = [
        f"{word:>13} {outcomes[word, True]:2}/{outcomes[word, True] + outcomes[word, False]:<2}"
        for word in words
    ]
    for start in range(0, len(cells), 5):
        print("".join(cells[start : start + 5]))


if __name__ == "__main__":
    run_comprehension_experiment()
    run_translation_experiment()
