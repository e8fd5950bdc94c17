"""The training examples that a model stores: a skeleton, a label and a name for each image."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from syntagma.core.arrays import BoolArray, UInt8Array
from syntagma.core.errors import InputError
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.ragged import compute_lengths, compute_offsets, compute_row_ids
from syntagma.core.symbols import Categorical
from syntagma.handwriting.algorithms.binarisation import binarise_image
from syntagma.handwriting.algorithms.feature_trees import build_forest
from syntagma.handwriting.algorithms.registration import MAX_POINTS
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.handwriting.io.greyscale import convert_to_image, load_greyscale
from syntagma.handwriting.io.readers import Entry, ImageInput, Images, as_images
from syntagma.model import ModelContents
from syntagma.trees.forest import Forest

Method = Literal["points", "descriptors", "rico", "rico-adaptive", "rico-aesa"]

_MAX_THUMBNAILS, _THUMBNAIL_SIZE = 4, (480, 240)
# Beyond these, an image is a line of text. A query may also be as long as a phrase example.
_MAX_EXAMPLE_ELONGATION, _MAX_QUERY_ELONGATION = 20.0, 12.0
_MIN_WORD_ELONGATION = 1.4


class Thumbnail(NamedTuple):
    """A reduced greyscale copy of an image and its binarisation, for the report."""

    grey: UInt8Array
    ink: BoolArray

    @classmethod
    def from_entry(cls, entry: Entry, *, checks_layout: bool) -> Thumbnail:
        image = convert_to_image(grey := load_greyscale(entry.image))
        image.thumbnail(_THUMBNAIL_SIZE)
        return cls(np.asarray(image), binarise_image(grey, checks_layout=checks_layout))

    @classmethod
    def restore(cls, stored: ModelState, index: int) -> Thumbnail:
        grey = stored.get_array(f"grey_{index}", np.uint8, (None, None))
        ink = stored.get_array(f"ink_{index}", np.bool_, (None, None))
        check_integrity(grey.size > 0 and ink.any(), "a picture is empty")
        return cls(grey, ink)


@dataclass(frozen=True, eq=False)
class Examples:
    """Training examples. An array's name is empty; `thumbnails` is keyed by example index.

    `checks_layout` is false for format version 1, whose answers treat a box or a line as a word.
    """

    method: Method
    skeletons: list[Skeleton]
    labels: Categorical
    names: list[str]
    thumbnails: dict[int, Thumbnail]
    is_labelled_by_filename: bool
    checks_layout: bool

    @classmethod
    def from_images(
        cls,
        images: Images,
        labels: Categorical,
        method: Method,
        *,
        is_labelled_by_filename: bool,
        checks_layout: bool,
    ) -> Examples:
        max_elongation = _MAX_EXAMPLE_ELONGATION if checks_layout else None
        skeletons = images.extract_skeletons(get_point_selector(method), max_elongation)
        first_of_each_class = np.unique(labels.codes, return_index=True)[1]
        thumbnail_indices = sorted(
            first_of_each_class[:: math.ceil(len(first_of_each_class) / _MAX_THUMBNAILS)].tolist()
        )
        thumbnails = {
            index: Thumbnail.from_entry(images.entries[index], checks_layout=checks_layout)
            for index in thumbnail_indices
        }
        names = [entry.name or "" for entry in images.entries]
        return cls(
            method, skeletons, labels, names, thumbnails, is_labelled_by_filename, checks_layout
        )

    @cached_property
    def is_cursive(self) -> bool:
        """Whether the examples are words rather than single symbols."""
        elongations = [skeleton.elongation for skeleton in self.skeletons]
        return bool(np.median(elongations) >= _MIN_WORD_ELONGATION)

    @cached_property
    def _max_query_elongation(self) -> float:
        limit = _MAX_QUERY_ELONGATION
        phrases = (skeleton for skeleton in self.skeletons if skeleton.is_text_line(limit / 1.25))
        return max((1.25 * skeleton.elongation for skeleton in phrases), default=limit)

    def extract_queries(self, images: Images) -> list[Skeleton]:
        """Preprocess `images` as the examples were."""
        max_elongation = self._max_query_elongation if self.checks_layout else None
        return images.extract_skeletons(get_point_selector(self.method), max_elongation)

    def __add__(self, other: Examples) -> Examples:
        """Concatenate. An image that occurs in both takes its label from `other`."""
        replaced = {
            _compute_identity(*pair) for pair in zip(other.names, other.skeletons, strict=True)
        }
        pairs = zip(self.names, self.skeletons, strict=True)
        retained = [
            old for old, pair in enumerate(pairs) if _compute_identity(*pair) not in replaced
        ]
        labels = self.labels.vocabulary.decode(self.labels.codes[retained]) + other.labels.tolist()
        thumbnails = {
            new: self.thumbnails[old] for new, old in enumerate(retained) if old in self.thumbnails
        }
        thumbnails |= {
            len(retained) + index: thumbnail for index, thumbnail in other.thumbnails.items()
        }
        return replace(
            self,
            skeletons=[self.skeletons[index] for index in retained] + other.skeletons,
            labels=Categorical.from_values(labels),
            names=[self.names[index] for index in retained] + other.names,
            thumbnails=dict(sorted(thumbnails.items())[:_MAX_THUMBNAILS]),
            is_labelled_by_filename=self.is_labelled_by_filename and other.is_labelled_by_filename,
        )

    def get_name(self, index: int) -> str | int:
        """Return the example's name or, for an array, its position counted from 1."""
        return self.names[index] or int(index) + 1

    def is_same_image(self, index: int, entry: Entry, skeleton: Skeleton) -> bool:
        identity = _compute_identity(self.names[index], self.skeletons[index])
        return identity == _compute_identity(entry.name or "", skeleton)

    def store(self) -> ModelContents:
        points, parents = map(np.concatenate, zip(*self.skeletons, strict=True))
        settings = {
            "method": self.method,
            "labels": list(self.labels.vocabulary),
            "names": self.names,
            "by_file": self.is_labelled_by_filename,
            "checks_layout": self.checks_layout,
        }
        return settings, {
            "points": points.astype(np.int16),
            "parents": parents.astype(np.int16),
            "sizes": compute_lengths([skeleton.parents for skeleton in self.skeletons]),
            "labels": self.labels.codes,
            **{f"grey_{index}": thumbnail.grey for index, thumbnail in self.thumbnails.items()},
            **{f"ink_{index}": thumbnail.ink for index, thumbnail in self.thumbnails.items()},
        }

    @classmethod
    def restore(cls, stored: ModelState) -> Examples:
        method: Any = stored.get_setting("method", str)
        check_integrity(method in get_args(Method), "its method is unknown")
        names = stored.get_setting("names", list)
        check_integrity(set(map(type, names)) == {str}, "its names are malformed")
        sizes = stored.get_array("sizes", np.int64, (len(names),), minimum=1, below=MAX_POINTS + 1)
        offsets = compute_offsets(sizes)
        points = stored.get_array("points", np.int16, (offsets[-1], 2)).astype(np.float32)
        parents = stored.get_array("parents", np.int16, (offsets[-1],), minimum=-1).astype(np.int32)
        local_indices = np.arange(len(parents)) - offsets[compute_row_ids(offsets)]
        check_integrity((parents < local_indices).all(), "a point comes before its parent")
        skeletons = [
            Skeleton(points[start:end], parents[start:end])
            for start, end in pairwise(offsets.tolist())
        ]
        thumbnail_indices = [
            index for index in range(len(names)) if f"ink_{index}" in stored.arrays
        ]
        thumbnails = {index: Thumbnail.restore(stored, index) for index in thumbnail_indices}
        labels = Categorical.restore(stored, "labels", len(names))
        checks_layout = stored.version > 1 and stored.get_setting("checks_layout", bool)
        return cls(
            method,
            skeletons,
            labels,
            names,
            thumbnails,
            stored.get_setting("by_file", bool),
            checks_layout,
        )


