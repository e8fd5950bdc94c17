"""The report of a syntax model: example parses, model sizes, attributions and spectra."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from syntagma.core.errors import truncate_text
from syntagma.report import Block, Figure, Page, Table
from syntagma.report.page import Cell
from syntagma.syntax import plots, sak
from syntagma.syntax.algorithms import spectral
from syntagma.syntax.algorithms.candidate_ranker import Ranker
from syntagma.syntax.algorithms.edit_scripts import Rewriter
from syntagma.syntax.algorithms.splitter import Splitter
from syntagma.syntax.attribution import explain_predictions
from syntagma.syntax.pipeline import Analysis, Pipeline
from syntagma.syntax.sentences import Sentences

_TERMINAL_ROWS = 12


def build_page(
    title: str,
    corpus_facts: dict[str, Cell],
    splitter: Splitter,
    pipeline: Pipeline,
    examples: list[list[str]],
    parsed: Sentences,
    first_analysis: Analysis,
) -> Page:
    """Build the report from `examples`, their predictions and the analysis of the first."""
    facts = dict(corpus_facts)
    if pipeline.parser:
        facts["beam"] = pipeline.parser.beam
    if pipeline.sak:
        facts |= {"variant": pipeline.sak.variant, "clusters": pipeline.sak.k or "by the eigengap"}
    note = "A training sentence, as the model analyses it."
    blocks: list[Block] = [
        Figure(
            truncate_text(" ".join(words), 90), partial(plots.draw_sentence, parsed, index), note
        )
        for index, words in enumerate(examples)
    ]
    if pipeline.morphology or pipeline.lemmatiser:
        rows = [
            (word.form, word.lemma or "", word.tag or "", word.xpos or "", word.features or "")
            for word in parsed[0]
        ]
        header = ["word", "lemma", "tag", "xpos", "features"]
        blocks.append(Table("Morphology of the first sentence", header, rows))
    size_table = _build_size_table(splitter, pipeline)
    if pipeline.sak or pipeline.convolution:
        blocks += [*_build_spectral_figures(pipeline, first_analysis, examples[0]), size_table]
    else:
        blocks += [size_table, _build_attribution_table(pipeline, first_analysis)]
    return Page(title[0].upper() + title[1:], facts, blocks)


def _build_size_table(splitter: Splitter, pipeline: Pipeline) -> Table:
    stages = {
        "splitter": splitter.labeller,
        "multiword tokens": splitter.multiword_tokens.expander,
        **pipeline.get_stages(),
    }
    sizes = []
    for name, stage in stages.items():
        rewriter = getattr(stage, "rewriter", stage)
        perceptron = getattr(rewriter, "ranker", rewriter)
        if hasattr(perceptron, "weights"):
            feature_count, label_count = perceptron.weights.rows.shape
            if isinstance(perceptron, Ranker):
                is_rewriter = isinstance(rewriter, Rewriter)
                label_count = len(rewriter.inventory.scripts if is_rewriter else perceptron.outputs)
            template_count = len(perceptron.templates.texts)
            sizes.append((name.replace("_", " "), label_count, template_count, feature_count))
    return Table("Perceptrons", ["stage", "labels", "templates", "features"], sizes)


def _build_attribution_table(pipeline: Pipeline, analysis: Analysis) -> Table:
    rows = list(zip(*explain_predictions(pipeline, [analysis], iter([1])).values(), strict=True))
    # Each decision's top feature comes first, so in reverse it overwrites the others.
    top_rows = {row[1:4]: row[2:] for row in reversed(rows)}
    header = ["word", "decision", "answer", "runner-up", "weight", "feature"]
    note = "For each decision, the feature that most favours the answer over the runner-up."
    title = "Feature attributions in the first sentence"
    return Table(title, header, [*top_rows.values()][::-1], note, _TERMINAL_ROWS)


def _build_spectral_figures(
    pipeline: Pipeline, analysis: Analysis, words: list[str]
) -> Iterator[Figure]:
    token_features = analysis.token_features
    if pipeline.convolution:
        weights = np.append(0, pipeline.convolution.predict_edge_weights(token_features)[1:])
        graph = spectral.build_weighted_chain(weights[1:])
        series = {"edge to the word before": weights}
        assert analysis.chunks
        k = len(analysis.chunks.list_spans())
    else:
        assert pipeline.sak
        features = pipeline.sak.features(token_features)
        hidden = sak.convolve(features, pipeline.sak.seed)
        scale = features.sum() / (hidden.sum() or 1)
        series = {"ambiguity": features, "convolved, to scale": scale * hidden.sum(axis=1)}
        graph = sak.build_graph(pipeline.sak.variant, hidden)
        k = min(pipeline.sak.k or spectral.eigengap(spectral.spectrum(graph)[0]), len(words))
    values, vectors = spectral.spectrum(graph)
    yield Figure("Signals along the first sentence", partial(plots.draw_word_series, words, series))
    note = "Of its graph's Laplacian. The coloured ones set the number of clusters."
    yield Figure("Eigenvalues", partial(plots.draw_eigenvalues, values, k), note)
    if len(words) > 1:
        leading_vectors = {
            f"eigenvector {index}": vectors[:, index] for index in range(1, min(len(words), 4))
        }
        note = (
            "Eigenvector 1 is the Fiedler vector. Words with similar values fall into one cluster."
        )
        yield Figure("Eigenvectors", partial(plots.draw_word_series, words, leading_vectors), note)
