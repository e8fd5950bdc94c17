"""The one table of model kinds. Everything in it is a name, imported on demand."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from syntagma.core.errors import InputError


class Kind(NamedTuple):
    """The import paths of a kind's parts, each as `module:attribute` inside `package`."""

    summary: str
    package: str
    model: str
    read: str = ":read"
    learn: str = ":learn"
    demo: str = ".demo:learn_demo"
    # Another tool's text format that stands in for a model file: a pattern, and its parser.
    foreign: tuple[str, str] | None = None
    # The same for a format whose first bytes identify it. Its parser takes bytes.
    imported: tuple[bytes, str] | None = None
    # The learner that `--system` selects, which queries a live system.
    learn_active: str | None = None

    def resolve(self, part: str) -> Any:
        return resolve_name(self.package + part)


KINDS = {
    "automaton": Kind(
        "A state machine, from traces or an event log.",
        package="syntagma.automata",
        model=":Machine",
        foreign=(r"(?i)\bdigraph\b[^{]{0,999}\{", ":Machine.from_dot"),
        learn_active=".active.learning:learn_from_command",
    ),
    "classifier": Kind(
        "A classifier of texts, from labelled lines or a table.",
        package="syntagma.classifier",
        model=":Classifier",
    ),
    "templates": Kind(
        "The templates of the messages in a raw log.", package="syntagma.logs", model=":Templates"
    ),
    "ngram": Kind(
        "A k-gram model of text or traces, or one for each class.",
        package="syntagma.ngrams",
        model=":NgramModel",
        imported=(rb"(?m)^(\xef\xbb\xbf)?[ \t]*\\data\\\s", ":NgramModel.from_arpa"),
    ),
    "network": Kind(
        "A recurrent network, from traces, a labelled stream, text or documents.",
        package="syntagma.recurrent",
        model=":Network",
    ),
    "trees": Kind(
        "A stochastic tree grammar, or a classifier of labelled trees.",
        package="syntagma.trees",
        model=":TreeModel",
    ),
    "words": Kind(
        "Word vectors, from plain text.",
        package="syntagma.words",
        model=":WordSpace",
        # The header of word2vec, or the first row of GloVe.
        imported=(
            rb"\A(\xef\xbb\xbf)?\s*+(\d++[ \t]++\d++|\S++( -?\d++\.[-+\deE]++){2,}+)[ \t\r]*+\n",
            ":WordSpace.from_word2vec",
        ),
    ),
    "index": Kind(
        "A search index, from documents.",
        package="syntagma.words",
        model=":Index",
        read=":read_documents",
        learn=":learn_index",
        demo=".demo:learn_index_demo",
    ),
    "dictionary": Kind(
        "A bilingual dictionary, from sentence pairs.",
        package="syntagma.words",
        model=":Dictionary",
        read=":read_pairs",
        learn=":learn_dictionary",
        demo=".demo:learn_dictionary_demo",
    ),
    "compressor": Kind(
        "A compressor of small records, from samples with one on each line.",
        package="syntagma.records",
        model=":Compressor",
    ),
    "map": Kind(
        "A self-organizing map, from a table or a word space.",
        package="syntagma.maps",
        model=":Map",
    ),
    "world": Kind(
        "A microworld and a reader of its sentences, from a world file or tables.",
        package="syntagma.worlds",
        model=":World",
    ),
    "syntax": Kind(
        "A tagger and a parser from a treebank, or a chunker from columns.",
        package="syntagma.syntax",
        model=":SyntaxModel",
    ),
    "handwriting": Kind(
        "A recogniser of handwritten words or symbols, from labelled images.",
        package="syntagma.handwriting",
        model=":Recogniser",
    ),
}

# Each area's first kind stands for the area.
AREAS = {kind.package.rpartition(".")[2]: name for name, kind in reversed(KINDS.items())}
# What `import syntagma` offers as attributes.
PUBLIC_PACKAGES = sorted([*AREAS, "diffs", "estimators", "points"])

# Each returns an introduction and a `Showable`. Not all of them learn a model.
DEMOS = {name: kind.package + kind.demo for name, kind in KINDS.items()} | {
    "compression": "syntagma.archives.demo:run_compression_demo",
    "distance": "syntagma.trees.edit_distance.demo:run_diff_demo",
    "logs": "syntagma.automata.log_demo:learn_demo",
    "points": "syntagma.points.demo:run_points_demo",
}


def resolve_demo_name(area: str) -> str:
    """Return the key in `DEMOS` for `area`, which is such a key or the name of a package."""
    if area not in DEMOS and area not in AREAS:
        raise InputError(f"there is no area '{area}'; choose from {', '.join(DEMOS | AREAS)}")
    return area if area in DEMOS else AREAS[area]
