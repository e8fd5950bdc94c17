"""The stages of a model, and the order in which they run."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.symbols import Categorical
from syntagma.model import ModelContents
from syntagma.syntax.algorithms import (
    lexicon,
    morphology,
    sentence_context,
    stem_lexicon,
    word_classes,
)
from syntagma.syntax.algorithms.arc_features import ARC_POSITIONS, compute_arc_positions
from syntagma.syntax.algorithms.graph_convolution import GraphConvolution
from syntagma.syntax.algorithms.lemmatiser import Lemmatiser
from syntagma.syntax.algorithms.lexicon import Lexicon
from syntagma.syntax.algorithms.morphology import Morphology, with_bundles
from syntagma.syntax.algorithms.parser import Parser
from syntagma.syntax.algorithms.reviser import Proposals, Reviser
from syntagma.syntax.algorithms.stem_lexicon import StemLexicon
from syntagma.syntax.algorithms.structured_perceptron import Decisions, Labeller
from syntagma.syntax.algorithms.token_features import (
    ORTHOGRAPHIC_COLUMNS,
    WINDOW,
    TokenFeatures,
    reverse_heads,
)
from syntagma.syntax.algorithms.word_classes import WordClasses
from syntagma.syntax.chunks import CHUNK_LABEL_PATTERN, Chunks
from syntagma.syntax.sak import Sak


class Analysis(NamedTuple):
    """The predictions of each stage for a block of sentences."""

    token_features: TokenFeatures
    fine_tags: Categorical | None = None
    bundles: Categorical | None = None
    lemmas: Categorical | None = None
    proposals: Proposals | None = None
    heads: Int32Array | None = None
    relations: Categorical | None = None
    chunks: Chunks | None = None


@dataclass(frozen=True)
class Pipeline:
    """A stage is `None` if the training data had no annotation for it."""

    lexicon: Lexicon
    word_classes: WordClasses | None = None
    stem_lexicon: StemLexicon | None = None
    tagger: Labeller | None = None
    morphology: Morphology | None = None
    lemmatiser: Lemmatiser | None = None
    parser: Parser | None = None
    backward_parser: Parser | None = None
    reviser: Reviser | None = None
    labeller: Labeller | None = None
    chunker: Labeller | None = None
    convolution: GraphConvolution | None = None
    sak: Sak | None = None

    def analyse(self, token_features: TokenFeatures) -> Analysis:
        """Run each stage. Tagging is skipped if `token_features` already has tags."""
        analysis = Analysis(token_features)
        if self.tagger and "tag" not in token_features.columns:
            analysis = self._tag_words(self.tagger, token_features)
            token_features = analysis.token_features
        if self.parser:
            analysis = self._parse_sentences(self.parser, analysis)
        if self.chunker:
            labels = self.chunker.predict(token_features, Decisions.for_sentences(token_features))
            analysis = analysis._replace(chunks=Chunks.from_labels(labels, token_features.offsets))
        if spectral_chunker := self.convolution or self.sak:
            analysis = analysis._replace(
                chunks=Chunks.from_boundaries(spectral_chunker.predict_boundaries(token_features))
            )
        return analysis

    def _tag_words(self, tagger: Labeller, token_features: TokenFeatures) -> Analysis:
        fine_tags = tagger.predict(token_features, Decisions.for_sentences(token_features))
        token_features, bundles, lemmas = with_tags(token_features, fine_tags), None, None
        if self.morphology:
            bundles = self.morphology.predict(token_features)
            token_features = with_bundles(token_features, bundles)
        if self.lemmatiser:
            lemmas = self.lemmatiser.predict(token_features)
            token_features = token_features.with_columns(lemma=lemmas)
        return Analysis(token_features, fine_tags, bundles, lemmas)

    def _parse_sentences(self, parser: Parser, analysis: Analysis) -> Analysis:
        token_features, proposals, relations = analysis.token_features, None, None
        if self.reviser:
            token_features = sentence_context.with_sentence_context(token_features)
        heads = parser.parse(token_features)
        if self.backward_parser and self.reviser:
            backward_heads = self.backward_parser.parse(token_features.reverse())
            proposals = Proposals(heads, reverse_heads(backward_heads))
            heads = self.reviser.revise(token_features, proposals)
        if self.labeller:
            positions = compute_arc_positions(token_features, heads)
            decisions = Decisions.for_independent_items(positions)
            relations = self.labeller.predict(token_features, decisions)
        return analysis._replace(
            token_features=token_features,
            proposals=proposals,
            heads=heads,
            relations=relations,
        )

    def get_stages(self) -> dict[str, Any]:
        """Return the trained stages by their stored names."""
        stages = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: stage for name, stage in stages.items() if stage}

    def store(self) -> ModelContents:
        settings: dict[str, Any] = {"stages": list(self.get_stages())}
        arrays: dict[str, np.ndarray] = {}
        for name, stage in self.get_stages().items():
            stage_settings, stage_arrays = stage.store(name)
            settings |= stage_settings
            arrays |= stage_arrays
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> Pipeline:
        names = stored.get_setting("stages", list)
        untagged: tuple[str, ...] = (*ORTHOGRAPHIC_COLUMNS, *lexicon.COLUMNS)
        untagged += word_classes.COLUMNS if "word_classes" in names else ()
        untagged += stem_lexicon.COLUMNS if "stem_lexicon" in names else ()
        columns = (*untagged, "tag", "fine") if "tagger" in names else untagged
        inflected = (*columns, *morphology.COLUMNS) if "morphology" in names else columns
        lemmatised = (*inflected, "lemma") if "lemmatiser" in names else inflected
        in_context = (*lemmatised, *sentence_context.COLUMNS) if "reviser" in names else lemmatised
        needs_tags = any(name in names for name in ("morphology", "lemmatiser", "reviser"))
        check_integrity("tagger" in names or not needs_tags, "its tagger is missing")
        loaders: dict[str, Any] = {
            "word_classes": lambda name: WordClasses.restore(stored, name),
            "stem_lexicon": lambda name: StemLexicon.restore(stored, name),
            "tagger": lambda name: Labeller.restore(stored, name, WINDOW, untagged),
            "morphology": lambda name: Morphology.restore(stored, name, columns),
            "lemmatiser": lambda name: Lemmatiser.restore(stored, name, inflected),
            "parser": lambda name: Parser.restore(stored, name, in_context),
            "backward_parser": lambda name: Parser.restore(stored, name, in_context),
            "reviser": lambda name: Reviser.restore(stored, name, in_context),
            "labeller": lambda name: Labeller.restore(stored, name, ARC_POSITIONS, in_context),
            "chunker": lambda name: Labeller.restore(stored, name, WINDOW, columns),
            "convolution": lambda name: GraphConvolution.restore(stored, name, columns),
            "sak": lambda name: Sak.restore(stored, name),
        }
        stages = {name: load(name) for name, load in loaders.items() if name in names}
        labels = stages["chunker"].labels if "chunker" in stages else ()
        check_integrity(
            all(map(CHUNK_LABEL_PATTERN.fullmatch, labels)), "its chunk labels are malformed"
        )
        return cls(Lexicon.restore(stored, "lexicon"), **stages)


def to_coarse_tags(fine_tags: Categorical) -> Categorical:
    """Strip the morphological features from fine tags: `NOUN Gen` becomes `NOUN`."""
    return fine_tags.rename_symbols([str(tag).rpartition(" ")[0] for tag in fine_tags.vocabulary])


def with_tags(token_features: TokenFeatures, fine_tags: Categorical) -> TokenFeatures:
    return token_features.with_columns(fine=fine_tags, tag=to_coarse_tags(fine_tags))
