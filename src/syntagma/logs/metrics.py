"""The usual measures of log parsing, which compare two groupings of the same lines."""

from collections import Counter
from collections.abc import Hashable, Sequence

from syntagma.core.results import Metrics


def compare_groupings(predicted: Sequence[Hashable], expected: Sequence[Hashable]) -> Metrics:
    """A group is correct if it has exactly the lines of an expected group."""
    predicted_sizes, expected_sizes = Counter(predicted), Counter(expected)
    correct_sizes = [
        size
        for (group, label), size in Counter(zip(predicted, expected, strict=True)).items()
        if size == predicted_sizes[group] == expected_sizes[label]
    ]
    return {
        "grouping_accuracy": sum(correct_sizes) / len(predicted),
        "template_f1": 2 * len(correct_sizes) / (len(predicted_sizes) + len(expected_sizes)),
    }
