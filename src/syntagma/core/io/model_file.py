"""The `.syn` format: a zip of `model.json` and `.npy` arrays. Loading never executes code."""

import io
import json
import mmap
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.io import files, output
from syntagma.core.model_state import MAPPED_PREFIX, CorruptModelError, ModelState, check_integrity

ZIP_MAGIC = b"PK\x03\x04"
MAX_UNCOMPRESSED_BYTES = 8 * 2**30

_HEADER_NAME = "model.json"
_NAME_OFFSET = 30  # Of the first member's name in a zip file.
_FIXED_TIMESTAMP = (1980, 1, 1, 0, 0, 0)
_UNIX_SYSTEM = 3
# Deflating a large array takes longer than learning it, and learned weights barely compress.
_MAX_DEFLATED_BYTES = 1 << 20
# JSON deflates to a quarter of its size, so it has a higher limit.
_HEADER_LIMIT_FACTOR = 4
_READ_BLOCK_BYTES = 1 << 18
# The end of a member's local header: the lengths of its name and of its extra field.
_LOCAL_HEADER = struct.Struct("<26xHH")
# An extra field that pads a member to a cache line, with the id that Android's zipalign uses.
_PADDING_FIELD, _PADDING_ID, _ALIGNMENT = struct.Struct("<HH"), 0xD935, 64
_ZIP64_FIELD_BYTES = 20


def is_model_header(header: bytes) -> bool:
    """Return whether a file that starts with `header` is a model file, even a truncated one."""
    return header.startswith(ZIP_MAGIC) and header.startswith(_HEADER_NAME.encode(), _NAME_OFFSET)


def check_model_output(path: files.FilePath, *, force: bool) -> None:
    if not force:
        output.check_replaceable(path, is_model_header, "exists and is not a model file")


def write_model_file(path: files.FilePath, state: ModelState) -> None:
    """Write a model file atomically. Equal contents give identical bytes."""
    array_bytes = sum(array.nbytes for array in state.arrays.values())
    if array_bytes > MAX_UNCOMPRESSED_BYTES * 0.99:  # The remainder is for the headers.
        raise InputError("the model exceeds the limit of 8 GiB", file=str(path))
    with files.open_output(path) as stream:
        if not output.is_stream(path):
            _write_zip(stream, state)
        else:
            # zipfile uses a different layout for a stream that cannot seek.
            stream.write(serialise_model_file(state))


def serialise_model_file(state: ModelState) -> bytes:
    buffer = io.BytesIO()
    _write_zip(buffer, state)
    return buffer.getvalue()


def _write_zip(stream: BinaryIO, state: ModelState) -> None:
    header = {"kind": state.kind, "format_version": state.version, "settings": state.settings}
    header_json = json.dumps(header, sort_keys=True, allow_nan=False).encode()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(_create_zip_info(_HEADER_NAME, len(header_json)), header_json)
        for name, array in sorted(state.arrays.items()):
            info = _create_zip_info(f"{name}.npy", array.nbytes)
            is_mapped = _is_mapped(info)
            if is_mapped:
                _align_member(info, stream.tell())
            with archive.open(info, "w", force_zip64=is_mapped) as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)


def _is_mapped(member: zipfile.ZipInfo) -> bool:
    return member.filename.startswith(MAPPED_PREFIX) and member.compress_type == zipfile.ZIP_STORED


def _align_member(info: zipfile.ZipInfo, header_offset: int) -> None:
    """Pad the header so that the data is aligned; NumPy's own header preserves that."""
    header_bytes = _LOCAL_HEADER.size + len(info.filename) + _ZIP64_FIELD_BYTES
    padding = -(header_offset + header_bytes + _PADDING_FIELD.size) % _ALIGNMENT
    info.extra = _PADDING_FIELD.pack(_PADDING_ID, padding) + bytes(padding)


def _create_zip_info(name: str, size: int) -> zipfile.ZipInfo:
    """Return member metadata that depends on neither the time nor the platform."""
    info = zipfile.ZipInfo(name, _FIXED_TIMESTAMP)
    info.create_system = _UNIX_SYSTEM
    info.external_attr = 0o644 << 16
    info.file_size = size
    limit = _MAX_DEFLATED_BYTES * (_HEADER_LIMIT_FACTOR if name == _HEADER_NAME else 1)
    info.compress_type = zipfile.ZIP_DEFLATED if size <= limit else zipfile.ZIP_STORED
    return info


def read_model_file(source: bytes | Path) -> ModelState:
    """Read a model file from its bytes, or from its path, which maps the arrays meant for it."""
    try:
        stream = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        with stream, zipfile.ZipFile(stream) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
            check_integrity(
                unpacked_bytes <= MAX_UNCOMPRESSED_BYTES, "it unpacks to more than 8 GiB"
            )
            check_integrity(_HEADER_NAME in archive.namelist(), f"it has no {_HEADER_NAME}")
            header = json.loads(archive.read(_HEADER_NAME))
            arrays, checksums = {}, {}
            for member in archive.infolist():
                if (name := member.filename.removesuffix(".npy")) == member.filename:
                    continue
                if isinstance(source, Path) and _is_mapped(member):
                    arrays[name], header_checksum = _map_array(stream, member)
                    checksums[name] = header_checksum, member.CRC
                else:
                    arrays[name] = _read_array(archive, member)
        kind, version, settings = header["kind"], header["format_version"], header["settings"]
    except CorruptModelError, MemoryError:
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each raise several types.
        raise CorruptModelError(str(error) or type(error).__name__) from error
    prefix = f"its {_HEADER_NAME} is malformed"
    check_integrity(isinstance(kind, str), f"{prefix}: 'kind' must be a string")
    is_valid_version = isinstance(version, int) and version >= 1
    check_integrity(is_valid_version, f"{prefix}: 'format_version' must be a positive integer")
    check_integrity(isinstance(settings, dict), f"{prefix}: 'settings' must be an object")
    return ModelState(kind, version, settings, arrays, checksums)


def _map_array(stream: BinaryIO, member: zipfile.ZipInfo) -> tuple[np.ndarray, int]:
    """Return a copy-on-write view of an array in the file, and the CRC-32 of its `.npy` header."""
    # A read-only array would be another type to Numba, and compile each kernel again.
    mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
    lengths = _LOCAL_HEADER.unpack_from(mapping, member.header_offset)
    start = stream.seek(member.header_offset + _LOCAL_HEADER.size + sum(lengths))
    shape, _, dtype = _read_array_header(stream)
    buffer = memoryview(mapping)[stream.tell() : start + member.file_size]
    values = np.require(np.frombuffer(buffer, dtype).reshape(shape), requirements="A")
    return values, zlib.crc32(mapping[start : stream.tell()])


def _read_array_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    check_integrity(np.lib.format.read_magic(stream) == (1, 0), "an array has an unknown format")
    return np.lib.format.read_array_header_1_0(stream)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    """Unlike `np.load`, allocate the member's size and not the size that its header declares."""
    with archive.open(member) as stream:
        shape, is_fortran_order, dtype = _read_array_header(stream)
        buffer = np.empty(member.file_size - stream.tell(), np.uint8)
        byte_count = 0
        while block := stream.read(_READ_BLOCK_BYTES):
            buffer[byte_count : byte_count + len(block)] = np.frombuffer(block, np.uint8)
            byte_count += len(block)
    values = np.frombuffer(buffer[:byte_count], dtype)
    return np.ascontiguousarray(values.reshape(shape, order="F" if is_fortran_order else "C"))
