"""A transformer that embeds texts as frequency-weighted sums of word vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils.validation import check_is_fitted

from syntagma import words
from syntagma.core.arrays import Float32Array
from syntagma.estimators.base import NonTabularEstimator, RandomStateLike, Transformer


@dataclass(eq=False, repr=False, kw_only=True)
class TextVectorizer(ClassNamePrefixFeaturesOutMixin, Transformer, NonTabularEstimator):
    """Embed texts in a word space, which is either given or learned from them.

    Parameters
    ----------
    space : WordSpace, optional
        A word space to use instead of learning one.
    method : str, optional
        The method, as in `words.learn`.
    dimensions : int, optional
        The length of the vectors.
    window : int, optional
        The context window, in words on each side.
    min_count : int, default=2
        The minimum frequency of a word.
    stem : bool, default=False
        Whether to stem words.
    language : str, default="english"
        The language of the stemmer.
    random_state : int, RandomState or None, default=0
        The seed, or the generator that it is drawn from.
    """

    space: words.WordSpace | None = None
    method: str | None = None
    dimensions: int | None = None
    window: int | None = None
    min_count: int = 2
    stem: bool = False
    language: str = "english"
    random_state: RandomStateLike = 0

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn the word space, unless `space` is given.

        Parameters
        ----------
        X : iterable of str
            The texts.
        y : ignored
            Present for compatibility with scikit-learn.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.model_ = self.space or words.learn(X, vectors_only=True, **self._get_learn_options())
        self._n_features_out = self.model_.vectors.shape[1]
        return self

    def transform(self, X: Iterable[str]) -> Float32Array:
        """Embed each text.

        Parameters
        ----------
        X : iterable of str
            The texts.

        Returns
        -------
        ndarray of shape (n_samples, dimensions)
            Unit vectors, or zeros for a text without known words.
        """
        check_is_fitted(self)
        return self.model_.embed(X)
