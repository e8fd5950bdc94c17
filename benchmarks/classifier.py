"""The text classifier, beside linear models from scikit-learn and fastText."""

import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Case, Entry, Quality, Target, get_data_path, get_scratch_directory
from syntagma import classifier


class Split(NamedTuple):
    texts: list[str]
    labels: list[str]


type Splits = tuple[Split, Split]


def _load_splits(pattern: str) -> Splits:
    def load_split(name: str) -> Split:
        corpus = classifier.read(get_data_path(f"text/{pattern.format(name)}"))
        sequences, labels = corpus.to_records("tokens")
        return Split(list(map(" ".join, sequences.tolist())), labels.tolist())

    return load_split("train"), load_split("test")


def _evaluate_ours(splits: Splits, model: classifier.Classifier) -> Quality:
    metrics = model.evaluate(*splits[1])
    return {"Accuracy": metrics["accuracy"], "Calibration error": metrics["calibration_error"]}


def _train_svm(has_characters: bool, splits: Splits) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    vectorisers = [TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)]
    if has_characters:
        vectorisers += [TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)]
    return make_pipeline(make_union(*vectorisers), LinearSVC(random_state=0)).fit(*splits[0])


def _train_naive_bayes_regression(splits: Splits) -> Any:
    """Scale binary n-grams by their naive Bayes log-ratios (Wang and Manning 2012)."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    texts, labels = splits[0]
    vectoriser = CountVectorizer(ngram_range=(1, 2), binary=True)
    features = vectoriser.fit_transform(texts)
    ratios = np.diff(MultinomialNB().fit(features, labels).feature_log_prob_, axis=0)
    scaler = FunctionTransformer(lambda matrix: matrix.multiply(ratios).tocsr())
    regression = LogisticRegression(max_iter=1000).fit(scaler.fit_transform(features), labels)
    return make_pipeline(vectoriser, scaler, regression)


def _evaluate_pipeline(splits: Splits, model: Any) -> Quality:
    return {"Accuracy": model.score(*splits[1])}


def _normalise_text(text: str) -> str:
    """Preprocess as fastText's tutorial does."""
    return re.sub(r"([^\w\s])", r" \1 ", text.lower())


def _prepare_fasttext(pattern: str) -> tuple[str, Split]:
    training, test = _load_splits(pattern)
    lines = [
        f"__label__{label} {_normalise_text(text)}\n" for text, label in zip(*training, strict=True)
    ]
    # fastText reads in file order, and these files are sorted by class.
    np.random.default_rng(0).shuffle(lines)
    path = get_scratch_directory("classifier") / "fasttext.txt"
    path.write_text("".join(lines), encoding="utf-8")
    return str(path), test


def _train_fasttext(data: tuple[str, Split]) -> Any:
    import fasttext

    return fasttext.train_supervised(data[0], epoch=25, lr=1, wordNgrams=2, thread=1, verbose=0)


def _evaluate_fasttext(data: tuple[str, Split], model: Any) -> Quality:
    predicted = model.predict(list(map(_normalise_text, data[1].texts)))[0]
    labels = [labels[0].removeprefix("__label__") for labels in predicted]
    return {"Accuracy": float(np.mean(np.array(labels) == np.array(data[1].labels)))}


def _make_case(title: str, pattern: str) -> Case:
    prepare = partial(_load_splits, pattern)
    once: dict[str, Any] = {"warm_up": False, "repeat_count": 1}
    entries = [
        Entry("Syntagma", prepare, lambda splits: classifier.learn(*splits[0]), _evaluate_ours),
        Entry(
            "SVM, words and characters",
            prepare,
            partial(_train_svm, True),
            _evaluate_pipeline,
            **once,
        ),
        Entry(
            "SVM, words", prepare, partial(_train_svm, False), _evaluate_pipeline, repeat_count=1
        ),
        Entry(
            "fastText",
            partial(_prepare_fasttext, pattern),
            _train_fasttext,
            _evaluate_fasttext,
            **once,
        ),
    ]
    targets = [
        Target(
            "the better SVM's accuracy",
            lambda ours, *peers: all(
                ours.quality["Accuracy"] >= svm.quality["Accuracy"] for svm in peers[:2]
            ),
        ),
        Target("half the first SVM's time", lambda *m: 2 * m[0].cpu_seconds <= m[1].cpu_seconds),
        Target("half of fastText's time", lambda *m: 2 * m[0].cpu_seconds <= m[3].cpu_seconds),
    ]
    return Case(f"Training a classifier: {title}", entries, targets, needs_data=True)


def _make_two_class_case(title: str, pattern: str) -> Case:
    prepare = partial(_load_splits, pattern)
    entries = [
        Entry("Syntagma", prepare, lambda splits: classifier.learn(*splits[0]), _evaluate_ours),
        Entry(
            "naive Bayes features",
            prepare,
            _train_naive_bayes_regression,
            _evaluate_pipeline,
            repeat_count=1,
        ),
    ]
    return Case(f"Two classes: {title}", entries, needs_data=True)


CASES = [
    _make_case("Banking77", "banking77_{}.csv.xz"),
    _make_case("sentence polarity", "sentence_polarity_{}.tsv.xz"),
    _make_case("film reviews", "movie_reviews_{}.tsv.xz"),
    _make_two_class_case("sentence polarity", "sentence_polarity_{}.tsv.xz"),
    _make_two_class_case("film reviews", "movie_reviews_{}.tsv.xz"),
]
