"""Instance-based learning: storing the examples, and precomputing what Rico's methods need."""

from collections.abc import Iterable
from typing import Annotated

from syntagma.core.errors import InputError
from syntagma.core.io.provenance import trace_learner
from syntagma.core.rng import UnusedSeedOption
from syntagma.core.validation import check_choice, check_instance
from syntagma.handwriting.algorithms.feature_trees import (
    Weights,
    compute_distance_matrix,
    fit_weights,
)
from syntagma.handwriting.dataset import Examples, Method, resolve_labels
from syntagma.handwriting.io.readers import ImageInput, as_images
from syntagma.handwriting.model import Recogniser


@trace_learner
def learn(
    images: ImageInput,
    labels: Iterable[object] | None = None,
    *,
    method: Annotated[Method | None, "How images are compared.  [default: points]"] = None,
    update: Annotated[Recogniser | None, "A model to add the examples to."] = None,
    seed: UnusedSeedOption = 0,
) -> Recogniser:
    """Build a recogniser from labelled images.

    Parameters
    ----------
    images : Images, path, array, Pillow image, or iterable of these
        The training images, each of one word or symbol.
    labels : iterable, optional
        One label per image. By default, files have those of their directories or table.
    method : {"points", "descriptors", "rico", "rico-adaptive", "rico-aesa"}, optional
        How images are compared. The default is the method of `update`, or else "points".
    update : Recogniser, optional
        A model whose examples are included. An image that it has takes its new label.
    seed : int, default=0
        Unused, since learning is deterministic.

    Returns
    -------
    Recogniser
        The new model.
    """
    check_instance("update", update, Recogniser, "a handwriting model")
    previous = update.examples if update else None
    method = method or (previous.method if previous else "points")
    check_choice("method", method, Method)
    if previous and method != previous.method:
        raise InputError(f"the model to update has the method {previous.method}, not {method}")
    if not len(image_set := as_images(images)):
        raise InputError("there are no images to learn from")
    is_labelled_by_filename = labels is None and image_set.folder is not None
    examples = Examples.from_images(
        image_set,
        resolve_labels(image_set, labels, previous),
        method,
        is_labelled_by_filename=is_labelled_by_filename,
        checks_layout=previous is None or previous.checks_layout,
    )
    examples = previous + examples if previous else examples
    weights, table = Weights(), None
    if method == "rico-adaptive":
        weights = fit_weights(examples.skeletons, examples.labels.codes)
    if method == "rico-aesa":
        table = compute_distance_matrix(examples.skeletons, weights)
    return Recogniser(examples, weights, table)
