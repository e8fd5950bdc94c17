import math
import unicodedata

import numpy as np
import pytest

from syntagma import recurrent

TEXT = "the café is open\nthe door is shut\n" * 200


@pytest.mark.parametrize("mix", [False, True])
def test_text_network_learns_characters(mix):
    network = recurrent.learn(TEXT, kind="text", mix=mix, units=32, rate=0.02)
    metrics = network.evaluate(TEXT[:340])
    assert metrics["bits_per_symbol"] < 0.1
    total = -network.score(TEXT[:340]).sum() / math.log(2)
    assert total == pytest.approx(340 * metrics["bits_per_symbol"])
    assert network.evaluate(unicodedata.normalize("NFD", TEXT[:340])) == metrics
    assert network.predict(["the caf", "", "the door is shut"]) == ["é", "t", "\n"]
    assert sum(line in TEXT.split("\n") for line in network.sample(count=20)) >= 15
    # Every known character, and one that stands for all others.
    log_probabilities = [network.score("the " + each)[0] for each in [*network.symbols, "§"]]
    assert np.exp(log_probabilities).sum() == pytest.approx(
        np.exp(network.score("the ")[0]), rel=0.01
    )
