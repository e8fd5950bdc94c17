"""Demos on text that every Python installation has."""

import ast
import sysconfig
from pathlib import Path

from syntagma.core.rng import create_rng
from syntagma.words.indexing import learn_index
from syntagma.words.learning import learn, learn_dictionary
from syntagma.words.models.dictionary import Dictionary
from syntagma.words.models.index import Index
from syntagma.words.models.queries import Matches
from syntagma.words.models.space import WordSpace

_SUBJECTS = "the cat:katten, the dog:hunden, my sister:min syster, the teacher:läraren, we:vi"
_VERBS = "buy:köper, paint:målar, find:hittar, sell:säljer, borrow:lånar, hide:gömmer"
_OBJECTS = "apples:äpplen, books:böcker, chairs:stolar, boats:båtar, shoes:skor, keys:nycklar"
_ADJECTIVES = "red:röda, old:gamla, small:små, heavy:tunga, cheap:billiga"
_ADVERBS = "today:idag, again:igen, outside:utomhus, here:här"


def learn_demo() -> tuple[str, WordSpace]:
    from pydoc_data.topics import topics

    texts = [*topics.values(), *_collect_docstrings().values()]
    space = learn(part.replace("\n", " ") for text in texts for part in text.split("\n\n"))
    description = (
        "Word vectors from Python's reference manual and the standard library's docstrings."
    )
    examples = [
        f"Near '{word}': {_join_names(space.nearest(word, top=5))}" for word in ("socket", "tuple")
    ]
    return "\n".join([description, *examples]), space


def learn_index_demo() -> tuple[str, Index]:
    index, query = learn_index(_collect_docstrings()), "send an email message to a server"
    description = "A search index of the standard library's modules, by their docstrings."
    return f"{description}\nFor '{query}': {_join_names(index.nearest(query, top=3))}", index


def learn_dictionary_demo() -> tuple[str, Dictionary]:
    rng = create_rng(0)
    slots = [
        [entry.split(":") for entry in slot.split(", ")]
        for slot in (_SUBJECTS, _VERBS, _ADJECTIVES, _OBJECTS, _ADVERBS)
    ]
    pairs = []
    for _ in range(300):
        english, swedish = zip(*(slot[rng.integers(len(slot))] for slot in slots), strict=True)
        verb = english[1] if english[0] == "we" else f"{english[1]}s"
        pairs.append((" ".join([english[0], verb, *english[2:]]), " ".join(swedish)))
    dictionary, sentence = learn_dictionary(pairs, languages="en,sv"), "my sister paints old boats"
    description = "A dictionary from 300 generated sentences in English and Swedish."
    return f"{description}\n'{sentence}' becomes '{dictionary.translate(sentence)}'", dictionary


def _collect_docstrings() -> dict[str, str]:
    """Collect the docstrings of each top-level module of the standard library."""
    texts = {}
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        documented = (ast.Module, ast.ClassDef, ast.FunctionDef)
        nodes = (
            node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, documented)
        )
        texts[path.stem] = "\n\n".join(filter(None, map(ast.get_docstring, nodes)))
    return texts


def _join_names(matches: Matches) -> str:
    return ", ".join(name for name, _ in matches)
