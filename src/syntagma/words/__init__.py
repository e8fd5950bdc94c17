"""Word spaces, search and bilingual dictionaries, from your own text."""

from syntagma.words.algorithms.ri_lsa_hal import index_vectors
from syntagma.words.indexing import learn_index, read_documents
from syntagma.words.io.corpus import read
from syntagma.words.io.documents import read_queries
from syntagma.words.io.evaluation_sets import read_exams
from syntagma.words.io.judgements import read_judgements
from syntagma.words.io.parallel_corpus import read_pairs, read_word_list
from syntagma.words.learning import learn, learn_dictionary
from syntagma.words.models.dictionary import Dictionary
from syntagma.words.models.index import Index
from syntagma.words.models.space import WordSpace

__all__ = [
    "Dictionary",
    "Index",
    "WordSpace",
    "index_vectors",
    "learn",
    "learn_dictionary",
    "learn_index",
    "read",
    "read_documents",
    "read_exams",
    "read_judgements",
    "read_pairs",
    "read_queries",
    "read_word_list",
]
