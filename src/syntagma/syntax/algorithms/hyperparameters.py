"""Feature templates and hyperparameters of each perceptron. Model files store the templates.

An atom is `column@position`, and the default position is the word itself. `word` is the lower-case
form, `form` the exact one, and `fine` the tag with its case and verb form. A template is dropped if
the training data lacks one of its columns.
"""

from collections.abc import Sequence

from syntagma.syntax.algorithms import arc_hybrid, edit_scripts, reviser
from syntagma.syntax.algorithms.arc_features import ARC_POSITIONS
from syntagma.syntax.algorithms.feature_templates import Templates
from syntagma.syntax.algorithms.structured_perceptron import TrainingConfig
from syntagma.syntax.algorithms.token_features import WINDOW


def _parse_templates(positions: Sequence[str], text: str) -> Templates:
    return Templates(tuple(text.split()), positions)


_SPLITTING = _parse_templates(
    WINDOW,
    """
    bias gap gap+form gap+word@1 gap+shape gap+shape@1 gap+shape+shape@1 gap+word+word@1
    gap+word+shape@1 gap+shape+word@1 gap+word@-1+word gap+shape@-1+word+shape@1
    gap+gap@-1+word+gap@1 gap+word@1+word@2 gap+word@1+gap@1+shape@2 gap+word+word@1+word@2
    gap+word@-1+word+word@1 gap+word@-2+word@-1+word gap+form@1 gap+word+form@1 gap+suffix3+word@1
    gap+suffix3@-1+word gap+shape@-2+shape@-1+shape gap+shape@1+shape@2+shape@3
    gap+word@-1+gap@-1+shape gap+shape@1+word@2 gap+word gap+word@-1 gap+word@2 gap+word@-1+word@1
    gap+word+word@2 match_across+gap match_before+match_after+match_across match_across+word
    match_across+word@1 match_after+match_across+word match_before+match_across+word@1
    match_across@-1+match_across match_across+match_across@1
    """,
)
_TAGGING = _parse_templates(
    WINDOW,
    """
    bias word form suffix1 suffix2 suffix3 suffix4 prefix1 prefix2 prefix3 prefix4 word@-1 word@1
    word@-2 word@2 word@-1+word word+word@1 suffix3@-1 suffix3@1 suffix2@-1+suffix2
    suffix2+suffix2@1 shape@-1+shape shape+shape@1 casing+shape casing+shape+class class usual
    class@1 class@-1 class+class@1 class@-1+class word+class@1 class@-1+word class+shape
    usual+suffix2 shape@-1+shape+usual form_class form_class+class+shape@-1 stem_class
    stem_class+suffix2 ending_class tail_class+shape clipped_class+suffix1 guess@1
    guess@-1+guess+guess@1 word+guess@1+guess@2 guess@-2+guess@-1+class guess@-1+word+guess@1
    guess@1+guess@2+guess@3+class suffix5 prefix5 cluster1 cluster2 cluster3 cluster4+shape
    cluster2@-1 cluster2@1 start_class start_class+suffix2 root_class root_class+suffix2
    start_class+ending_class root_class+tail_class trigram#1 trigram#2 trigram#3 trigram#4
    long_stem_class long_stem_rest long_stem_rest2 long_stem_class+long_stem_rest
    long_stem_class+long_stem_rest2 long_stem_class+suffix2 long_stem_class+short_stem_class
    short_stem_class+short_stem_rest short_stem_class+short_stem_rest2
    """,
)
_CHUNKING = _parse_templates(
    WINDOW,
    """
    bias word@-2 word@-1 word word@1 word@2 word@-1+word word+word@1 tag@-2 tag@-1 tag tag@1 tag@2
    tag@-2+tag@-1 tag@-1+tag tag+tag@1 tag@1+tag@2 tag@-2+tag@-1+tag tag@-1+tag+tag@1
    tag+tag@1+tag@2 word+tag word+tag@1 tag@-1+word word@-1+tag tag+word@1 suffix2 suffix3 shape
    class class+tag class@1+tag class@-1+tag suffix3+tag suffix3@-1+tag shape+shape@1 shape@-1+shape
    tag@-3+tag@-2+tag@-1+tag tag+tag@1+tag@2+tag@3 word@-1+word+tag@1 tag@-1+word+tag@1
    tag@-1+word+word@1 word@-2+tag@-1+tag tag+tag@1+word@2 word@1+word@2 word@-2+word@-1 cluster2
    cluster4 cluster2@-1 cluster2@1
    """,
)
_ENTITY_CHUNKING = _parse_templates(
    WINDOW,
    """
    bias word form word@-1 word@1 word@-2 word@2 word@-1+word word+word@1 shape casing+shape
    shape@-1+shape shape+shape@1 shape@-1+shape+shape@1 word@-1+shape word@1+shape word@-2+word@-1
    word@1+word@2 prefix2 prefix3 prefix4 suffix2 suffix3 suffix4 suffix1+shape usual+shape
    usual+shape+casing usual+form_class+shape usual@-1+usual+shape usual+usual@1+shape
    usual@-1+shape@-1+shape usual@1+shape@1+shape tag tag@-1+tag tag+tag@1 cluster1+shape cluster2
    cluster2+shape cluster3 cluster4 cluster4+shape cluster2@-1 cluster2@1 cluster3@-1+shape
    cluster3@1+shape trigram#1 trigram#2 trigram#3 trigram#4 prefix1+shape suffix2+shape
    suffix3@-1+shape suffix3@1+shape
    """,
)
_MORPHOLOGY = _parse_templates(
    WINDOW,
    """
    tag fine word word+tag suffix1+tag suffix2+tag suffix3+tag suffix4+tag suffix5+tag suffix2
    suffix3 suffix4 prefix2+tag prefix3+tag prefix4+tag prefix5+tag shape+tag fine@-1+tag fine@1+tag
    fine@-2+fine@-1+tag fine@1+fine@2+tag word@-1+tag word@1+tag word@-2+tag word+fine@1
    word+fine@-1 suffix2@-1+suffix1+tag suffix2@1+suffix1+tag suffix2+fine@1 suffix2+fine@-1
    trigram#1+tag trigram#2+tag trigram#3+tag trigram#4+tag trigram#5+tag trigram#6+tag
    trigram#7+tag trigram#8+tag trigram#9+tag long_stem_rest+tag long_stem_rest2+tag
    long_stem_rest3+tag long_stem_class+long_stem_rest+tag long_stem_class+long_stem_rest2+tag
    short_stem_rest+tag short_stem_rest2+tag short_stem_rest3+tag
    short_stem_class+short_stem_rest2+tag
    """,
)
_LEMMATISING = _parse_templates(
    edit_scripts.POSITIONS,
    """
    script script+tag script+bundle script+suffix2+tag script+suffix3+tag script+suffix4
    script+stem_end1+tag script+stem_end2 script+shape+tag script+support start_edit+prefix2+tag
    end_edit+stem_end1+tag joint1+stem_end1+tag joint2+stem_end1 joint2+bundle joint3+tag
    joint3+bundle stem stem+tag stem_end2+tag stem_length+tag stem_length+support support
    support+tag support+rank support+rank+tag support+joint2+tag support+shape+tag
    """,
)
_EXPANDING = _parse_templates(
    edit_scripts.POSITIONS,
    """
    script script+prefix1 script+prefix2 script+prefix3 script+prefix4 script+suffix1 script+suffix2
    script+suffix3 script+suffix4 script+suffix5 script+shape script+support script+stem_length
    script+stem_start1+stem_length script+stem_end2 script+stem_length+suffix2 script+support+rank
    stem stem_length+support stem_start1 stem_start1+stem_length stem_end2 support support+rank
    """,
)
_FORWARD_PARSING = _parse_templates(
    arc_hybrid.POSITIONS,
    """
    tag@b0 tag@b1 bundle@b0+tag@s0 bundle@s0+tag@b0 bundle@s0+tag@s1 bundle@s1+tag@s0
    fine@b1+word@b0 fine@s0+fine@s1 inflection@s0+inflection@b0 inflection@s0+inflection@b1
    lemma@b0+fine@s0 lemma@s0+fine@b0 lemma@s0+fine@s1 lemma@s0+lemma@b0 suffix3@s0+tag@s0
    tag@s1+tag@b0 word@b0+tag@b0 word@b1+tag@b1 word@s0+s0_lefts word@s0+s0_rights word@s0r+tag@s0
    word@s1+tag@s1 bundle@b1+tag@b0+tag@s0 class@b0+fine@b0+tag@s0 class@s0+fine@s0+tag@b0
    class@s0+tag@s0+tag@s1 class@s1+tag@s1+tag@s0 fine@s0+fine@b0+fine@b0l fine@s0+fine@b0+fine@b1
    fine@s1+fine@s0+fine@b0 s0_to_b0+tag@s0+tag@b0 s1_to_s0+tag@s0+tag@s1 suffix3@s0+tag@s0+tag@s1
    suffix3@s1+tag@s1+tag@s0 tag@b0+b0_lefts+tag@s0 tag@b0+tag@b0l+tag@b0l2 tag@b0+tag@b1+tag@b2
    tag@s0+s0_lefts+s0_rights tag@s0+tag@b0+word@b0l tag@s0+tag@b0+word@b1 tag@s0+tag@s0n+tag@b0
    tag@s0+tag@s0r+tag@s0r2 tag@s0+word@b0l2+tag@b0 tag@s0+word@s0l+tag@b0 tag@s0p+tag@s0+tag@b0
    tag@s1+s1_lefts+s1_rights tag@s1+tag@s0+tag@s0r tag@s1+tag@s0p+tag@s0 tag@s1+tag@s1n+tag@s0
    tag@s1+tag@s1r+tag@s1r2 word@s0+tag@b0+tag@b1 word@s0+tag@b0+word@b0l word@s0rl+tag@s0+word@b0l
    shape@s0+shape@b0+tag@s0+tag@b0 shape@s0+shape@s1+tag@s0+tag@s1
    suffix2@s0+suffix2@b0+tag@s0+tag@b0 tag@s0+tag@b0+tag@b0l+tag@b0l2 tag@s0+tag@s0l+tag@b0+tag@b0l
    tag@s1+tag@s0+tag@b0+tag@b1 tag@s1+tag@s0+tag@s0l+tag@s0l2 tag@s1+tag@s1l+tag@s0+tag@s0l
    tag@s1rl+tag@s1r+tag@s1+tag@s0 tag@s2+tag@s1+tag@s0+word@s0l tag@s3+tag@s2+tag@s1+tag@s0
    next_heads3@b0+tag@b0 next_head@b0+tag@b0+tag@s0 next_heads3@s0+tag@s0+tag@s1
    next_heads@b0+tag@b0+tag@s0 next_mark@b0+tag@b0+word@s0l next_verb@b0+tag@b0+fine@s0
    previous_break_word@s0+fine@s0+fine@s1 previous_heads@s0+tag@s0+tag@b0
    next_verb@b0+word@s0l+tag@s0+tag@s1 next_verb@s0+fine@s0+word@s0l+next_breaks@s0
    next_verb_count@b0+previous_verb_count@s0+tag@s0+tag@b0
    previous_break_word@s1+fine@s1+tag@s0+tag@b0 cluster2@s0+tag@b0 cluster2@b0+tag@s0
    cluster2@s0+cluster2@s1
    """,
)
# The parser sees a reversed sentence, but `next` and `previous` refer to the original order.
_BACKWARD_PARSING = _parse_templates(
    arc_hybrid.POSITIONS,
    """
    tag@b0 tag@b1 bundle@b0+tag@s0 bundle@s0+tag@b0 bundle@s0+tag@s1 class@s0+class@b0
    fine@b1+word@b0 fine@s0+fine@s1 inflection@s0+inflection@b0 inflection@s0+inflection@b1
    lemma@b0+fine@s0 lemma@s0+fine@b0 s0_to_b0+word@b0 tag@s1+tag@b0 word@b0+tag@b0 word@s0+s0_lefts
    word@s0+s0_rights word@s0r+tag@s0 word@s1+tag@s1 bundle@b1+tag@b0+tag@s0 class@b0+fine@b0+tag@s0
    class@s0+fine@s0+tag@b0 class@s0+tag@s0+tag@s1 class@s1+tag@s1+tag@s0 fine@s0+fine@b0+fine@b0l
    fine@s0+fine@s0l+fine@b0 tag@b0+tag@b1+tag@b2 tag@s0+s0_lefts+s0_rights tag@s0+tag@b0+word@b0l
    tag@s0+tag@b0p+tag@b0 tag@s0+tag@s0n+tag@b0 tag@s0+tag@s0r+tag@s0r2 tag@s0+word@b0l2+tag@b0
    tag@s0+word@s0l2+tag@s1 tag@s0+word@s0r+tag@b0 tag@s0p+tag@s0+tag@b0 tag@s1+s1_lefts+s1_rights
    tag@s1+tag@s0+tag@s0r tag@s1+tag@s1r+tag@s0 tag@s1+tag@s1r+tag@s1r2 tag@s1+word@s0p+tag@s0
    word@s0rl+tag@s0+word@b0l shape@s0+shape@b0+tag@s0+tag@b0 shape@s0+shape@s1+tag@s0+tag@s1
    tag@b0+tag@b1+tag@b2+tag@b3 tag@s0+tag@s0r+tag@b0+tag@b0l tag@s1+tag@s0+tag@b0+tag@b1
    next_verb@s1+tag@s1+tag@s0 previous_breaks@b0+tag@s0+tag@s1 previous_head@b0+tag@b0+tag@s0
    previous_heads@b0+tag@b0+tag@s0 previous_mark@b0+tag@b0+word@s0r previous_verb@b0+tag@b0+fine@s0
    previous_verb@b0+word@s0r+tag@s0+tag@s1 previous_verb@s0+fine@s0+word@s0r+previous_breaks@s0
    previous_verb_count@b0+next_verb_count@s0+tag@s0+tag@b0 cluster2@s0+tag@b0 cluster2@b0+tag@s0
    """,
)
_REVISING = _parse_templates(
    reviser.POSITIONS,
    """
    bundle+tag@head bundle@head+fine fine+fine@head forward+backward lemma+fine@head
    lemma+lemma@head lemma@head+fine suffix2+suffix2@head word+tag@head word@head+fine
    agreement+tag+tag@head crossings+tag+tag@head fine@inner+fine+tag@head fine@outer+fine+tag@head
    forward+backward+crossings forward+backward+tag forward+backward+tag@head reach+tag+tag@head
    rivals+tag+tag@head tag@grand+fine@head+tag word+crossings+rivals word+tag@n+tag@head
    word+word@inner+tag@head word@hn+tag@head+fine word@l+tag+fine@head word@l+word@head+tag
    agreement+tag+forward+backward forward+backward+tag+tag@head shape+shape@head+tag+tag@head
    tag@n+tag+tag@head+tag@hn tag@n+tag+tag@head+tag@hp tag@p+tag+tag@head+tag@hn
    tag@p+tag+tag@head+tag@hp tag@r+tag+tag@head+tag@hr verbs+marks+tag+tag@head
    word@l+word@hl+tag+tag@head
    """,
)
_LABELLING = _parse_templates(
    ARC_POSITIONS,
    """
    bundle+side bundle+tag@head lemma+lemma@head tag+reach word+side word@head+side word@l+word
    word@l+word@head bundle@head+fine+side bundle@il+bundle+side fine@head+fine+side
    lemma+fine+tag@head lemma@head+fine+side suffix3+fine+side suffix3@head+tag@head+tag
    tag@1+tag+side tag@head+tag+reach tag@inner+word@head+tag tag@r+tag+tag@head word@-1+tag+side
    word@1+tag+side word@il+fine+side word@inner+tag+fine@head word@l+tag+tag@head
    word@l2+tag+tag@head word@r+tag+side class+tag+tag@head+side fine@hl+fine@head+tag+side
    fine@inner+fine+tag@head+side fine@l+fine+tag@head+side fine@outer+fine+tag@head+side
    inflection+inflection@head+tag+side reach+tag@inner+tag@outer+tag shape+shape@head+tag+side
    tag@grand+tag@head+tag+side tag@l+tag@l2+fine+side word@hil+fine@head+tag+side next_heads+word
    previous_heads+tag+side previous_break_word@head+fine@head+tag+side cluster3+tag+side
    """,
)

