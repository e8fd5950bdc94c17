import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from syntagma import InputError, ngrams, trees, words
from syntagma.estimators import (
    AutomatonClassifier,
    HandwritingClassifier,
    MapClassifier,
    NetworkClassifier,
    NgramClassifier,
    SelfOrganizingMap,
    TextClassifier,
    TextVectorizer,
    TreeClassifier,
)

RNG = np.random.default_rng(0)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
TRACES = [list(trace) for size in range(1, 8) for trace in product("ab", repeat=size)]
# As text, 10 sorts before 2, so confusing the two orders fails the test.
TRACE_LABELS = [10 if trace[-1] == "a" else 2 for trace in TRACES]
TOPICS = {"none": "cat dog horse sheep goat the a", "sea": "ship sail wave port tide the a"}
TEXT_LABELS = list(TOPICS) * 60
TEXTS = [" ".join(RNG.choice(TOPICS[topic].split(), 8)) for topic in TEXT_LABELS]
TREES = ["(S (A {} {}) (B {} {}))".format(*text.split()) for text in TEXTS]

CLASSIFIER_CASES = {
    "automaton": (AutomatonClassifier(), TRACES, TRACE_LABELS, {"search": [None, 0.01]}),
    "text": (TextClassifier(), TEXTS, TEXT_LABELS, {"random_state": [0, 1]}),
    "ngram": (NgramClassifier(), TEXTS, TEXT_LABELS, {"order": [1, 2]}),
    "ngram of traces": (NgramClassifier(), TRACES, TRACE_LABELS, {"order": [2, 3]}),
    "grammar": (TreeClassifier(), TREES, TEXT_LABELS, {"k": [2, 3]}),
    "nearest tree": (TreeClassifier(method="nearest"), TREES, TEXT_LABELS, {"random_state": [0]}),
    "network": (NetworkClassifier(), TRACES, TRACE_LABELS, {"units": [4]}),
    "documents": (
        NetworkClassifier(kind="documents", updates=30),
        TEXTS,
        TEXT_LABELS,
        {"units": [4]},
    ),
}
# The other checks require numeric matrices as input.
CHECKS_WITHOUT_DATA = [
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_get_params_invariance",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_set_params",
    "check_valid_tag_types",
]


@estimator_checks.parametrize_with_checks([SelfOrganizingMap(), MapClassifier()])
@pytest.mark.filterwarnings("ignore")
def test_map_estimators_pass_sklearn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator_type",
    [
        AutomatonClassifier,
        HandwritingClassifier,
        NetworkClassifier,
        NgramClassifier,
        TextVectorizer,
        TreeClassifier,
    ],
)
def test_non_tabular_estimators_pass_data_free_sklearn_checks(estimator_type):
    for name in CHECKS_WITHOUT_DATA:
        getattr(estimator_checks, name)(estimator_type.__name__, estimator_type())
    with pytest.raises(NotFittedError):
        getattr(estimator_type(), "transform" if estimator_type is TextVectorizer else "predict")(
            TEXTS
        )


@pytest.mark.parametrize("name", CLASSIFIER_CASES)
def test_classifier_works_in_grid_search_pipeline(name):
    classifier, samples, classes, grid = CLASSIFIER_CASES[name]
    pipeline = make_pipeline(FunctionTransformer(list), classifier)
    step = pipeline.steps[-1][0]
    grid = {f"{step}__{option}": values for option, values in grid.items()}
    search = GridSearchCV(pipeline, grid, cv=FOLDS, error_score="raise")
    assert search.fit(pd.Series(samples), pd.Series(classes)).best_score_ > 0.9
    fitted = pickle.loads(pickle.dumps(search.best_estimator_))
    predicted = fitted.predict(samples)
    assert predicted.dtype.kind in ("i", "O")
    assert np.mean(predicted == np.array(classes)) > 0.9
    if hasattr(fitted, "predict_proba"):
        probabilities = fitted.predict_proba(samples)
        assert probabilities.sum(axis=1) == pytest.approx(1)
        assert (fitted.classes_[probabilities.argmax(axis=1)] == predicted).all()


def test_classifiers_accept_forest_and_trace_array():
    forest = trees.as_forest(TREES)
    assert cross_val_score(TreeClassifier(k=2), forest, TEXT_LABELS, scoring="roc_auc").min() > 0.9
    table = np.array(TRACES[-128:])
    assert AutomatonClassifier().fit(table, table[:, 0] == "a").predict(table[:1]) == [True]


