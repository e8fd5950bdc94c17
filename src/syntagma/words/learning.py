"""Learning word spaces and dictionaries."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Unpack

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io.provenance import trace_learner
from syntagma.core.parallel import ExecutorOption
from syntagma.core.rng import SeedOption
from syntagma.core.validation import check_choice, check_instance
from syntagma.words.algorithms import lexicon_induction
from syntagma.words.algorithms.blocks import Lines
from syntagma.words.algorithms.cooccurrence import (
    count_cooccurrences,
    count_in_shards,
)
from syntagma.words.algorithms.lexicon_induction import Language
from syntagma.words.io.corpus import Corpus, split_into_blocks
from syntagma.words.io.parallel_corpus import Pairs, convert_pairs
from syntagma.words.models.dictionary import Dictionary
from syntagma.words.models.space import VectorsOnlyOption, WordSpace
from syntagma.words.options import Options, SpaceConfig


@trace_learner
def learn(
    corpus: Corpus | Lines,
    *,
    update: Annotated[WordSpace | None, "A model to add the text to, with its settings."] = None,
    vectors_only: VectorsOnlyOption = False,
    executor: ExecutorOption = None,
    **options: Unpack[Options],
) -> WordSpace:
    """Learn word vectors from running text.

    Parameters
    ----------
    corpus : Corpus or iterable
        The result of `read`, or lines of text, or lists of tokens, which stay whole.
    update : WordSpace, optional
        A space whose counts are added, and whose settings are the defaults.
    vectors_only : bool, default=False
        Omit the counts. The model is smaller, but cannot be updated, merged or explained.
    executor : concurrent.futures.Executor, optional
        Counts shards of the text, for example on a Dask cluster.
    method : {"ppmi", "ri", "ri-documents", "lsa", "hal"}, default="ppmi"
        "ri" is Random Indexing with windows, and "ri-documents" with lines as contexts.
    dimensions : int, optional
        Length of the vectors. Defaults to 300; 200 for HAL; 1800 for Random Indexing.
    window : int, optional
        Context words on each side. Defaults to 10, or 3 for "ri".
    min_count : int, default=5
        Less frequent words get no vector.
    spelling : float, optional
        Weight of subword smoothing. Defaults to 1.25 for "ppmi", and otherwise 0.
    damped : bool, default=False
        With "ri", take the logarithm of each count, so that frequent contexts do not dominate.
    stem : bool, default=False
        Reduce words to their Snowball stems.
    language : str, default="english"
        The stemmer's language, or "none".
    seed : int, default=0
        Seed of the randomised SVD or of the index vectors.

    Returns
    -------
    WordSpace
        A new space; `update` is not modified.
    """
    check_instance("update", update, WordSpace, "a word space")
    previous = update.require_counts("updated") if update else None
    config = SpaceConfig.from_options(update.config if update else None, **options)
    arguments = split_into_blocks(corpus), config.make_analyser(), config.make_window()
    counts = count_in_shards(*arguments, executor) if executor else count_cooccurrences(*arguments)
    counts = previous + counts if previous else counts
    return WordSpace.from_counts(config, counts, vectors_only=vectors_only)


@trace_learner
def learn_dictionary(
    pairs: Pairs | Iterable[Iterable[str | Iterable[str]]],
    *,
    method: Annotated[
        lexicon_induction.Method, "ri is Sahlgren's bilingual Random Indexing."
    ] = "em",
    languages: Annotated[str | Sequence[str], "Their names, as in en,sv."] = "source,target",
    seed: SeedOption = 0,
) -> Dictionary:
    """Learn word translations in both directions from a parallel corpus.

    Parameters
    ----------
    pairs : Pairs or iterable
        The result of `read_pairs`, or pairs of sentences, each a string or a list of words.
    method : {"em", "ri"}, default="em"
        IBM Model 1 alignment, or Sahlgren's bilingual Random Indexing.
    languages : str or sequence of str, default="source,target"
        The names of the two languages, as in "en,sv".
    seed : int, default=0
        Seed of the index vectors.

    Returns
    -------
    Dictionary
        The scored translations.
    """
    parts = languages.split(",") if isinstance(languages, str) else languages
    names = [name.strip() for name in parts]
    if len(names) != 2 or not all(names) or names[0].lower() == names[1].lower():
        raise InputError(
            "`languages` must name two different languages, "
            f"as in en,sv, not {quote_value(languages)}"
        )
    check_choice("method", method, lexicon_induction.Method)
    source, target = lexicon_induction.encode_parallel_text(convert_pairs(pairs))
    links = lexicon_induction.induce_links(source, target, method, seed)
    first = Language(names[0], source.words, source.frequencies)
    second = Language(names[1], target.words, target.frequencies)
    return Dictionary(method, len(source.side.offsets) - 1, (first, second), links)
