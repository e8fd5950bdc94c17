"""Learning an n-gram model from sequences."""

from collections.abc import Iterable
from typing import Annotated

from syntagma.core.errors import InputError
from syntagma.core.io.provenance import trace_learner
from syntagma.core.parallel import ExecutorOption
from syntagma.core.rng import UnusedSeedOption
from syntagma.core.symbols import Vocabulary
from syntagma.core.validation import check_choice, check_instance, check_range
from syntagma.ngrams.algorithms.class_conditional import Classes
from syntagma.ngrams.algorithms.trie import MAX_ORDER, Trie, count_in_shards
from syntagma.ngrams.io.corpus import (
    CharsOption,
    Corpus,
    QuotesOption,
    SequenceInput,
    encode_records,
    select_unit,
)
from syntagma.ngrams.model import Method, NgramModel, PruneOption, QuantiseOption
from syntagma.ngrams.ngram_store import UNKNOWN_SYMBOL


@trace_learner
def learn(
    sequences: SequenceInput,
    labels: Iterable[object] | None = None,
    *,
    order: Annotated[int | None, "Symbols in an n-gram.  [default: 3, or 6 with --chars]"] = None,
    method: Annotated[Method | None, "The smoothing.  [default: kneser-ney]"] = None,
    chars: CharsOption = False,
    quotes: QuotesOption = False,
    prune: PruneOption = 0,
    quantise: QuantiseOption = False,
    update: Annotated[
        NgramModel | None, "A model to add the sequences to, with its settings."
    ] = None,
    seed: UnusedSeedOption = 0,
    executor: ExecutorOption = None,
) -> NgramModel:
    """Learn a smoothed n-gram model or, with labels, a classifier with one model per class.

    Parameters
    ----------
    sequences : Corpus, str or iterable
        The result of `read`, a text with one sequence per line, or lines and lists of symbols.
    labels : iterable, optional
        The class of each sequence. Overrides the labels of a `Corpus`.
    order : int, optional
        Symbols per n-gram, from 1 to 32. Defaults to 3, or 6 with `chars`.
    method : {"kneser-ney", "katz", "absolute", "linear", "interpolation", "ppm"}, optional
        The smoothing method. Defaults to "kneser-ney".
    chars : bool, default=False
        Make each character a symbol.
    quotes : bool, default=False
        Read "two words" as one symbol, as in a trace file.
    prune : int, default=0
        Drop the n-grams above order 1 that occur at most this often. See `NgramModel.prune`.
    quantise : bool, default=False
        Store probabilities in 8 bits. See `NgramModel.quantise`.
    update : NgramModel, optional
        A model whose counts are added, and whose settings are the defaults.
    seed : int, default=0
        Unused, because counting is deterministic.
    executor : concurrent.futures.Executor, optional
        Counts shards of the data, for example on a Dask cluster.

    Returns
    -------
    NgramModel
        A new model; `update` is not modified.
    """
    check_instance("update", update, NgramModel, "an n-gram model")
    check_range("prune", prune, 0)
    if update:
        update.require_counts("updated")
    unit = select_unit(chars, quotes)
    if unit is None and isinstance(sequences, Corpus):
        unit = sequences.unit
    unit = unit or (update.unit if update else "tokens")
    if order is None:
        default_order = 6 if unit == "characters" else 3
        order = update.order if update else default_order
    check_range("order", order, 1, MAX_ORDER)
    method = method or (update.method if update else "kneser-ney")
    check_choice("method", method, Method)
    encoded, encoded_labels = encode_records(sequences, unit, labels)
    if not len(encoded):
        raise InputError("there are no sequences to learn from")
    vocabulary, codes = Vocabulary.factorise([*encoded.vocabulary, UNKNOWN_SYMBOL])
    # Symbols that are empty or contain white space need quotes to be written and read back.
    if unit == "tokens" and len(" ".join(map(str, vocabulary)).split()) != len(vocabulary):
        unit = "quoted tokens"
    classes, class_ids = Classes.from_labels(encoded_labels, len(encoded))
    arguments = codes[encoded.symbols.codes], encoded.offsets, class_ids, classes.count, order
    trie = count_in_shards(*arguments, executor) if executor else Trie.count_ngrams(*arguments)
    model = NgramModel.from_counts(trie, vocabulary, classes, method, unit)
    model = (model.merge(update) if update else model).prune(prune)
    return model.quantise() if quantise else model
