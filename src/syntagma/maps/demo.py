"""Demo: a map of scikit-learn's wine data set."""

from syntagma.maps.learning import learn
from syntagma.maps.model import Map


def learn_demo() -> tuple[str, Map]:
    from sklearn.datasets import load_wine

    wines = load_wine(as_frame=True)
    cultivars = [f"cultivar {number + 1}" for number in wines.target]
    description = (
        "A map of 178 Italian wines, by 13 chemical measurements (UCI, from scikit-learn).\n"
        "The three cultivars take no part in the training; they only label the cells."
    )
    return description, learn(wines.data, cultivars, size=(10, 12), grid="hexagonal")
