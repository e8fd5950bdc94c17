"""`syntagma demo handwriting`: the small digits that come with scikit-learn."""

from syntagma.handwriting.learning import learn
from syntagma.handwriting.model import Recogniser

_EXAMPLE_COUNT = 500


def learn_demo() -> tuple[str, Recogniser]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    model = learn(digits.images[:_EXAMPLE_COUNT], digits.target[:_EXAMPLE_COUNT])
    metrics = model.evaluate(digits.images[_EXAMPLE_COUNT:], digits.target[_EXAMPLE_COUNT:])
    description = (
        f"Stored {_EXAMPLE_COUNT} of scikit-learn's handwritten digits, each 8 by 8 pixels.\n"
        f"The accuracy is {metrics['accuracy']:.1%} on {metrics['images']:,} others."
    )
    return description, model