def test_handwriting_classifier_accepts_flattened_images():
    digits = load_digits()
    rows, images, classes = digits.data[:150], digits.images[:150], digits.target[:150]
    scores = cross_val_score(HandwritingClassifier(), rows, classes, cv=FOLDS)
    assert scores.min() > 0.85
    assert (cross_val_score(HandwritingClassifier(), images, classes, cv=FOLDS) == scores).all()
    with pytest.raises(InputError, match="not square"):
        HandwritingClassifier().fit(rows[:, 1:], classes)


def test_probabilities_match_predict_rows():
    model = ngrams.learn(TEXTS[:-11], TEXT_LABELS[:-11])
    rows, by_class = model.predict_rows(["the a", "cat"]), model.probabilities(["the a", "cat"])
    probabilities = [by_class[label][index] for index, label in enumerate(rows["label"])]
    assert probabilities == pytest.approx(rows["probability"])


def test_automaton_classifier_falls_back_to_majority_class():
    classifier = AutomatonClassifier().fit([["a"], ["b"], ["b"], ["c"]], ["x", "y", "y", "z"])
    assert classifier.predict([["a"], ["unseen"]]).tolist() == ["x", "y"]


def test_map_estimators_classify_and_transform():
    rows, species = load_iris(return_X_y=True, as_frame=True)
    species = species.map({0: "NA", 1: "none", 2: "virginica"})
    search = GridSearchCV(MapClassifier(), {"size": ["2x1", "12x12"]}, cv=FOLDS).fit(rows, species)
    assert search.best_params_ == {"size": "12x12"}
    assert search.best_score_ > 0.9
    som = SelfOrganizingMap(size="4x5").set_output(transform="pandas").fit(rows)
    coordinates = som.transform(rows)
    assert (coordinates.map_row * 5 + coordinates.map_column).tolist() == som.predict(rows).tolist()
    assert som.score(rows) > clone(som).set_params(size="2x2").fit(rows).score(rows)
    assert cross_val_score(make_pipeline(som, LogisticRegression()), rows, species).mean() > 0.7


def test_text_vectorizer_works_in_pipeline():
    pipeline = make_pipeline(TextVectorizer(), LogisticRegression())
    search = GridSearchCV(pipeline, {"textvectorizer__dimensions": [2, 5]}, cv=FOLDS)
    assert search.fit(TEXTS, TEXT_LABELS).best_score_ > 0.9


def test_text_vectorizer_returns_weighted_sum_of_word_vectors():
    space = words.learn(TEXTS, dimensions=5)
    weights = 1e-3 / (1e-3 + space.frequencies / space.frequencies.sum())
    rows = space.words.encode(["the", "cat", "cat"])
    total = weights[rows] @ space.vectors[rows]
    vectors = clone(TextVectorizer(space=space)).fit([]).transform(["", "The cat,\nzebra cat", "?"])
    assert vectors[1] == pytest.approx(total / np.linalg.norm(total), abs=1e-6)
    assert not vectors[[0, 2]].any()
    with pytest.raises(InputError, match="list or one column"):
        space.embed("the cat")


@pytest.mark.parametrize(
    ("estimator", "samples", "labels"),
    [
        *(case[:3] for case in CLASSIFIER_CASES.values()),
        (MapClassifier(size="3x3"), *load_iris(return_X_y=True)),
        (HandwritingClassifier(), load_digits().images[:20], load_digits().target[:20]),
        (HandwritingClassifier(), load_digits().data[:20], load_digits().target[:20]),
    ],
)
def test_classifiers_accept_iterators(estimator, samples, labels):
    fitted = clone(estimator).fit(iter(samples), iter(labels))
    assert list(fitted.predict(iter(samples))) == list(fitted.predict(samples))
    assert fitted.score(iter(samples), iter(labels)) == fitted.score(samples, labels) > 0.6


@pytest.mark.parametrize(
    ("estimator", "samples"),
    [(TextVectorizer(dimensions=4), TEXTS), (SelfOrganizingMap(size="3x3"), load_iris().data)],
)
def test_transformers_accept_iterators(estimator, samples):
    expected = clone(estimator).fit_transform(samples)
    assert np.array_equal(estimator.fit_transform(iter(samples)), expected)
    assert np.array_equal(estimator.transform(iter(samples)), expected)
