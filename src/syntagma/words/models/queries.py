"""Single and batched `nearest` queries, shared by the three model kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Annotated, overload

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io.files import FilePath
from syntagma.core.progress import print_notice
from syntagma.core.results import ResultTable
from syntagma.core.validation import check_range
from syntagma.words.io.documents import read_queries

type Matches = list[tuple[str, float]]
# A query that fails yields its error in place of its matches.
type BatchResults = Sequence[Matches | InputError]
type BatchSearch = Callable[[Sequence[str], int], BatchResults]

QueryFileOption = Annotated[
    PathLike[str] | None, "Many queries, as id<TAB>text lines or one a line."
]


class Searchable(ABC):
    @abstractmethod
    def search_batch(self, queries: Sequence[str], top: int) -> BatchResults:
        """Return the `top` best names and scores for each query."""

    @overload
    def nearest(self, query: str, *, top: int = 10) -> Matches: ...  # type: ignore[overload-overlap]

    @overload
    def nearest(self, query: Iterable[str], *, top: int = 10) -> list[Matches]: ...

    def nearest(self, query: str | Iterable[str], *, top: int = 10) -> Matches | list[Matches]:
        """Find the best-matching words, documents or translations.

        Parameters
        ----------
        query : str or iterable of str
            One query or several. A single query without a known word raises `InputError`; among
            several, it gets an empty list.
        top : int, default=10
            Maximum number of matches per query.

        Returns
        -------
        list of (str, float), or a list of such lists
            Names and scores in descending order of score; one list per query if there are several.
        """
        return search_queries(self.search_batch, query, top)


def search_queries(
    search_batch: BatchSearch, query: str | Iterable[str], top: int
) -> Matches | list[Matches]:
    if isinstance(query, str):
        return _search_one(search_batch, query, top)
    return _search_many(search_batch, list(query), top)


def load_queries(query: str | None, file: FilePath | None, encoding: str | None) -> dict[str, str]:
    """Return the queries of `syntagma nearest` by id."""
    if query is not None and file is None:
        return {query: query}
    if query is None and file is not None:
        return read_queries(file, encoding=encoding)
    raise InputError("give either a query or `queries`")


def build_result_rows(
    search_batch: BatchSearch,
    query: str | None,
    file: FilePath | None,
    encoding: str | None,
    top: int,
    details: Mapping[str, Callable[[str, str], str]],
) -> ResultTable:
    queries = load_queries(query, file, encoding)
    return tabulate_results(search_batch, queries, top, details, is_batch=file is not None)


def tabulate_results(
    search_batch: BatchSearch,
    queries: Mapping[str, str],
    top: int,
    details: Mapping[str, Callable[[str, str], str]],
    *,
    is_batch: bool,
) -> ResultTable:
    """Build the output of `syntagma nearest`; each of `details` maps (query, name) to a cell."""
    if is_batch:
        results = _search_many(search_batch, list(queries.values()), top)
    else:
        results = [_search_one(search_batch, text, top) for text in queries.values()]
    ids = [id_ for id_, matches in zip(queries, results, strict=True) for _ in matches]
    names = [name for matches in results for name, _ in matches]
    scores = [score for matches in results for _, score in matches]
    texts = [queries[id_] for id_ in ids]
    detail_columns = {column: list(map(detail, texts, names)) for column, detail in details.items()}
    return ResultTable(query=ids if is_batch else None, name=names, score=scores, **detail_columns)


def _search_one(search_batch: BatchSearch, query: str, top: int) -> Matches:
    check_range("top", top, 1)
    [matches] = search_batch([query], top)
    if isinstance(matches, InputError):
        raise matches
    return matches


def _search_many(search_batch: BatchSearch, queries: Sequence[str], top: int) -> list[Matches]:
    check_range("top", top, 1)
    if invalid := [query for query in queries if not isinstance(query, str)]:
        raise InputError(f"a query is text, not {quote_value(repr(invalid[0]))}")
    results = search_batch(queries, top)
    if failures := [matches for matches in results if isinstance(matches, InputError)]:
        print_notice(
            f"Unanswered: {len(failures):,} of {len(queries):,} queries, first as {failures[0]}"
        )
    return [[] if isinstance(matches, InputError) else matches for matches in results]
