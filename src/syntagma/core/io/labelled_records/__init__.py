"""Records with optional labels, from tables, JSON, fastText files and `label<TAB>record` lines."""

from syntagma.core.io.labelled_records.columns import (
    LabelColumnOption,
    RecordColumns,
    TextColumnOption,
)
from syntagma.core.io.labelled_records.labels import (
    check_label_case,
    check_label_spelling,
    split_labels,
)
from syntagma.core.io.labelled_records.lines import clean_labelled_lines, clean_plain_lines
from syntagma.core.io.labelled_records.readers import (
    iter_record_text,
    parse_records,
    read_binary_records,
)
from syntagma.core.io.labelled_records.table_records import RecordTable, parse_list_column

__all__ = [
    "LabelColumnOption",
    "RecordColumns",
    "RecordTable",
    "TextColumnOption",
    "check_label_case",
    "check_label_spelling",
    "clean_labelled_lines",
    "clean_plain_lines",
    "iter_record_text",
    "parse_list_column",
    "parse_records",
    "read_binary_records",
    "split_labels",
]
