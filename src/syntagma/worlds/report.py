"""A world's report."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from syntagma.maps.grid import Grid
from syntagma.maps.plots import MAX_PLANES, plot_component_planes
from syntagma.report import Block, Figure, Page, Table
from syntagma.report.page import Cell
from syntagma.worlds import plots
from syntagma.worlds.algorithms.patterns import format_pattern
from syntagma.worlds.algorithms.realisation import Language
from syntagma.worlds.algorithms.semantic_parser import SemanticParser
from syntagma.worlds.algorithms.spaces import PAPER_SIZE, Space, train_situation_map
from syntagma.worlds.algorithms.translator import Translator
from syntagma.worlds.algorithms.word_som import WordMaps
from syntagma.worlds.metrics import Scores, compute_belief_correlation
from syntagma.worlds.sentences import split_words

# A narrow neighbourhood gives sharp event boundaries in a map that is only displayed.
_DISPLAY_SIGMA = 0.4
_MAX_RULES = 2000


class ReportData(NamedTuple):
    """The contents of a world. `unfold` returns the beliefs after each word of `sentence`."""

    parser: SemanticParser
    translator: Translator
    sentence_count: int
    scores: Mapping[str, Scores]
    sentence: str | None
    unfold: Callable[[str], list[dict[str, float]]]
    seed: int


def build_page(data: ReportData) -> Page:
    parser, translator = data.parser, data.translator
    situations, space = parser.situations, parser.space
    exact = Space.build_exact(situations)
    facts: dict[str, Cell] = {
        "events": len(situations.events),
        "sampled situations" if situations.sampled else "situations": len(situations),
        "sentences": data.sentence_count,
        "words": len(parser.vocabulary),
        "space": f"{space.kind}, {len(space):,} cells",
        "reader": parser.method,
    }
    if correlation := compute_belief_correlation(space, exact):
        facts["belief correlation"] = f"{correlation['belief_correlation']:.4f}"
    caption = "A more probable event covers more of the map, and correlated events overlap."
    if not space.grid:
        caption += " This map is for display only, as the space has no layout."
    blocks: list[Block] = [
        Figure("Events on the map", partial(_plot_event_planes, parser, data.seed), caption),
        Figure(
            "Belief against probability",
            lambda: plots.plot_calibration(
                exact.compute_pair_beliefs(), space.compute_pair_beliefs()
            ),
            "One point per conjunction of two events. On the line, the space is exact.",
        ),
    ]
    if data.sentence is not None:
        plot_beliefs = partial(_plot_sentence, data, data.sentence)
        caption = f"The belief in each event before and during “{data.sentence}”."
        blocks.append(Figure("Beliefs word by word", plot_beliefs, caption))
        blocks.append(_build_score_table(data.scores))
    if len(translator.languages) > 1 and translator.word_maps.is_feasible:
        for language in translator.languages:
            blocks += _build_word_map_figures(translator.word_maps, language)
    tables = [_build_ambiguity_table(translator.languages), _build_rule_table(parser)]
    return Page("Microworld", facts, [*blocks, *(table for table in tables if table.rows)])


def _plot_event_planes(parser: SemanticParser, seed: int) -> str:
    grid, planes = parser.space.grid, parser.space.planes
    if grid is None:
        grid = Grid(*PAPER_SIZE[::-1])
        planes = train_situation_map(parser.situations, grid, _DISPLAY_SIGMA, seed)
    names = parser.situations.events.names[:MAX_PLANES]
    return plot_component_planes(grid, planes[:MAX_PLANES].T, names, fractions=True)


def _plot_sentence(data: ReportData, sentence: str) -> str:
    space = data.parser.space
    prior = space.compute_beliefs(np.ones(len(space)))
    posteriors = [list(beliefs.values()) for beliefs in data.unfold(sentence)]
    beliefs = np.column_stack([prior, *posteriors])
    return plots.plot_incremental_beliefs(beliefs, space.events.names, split_words(sentence))


def _build_score_table(groups: Mapping[str, Scores]) -> Table:
    keys = ["sentences", "comprehension", "understood", "inference_error"]
    rows: list[list[Cell]] = []
    for name, scores in groups.items():
        metrics = scores.summarise()
        rows.append([name, *(metrics.get(key, "") for key in keys)])
    return Table("Comprehension", ["group", *(key.replace("_", " ") for key in keys)], rows)


def _build_word_map_figures(word_maps: WordMaps, language: str) -> list[Block]:
    """The maps are accessed inside the callbacks, so that they are trained only if drawn."""
    return [
        Figure(
            f"Word map: {language}",
            lambda: plots.plot_word_map(word_maps.maps[language]),
            "Each cell's strongest word, coloured by its role.",
        ),
        Figure(f"Role masks: {language}", lambda: plots.plot_role_masks(word_maps.maps[language])),
    ]


def _build_ambiguity_table(languages: Mapping[str, Language]) -> Table:
    rows = [
        [language.spellings[word], name, "; ".join(senses)]
        for name, language in languages.items()
        for word, senses in language.senses.items()
        if len(senses) > 1
    ]
    return Table("Ambiguous words", ["word", "grammar", "readings"], rows)


def _build_rule_table(parser: SemanticParser) -> Table:
    rules = [] if parser.weights else parser.rules.rules[:_MAX_RULES]
    rows: list[list[Cell]] = [
        [format_pattern(rule.pattern, parser.vocabulary), str(rule.fact), rule.support]
        for rule in rules
    ]
    note = "… is any gap, ^ the start and $ the end of the sentence. + joins words in any order."
    return Table("Word rules", ["pattern", "fact", "sentences"], rows, note)
