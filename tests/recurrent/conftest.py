import pytest

from syntagma import recurrent
from tests.recurrent import languages


@pytest.fixture(scope="session")
def parity():
    return recurrent.learn(languages.make_stream("parity"))
