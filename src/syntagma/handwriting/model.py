"""`Recogniser`: a distance-weighted k-nearest-neighbour classifier over skeletons."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.errors import InputError, add_error_context, format_count, format_values
from syntagma.core.io.files import FilePath
from syntagma.core.metrics import compute_accuracy
from syntagma.core.model_state import ModelState
from syntagma.core.parallel import map_items
from syntagma.core.results import Metrics, ResultTable, check_test_set_size
from syntagma.core.symbols import UNKNOWN_CODE
from syntagma.core.validation import TopOption, check_range, check_unused
from syntagma.handwriting.algorithms.feature_trees import RicoMatcher, Weights
from syntagma.handwriting.algorithms.matching import (
    Matcher,
    PointMatcher,
    TreeMatcher,
)
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.handwriting.algorithms.voting import Match, calibrate_reject_distance, select_by_vote
from syntagma.handwriting.dataset import Examples, Method, get_point_selector, resolve_labels
from syntagma.handwriting.io import readers
from syntagma.handwriting.io.readers import ImageInput, Images, as_images, is_image_name
from syntagma.handwriting.page_report import build_transcription_report
from syntagma.handwriting.pages import WordFinder
from syntagma.handwriting.report import build_page
from syntagma.handwriting.transcription import (
    TranscribedPage,
    search_pages,
    tabulate_words,
    write_page_xml,
)
from syntagma.model import Model, ModelContents
from syntagma.report import Page

Reject = Annotated[
    float | bool, "Answer `unknown` past this distance, or past one calibrated on the examples."
]
PagesFlag = Annotated[bool, "Find the lines and words of whole pages."]
PagesOption = Annotated[
    Sequence[os.PathLike[str]] | None,
    "A page, a file of pages or a directory of them, in place of the examples.",
]

_MAX_CALIBRATION_EXAMPLES = 300


@dataclass(frozen=True, eq=False, repr=False)
class Recogniser(Model):
    """A nearest-neighbour classifier of handwritten images.

    Parameters
    ----------
    examples : Examples
        The skeleton, label and name of each training image.
    weights : Weights
        The edit cost weights of Rico's methods.
    table : ndarray, optional
        The pairwise distances of the examples, for the method "rico-aesa".
    has_fine_labels : bool, default=True
        Whether feature trees have 12 lengths and 16 directions. Format version 1 has 5 and 8.
    """

    examples: Examples
    weights: Weights
    table: Float64Array | None = None
    has_fine_labels: bool = True

    stored_kind = "handwriting"
    format_version = 2
    read = staticmethod(readers.read)

    @property
    def method(self) -> Method:
        return self.examples.method

    @cached_property
    def _matcher(self) -> Matcher:
        return self._build_matcher(self.examples.skeletons, self.table)

    def _build_matcher(
        self, skeletons: list[Skeleton], table: Float64Array | None = None
    ) -> Matcher:
        if self.method.startswith("rico"):
            return RicoMatcher(skeletons, self.weights, table, fine=self.has_fine_labels)
        return (PointMatcher if self.method == "points" else TreeMatcher)(skeletons)

    def _match_queries(self, queries: Sequence[Skeleton]) -> list[Match]:
        matcher, codes = self._matcher, self.examples.labels.codes
        return map_items(
            "Matching",
            lambda query: select_by_vote(matcher.find_nearest(query, matcher.voter_count), codes),
            queries,
        )

    def match_leave_one_out(self, max_count: int | None = None) -> dict[int, Match]:
        """Match each example, or `max_count` evenly spaced ones, among the other examples."""
        matcher, skeletons = self._matcher, self.examples.skeletons

        def match_example(index: int) -> Match:
            indices, distances = matcher.find_nearest(skeletons[index], matcher.voter_count + 1)
            others = np.flatnonzero(indices != index)[: matcher.voter_count]
            return select_by_vote((indices[others], distances[others]), self.examples.labels.codes)

        example_count = len(skeletons)
        step = math.ceil(example_count / (max_count or example_count))
        selected = range(0, example_count, step) if example_count > 1 else range(0)
        matches = map_items("Leaving one out", match_example, selected)
        return dict(zip(selected, matches, strict=True))

    @cached_property
    def reject_distance(self) -> float:
        """The threshold of `reject=True`: the 90th percentile of correct leave-one-out distances.

        If fewer than half of the matches are correct, as with one example per class, it is 85% of
        the median distance.
        """
        matches = self.match_leave_one_out(_MAX_CALIBRATION_EXAMPLES)
        return calibrate_reject_distance(matches, self.examples.labels.codes)

    def _decode_matches(self, matches: Iterable[Match], reject: float | bool) -> list[Any]:
        """Return each match's label, or `None` if it is rejected."""
        threshold: float = reject
        if isinstance(reject, bool):
            threshold = self.reject_distance if reject else math.inf
        check_range("reject", float(reject), 0)
        labels = self.examples.labels
        codes = [
            labels.codes[index] if distance <= threshold else UNKNOWN_CODE
            for index, distance in matches
        ]
        return labels.vocabulary.decode(np.array(codes, np.int32))

    def predict(
        self, images: ImageInput, *, reject: Reject = False, pages: PagesFlag = False
    ) -> list[Any]:
        """Predict the label of each image.

        Parameters
        ----------
        images : Images, path, array, Pillow image, or iterable of these
            The images to classify.
        reject : bool or float, default=False
            Predict "unknown" beyond this distance or, if True, beyond `reject_distance`.
        pages : bool, default=False
            Treat each image as a page or a line, and find its words.

        Returns
        -------
        list
            One label per image or, with `pages`, per word in reading order.
        """
        return self.predict_rows(images, reject=reject, pages=pages)["label"]

    def predict_rows(
        self,
        images: ImageInput,
        *,
        reject: Reject = False,
        pages: PagesFlag = False,
        page_xml: Annotated[
            os.PathLike[str] | None, "Write each page's PAGE XML into this directory."
        ] = None,
        force: Annotated[bool, "Replace existing PAGE XML files."] = False,
    ) -> ResultTable:
        """Predict labels as `predict` does, with the details of each match.

        Parameters
        ----------
        images : Images, path, array, Pillow image, or iterable of these
            The images to classify.
        reject : bool or float, default=False
            As in `predict`.
        pages : bool, default=False
            Treat each image as a page or a line, and give a row per word.
        page_xml : str or path-like, optional
            With `pages`, a directory in which to write a PAGE XML file per page.
        force : bool, default=False
            Replace existing files in `page_xml`.

        Returns
        -------
        dict of list
            The columns ``label``, ``id``, ``distance`` and ``nearest``. With `pages`, also
            ``page``, ``line`` and ``box``, which is [left, top, right, bottom] in pixels.
        """
        image_set = as_images(images)
        if page_xml is None:
            check_unused("predictions without `page_xml`", force=force or None)
        if pages:
            transcribed = self._transcribe_pages(image_set, reject)
            return tabulate_words(
                transcribed
                if page_xml is None
                else write_page_xml(transcribed, page_xml, force=force)
            )
        check_unused("single words; pass `pages=True`", page_xml=page_xml)
        labels, distances, names = self._classify(self.examples.extract_queries(image_set), reject)
        return ResultTable(label=labels, id=image_set.ids, distance=distances, nearest=names)

    def _classify(
        self, queries: Sequence[Skeleton], reject: float | bool
    ) -> tuple[list[Any], list[float], list[str | int]]:
        """Return each query's label, its distance, and the name of its matched example."""
        matches, unknown = self._match_queries(queries), "unknown"
        while unknown in self.examples.labels.vocabulary:
            unknown += "?"
        return (
            [
                unknown if label is None else label
                for label in self._decode_matches(matches, reject)
            ],
            [round(distance, 4) for _, distance in matches],
            [self.examples.get_name(index) for index, _ in matches],
        )

    def _transcribe_pages(
        self, images: Images, reject: float | bool = False
    ) -> Iterator[TranscribedPage]:
        finder = WordFinder(
            self._matcher, get_point_selector(self.method), self.examples.is_cursive
        )
        for scan in images.iterate_scans():
            with add_error_context(file=str(scan.id)):
                words = finder.find_words(scan.grey)
            yield TranscribedPage(
                scan, words, *self._classify([word.skeleton for word in words], reject)
            )

    def evaluate(
        self,
        images: ImageInput | None = None,
        labels: Iterable[object] | None = None,
        *,
        reject: Reject = False,
    ) -> Metrics:
        """Measure the accuracy on labelled images, or by leave-one-out cross-validation.

        Parameters
        ----------
        images : Images, path, array, Pillow image, or iterable of these, optional
            The test images. By default, each example is classified by the others.
        labels : iterable, optional
            One label per image. By default, files have those of their directories or table.
        reject : bool or float, default=False
            As in `predict`. A rejection is correct if the model lacks the image's label.

        Returns
        -------
        dict
            The accuracy from 0 to 1, the fraction rejected if `reject` is given, and the number of
            images.
        """
        known_labels = self.examples.labels
        if images is None:
            if len(known_labels.vocabulary) == len(known_labels):
                raise InputError("each class has one example, so give other images to evaluate on")
            true_labels, matches = known_labels, list(self.match_leave_one_out().values())
        else:
            image_set = as_images(images)
            check_test_set_size(len(image_set), "images")
            true_labels = resolve_labels(image_set, labels, self.examples)
            if not any(label in known_labels.vocabulary for label in true_labels.vocabulary):
                message = (
                    f"the model knows none of the labels {format_values(true_labels.vocabulary, 3)}"
                )
                raise InputError(f"{message}; it has {format_values(known_labels.vocabulary, 3)}")
            matches = self._match_queries(self.examples.extract_queries(image_set))
        predictions = self._decode_matches(matches, reject)
        expected = true_labels.encode_with(known_labels.vocabulary)
        codes = np.where(
            [prediction is None for prediction in predictions],
            UNKNOWN_CODE,
            known_labels.vocabulary.encode(predictions),
        )
        rejected = {} if reject is False else {"rejected": float(np.mean(codes == UNKNOWN_CODE))}
        return {
            "accuracy": compute_accuracy(expected, codes),
            **rejected,
            "images": len(true_labels),
        }

    def nearest(self, image: ImageInput, *, top: TopOption = 10) -> list[tuple[str | int, float]]:
        """Find the examples nearest to one image, other than that image itself.

        Parameters
        ----------
        image : path, array or Pillow image
            The query.
        top : int, default=10
            The maximum number of results.

        Returns
        -------
        list of tuple
            The name and distance of each example, nearest first. The name of an array is its
            position, counted from 1.
        """
        if len(image_set := as_images(image)) != 1:
            raise InputError(f"`nearest()` takes one image, not {len(image_set):,}")
        rows = self.nearest_rows(image_set, top=top)
        return list(zip(rows["name"], rows["distance"], strict=True))

    def nearest_rows(
        self,
        query: ImageInput | None,
        *,
        top: TopOption = 10,
        queries: Annotated[os.PathLike[str] | None, "A directory or table of queries."] = None,
        pages: PagesOption = None,
    ) -> ResultTable:
        """Find the examples, or the words on `pages`, that are nearest to each query.

        Parameters
        ----------
        query : path, array or Pillow image, or None
            An image of one word.
        top : int, default=10
            The maximum number of results for a query.
        queries : str or path-like, optional
            A directory or table of images, in place of `query`.
        pages : path, array, Pillow image, or iterable of these, optional
            Unlabelled pages to search, in place of the examples.

        Returns
        -------
        dict of list
            The columns ``name``, ``distance`` and ``label``, nearest first, and ``query`` if there
            are several. With `pages`, also ``page``, ``line`` and ``box``.
        """
        check_range("top", top, 1)
        if (query is None) == (queries is None):
            raise InputError("give either an image as QUERY, or a directory as `queries`")
        image_set, matcher = as_images(queries or query), self._matcher
        has_ids = queries is not None or len(image_set) > 1
        skeletons, labels = self.examples.extract_queries(image_set), self.examples.labels.tolist()
        if pages is not None:
            transcribed = self._transcribe_pages(as_images(pages))
            ids = image_set.ids if has_ids else None
            return search_pages(transcribed, skeletons, ids, self._build_matcher, top)
        results = map_items(
            "Matching", lambda skeleton: matcher.find_nearest(skeleton, top + 1), skeletons
        )
        rows = []
        for id, entry, skeleton, neighbours in zip(
            image_set.ids, image_set.entries, skeletons, results, strict=True
        ):
            others = (
                (id, self.examples.get_name(index), round(float(distance), 4), labels[index])
                for index, distance in zip(*neighbours, strict=True)
                if not self.examples.is_same_image(index, entry, skeleton)
            )
            rows += list(others)[:top]
        query_ids, names, distances, classes = zip(*rows, strict=True) if rows else [()] * 4
        return ResultTable(
            query=query_ids if has_ids else None, name=names, distance=distances, label=classes
        )

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model file.

        Parameters
        ----------
        path : str or path-like
            The output file. An image extension is rejected, since the file may be an input that a
            table named.
        force : bool, default=False
            Replace an existing file even if it is not a model file.
        """
        if is_image_name(name := os.fspath(path)):
            raise InputError("is the name of an image; end a model's in .syn", file=name)
        super().save(path, force=force)

    def store(self) -> ModelContents:
        settings, arrays = self.examples.store()
        settings["fine_labels"] = self.has_fine_labels
        arrays["weights"] = np.array(self.weights, np.float64)
        return settings, arrays if self.table is None else arrays | {"distances": self.table}

    @classmethod
    def restore(cls, stored: ModelState) -> Recogniser:
        examples, table = Examples.restore(stored), None
        weights = stored.get_array("weights", np.float64, (len(Weights()),), minimum=0, below=1e3)
        if examples.method == "rico-aesa":
            table = stored.get_array(
                "distances", np.float64, (len(examples.labels),) * 2, minimum=0
            )
        has_fine_labels = stored.version > 1 and stored.get_setting("fine_labels", bool)
        return cls(examples, Weights(*weights.tolist()), table, has_fine_labels)

    def summary(self) -> str:
        """Describe the model in one line.

        Returns
        -------
        str
            The numbers of examples and labels.
        """
        labels = self.examples.labels
        label_count = format_count(len(labels.vocabulary), "label")
        source = ", from the names of the files" * self.examples.is_labelled_by_filename
        example_count = format_count(len(labels), "example")
        return f"handwriting recogniser with {example_count} and {label_count}{source}"

    def describe(self, *, pages: PagesOption = None) -> Page:
        """Build the report of the model, or of the words that it finds on `pages`.

        Parameters
        ----------
        pages : path, array, Pillow image, or iterable of these, optional
            Pages on which to draw each word's box and label.

        Returns
        -------
        Page
            The report, whose ``show`` method writes it as HTML.
        """
        if pages is not None:
            return build_transcription_report(self._transcribe_pages(as_images(pages)))
        return build_page(self.examples, self.weights, self.match_leave_one_out)
