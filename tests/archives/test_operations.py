import pytest

import syntagma
from syntagma import InputError, compress, decompress


def test_compress_accepts_buffers_and_rejects_str():
    assert decompress(bytearray(compress(memoryview(b"abcdef")[::2]))) == b"ace"
    with pytest.raises(InputError, match="takes bytes, not str; see `compress_file"):
        compress("notes.txt")


def test_compress_file_round_trips_a_gzip_file_unopened(write):
    source = write("a.gz", b"\x1f\x8b is not opened")
    archive = syntagma.compress_file(source).output
    assert syntagma.check_archive(archive).original_bytes == source.stat().st_size
    syntagma.decompress_file(archive, source.with_name("b"))
    assert source.with_name("b").read_bytes() == source.read_bytes()
