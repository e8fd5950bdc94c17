"""The record compressor."""

import threading
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from syntagma.compression.codecs.records import FINGERPRINT_BYTES
from syntagma.compression.streams import Buffer
from syntagma.compression.tokeniser import DELIMITERS, JSON, LOG
from syntagma.core.arrays import UInt8Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.jit.structs import allocate_struct_bytes
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.results import Metrics, check_test_set_size
from syntagma.model import Model, ModelContents
from syntagma.records import report
from syntagma.records.algorithms import coder
from syntagma.records.algorithms.tables import Parameters, build_tables
from syntagma.records.io import readers, serialisation
from syntagma.records.io.readers import Record
from syntagma.report import Page

_PAYLOAD_ERROR = "the payload is damaged, or was written with a different model"


class _ThreadBuffers(threading.local):
    """Each thread's workspace, which all models share, and views of its input and output."""

    def __init__(self) -> None:
        self.workspace = allocate_struct_bytes(coder.WORKSPACE)
        fields = self.workspace.view(coder.WORKSPACE)[0]
        self.record, self.payload = fields["text"].data, fields["coder"]["stream"].data


_buffers = _ThreadBuffers()


class Compressor(Model):
    """A frozen model that codes each record on its own. Any number of threads can share it."""

    stored_kind = "compressor"
    read = staticmethod(readers.read)

    def __init__(self, syntax: int, parameters: Parameters, statistics: report.Statistics) -> None:
        self._syntax = syntax
        self._parameters = parameters
        self._statistics = statistics

    @cached_property
    def _tables(self) -> UInt8Array:
        return build_tables(self._parameters, self._syntax)

    @cached_property
    def fingerprint(self) -> bytes:
        """Four bytes that identify the model."""
        return self._parameters.compute_digest(FINGERPRINT_BYTES)

    def compress(self, record: Record) -> bytes:
        """Compress one record.

        Parameters
        ----------
        record : bytes-like or str
            Any bytes, up to 1 MiB. A string is encoded as UTF-8.

        Returns
        -------
        bytes
            The payload. It has no header, and does not state its own length.
        """
        data, buffers = readers.convert_record(record), _buffers
        buffers.record[: len(data)] = data
        size = coder.encode_record(self._tables, buffers.workspace, len(data))
        return bytes(buffers.payload[:size])

    def decompress(self, payload: Buffer) -> bytes:
        """Restore one record.

        Parameters
        ----------
        payload : bytes-like
            A result of this model's `compress`.

        Returns
        -------
        bytes
            The record.

        Raises
        ------
        InputError
            If the payload is detected to be damaged, or to come from a different model.
        """
        if not isinstance(payload, Buffer):
            raise InputError(f"`payload` must be bytes, not {type(payload).__name__}")
        data, buffers = bytes(payload), _buffers
        if len(data) > coder.MAX_PAYLOAD_BYTES:
            raise InputError(_PAYLOAD_ERROR)
        buffers.payload[: len(data)] = data
        length = coder.decode_record(self._tables, buffers.workspace, len(data))
        if length < 0:
            raise InputError(_PAYLOAD_ERROR)
        return bytes(buffers.record[:length])

    def compress_batch(self, records: Iterable[Record]) -> list[bytes]:
        """Compress each record on its own.

        Parameters
        ----------
        records : iterable of bytes-like or str
            The records.

        Returns
        -------
        list of bytes
            The payloads, as `compress` returns them.
        """
        return list(map(self.compress, readers.convert_records(records)))

    def decompress_batch(self, payloads: Iterable[Buffer]) -> list[bytes]:
        """Restore each record.

        Parameters
        ----------
        payloads : iterable of bytes-like
            Results of this model's `compress`, in any order.

        Returns
        -------
        list of bytes
            The records.
        """
        records: list[bytes] = []
        try:
            records.extend(map(self.decompress, payloads))
        except InputError as error:
            raise InputError(f"at index {len(records)}, {error.message}") from error
        return records

    def evaluate(self, records: Iterable[Record]) -> Metrics:
        """Measure the payloads of records that were not among the samples.

        Parameters
        ----------
        records : iterable of bytes-like or str
            The records.

        Returns
        -------
        dict
            `ratio`, `bytes_per_payload`, `bytes_per_record` and the number of `records`.
        """
        data = readers.convert_records(records)
        check_test_set_size(len(data), "records")
        record_bytes = sum(map(len, data))
        payload_bytes = sum(len(self.compress(record)) for record in data)
        return {
            "ratio": record_bytes / max(payload_bytes, 1),
            "bytes_per_payload": payload_bytes / len(data),
            "bytes_per_record": record_bytes / len(data),
            "records": len(data),
        }

    def describe(self) -> Page:
        """Return the report that `show` prints or writes."""
        return report.build_page(self._parameters, self._statistics)

    def summary(self) -> str:
        """Return a one-line description of the model."""
        facts = self.describe().facts
        return (
            f"compressor from {format_count(self._statistics.record_count, 'record')}: "
            f"{facts['bytes per record']} bytes to about {facts['estimated bytes per payload']}"
        )

    def store(self) -> ModelContents:
        statistics = self._statistics
        settings = {
            "syntax": self._syntax,
            "record_count": statistics.record_count,
            "mean_record_bytes": statistics.mean_record_bytes,
            "field_names": statistics.field_names,
        }
        return settings, {
            **self._parameters._asdict(),
            "bits_per_record": np.array(statistics.bits_per_record, np.float64),
            "new_fractions": np.array(statistics.new_fractions, np.float64),
        }

    @classmethod
    def restore(cls, stored: ModelState) -> Compressor:
        syntax = stored.get_setting("syntax", int)
        check_integrity(syntax in (LOG, JSON, *DELIMITERS), "the setting 'syntax' is not known")
        parameters = serialisation.restore_parameters(stored)
        statistics = serialisation.restore_statistics(stored, len(parameters.references))
        return cls(syntax, parameters, statistics)
