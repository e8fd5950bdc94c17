"""Reading documents, and building or updating a search index."""

import os
from collections.abc import Iterable, Sequence
from typing import Annotated

from syntagma.core.errors import InputError
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.provenance import trace_learner, trace_reader
from syntagma.core.validation import check_choice, check_instance, check_range, flatten_paths
from syntagma.words.algorithms.terms import Analyser, LanguageOption
from syntagma.words.io.document_sources import Documents, resolve_sources
from syntagma.words.io.documents import Texts
from syntagma.words.io.embeddings import Embeddings
from syntagma.words.models.index import Index
from syntagma.words.search.engine import Method, Settings

UpdateOption = Annotated[Index | None, "An index to bring up to date, with its settings."]


@trace_reader
def read_documents(
    *sources: FilePath | Iterable[FilePath],
    exclude: Annotated[
        Sequence[str], "Skip a directory's files or subdirectories that match, as in '*.log'."
    ] = (),
    update: UpdateOption = None,
    moved: Annotated[
        bool | None, "A directory takes the place of one with its name in the index to update."
    ] = None,
    encoding: EncodingOption = None,
) -> dict[str, str]:
    """Read documents for `learn_index`.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Files of `id<TAB>text` lines, tables, JSON, JSON Lines, TREC or SMART documents, HTML or
        plain lines, or directories with one document per file.
    exclude : str or sequence of str, default=()
        Glob patterns of files and subdirectories to skip, at any depth of a directory.
    update : Index, optional
        The index that the documents will update. A file in a directory that it follows is one
        document, and its patterns are the default for `exclude`.
    moved : bool, optional
        Required if the index to update follows a directory of the same name at another path. True
        follows this one instead, and false follows both.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    dict of str to str
        The text of each document, by id.
    """
    check_instance("update", update, Index, "an index")
    patterns = [exclude] if isinstance(exclude, str) else exclude
    origins = update.engine.collection.list_origins() if update else {}
    resolved = resolve_sources(flatten_paths(sources) if sources else [], origins, moved)
    if patterns and not any(source.is_directory for source in resolved):
        raise InputError("`exclude` applies only to directories")
    return Documents(resolved, patterns or (update.exclude if update else ()), encoding, moved)


@trace_learner
def learn_index(
    documents: Texts,
    *,
    method: Annotated[Method | None, "How to rank.  [default: hybrid]"] = None,
    language: LanguageOption = None,
    vectors: Annotated[
        os.PathLike[str] | Embeddings | None,
        "Your own document vectors: .npy rows in order, or word2vec rows by id.",
    ] = None,
    update: UpdateOption = None,
    remove: Annotated[Sequence[str], "With --update, the id of a document to take out first."] = (),
    seed: Annotated[int | None, "Seed for random choices.  [default: 0]"] = None,
) -> Index:
    """Build a search index, or update one with what has changed.

    Parameters
    ----------
    documents : mapping or iterable
        Texts by id, as from `read_documents`; (id, text) pairs; or texts, which are numbered.
    method : {"hybrid", "bm25", "expansion", "combined", "query-vector"}, optional
        The ranker. Defaults to "hybrid".
    language : str, optional
        The stemmer's language, or "none". Defaults to "english".
    vectors : array-like, mapping or path-like, optional
        An embedding of each document, in order or by id, to fuse with those of queries.
    update : Index, optional
        An index in which `documents` are added or replaced, and whose settings are the defaults.
        If they are a directory's, the files that it no longer has are removed.
    remove : sequence of str, default=()
        Ids of documents to remove from `update` first.
    seed : int, optional
        Seed of the randomised SVD or of the index vectors. Defaults to 0.

    Returns
    -------
    Index
        A new index; `update` is not modified.
    """
    check_instance("update", update, Index, "an index")
    if update is None and remove:
        raise InputError("`remove` needs an index; name it with `update`")
    defaults = update.engine.settings if update else Settings("hybrid", Analyser("english"), 0)
    check_choice("method", method or defaults.method, Method)
    check_range("seed", seed, 0)
    analyser = Analyser.from_language(
        language or defaults.analyser.language, stem=True, search=True, extended=True
    )
    settings = Settings(
        method or defaults.method, analyser, defaults.seed if seed is None else seed
    )
    if update:
        return update.apply_changes(documents, remove, vectors, settings)
    return Index.build(documents, vectors, settings)
