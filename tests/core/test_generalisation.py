import numpy as np
import pytest

from syntagma.core.generalisation import Baseline, cross_validate

BASELINE = Baseline.from_class_counts(np.array([60, 40]))


def test_compare_needs_a_margin_of_two_standard_errors():
    assert str(BASELINE.compare(0.35, 100)) == (
        "estimated accuracy on unseen data 65.0%, "
        "statistically no better than the majority baseline of 60.0%"
    )
    assert str(BASELINE.compare(0.35, 1000)) == (
        "estimated accuracy on unseen data 65.0%, against the majority baseline of 60.0%"
    )


def test_cross_validate_tests_each_record_once_and_keeps_groups_together():
    group_ids, test_counts = np.arange(60) // 3, np.zeros(60)

    def evaluate_fold(is_training, is_test):
        assert (is_training != is_test).all()
        assert not set(group_ids[is_training]) & set(group_ids[is_test])
        test_counts[is_test] += 1
        return group_ids[is_test] < 2

    assert cross_validate(group_ids, evaluate_fold, BASELINE).value == pytest.approx(0.9)
    assert (test_counts == 1).all()


def test_cross_validate_gives_no_value_for_few_groups():
    estimate = cross_validate(np.arange(100) % 9, None, BASELINE)
    assert (estimate.value, estimate.is_better) == (None, False)
    assert "too few distinct examples" in str(estimate)
