"""Word classes as token features: several clusterings of one vocabulary."""

import warnings
from dataclasses import dataclass

import numpy as np

from syntagma.core.arrays import Float32Array, Int32Array, Int64Array
from syntagma.core.linalg import normalise_rows
from syntagma.core.model_state import ModelState
from syntagma.core.symbols import UNKNOWN_CODE, Categorical, Vocabulary
from syntagma.model import ModelContents
from syntagma.syntax.algorithms.token_features import normalise_forms

# Column names are stored in model files.
COLUMNS = ("cluster1", "cluster2", "cluster3", "cluster4")

_CLUSTER_COUNTS = (16, 64, 192, 512)
_MAX_CLUSTERED_WORDS, _ITERATIONS = 30_000, 10


@dataclass(frozen=True)
class WordClasses:
    """`classes` has a row for each of `COLUMNS`, and a column for each of `words`."""

    words: Vocabulary
    classes: Int32Array

    @classmethod
    def from_vectors(
        cls,
        words: Vocabulary,
        vectors: Float32Array,
        frequencies: Int64Array,
        random: np.random.Generator,
    ) -> WordClasses:
        """Fit k-means to the unit vectors of the most frequent words, and assign all words."""
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        points = normalise_rows(vectors.copy())
        sample = points[np.argsort(-frequencies, kind="stable")[:_MAX_CLUSTERED_WORDS]]
        # The sums of scikit-learn depend on its thread count. Equal vectors leave clusters empty.
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            classes = [
                KMeans(min(count, len(sample)), init="random", n_init=1, max_iter=_ITERATIONS)
                .set_params(random_state=random.integers(2**31))
                .fit(sample)
                .predict(points)
                for count in _CLUSTER_COUNTS
            ]
        return cls(words, np.array(classes, np.int32))

    def look_up(self, forms: Categorical) -> dict[str, Categorical]:
        """Return the `COLUMNS` of each word, by its exact form or else in lower case."""
        texts = list(map(str, forms.vocabulary))
        exact, lower = self.words.encode(texts), self.words.encode(normalise_forms(texts))
        rows = np.where(exact == UNKNOWN_CODE, lower, exact)[forms.codes]
        names = range(max(_CLUSTER_COUNTS))
        return {
            column: Categorical.from_codes(names, np.append(classes, UNKNOWN_CODE)[rows])
            for column, classes in zip(COLUMNS, self.classes, strict=True)
        }

    def store(self, name: str) -> ModelContents:
        return {f"{name}_words": list(self.words)}, {name: self.classes}

    @classmethod
    def restore(cls, stored: ModelState, name: str) -> WordClasses:
        words = Vocabulary.restore(stored, f"{name}_words")
        shape, limit = (len(COLUMNS), len(words)), max(_CLUSTER_COUNTS)
        return cls(words, stored.get_array(name, np.int32, shape, minimum=0, below=limit))
