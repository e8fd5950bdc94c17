"""The reader settings that a model stores, so that it reads new data like its training data."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from syntagma.core.errors import InputError, quote_value
from syntagma.core.model_state import CorruptModelError, ModelState, check_integrity
from syntagma.logs.algorithms.session_key import compile_key
from syntagma.logs.model import Templates
from syntagma.model import ModelContents

# The options that describe the layout of a log rather than one file, and their types.
STORED_OPTION_TYPES = {
    **dict.fromkeys(("case", "activity", "time", "response", "trace", "label", "id"), str),
    **dict.fromkeys(("time_format", "window"), str),
    **dict.fromkeys(("day_first", "sort"), bool),
}


@dataclass(frozen=True, eq=False)
class ReaderConfig:
    """`options` are those in `STORED_OPTION_TYPES` that the user passed.

    A raw log has `templates` and, unless it is only cut into windows, a `session_key`. A session
    of a stream has ended once it is idle for `timeout_seconds`.
    """

    options: dict[str, Any] = field(default_factory=dict)
    templates: Templates | None = None
    session_key: str | None = None
    timeout_seconds: float | None = None
    is_access_log: bool = False
    # The leading variables that all training messages share, which symbols omit.
    common_prefix: str = ""

    def store(self) -> ModelContents:
        template_settings, arrays = self.templates.store() if self.templates else (None, {})
        settings = {
            "reader_options": self.options or None,
            "templates": template_settings,
            "session_key": self.session_key,
            "session_timeout": self.timeout_seconds,
            "access_log": self.is_access_log or None,
            "common_prefix": self.common_prefix or None,
        }
        return {name: value for name, value in settings.items() if value is not None}, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> Self:
        def get_optional[Value](name: str, expected_type: type[Value]) -> Value | None:
            return stored.get_setting(name, expected_type) if name in stored.settings else None

        options = get_optional("reader_options", dict) or {}
        check_integrity(
            all(type(value) is STORED_OPTION_TYPES.get(name) for name, value in options.items()),
            "'reader_options' is malformed",
        )
        templates = None
        if (settings := get_optional("templates", dict)) is not None:
            templates = Templates.restore(ModelState("templates", 1, settings, stored.arrays))
        if (session_key := get_optional("session_key", str)) is not None:
            try:
                compile_session_key(session_key)
            except InputError as error:
                raise CorruptModelError("'session_key' is not a regular expression") from error
        return cls(
            options,
            templates,
            session_key,
            get_optional("session_timeout", float),
            get_optional("access_log", bool) or False,
            get_optional("common_prefix", str) or "",
        )

    def list_facts(self) -> dict[str, str | int]:
        """Return what the reader chose, for a summary or a report."""
        facts = {
            "templates": len(self.templates.patterns) if self.templates else None,
            "session key": self.session_key,
            "window": self.options.get("window"),
        }
        return {name: value for name, value in facts.items() if value is not None}

    def append_summary(self, summary: str) -> str:
        facts = self.list_facts()
        parts = [f"{name} {value}" for name, value in facts.items() if name != "templates"]
        if self.templates:
            parts.insert(0, self.templates.summary())
        return "; ".join([summary, *parts])


def compile_session_key(key: str) -> re.Pattern[str]:
    try:
        return compile_key(key)
    except (re.error, OverflowError, RecursionError) as error:
        message = f"`case` must be a regular expression, not {quote_value(key)} ({error})"
        raise InputError(message) from error
