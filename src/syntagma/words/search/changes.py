"""The difference between an index and the documents that update it."""

from collections.abc import Collection as Ids
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from syntagma.core.errors import InputError, quote_value
from syntagma.words.search.collection import Collection
from syntagma.words.search.segment import Document


class Changes(NamedTuple):
    """New and changed documents, the ids to remove, and how many of the first replace one."""

    documents: dict[str, Document]
    removed: set[str]
    replaced_count: int

    @classmethod
    def compute(
        cls,
        collection: Collection,
        documents: Mapping[str, Document],
        removed: set[str],
        numbered_ids: Ids[str],
    ) -> Changes:
        """Compare `documents` with `collection` less `removed`."""
        changed, replaced_count = {}, 0
        for id_, document in documents.items():
            if (old := collection.find_document(id_)) is not None:
                if id_ not in removed:
                    if _is_unchanged(old, document):
                        continue
                    _check_replaceable(id_, old, document, id_ in numbered_ids)
                replaced_count += 1
                document = document._replace(origin=document.origin or old.origin)
            changed[id_] = document
        return cls(changed, removed - changed.keys(), replaced_count)

    def __str__(self) -> str:
        added = f"{len(self.documents) - self.replaced_count:,} added"
        return f"{added}, {self.replaced_count:,} replaced, {len(self.removed):,} removed"


def _is_unchanged(old: Document, new: Document) -> bool:
    has_same_vector = new.vector is None or np.array_equal(old.vector, new.vector)  # type: ignore[arg-type]
    return old.text == new.text and new.origin in ("", old.origin) and has_same_vector


def _check_replaceable(id_: str, old: Document, new: Document, is_numbered: bool) -> None:
    """Reject a replacement where equal ids may be a coincidence."""
    is_other_directory = old.origin and new.origin not in ("", old.origin)
    if old.text != new.text and (is_numbered or is_other_directory):
        message = f"the index already has {quote_value(id_)}, which may be another document"
        raise InputError(f"{message}; give each its own id, or `remove` to replace that one")
