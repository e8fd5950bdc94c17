import io

import pytest

import syntagma
from syntagma.compression import container
from tests.compression import naive, samples


@pytest.mark.parametrize("method", ["kgram", "ppm"])
@pytest.mark.parametrize("k", [1, 2, 3, 8])
def test_payload_length_matches_the_reference_model(method, k):
    data = samples.make_plain()
    (block,) = container.unpack_archive(
        io.BytesIO(syntagma.compress(data, method=method, k=k)).read
    )
    assert len(block.payload) == pytest.approx(
        naive.compute_ppm_bits(data, k, method == "ppm") / 8, abs=2
    )
