"""The names of the columns, or JSON keys, that hold records and their labels."""

from typing import Annotated, NamedTuple

from syntagma.core.io.tables import LABEL_COLUMN_NAMES, Table, normalise_column_name

TextColumnOption = Annotated[str | None, "The column or key with the texts.  [default: by name]"]
LabelColumnOption = Annotated[str | None, "The column or key with the labels.  [default: by name]"]

TRACE_COLUMNS = ("trace", "events")
LABEL_COLUMNS = (*LABEL_COLUMN_NAMES, "sentiment", "genre", "language", "lang", "labels", "intent")
RECORD_COLUMNS = (
    *("text", "tree", "sentence", "sequence", *TRACE_COLUMNS, "tokens", "review", "message"),
    *("content", "contents", "body", "abstract"),
)
HEADER_HINT = "give it a header that names the columns 'text' or 'trace', and 'label' or 'id'"


class RecordColumns(NamedTuple):
    """The columns that the user selected, and the names to look for otherwise, by priority."""

    text: str | None = None
    label: str | None = None
    default_texts: tuple[str, ...] = RECORD_COLUMNS
    default_labels: tuple[str, ...] = LABEL_COLUMNS
    # How to resolve a table in which no name is known.
    hint: str = HEADER_HINT

    @classmethod
    def from_options(cls, text: str | None, label: str | None) -> RecordColumns:
        return cls(text, label, hint="select the columns with `text` and `label`")

    def prefer(self, text: str | None, label: str | None) -> RecordColumns:
        """Look for these names first, without requiring them."""
        return self._replace(
            default_texts=(*_normalise_name(text), *self.default_texts),
            default_labels=(*_normalise_name(label), *self.default_labels),
        )

    @property
    def has_selection(self) -> bool:
        return bool(self.text or self.label)

    @property
    def text_names(self) -> tuple[str, ...]:
        return _normalise_name(self.text) or self.default_texts

    @property
    def label_names(self) -> tuple[str, ...]:
        return _normalise_name(self.label) or self.default_labels

    @property
    def header_names(self) -> tuple[str, ...]:
        return (*self.label_names, *self.text_names, "id")

    def find_text(self, table: Table) -> int | None:
        return table.find_column("`text`" if self.text else "one alone", self.text, self.text_names)

    def find_label(self, table: Table) -> int | None:
        option = "`label`" if self.label else "one alone"
        return table.find_column(option, self.label, self.label_names)


DEFAULT_COLUMNS = RecordColumns()


def _normalise_name(name: str | None) -> tuple[str, ...]:
    return (normalise_column_name(name),) if name else ()
