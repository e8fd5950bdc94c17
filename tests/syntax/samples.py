"""Small corpora, and the models that several tests share."""

from functools import cache

from syntagma import syntax
from syntagma.syntax.algorithms.feature_templates import compute_keys
from syntagma.syntax.algorithms.token_features import NONE
from syntagma.syntax.demo import generate_treebank
from syntagma.syntax.io.readers import as_sentences


def build_conllu(text):
    """Lines of `id form tag head relation [misc]`, as CoNLL-U."""

    def expand_line(abbreviated):
        if not abbreviated[:1].isdigit():
            return abbreviated
        number, form, tag, head, relation, misc = [*abbreviated.split(), "_"][:6]
        return "\t".join([number, form, form.lower(), tag, "_", "_", head, relation, "_", misc])

    return (
        "\n".join(expand_line(abbreviated.strip()) for abbreviated in text.strip().split("\n"))
        + "\n\n"
    )


SPANISH = build_conllu("""
    # sent_id = a
    # text = Vamos al mar.
    1 Vamos VERB 0 root
    2-3 al _ _ _
    2 a ADP 4 case
    3 el DET 4 det
    4 mar NOUN 1 obl:arg SpaceAfter=No
    4.1 va VERB _ _
    5 . PUNCT 1 punct

    # text = El Sr. Sol canta.
    1 El DET 2 det
    2 Sr. NOUN 4 nsubj
    3 Sol PROPN 2 flat
    4 canta VERB 0 root SpaceAfter=No
    5 . PUNCT 4 punct
""")
COLUMNS = """\
The DT B-NP
old JJ I-NP
crane NN I-NP
does VBZ B-VP
n't RB I-VP
lift VB I-VP
it PRP B-NP
. . O

Builders NNS B-NP
wait VBP B-VP
. . O

"""


def to_chunked(sentences):
    """Convert to (form, tag, chunk) tuples, with chunks derived from the trees."""
    corpus = as_sentences(sentences)
    labels = iter(corpus.chunks.to_labels().tolist())
    return [[(word.form, word.tag, next(labels)) for word in sentence] for sentence in corpus]


@cache
def learn_model(**options):
    return syntax.learn(generate_treebank(300), **options)


def extract_keys(templates, token_features, positions):
    features = templates.compile(token_features.stack_hashes(templates.columns))
    compute_keys(features, positions)
    return features.keys.tolist()


def sample_projective_tree(random, words, head=NONE):
    root = words[random.integers(len(words))]
    heads = {root: head}
    for side in (range(words.start, root), range(root + 1, words.stop)):
        while side:
            size = random.integers(len(side)) + 1
            heads, side = heads | sample_projective_tree(random, side[:size], root), side[size:]
    return heads


def join_forms(sentences):
    return [" ".join(word.form for word in sentence) for sentence in sentences]


def compute_inertia(points, labels):
    return sum(
        points[labels == label].var(axis=0).sum() * sum(labels == label) for label in set(labels)
    )
