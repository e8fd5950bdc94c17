import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.compression import blocks
from tests.compression.samples import SAMPLE_MAKERS


@pytest.mark.parametrize("name", SAMPLE_MAKERS)
def test_detect_format_handles_bom_crlf_and_partial_files(name):
    data = SAMPLE_MAKERS[name]()
    assert blocks.detect_format(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")) == name
    assert blocks.detect_format(data[len(data) // 2 :]) == name


@given(st.text("a\n>", max_size=60), st.integers(1, 20))
def test_split_blocks_preserves_the_input(text, size):
    parts = [part.block for part in blocks.split_blocks(io.BytesIO(text.encode()).read, size)]
    assert b"".join(parts) == text.encode()
    assert all(0 < len(part) <= size for part in parts)
