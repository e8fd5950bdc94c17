"""A kind of model that only the tests know, to show that a new kind needs no change to the CLI."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from syntagma.core.io import files
from syntagma.core.results import ResultTable
from syntagma.core.symbols import Vocabulary
from syntagma.model import Model
from syntagma.report import Page, Table


def read(*sources, case: Annotated[Literal["keep", "lower"], "What to do with case."] = "keep"):
    text = " ".join(map(files.read_text, sources))
    return (text.lower() if case == "lower" else text).split()


@dataclass(repr=False)
class WordCounts(Model):
    counts: Counter

    stored_kind = "word-counts"
    read = staticmethod(read)

    def store(self):
        counts = np.array(list(self.counts.values()), np.int64)
        return {"words": list(self.counts)}, {"counts": counts}

    @classmethod
    def restore(cls, stored):
        words = Vocabulary.restore(stored, "words")
        counts = stored.get_array("counts", np.int64, (len(words),), minimum=1)
        return cls(Counter(dict(zip(words, counts.tolist(), strict=True))))

    def summary(self):
        return f"counts of {self.counts.total()}"

    def describe(self):
        table = Table("Words", ["word", "count"], self.counts.most_common())
        return Page("WordCounts", {"words": self.counts.total()}, [table])

    def predict_rows(self, words, *, times: Annotated[int, "A factor."] = 1):
        return ResultTable(count=[self.counts[word] * times for word in words], word=words)

    def nearest_rows(self, query, *, top: Annotated[int, "How many."] = 1):
        return ResultTable(
            word=sorted(word for word in self.counts if word.startswith(query))[:top]
        )

    def translate_rows(self, text, *, to: Annotated[Literal["upper"], "The language."]):
        return ResultTable(text=[getattr(text, to)()])

    def merge(self, *others):
        return WordCounts(sum((other.counts for other in others), self.counts))

    def extract(self, words=None):
        return WordCounts(Counter(word for word in words or self.counts if word in self.counts))


def learn(
    words,
    *,
    skip: Annotated[Sequence[str], "A word to leave out."] = (),
    update: Annotated[WordCounts | None, "A model to add to."] = None,
):
    counts = Counter(word for word in words if word not in skip)
    return WordCounts(counts + update.counts if update else counts)
