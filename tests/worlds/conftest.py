import pytest

from syntagma import worlds


@pytest.fixture(scope="module")
def bilingual():
    return worlds.learn(worlds.example("bilingual"))
