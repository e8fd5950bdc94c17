"""fastText's training format, in which any token that starts with `__label__` is a label."""

import json
import re

from syntagma.core.errors import InputError, format_values
from syntagma.core.io.labelled_records.labels import MULTILABEL_HINT
from syntagma.core.io.sequence_files import EMPTY_SEQUENCE

_LABEL_TOKEN = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")
_SAMPLE_CHARACTERS = 1 << 16


def is_fasttext(text: str) -> bool:
    """Return whether at least half of the first lines have a label token."""
    if "__label__" not in (sample := text[:_SAMPLE_CHARACTERS]):
        return False
    lines = [line for line in sample.split("\n") if line.strip()]
    return 2 * sum(bool(_LABEL_TOKEN.search(line)) for line in lines) >= len(lines)


def remove_labels(text: str) -> str:
    return _LABEL_TOKEN.sub("", text)


def convert_to_labelled_lines(text: str, source_name: str, multilabel: bool = False) -> str:
    """Convert to `label<TAB>record` lines. With `multilabel`, each label is a JSON list."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        labels = list(dict.fromkeys(_LABEL_TOKEN.findall(line)))
        if not labels:
            message = "this fastText record has no label; add one, or pass `labelled=False`"
            raise InputError(message, file=source_name, line=index + 1)
        if len(labels) > 1 and not multilabel:
            message = f"this fastText record has the labels {format_values(labels)}"
            raise InputError(
                f"{message}; it must have one __label__ token; {MULTILABEL_HINT}",
                file=source_name,
                line=index + 1,
            )
        label = json.dumps(labels, ensure_ascii=False) if multilabel else labels[0]
        record = remove_labels(line).replace("\t", " ").strip()
        lines[index] = f"{label}\t{record or EMPTY_SEQUENCE}"
    return "\n".join(lines)
