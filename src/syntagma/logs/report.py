"""The report of a log's templates."""

from collections.abc import Sequence

from syntagma.report import Page, Table

_MAX_FREQUENT_ROWS, _MAX_RARE_ROWS = 1000, 50


def build_page(texts: Sequence[str], counts: Sequence[int], message_key: str | None) -> Page:
    record_count = sum(counts)
    rows = [
        (template_id, count, 100 * count / record_count, text)
        for template_id, (text, count) in enumerate(zip(texts, counts, strict=True), 1)
    ]
    header = ("id", "records", "percent", "template")
    facts: dict[str, str | int] = {"templates": len(texts), "records": record_count}
    if message_key is not None:
        facts["message key"] = message_key
    tables = [Table("Templates", header, rows[:_MAX_FREQUENT_ROWS], "<*> marks a variable.")]
    if len(rows) > _MAX_FREQUENT_ROWS:
        note = "An export has all templates."
        tables.append(Table("Rarest templates", header, rows[-_MAX_RARE_ROWS:], note))
    return Page("Log templates", facts, tables)
