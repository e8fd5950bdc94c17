"""Web servers' access logs, whose lines share one template: the event is the request itself."""

import re
from collections.abc import Sequence
from functools import lru_cache

from syntagma.logs.algorithms.shapes import WILDCARD

# The request and status of the Common Log Format, without the query string.
_REQUEST_PATTERN = re.compile(r'\] "([A-Z]{3,9}) (/[^\s?"]*)\S* HTTP/[\d.]+" (\d{3})\b')
_ID_PATTERN = re.compile(r"(?!v\d\d?$).*\d.*|.{33,}")
_MAX_SEGMENTS, _MIN_FRACTION = 4, 0.8


def is_access_log(lines: Sequence[str]) -> bool:
    return sum(map(bool, map(_REQUEST_PATTERN.search, lines))) > _MIN_FRACTION * len(lines)


def extract_request(line: str) -> str | None:
    """Return the method, route and status, such as `GET /orders/<*> 200`."""
    match = _REQUEST_PATTERN.search(line)
    return match and f"{match[1]} {_mask_path(match[2][:1000])} {match[3]}"


@lru_cache(1 << 12)
def _mask_path(path: str) -> str:
    segments = path.split("/", _MAX_SEGMENTS + 1)
    return "/".join(
        WILDCARD if index > _MAX_SEGMENTS or _ID_PATTERN.fullmatch(segment) else segment
        for index, segment in enumerate(segments)
    )