# At 200,000 words, the largest feature counts just fit tables of a power of two.
SPLITTER = TrainingConfig(
    "splitter", _SPLITTING, epochs=4, margin=20, dropout=0.1, features_per_word=0.15
)
TAGGER = TrainingConfig(
    "tagger", _TAGGING, epochs=8, margin=60, dropout=0.05, features_per_word=0.62
)
CHUNKER = TrainingConfig(
    "chunker", _CHUNKING, epochs=14, margin=30, dropout=0.1, features_per_word=1.0
)
ENTITY_CHUNKER = CHUNKER._replace(templates=_ENTITY_CHUNKING, word_dropout=0.3, recall_margin=250)
MORPHOLOGY = TrainingConfig(
    "morphology", _MORPHOLOGY, epochs=4, margin=80, dropout=0.1, features_per_word=0.15
)
LEMMATISER = TrainingConfig(
    "lemmatiser", _LEMMATISING, epochs=4, margin=20, dropout=0.1, features_per_word=0.3
)
EXPANDER = TrainingConfig(
    "multiword tokens", _EXPANDING, epochs=4, margin=20, dropout=0.1, features_per_word=0.2
)
PARSER = TrainingConfig(
    "parser",
    _FORWARD_PARSING,
    epochs=15,
    margin=60,
    dropout=0.1,
    features_per_word=1.27,
    word_dropout=0.1,
)
BACKWARD_PARSER = PARSER._replace(templates=_BACKWARD_PARSING, epochs=12, features_per_word=0.62)
REVISER = TrainingConfig(
    "reviser", _REVISING, epochs=3, margin=100, dropout=0.1, features_per_word=0.3
)
LABELLER = TrainingConfig(
    "labeller", _LABELLING, epochs=8, margin=60, dropout=0.1, features_per_word=0.62
)


def adapt_to_beam(config: TrainingConfig, beam: int, word_count: int) -> TrainingConfig:
    """Return a parser's config for `beam`. Beam search gains from more features and margin."""
    if beam == 1:
        return config
    margin = min(max(config.margin, word_count // 1300), 150)
    return config._replace(margin=margin, features_per_word=2 * config.features_per_word)
