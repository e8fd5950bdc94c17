"""Reading documents from files and directories, with ids that an index can follow."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from syntagma.core.errors import InputError
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.symbols import normalise_symbol
from syntagma.words.io.documents import Entry, add_text, read_entries
from syntagma.words.io.origins import Origin, find_origin


class Source(NamedTuple):
    """A path to read. `name` is the id of a whole file, or the prefix of the ids within it."""

    path: FilePath
    name: str
    # The followed directory that it is or lies in, as in `Document.origin`.
    origin: str = ""
    is_directory: bool = False
    # What the index has for `origin`, if the directory has moved.
    moved_from: str = ""


class Documents(dict[str, str]):
    """Texts by id, which remember where they were read, so that an update can follow them."""

    def __init__(
        self,
        sources: Iterable[Source] = (),
        exclude: Sequence[str] = (),
        encoding: str | None = None,
        moved: bool | None = None,
    ) -> None:
        super().__init__()
        self.moved = moved
        self.sources, self.exclude, self.encoding = list(sources), tuple(exclude), encoding
        self.origins: dict[str, str] = {}
        # Ids that are only line numbers or positions, and so do not identify a document.
        self.numbered_ids: set[str] = set()
        for source in self.sources:
            for entry in self._read_source(source):
                id_ = self._select_id(source, entry)
                add_text(self, id_, entry.text, file=entry.file, line=entry.line_number)
                if source.origin:
                    self.origins[normalise_symbol(id_)] = source.origin
                if entry.line_number is not None and (entry.is_numbered or not entry.id):
                    self.numbered_ids.add(normalise_symbol(id_))

    def follow(self, origins: Collection[str], exclude: Sequence[str]) -> Documents:
        """Return these documents as read for an index that has `origins` and `exclude`."""
        sources = resolve_sources([source.path for source in self.sources], origins, self.moved)
        patterns = self.exclude or tuple(exclude)
        has_directory = any(source.is_directory for source in sources)
        if sources == self.sources and (patterns == self.exclude or not has_directory):
            return self
        return Documents(sources, patterns, self.encoding, self.moved)

    def _read_source(self, source: Source) -> Iterator[Entry]:
        def is_included(path: Path) -> bool:
            return not _is_excluded(path.relative_to(source.path), self.exclude)

        return read_entries(
            source.path, self.encoding, accept=is_included, is_whole=bool(source.origin)
        )

    def _select_id(self, source: Source, entry: Entry) -> str:
        if entry.line_number is None:
            return f"{source.name}{entry.id}" if source.is_directory else source.name
        if entry.id:
            return entry.id
        return (
            f"{source.name}:{entry.line_number}"
            if len(self.sources) > 1
            else str(entry.line_number)
        )


def resolve_sources(
    paths: Sequence[FilePath], origins: Collection[str] = (), moved: bool | None = None
) -> list[Source]:
    """Name each path, in the way that the followed directories `origins` already are."""
    sources, known = [], list(map(Origin.parse, origins))
    for path, name in zip(paths, _shorten_paths(paths), strict=True):
        resolved = _resolve_parent(Path(files.get_source_name(path)))
        is_directory = path != files.STANDARD_STREAM and resolved.is_dir()
        if is_directory:
            # With other inputs or other directories, the ids start with this directory's name.
            origin = Origin.create(resolved, name, known, len(paths) > 1 or bool(known))
            source = Source(path, origin.id_prefix, str(origin), is_directory)
            directories: Sequence[Path] = [resolved]
        else:
            source, directories = Source(path, name), resolved.parents if resolved.is_file() else ()
        for directory in directories:
            if stored := find_origin(directory, known, moved):
                file = "" if is_directory else resolved.relative_to(directory).as_posix()
                origin = stored.move_to(directory)
                moved_from = "" if origin == stored else str(stored)
                source = Source(
                    path, origin.id_prefix + file, str(origin), is_directory, moved_from
                )
                break
        sources.append(source)
    return sources


def _is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """Match the path, or a directory above it, at any depth."""
    for pattern in patterns:
        if not PurePosixPath(pattern).parts or Path(pattern).is_absolute():
            raise InputError("a pattern of `exclude` must be a name or a path within the directory")
        if path.full_match(Path("**", pattern)) or path.full_match(Path("**", pattern, "**")):
            return True
    return False


def _shorten_paths(paths: Sequence[FilePath]) -> list[str]:
    """Name each path by the fewest final components that distinguish it, however it is spelled."""
    components = [_resolve_parent(Path(files.get_source_name(path))).parts for path in paths]
    distinct_count, length = len(set(components)), 1
    while len({parts[-length:] for parts in components}) < distinct_count:
        length += 1
    return [Path(*parts[-length:]).as_posix() for parts in components]


def _resolve_parent(path: Path) -> Path:
    """A symbolic link retains its own name."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
