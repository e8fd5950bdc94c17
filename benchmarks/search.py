"""Queries and updates of a large index, beside bm25s with its Numba backend."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import (
    Case,
    Entry,
    Quality,
    Target,
    get_data_path,
    get_scratch_directory,
    run_command,
)
from syntagma import load, words
from syntagma.core.io import files
from syntagma.words.metrics.retrieval import RANKING_DEPTH, evaluate_rankings

type Search = tuple[words.Index, list[str]]

_NEW_DOCUMENT = {"new": "The zorblax is a small river of northern Sweden."}


def _split_sentences() -> list[list[str]]:
    """Return the sentences of each Wikipedia article."""
    text = files.read_text(get_data_path("words/wikipedia-vital-5m.txt.gz"))
    return [re.split(r"(?<=[.!?]) (?=[A-Z])|\n", article) for article in text.strip().split("\n\n")]


def _list_sentences() -> list[str]:
    return [sentence for article in _split_sentences() for sentence in article]


def _list_queries(kind: str) -> list[str]:
    """Return 1,000 titles, or as many sentences cut to their first eight words."""
    if kind == "titles":
        text = files.read_text(get_data_path("words/wikipedia-vital-5m-titles.txt.gz"))
        texts = text.splitlines()[7::32]
    else:
        texts = _list_sentences()[::200]
    return [" ".join(re.findall(r"[^\W_]+", text)[:8]) for text in texts[:1000]]


def _write_index(method: Any) -> Path:
    if not (path := get_scratch_directory("search") / f"{method}.syn").exists():
        words.learn_index(_list_sentences(), method=method).save(path)
    return path


def _prepare_search(method: str, kind: str) -> Search:
    return load(_write_index(method)), _list_queries(kind)


def _search_singly(search: Search) -> list[Any]:
    return [search[0].nearest([query]) for query in search[1]]


def _prepare_bm25s(kind: str) -> tuple[Any, Any, list[str]]:
    import bm25s
    import Stemmer

    tokenize = partial(bm25s.tokenize, stemmer=Stemmer.Stemmer("english"), show_progress=False)
    index = bm25s.BM25(backend="numba")
    index.index(tokenize(_list_sentences()), show_progress=False)
    return index, tokenize, _list_queries(kind)


def _search_bm25s(data: tuple[Any, Any, list[str]]) -> Any:
    index, tokenize, queries = data
    return index.retrieve(tokenize(queries), k=10, n_threads=1, show_progress=False)


def _make_bm25_case(kind: str) -> Case:
    prepare = partial(_prepare_search, "bm25", kind)
    entries = [
        Entry("as a batch", prepare, lambda search: search[0].nearest(search[1])),
        Entry("one at a time", prepare, _search_singly),
        Entry("bm25s, as a batch", partial(_prepare_bm25s, kind), _search_bm25s),
    ]
    target = Target("half of bm25s's time", lambda *m: 2 * m[0].cpu_seconds <= m[2].cpu_seconds)
    return Case(f"BM25: 1,000 {kind} among sentences", entries, [target], needs_data=True)


def _prepare_hybrid(is_exhaustive: bool) -> Search:
    index, queries = _prepare_search("hybrid", "titles")
    if is_exhaustive:
        topics = replace(index.engine.topics, clusters=None)
        index = replace(index, engine=replace(index.engine, topics=topics))
    return index, queries[:200]


def _evaluate_titles(search: Search, _: object) -> Quality:
    """A title's relevant documents are the sentences of its article."""
    ends = np.cumsum(list(map(len, _split_sentences())))
    judged = [
        dict.fromkeys(map(str, range(*ends[n - 1 : n + 1])), 1) for n in range(7, len(ends), 32)
    ]
    results = search[0].nearest(search[1], top=RANKING_DEPTH)
    rankings = ([id_ for id_, _ in matches] for matches in results)
    return dict(evaluate_rankings(rankings, judged[: len(results)]))


def _prepare_update() -> tuple[Path, Path]:
    path = get_scratch_directory("search") / "new.tsv"
    path.write_text("".join(map("{}\t{}\n".format, *zip(*_NEW_DOCUMENT.items(), strict=True))))
    return path, _write_index("hybrid")


def _update_by_command(paths: tuple[Path, Path]) -> str:
    output = paths[0].with_suffix(".syn")
    return run_command(
        "learn", "index", paths[0], "--update", paths[1], "-o", output, "--threads", 1
    )


CASES = [
    _make_bm25_case("titles"),
    _make_bm25_case("sentence openings"),
    Case(
        "Hybrid: 200 titles among sentences",
        [
            Entry("default", partial(_prepare_hybrid, False), _search_singly, _evaluate_titles),
            Entry(
                "every cosine",
                partial(_prepare_hybrid, True),
                _search_singly,
                _evaluate_titles,
                warm_up=False,
                repeat_count=1,
            ),
        ],
        [
            Target("a tenth of the time", lambda *m: 10 * m[0].cpu_seconds <= m[1].cpu_seconds),
            Target(
                "MAP within 0.005", lambda *m: m[0].quality["map"] >= m[1].quality["map"] - 0.005
            ),
        ],
        needs_data=True,
    ),
    Case(
        "Adding one document",
        [
            Entry("a build", _list_sentences, words.learn_index, warm_up=False, repeat_count=1),
            Entry(
                "add, then query",
                lambda: load(_write_index("hybrid")),
                lambda index: index.add(_NEW_DOCUMENT).nearest("zorblax river"),
            ),
            Entry("as a command", _prepare_update, _update_by_command, whole_process=True),
        ],
        [Target("1% of a build", lambda *m: 100 * m[1].cpu_seconds < m[0].cpu_seconds)],
        needs_data=True,
    ),
]
