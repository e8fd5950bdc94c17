"""The identity codec, for a block that no model makes smaller."""

from syntagma.compression.interface import CodecSettings, ProgressCallback


def encode(block: bytes, settings: CodecSettings, progress_callback: ProgressCallback) -> bytes:
    progress_callback(len(block))
    return block


def decode(payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
    progress_callback(length)
    return payload
