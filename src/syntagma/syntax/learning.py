"""Training the stages of a syntax model, and validating the training data."""

from typing import Annotated, Any, Literal

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.io.provenance import trace_learner
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.symbols import Categorical
from syntagma.core.validation import (
    check_choice,
    check_instance,
    check_not_a_path,
    check_range,
    check_unused,
)
from syntagma.syntax import sak
from syntagma.syntax.algorithms.graph_convolution import GraphConvolution
from syntagma.syntax.algorithms.lexicon import Lexicon
from syntagma.syntax.algorithms.parser import MAX_BEAM
from syntagma.syntax.algorithms.phrase_induction import induce_phrases
from syntagma.syntax.algorithms.rule_splitter import split_by_rules
from syntagma.syntax.algorithms.splitter import Splitter
from syntagma.syntax.algorithms.stem_lexicon import StemLexicon
from syntagma.syntax.algorithms.structured_perceptron import MAX_LABELS
from syntagma.syntax.algorithms.token_features import TokenFeatures
from syntagma.syntax.algorithms.word_classes import WordClasses
from syntagma.syntax.corpus_summary import CorpusSummary
from syntagma.syntax.io.readers import SyntaxInput, as_sentences, is_text
from syntagma.syntax.model import SyntaxModel
from syntagma.syntax.pipeline import Pipeline
from syntagma.syntax.sentences import BLANK, Sentences
from syntagma.syntax.training import learn_stages
from syntagma.words import WordSpace

Method = Literal["perceptron", "convolution", "unsupervised", "sak"]


@trace_learner
def learn(
    sentences: SyntaxInput,
    *,
    method: Annotated[
        Method,
        "`sak` is the untrained paper, `convolution` its trained form, and `unsupervised` learns "
        "phrases from plain text.",
    ] = "perceptron",
    beam: Annotated[int, "The parser's beam width. 8 is more accurate, and slower."] = 1,
    variant: Annotated[sak.Variant | None, "What `sak` clusters.  [default: chain]"] = None,
    k: Annotated[int | None, "Clusters for `sak`; 0 uses the eigengap.  [default: 4]"] = None,
    vectors: Annotated[WordSpace | None, "A word space whose clusters are features."] = None,
    seed: SeedOption = 0,
) -> SyntaxModel:
    """Train a text splitter, and a tagger, lemmatiser, parser and chunker if the data has them.

    Parameters
    ----------
    sentences : Sentences or iterable of lists of words
        The result of `read`, or lists of `Word`, ``(form, tag)``, ``(form, tag, chunk)`` or
        ``(form, tag, head, relation)``. The method "unsupervised" also takes text.
    method : {"perceptron", "convolution", "unsupervised", "sak"}, default="perceptron"
        "sak" is Sak's untrained clustering, and "convolution" its trained form.
        "unsupervised" trains that form on words alone. These three give unlabelled phrases and no
        dependency trees.
    beam : int, default=1
        The parser's beam width, from 1 to 64. 8 is more accurate, and slower.
    variant : str, optional
        What the method "sak" clusters; see `sak.cluster`. The default is "chain".
    k : int, optional
        The number of clusters for the method "sak", 4 by default. 0 uses the eigengap.
    vectors : WordSpace, optional
        A word space. The clusters of its vectors become features, which helps with rare words.
    seed : int, default=0
        The random seed.

    Returns
    -------
    SyntaxModel
        The trained model.
    """
    check_choice("method", method, Method)
    check_range("beam", beam, 1, MAX_BEAM)
    if method != "sak":
        check_unused(f"the method {method}", variant=variant, k=k)
    check_instance("vectors", vectors, WordSpace, "a word space")
    if method in ("sak", "unsupervised"):
        check_unused(f"the method {method}", vectors=vectors)
    corpus, random = _validate_corpus(sentences, method), create_rng(seed)
    if corpus.heads is None or method != "perceptron":
        check_unused("a model without a parser", beam=None if beam == 1 else beam)
    tags = corpus.tags or Categorical.from_codes([BLANK], np.zeros_like(corpus.words.symbols.codes))
    lexicon, held_out = Lexicon.learn(corpus.words.symbols, tags)
    stages: dict[str, Any] = {}
    if method == "sak":
        stages["sak"] = sak.Sak(variant or "chain", 4 if k is None else k, seed)
    elif method == "unsupervised":
        stages |= _learn_without_annotation(corpus, random)
    else:
        token_features = TokenFeatures.from_words(corpus.words).with_columns(**held_out)
        if vectors is not None:
            classes = WordClasses.from_vectors(
                vectors.words, vectors.vectors, vectors.frequencies, random
            )
            stages["word_classes"] = classes
            token_features = token_features.with_columns(**classes.look_up(corpus.words.symbols))
        lemmas = corpus.column("lemma")
        if lemmas and (stems := StemLexicon.learn(corpus.words.symbols, lemmas, tags)):
            stages["stem_lexicon"], stem_columns = stems
            token_features = token_features.with_columns(**stem_columns)
        stages |= learn_stages(corpus, token_features, tags, method, beam, random)
    splitter = Splitter.learn(corpus, random)
    return SyntaxModel(splitter, Pipeline(lexicon, **stages), CorpusSummary.from_sentences(corpus))


def _learn_without_annotation(corpus: Sentences, random: np.random.Generator) -> dict[str, Any]:
    """Induce phrases, and train the network on them, so that it extends to unseen words."""
    continues, classes = induce_phrases(corpus.words, random)
    token_features = TokenFeatures.from_words(corpus.words)
    token_features = token_features.with_columns(**classes.look_up(corpus.words.symbols))
    network = GraphConvolution.learn(token_features, continues.astype(float), random)
    return {"word_classes": classes, "convolution": network}


def _validate_corpus(sentences: SyntaxInput, method: Method) -> Sentences:
    check_not_a_path(sentences, "syntax")
    if method == "unsupervised":
        corpus = split_by_rules(sentences) if is_text(sentences) else as_sentences(sentences)
        if not corpus.table:
            raise InputError("there are no sentences to learn from", file=corpus.table.name)
        return corpus.strip_annotation(with_tags=False)
    if is_text(sentences) and any(text.strip() for text in sentences):
        remedy = "give CoNLL-U or tagged columns, or pass `method='unsupervised'`"
        raise InputError(f"plain text has nothing to learn from; {remedy}")
    corpus = as_sentences([] if is_text(sentences) else sentences)
    corpus.check_sources()
    name, has_trees = corpus.table.name, corpus.heads is not None
    requirement, is_satisfied = {
        "perceptron": ("tags, heads or chunks", has_trees or corpus.tags or corpus.chunks),
        "convolution": ("chunks or labelled trees", corpus.chunks),
        "sak": ("tags", corpus.tags),
    }[method]
    if not is_satisfied:
        raise InputError(
            f"there are no {requirement if corpus else 'sentences'} to learn from", file=name
        )
    chunks = corpus.chunk_labels and corpus.chunks and corpus.chunks.to_labels(mark_ends=True)
    columns = {"tags": corpus.tags, "relations": corpus.relations, "chunk labels": chunks}
    for noun, column in columns.items():
        if column and (size := len(column.vocabulary)) > MAX_LABELS:
            message = f"{size:,} different {noun} are past the limit of {MAX_LABELS}"
            raise InputError(message, file=name)
    return corpus
