"""Reports of word spaces, search indexes and dictionaries."""

from collections.abc import Callable, Sequence

import numpy as np

from syntagma.core.arrays import Float32Array, Int64Array
from syntagma.core.search.neighbours import CosineIndex
from syntagma.core.search.top_k import select_top_k
from syntagma.core.symbols import Vocabulary
from syntagma.report import Figure, Page, Table, plots
from syntagma.report.page import Block, Cell
from syntagma.words.algorithms.cooccurrence import Cooccurrences
from syntagma.words.algorithms.lexicon_induction import Language
from syntagma.words.algorithms.stopwords import STOP_WORDS
from syntagma.words.algorithms.tsne import compute_layout
from syntagma.words.io.origins import Origin
from syntagma.words.options import SpaceConfig
from syntagma.words.search.engine import Engine

# Maps source words and a target language to each word's scored translations.
type Translator = Callable[[list[str], str], list[list[tuple[str, float]]]]

_MAX_PLOTTED_WORDS = 400
_MAX_LISTED_WORDS = 60
_NEIGHBOUR_COUNT = 6


def build_space_page(
    config: SpaceConfig,
    words: Vocabulary,
    vectors: Float32Array,
    frequencies: Int64Array,
    cooccurrences: Cooccurrences | None,
) -> Page:
    facts: dict[str, Cell] = {
        "method": config.method,
        "words": len(words),
        "dimensions": vectors.shape[1],
        "vectors, MB": vectors.nbytes / 1e6,
    }
    if cooccurrences:
        facts["counts, MB"] = cooccurrences.counts.nbytes / 1e6
        facts["words read"] = int(cooccurrences.frequencies.sum())
    plotted = _select_content_words(words, config.language)
    stride = max(1, len(plotted) // _MAX_LISTED_WORDS)
    listed = plotted[::stride][:_MAX_LISTED_WORDS]
    results = CosineIndex(vectors).find_nearest(vectors[listed], _NEIGHBOUR_COUNT + 1)
    rows: list[list[Cell]] = []
    for word, (neighbours, _) in zip(listed, results, strict=True):
        others = neighbours[neighbours != word][:_NEIGHBOUR_COUNT]
        names = ", ".join(str(words[other]) for other in others)
        rows.append([str(words[word]), int(frequencies[word]), names])

    def plot_words() -> str:
        points = compute_layout(vectors[plotted].astype(float))
        return plots.draw_labelled_points(points, [words[word] for word in plotted])

    note = "A t-SNE layout of frequent words. Only short distances are meaningful."
    table = Table("Neighbours", ["word", "count", "nearest words"], rows, max_terminal_rows=12)
    return Page("Word space", facts, [Figure("Map", plot_words, note), table])


def _select_content_words(words: Vocabulary, language: str) -> list[int]:
    """Select frequent words, skipping the top ranks, which are function words in any language."""
    start = min(100, len(words) // 40)
    candidates = range(start, min(len(words), start + 2 * _MAX_PLOTTED_WORDS))
    stop_words = STOP_WORDS.get(language, ())
    selected = [
        word
        for word in candidates
        if words[word] not in stop_words and len(str(words[word]).encode()) > 2
    ]
    return (selected or list(candidates))[:_MAX_PLOTTED_WORDS]


def build_index_page(engine: Engine) -> Page:
    collection, first = engine.collection, engine.collection.segments[0]
    terms, frequencies = first.terms, first.postings.document_frequencies
    facts: dict[str, Cell] = {
        "method": engine.settings.method,
        "language": engine.settings.analyser.language,
        "documents": collection.live_count,
        "terms": collection.count_terms(),
        "terms per document": collection.total_length / collection.live_count,
    }
    if origins := collection.list_origins():
        facts["directories"] = ", ".join(
            Origin.parse(origin).name.removesuffix("/") for origin in origins
        )
    if engine.vector_length:
        facts["length of own vectors"] = engine.vector_length
    names = [str(terms[term]) for term in select_top_k(frequencies, 20)]
    counts = list(map(collection.count_documents, names))
    blocks: list[Block] = [
        Figure("Most frequent terms", lambda: plots.draw_bar_chart(names, counts, "documents"))
    ]
    if engine.topics:
        facts["topic weight"] = engine.topics.weight / (1 + engine.topics.weight)
        topics = [
            [number, *_format_poles(terms, loadings)]
            for number, loadings in enumerate(engine.topics.term_vectors.T[:12], 1)
            if loadings.any()
        ]
        note = "The leading LSA dimensions, each as the terms with the extreme loadings."
        blocks.append(Table("Topics", ["topic", "positive", "negative"], topics, note, 6))
    rows: list[list[Cell]] = []
    for segment, row in map(collection.locate, np.flatnonzero(collection.live_mask)[:20]):
        preview = " ".join(segment.documents.get_text(row)[:500].split())
        rows.append([str(segment.documents.ids[row]), preview[:80]])
    blocks.append(Table("First documents", ["id", "preview"], rows, max_terminal_rows=5))
    return Page("Search index", facts, blocks)


def _format_poles(terms: Vocabulary, loadings: np.ndarray) -> list[Cell]:
    """List the terms at both extremes of a topic, the stronger extreme first."""
    scaled = loadings / loadings[np.abs(loadings).argmax()]
    return [
        ", ".join(str(terms[term]) for term in select_top_k(pole, 5) if pole[term] > 0.1)
        for pole in (scaled, -scaled)
    ]


def build_dictionary_page(
    method: str, pair_count: int, languages: Sequence[Language], translate: Translator
) -> Page:
    facts: dict[str, Cell] = {"method": method, "sentence pairs": pair_count}
    tables = []
    for source, target in (languages, languages[::-1]):
        facts[f"{source.name} words"] = len(source.words)
        words = list(map(str, source.words.symbols[:200]))
        results = translate(words, target.name)
        rows: list[list[Cell]] = [
            [word, int(count), *matches[0], ", ".join(other for other, _ in matches[1:])]
            for word, count, matches in zip(words, source.frequencies, results, strict=False)
            if matches
        ]
        header = ["word", "count", "translation", "score", "alternatives"]
        tables.append(
            Table(f"From {source.name} to {target.name}", header, rows, max_terminal_rows=10)
        )
    return Page("Dictionary", facts, tables)
