import pytest

from syntagma.cli.messages import translate_parameters


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("`min_count` must be 1 or more", "--min-count must be 1 or more"),
        ("pass `force=True` or `keep_order=False`", "pass --force or --no-keep-order"),
        ("pass `format='csv'` or `k=3`", "pass --format csv or --k 3"),
        ("the file's `label` isn't there", "the file's --label isn't there"),
        ("no column '`label`'; see `automata.read`", "no column '`label`'; see `automata.read`"),
    ],
)
def test_translate_parameters_writes_flags(message, expected):
    assert translate_parameters(message) == expected
