"""Streaming of running text from files, directories or iterables, in blocks."""

import mimetypes
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from syntagma.core.errors import BinaryFileError, InputError, warn_skipped
from syntagma.core.io import files, tagged_text
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.labelled_records import iter_record_text, read_binary_records
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import is_binary_table
from syntagma.core.validation import flatten_paths
from syntagma.words.algorithms.blocks import (
    Block,
    Lines,
    coalesce_chunks,
    split_at_boundaries,
    split_lines_into_blocks,
)

_MEDIA_TYPES = ("image/", "audio/", "video/")


@dataclass(frozen=True)
class Corpus:
    """Text files and directories, which are streamed when a model learns from them."""

    sources: tuple[FilePath, ...]
    encoding: str | None = None

    def read_blocks(self) -> Iterator[str]:
        for source in self.sources:
            if is_binary_table(source):
                text = "\n".join(read_binary_records(source, labelled=False).texts) + "\n"
                yield from split_at_boundaries([text], files.get_source_name(source))
                continue
            for path, blocks in open_text_files(source, self.encoding):
                name = files.get_source_name(path)
                yield from split_at_boundaries(_extract_prose(blocks, name), name)


@trace_reader
def read(*sources: FilePath | Iterable[FilePath], encoding: EncodingOption = None) -> Corpus:
    """Open a corpus of running text. The files are read only when it is learned from.

    Parameters
    ----------
    *sources : path-like or iterable of path-like
        Files or directories of text, HTML, TREC documents, tables or JSON; "-" is standard input.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Corpus
        The corpus, to pass to `learn`.
    """
    return Corpus(tuple(flatten_paths(sources)), encoding)


def open_text_files(
    source: FilePath, encoding: str | None, accept: Callable[[Path], bool] = bool
) -> Iterator[tuple[FilePath, Iterator[str]]]:
    """Yield the path and text blocks of a file, or of each text file in a directory.

    In a directory, media files are ignored, and other binary files are skipped and counted.
    """
    if source == files.STANDARD_STREAM or not Path(source).is_dir():
        yield source, _open_text_file(source, encoding)
        return
    paths = files.list_files(
        source, lambda path: _may_contain_text(path) and accept(path), description="text files"
    )
    text_file_count = 0
    for path in paths:
        try:
            blocks = _open_text_file(path, encoding)
        except BinaryFileError:
            continue
        text_file_count += 1
        yield path, blocks
    name = files.get_source_name(source)
    if not text_file_count:
        raise InputError("this directory has no text files", file=name)
    warn_skipped(len(paths) - text_file_count, "binary file", "without text", file=name)


def split_into_blocks(corpus: Corpus | Lines) -> Iterator[Block]:
    """Return the text in blocks that split no word."""
    if isinstance(corpus, str | os.PathLike):
        raise InputError("give a list of lines, or words.read(path) for a file or directory")
    if hasattr(corpus, "columns"):
        raise InputError("give the texts as a list or one column")
    if isinstance(corpus, Corpus):
        return coalesce_chunks(corpus.read_blocks())
    return split_lines_into_blocks(corpus)


def _open_text_file(path: FilePath, encoding: str | None) -> Iterator[str]:
    """Decode the first block at once, to detect a binary file. A PDF can be valid ASCII."""
    blocks = files.read_text_blocks(path, encoding)
    if files.get_suffix(path) == ".pdf" or (first_block := next(blocks, "")).startswith("%PDF-"):
        raise BinaryFileError("is a PDF; extract its text first", file=files.get_source_name(path))
    return chain([first_block], blocks)


def _may_contain_text(path: FilePath) -> bool:
    return not (mimetypes.guess_file_type(path)[0] or "").startswith(_MEDIA_TYPES)


def _extract_prose(blocks: Iterator[str], source_name: str) -> Iterable[str]:
    first_block = next(blocks, "")
    blocks = chain([first_block], blocks)
    if tagged_text.has_markup(first_block, source_name):
        return [tagged_text.extract_prose("".join(blocks), source_name)]
    return iter_record_text(blocks, source_name)
