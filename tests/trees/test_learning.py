import pytest

from syntagma import trees


def test_k_selection_reaches_discriminative_depth():
    sample = ["s(x(m(a)) y(m(b)))", "s(x(m(b)) y(m(a)))"] * 10
    model = trees.learn(sample, [1, 2] * 10)
    assert model.k >= 3
    assert model.predict(sample[:2]) == [1, 2]


def test_k_selection_does_not_memorise_documents():
    documents = [f"s(x(m(a{n})) y(m(b{n})))" for n in range(5)]
    swapped = [f"s(x(m(b{n})) y(m(a{n})))" for n in range(5)]
    sample = [tree for tree in documents + swapped for _ in range(10)]
    assert trees.learn(sample, [1] * 50 + [2] * 50).k <= 2


@pytest.mark.parametrize("classes", ["abcde", "aaabb", "abbbb"])
def test_k_selection_handles_tiny_classes(classes):
    sample = [f"s({name})" for name in classes]
    assert trees.learn(sample, classes).predict(sample) == list(classes)
