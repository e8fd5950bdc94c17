"""The configuration of a word space, and the dispatch from counts to vectors."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, TypedDict, Unpack

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.linalg import normalise_rows
from syntagma.core.memory import check_memory
from syntagma.core.model_state import CorruptModelError, ModelState
from syntagma.core.validation import check_choice, check_keywords, check_range, check_unused
from syntagma.model import check_mergeable
from syntagma.words.algorithms import ri_lsa_hal
from syntagma.words.algorithms.cooccurrence import Cooccurrences, Window
from syntagma.words.algorithms.ppmi import compute_ppmi_vectors
from syntagma.words.algorithms.subwords import smooth_by_subwords
from syntagma.words.algorithms.terms import Analyser, LanguageOption, StemOption

Method = Literal["ppmi", "ri", "ri-documents", "lsa", "hal"]

# The method of vectors from a word2vec file.
IMPORTED = "imported"
MAX_DIMENSIONS = 10_000
MAX_WINDOW = 100
# Random Indexing weights halve with each position and are stored as integers.
MAX_RI_WINDOW = 16
_MAX_SPELLING = 100
_DEFAULTS: dict[str, dict[str, Any]] = {
    "ppmi": {"window": 10, "dimensions": 300, "spelling": 1.25},
    "ri": {"window": 3, "dimensions": ri_lsa_hal.RI_DIMENSIONS},
    "ri-documents": {"dimensions": ri_lsa_hal.RI_DIMENSIONS},
    "lsa": {"dimensions": 300},
    "hal": {"window": 10, "dimensions": 200},
}


class Options(TypedDict, total=False):
    """The keyword options of `learn`."""

    method: Annotated[
        Method, "ri is Random Indexing with windows, ri-documents with lines.  [default: ppmi]"
    ]
    dimensions: Annotated[int, "Length of the vectors.  [default: 300; hal 200; ri 1800]"]
    window: Annotated[int, "Neighbours on each side that are a context.  [default: 10; ri 3]"]
    min_count: Annotated[int, "Rarer words get no vector.  [default: 5]"]
    spelling: Annotated[float, "The weight of shared spelling; 0 for none.  [default: ppmi 1.25]"]
    damped: Annotated[bool | None, "With ri, take the logarithm of each count."]
    stem: StemOption
    language: LanguageOption
    seed: Annotated[int, "Seed for random choices.  [default: 0]"]


@dataclass(frozen=True)
class SpaceConfig:
    """The validated settings of a word space."""

    method: str
    dimensions: int
    window: int = 0
    min_count: int = 5
    spelling: float = 0.0
    damped: bool = False
    stem: bool = False
    language: str = "english"
    seed: int = 0

    @classmethod
    def from_options(
        cls, base: SpaceConfig | None = None, **options: Unpack[Options]
    ) -> SpaceConfig:
        """Resolve `options`; unset ones come from `base`, or else from the method's defaults."""
        check_keywords(options, Options)
        explicit: dict[str, Any] = {
            name: value for name, value in options.items() if value is not None
        }
        method = explicit.get("method", "ppmi")
        check_choice("method", method, Method)
        defaults = base.store() if base else {"method": method} | _DEFAULTS[method]
        settings = defaults | explicit
        settings["spelling"] = float(settings.get("spelling", 0))
        settings["language"] = settings.get("language", cls.language).lower()
        config = cls(**settings)
        if base:
            check_mergeable(base.get_count_settings(), config.get_count_settings())
        config._validate()
        return config

    @classmethod
    def restore(cls, stored: ModelState) -> SpaceConfig:
        if stored.settings.get("method") == IMPORTED:
            return cls(IMPORTED, stored.get_setting("dimensions", int))
        settings: dict[str, Any] = {
            field.name: stored.get_setting(field.name, field.type)  # type: ignore[arg-type]
            for field in fields(cls)
        }
        try:
            return cls.from_options(**settings)
        except InputError as error:
            raise CorruptModelError(str(error)) from error

    def store(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "dimensions": self.dimensions,
            "window": self.window,
            "min_count": self.min_count,
            "spelling": self.spelling,
            "damped": self.damped,
            "stem": self.stem,
            "language": self.language,
            "seed": self.seed,
        }

    def _validate(self) -> None:
        if "window" in _DEFAULTS[self.method]:
            max_window = MAX_RI_WINDOW if self.method == "ri" else MAX_WINDOW
            check_range("window", self.window, 1, max_window)
        else:
            check_unused(f"the method {self.method}", window=self.window or None)
        if self.method != "ri":
            check_unused(f"the method {self.method}", damped=self.damped or None)
        check_range("dimensions", self.dimensions, 1, MAX_DIMENSIONS)
        check_range("min_count", self.min_count, 1)
        check_range("spelling", self.spelling, 0, _MAX_SPELLING)
        check_range("seed", self.seed, 0)
        self.make_analyser()

    def get_count_settings(self) -> dict[str, object]:
        """Return the settings that the counts depend on, which merged models must share."""
        names = "method", "window", "stem", "language"
        return {f"`{name}`": getattr(self, name) for name in names}

    def make_analyser(self) -> Analyser:
        return Analyser.from_language(self.language, stem=self.stem)

    def make_window(self) -> Window:
        ramp = range(self.window, 0, -1)
        if self.method == "ri":
            return Window(tuple(2 ** (step - 1) for step in ramp))
        return Window(tuple(ramp), sides=2 if self.method == "hal" else 1)

    def compute_vectors(self, cooccurrences: Cooccurrences) -> Float32Array:
        """Return a unit vector for each word that occurs at least `min_count` times."""
        word_count = int((cooccurrences.frequencies >= self.min_count).sum())
        if word_count < 2:
            message = (
                f"of its {format_count(int(cooccurrences.frequencies.sum()), 'word')}, "
                "fewer than two"
            )
            advice = "; add text or lower `min_count`" if len(cooccurrences.words) > 1 else ""
            min_occurrences = format_count(self.min_count, "time")
            raise InputError(
                f"the text is too small: {message} occur {min_occurrences} or more{advice}"
            )
        if not self.window and cooccurrences.line_count < 2:
            raise InputError(f"{self.method} takes each line as a document, and there is only one")
        width = (
            self.dimensions if self.method.startswith("ri") else min(self.dimensions, word_count)
        )
        check_memory(
            4 * word_count * width, f"a vector for {word_count:,} words", "raise `min_count`"
        )
        vectors = normalise_rows(self._reduce_dimensions(cooccurrences, word_count))
        if not vectors.any():
            raise InputError(
                "the text is too small or too uniform: no context distinguishes any word"
            )
        words = list(map(str, cooccurrences.words.symbols[:word_count]))
        return smooth_by_subwords(vectors, words, self.spelling) if self.spelling else vectors

    def _reduce_dimensions(self, cooccurrences: Cooccurrences, word_count: int) -> Float32Array:
        match self.method:
            case "ppmi":
                return compute_ppmi_vectors(
                    cooccurrences.counts, word_count, self.dimensions, self.seed
                )
            case "lsa":
                return ri_lsa_hal.compute_lsa(cooccurrences, word_count, self.dimensions, self.seed)
            case "hal":
                return ri_lsa_hal.compute_hal(cooccurrences, word_count, self.dimensions)
            case _:
                return ri_lsa_hal.compute_random_indexing(
                    cooccurrences, word_count, self.dimensions, self.seed, damped=self.damped
                )
