"""Tagged text collections (TREC documents and topics, SMART), and their prose or that of HTML."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from syntagma.core.errors import InputError
from syntagma.core.io import html_text

_SAMPLE_CHARACTERS = 4096
# A collection may have an XML declaration and a root element.
_PREAMBLE_REGEX = r"\s*(?:<[^<>]*>\s*){0,4}?"
_TREC_DOCUMENTS_PATTERN = re.compile(rf"{_PREAMBLE_REGEX}<doc(\s+id=|>(?s:.*)<docno>)", re.I)
_TREC_TOPICS_PATTERN = re.compile(rf"{_PREAMBLE_REGEX}<top[\s>](?s:.*)<num>", re.I)
_SMART_PATTERN = re.compile(r"\s*\.I +\d+\s*\n\.[A-Z]\s")

_DOCUMENT_ID_PATTERN = re.compile(r"<docno>([^<]*)|\A<doc\s+id=[\"']([^\"']*)", re.I)
_METADATA_PATTERN = re.compile(r"<(docno|docid|docoldno|dochdr)>[^<]*", re.I)
_TOPIC_FIELD_PATTERN = re.compile(
    r"<(num|title|query|desc)>\s*(?:(?:Number|Topic|Description):)?([^<]*)", re.I
)
_SMART_RECORD_PATTERN = re.compile(r"^\.I +(\d+) *$", re.MULTILINE)
_SMART_FIELD_PATTERN = re.compile(r"^\.([A-Z]) *$", re.MULTILINE)
# Citation links and entry dates.
_SMART_METADATA_FIELDS = "XN"


class TaggedRecord(NamedTuple):
    line_number: int
    id: str
    text: str


def parse_collection(text: str, source_name: str) -> Iterator[TaggedRecord] | None:
    """Parse a TREC or SMART collection; return `None` for any other text."""
    parse = _select_parser(text)
    return parse(text, source_name) if parse else None


def has_markup(text: str, source_name: str) -> bool:
    """Return whether `text`, which may be only the start of a file, is HTML, TREC or SMART."""
    return bool(_select_parser(text)) or html_text.is_html(text, source_name)


def extract_prose(text: str, source_name: str) -> str:
    """Return one line per record of a collection, or per block element of HTML."""
    if (records := parse_collection(text, source_name)) is None:
        return html_text.extract_text(text)
    return "\n".join(record.text.replace("\n", " ") for record in records)


def remove_zero_padding(id_: str) -> str:
    """Topic files pad their numbers (`051`), and the judgements for them do not."""
    return (id_.lstrip("0") or "0") if id_.isdigit() else id_


def _select_parser(text: str) -> Callable[[str, str], Iterator[TaggedRecord]] | None:
    sample = text[:_SAMPLE_CHARACTERS]
    if _TREC_DOCUMENTS_PATTERN.match(sample):
        return _parse_trec_documents
    if _TREC_TOPICS_PATTERN.match(sample):
        return _parse_trec_topics
    return _parse_smart if _SMART_PATTERN.match(sample) else None


def _parse_trec_documents(text: str, source_name: str) -> Iterator[TaggedRecord]:
    for line, element in _split_elements(text, "DOC", source_name):
        match = _DOCUMENT_ID_PATTERN.search(element)
        if not match or not (id_ := (match[1] or match[2] or "").strip()):
            raise InputError("this TREC <DOC> has no <DOCNO>", file=source_name, line=line)
        yield TaggedRecord(line, id_, html_text.extract_text(_METADATA_PATTERN.sub("", element)))


def _parse_trec_topics(text: str, source_name: str) -> Iterator[TaggedRecord]:
    """Take the title as the query, or the description of a topic without one."""
    for line, element in _split_elements(text, "top", source_name):
        fields = {
            tag.lower(): " ".join(html_text.extract_text(value).split())
            for tag, value in _TOPIC_FIELD_PATTERN.findall(element)
        }
        query = fields.get("title") or fields.get("query") or fields.get("desc")
        if not query or not fields.get("num"):
            message = "this TREC <top> needs a <num>, and a <title> or <desc>"
            raise InputError(message, file=source_name, line=line)
        yield TaggedRecord(line, remove_zero_padding(fields["num"]), query)


def _split_elements(text: str, tag: str, source_name: str) -> Iterator[tuple[int, str]]:
    """Yield the line number and source of each `tag` element. TREC is SGML, not valid XML."""
    end_pattern = re.compile(rf"</{tag}\s*>", re.I)
    for line, start, element in _split_records(text, re.compile(rf"<{tag}(\s[^<>]*)?>", re.I)):
        if not (end := end_pattern.search(element)):
            raise InputError(f"this TREC <{tag}> has no </{tag}>", file=source_name, line=line)
        yield line, start[0] + element[: end.start()]


def _parse_smart(text: str, source_name: str) -> Iterator[TaggedRecord]:
    for line, start, record in _split_records(text, _SMART_RECORD_PATTERN):
        fields = (
            " ".join(value.split())
            for _, marker, value in _split_records(record, _SMART_FIELD_PATTERN)
            if marker[1] not in _SMART_METADATA_FIELDS
        )
        yield TaggedRecord(line, remove_zero_padding(start[1]), "\n".join(filter(None, fields)))


def _split_records(
    text: str, start_pattern: re.Pattern[str]
) -> Iterator[tuple[int, re.Match[str], str]]:
    """Yield each match of `start_pattern`, with its line number and the text up to the next."""
    matches, line, position = list(start_pattern.finditer(text)), 1, 0
    for index, match in enumerate(matches, 1):
        line, position = line + text.count("\n", position, match.start()), match.start()
        end = matches[index].start() if index < len(matches) else len(text)
        yield line, match, text[match.end() : end]
