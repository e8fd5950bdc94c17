"""A block of lines, each compressed on its own by a record compressor that the archive lacks.

The payload is the model's fingerprint, 1 if lines end in CRLF or else 0, and then each line's
payload after its length in LEB128.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

from syntagma.compression.container import DamagedBlockError
from syntagma.compression.interface import CodecSettings, ProgressCallback
from syntagma.core.errors import InputError

FINGERPRINT_BYTES = 4

_LINE_ENDS = (b"\n", b"\r\n")
_MAX_LENGTH_BITS = 28


@runtime_checkable
class RecordModel(Protocol):
    @property
    def fingerprint(self) -> bytes: ...

    def compress(self, record: bytes) -> bytes: ...

    def decompress(self, payload: bytes) -> bytes: ...


class RecordCodec(NamedTuple):
    model: RecordModel | None = None

    def encode(
        self, block: bytes, settings: CodecSettings, progress_callback: ProgressCallback
    ) -> bytes:
        model = self._get_model()
        has_crlf = block.count(b"\r\n") == block.count(b"\n")
        output = bytearray([*model.fingerprint, has_crlf])
        for payload in map(model.compress, block.split(_LINE_ENDS[has_crlf])):
            size = len(payload)
            while size >= 128:
                output.append(128 | size & 127)
                size >>= 7
            output.append(size)
            output += payload
        progress_callback(len(block))
        return bytes(output)

    def decode(self, payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
        model = self._get_model()
        if len(payload) <= FINGERPRINT_BYTES or payload[FINGERPRINT_BYTES] > 1:
            raise DamagedBlockError
        if not payload.startswith(model.fingerprint):
            raise InputError("`model` is not the model that compressed this archive")
        lines, byte_count = [], 0
        for line in map(model.decompress, _split_payloads(payload, FINGERPRINT_BYTES + 1)):
            lines.append(line)
            byte_count += len(line)
            if byte_count > length:
                raise DamagedBlockError
        progress_callback(length)
        return _LINE_ENDS[payload[FINGERPRINT_BYTES]].join(lines)

    def _get_model(self) -> RecordModel:
        if self.model is None:
            raise InputError("the archive was written with a record compressor, so pass `model`")
        return self.model


def _split_payloads(data: bytes, position: int) -> Iterator[bytes]:
    size = shift = 0
    while position < len(data) and shift < _MAX_LENGTH_BITS:
        size |= (data[position] & 127) << shift
        position, shift = position + 1, shift + 7
        if data[position - 1] < 128:
            yield data[position : position + size]
            position, size, shift = position + size, 0, 0
