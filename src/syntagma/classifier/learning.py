"""Learning a text classifier."""

from collections.abc import Iterable
from typing import Annotated

from syntagma.classifier.algorithms.training import train_classifier
from syntagma.classifier.io.readers import encode_labelled_texts
from syntagma.classifier.model import Classifier
from syntagma.core.errors import InputError, format_values
from syntagma.core.io.provenance import trace_learner
from syntagma.core.rng import SeedOption
from syntagma.core.validation import check_range
from syntagma.ngrams.algorithms.class_conditional import Classes
from syntagma.ngrams.io.corpus import Corpus, SequenceInput


@trace_learner
def learn(
    texts: SequenceInput,
    labels: Iterable[object] | None = None,
    *,
    multilabel: Annotated[
        bool | None, "A record may have several labels, as in a,b.  [default: detected]"
    ] = None,
    seed: SeedOption = 0,
) -> Classifier:
    """Learn a linear classifier over words, word pairs and character n-grams.

    Parameters
    ----------
    texts : Corpus or iterable
        The result of `read`, or strings, or lists of tokens.
    labels : iterable, optional
        The label, or the list of labels, of each text. Overrides the labels of a `Corpus`.
    multilabel : bool, optional
        Whether commas, semicolons and bars separate labels, and each class gets an independent
        probability. By default, true if a record has several labels or none.
    seed : int, default=0
        Seed of the order in which the solver visits the records.

    Returns
    -------
    Classifier
        The model, with probabilities calibrated on held-out records.
    """
    check_range("seed", seed, 0)
    data = encode_labelled_texts(texts, labels, multilabel)
    if data.labels is None:
        raise InputError(
            "a classifier needs labels: before a tab, as __label__ tokens, or in a column that is "
            "named 'label' or selected with `label`"
        )
    if not len(data.terms.symbols):
        raise InputError("there are no words to learn from")
    classes = Classes(data.labels.vocabulary).names
    indicators = data.encode_labels(classes)
    has_single_labels = bool((indicators.sum(axis=1) == 1).all())
    if multilabel is False and not has_single_labels:
        raise InputError("`multilabel=False` needs exactly one label for each record")
    if indicators.all():
        names = format_values(classes) or "none"
        raise InputError(f"a classifier needs records with different labels, and all have {names}")
    is_multilabel = multilabel or not has_single_labels
    model, estimate, confusions = train_classifier(data.terms, indicators, is_multilabel, seed)
    class_sizes = indicators.sum(axis=0)
    column_names = texts.column_names if isinstance(texts, Corpus) else (None, None)
    return Classifier(
        model,
        classes,
        is_multilabel,
        len(indicators),
        class_sizes,
        confusions,
        estimate,
        column_names,
    )
