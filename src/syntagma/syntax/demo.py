"""`syntagma demo syntax`: no treebank comes with Python, so a small grammar generates one."""

from random import Random
from typing import NamedTuple

from syntagma.syntax.learning import learn
from syntagma.syntax.model import SyntaxModel
from syntagma.syntax.sentences import Word

_WORDS = {
    "DET": "the a this that every some",
    "ADJ": "old light heavy narrow steel open quiet tall",
    "NOUN": "crane beam engineer wall light plan drill bridge builder load roof frame",
    "VERB": "lift plan light drill load frame inspect paint open measure",
    "AUX": "will can may should",
    "ADV": "slowly today again carefully",
}


class _Node(NamedTuple):
    relation: str
    tag: str
    form: str
    left: list[_Node]
    right: list[_Node]


def learn_demo() -> tuple[str, SyntaxModel]:
    sentences = treebank(1200)
    model = learn(sentences[:1000])
    metrics = model.evaluate(sentences[1000:])
    story = (
        "Learned a tagger and a parser from 1,000 sentences that a small grammar generated.\n"
        f"On 200 others it gets {metrics['upos']:.1%} of tags and {metrics['las']:.1%} of labelled "
        "arcs right. Real text is harder."
    )
    return story, model


def treebank(size: int, seed: int = 0) -> list[list[Word]]:
    """Sentences about building, in which some words are both nouns and verbs."""
    random = Random(seed)

    def word(relation: str, tag: str, chance: float = 1, choices: str = "") -> list[_Node]:
        form = random.choice((choices or _WORDS[tag]).split())
        return [_Node(relation, tag, form, [], [])] if random.random() < chance else []

    def noun(relation: str, prepositions: str = "", chance: float = 1) -> list[_Node]:
        nodes = word(relation, "NOUN", chance)
        for node in nodes:
            node.left.extend(word("case", "ADP", 1, prepositions) if prepositions else [])
            node.left.extend(word("det", "DET") + word("amod", "ADJ", 0.4))
            node.left.extend(word("compound", "NOUN", 0.15))
            node.right.extend(noun("nmod", "of near", 0.2))
        return nodes

    def clause() -> _Node:
        (verb,) = word("root", "VERB")
        verb.left.extend(noun("nsubj") + word("aux", "AUX"))
        verb.right.extend(noun("obj", chance=0.8) + noun("obl", "with near under", 0.4))
        verb.right.extend(word("advmod", "ADV", 0.3) + word("punct", "PUNCT", 1, ". . . !"))
        return verb

    return [_sentence(clause()) for _ in range(size)]


def _sentence(root: _Node) -> list[Word]:
    def in_order(node: _Node, head: _Node | None) -> list[tuple[_Node, _Node | None]]:
        left, right = ([a for child in side for a in in_order(child, node)] for side in node[3:])
        return [*left, (node, head), *right]

    arcs = in_order(root, None)
    numbers = {id(node): number for number, (node, _) in enumerate(arcs, 1)}
    words = [
        Word(node.form, node.tag, numbers.get(id(head), 0), node.relation) for node, head in arcs
    ]
    return [words[0]._replace(form=words[0].form.capitalize()), *words[1:]]