def get_point_selector(method: Method) -> Callable[[Skeleton], Skeleton]:
    return (
        Skeleton.select_dominant_points if method.startswith("rico") else Skeleton.resample_evenly
    )


def feature_trees(images: ImageInput, *, fine: bool = False) -> Forest:
    """Extract Rico's feature tree of each image, for use with `syntagma.trees`.

    Parameters
    ----------
    images : Images, path, array, Pillow image, or iterable of these
        The images, each of one word or symbol.
    fine : bool, default=False
        Use 12 lengths and 16 directions, as Rico's methods of `learn` do, in place of 5 and 8.
        Tree grammars need more examples for these labels.

    Returns
    -------
    Forest
        One tree per image. A node is a stroke segment labelled ``length;direction``.
    """
    return build_forest(
        as_images(images).extract_skeletons(get_point_selector("rico"), _MAX_EXAMPLE_ELONGATION),
        fine=fine,
    )


def resolve_labels(
    images: Images, labels: Iterable[object] | None, previous: Examples | None
) -> Categorical:
    """Return `labels`, or else derive them from the images' table, directories or file names.

    In a single directory each image is its own class, unless `previous` already has classes.
    """
    if labels is not None:
        return Categorical.from_labels(labels, len(images), "image")
    if images.unread_table:
        hint = "give it instead of its directory or, if not, give the images themselves"
        raise InputError(f"may hold the labels; {hint}", file=images.unread_table)
    if images.folder is not None and (previous is None or previous.is_labelled_by_filename):
        return Categorical.from_values(PurePath(str(entry.name)).stem for entry in images.entries)
    if images.folder is not None and previous and images.folder in previous.labels.vocabulary:
        return Categorical.from_values([images.folder] * len(images))
    for entry in images.entries:
        if entry.id is None:
            raise InputError("arrays need labels, as the second argument")
        if entry.label is None:
            hint = "give the parent of one directory per class, or choose a table's `label` column"
            raise InputError(f"has no label; {hint}", file=entry.id)
    return Categorical.from_values(entry.label for entry in images.entries)


def _compute_identity(name: str, skeleton: Skeleton) -> tuple[str, bytes]:
    return PurePath(name).name, skeleton.points.tobytes()
