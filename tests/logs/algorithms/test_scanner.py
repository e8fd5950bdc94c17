import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma.logs.algorithms import scanner
from syntagma.logs.algorithms.header import detect_header
from syntagma.logs.algorithms.scanner import CONTINUATION, MASK, VALUE, WORD, scan_lines

WORD_PATTERN = re.compile(rf"[^\x00- {re.escape(scanner.SEPARATORS)}]+")


def scan_naively(line):
    tokens, previous_end = [], 0
    for match in WORD_PATTERN.finditer(line):
        word, gap, previous_end = match[0], line[previous_end : match.start()], match.end()
        if re.search(r"\d|^/", word):
            end = match.end() - word.endswith(".")
            if tokens and tokens[-1][2] == MASK and not re.search(r"\s", gap):
                tokens[-1][1] = end
            else:
                tokens.append([match.start(), end, MASK])
        elif re.search("[a-z]", word):
            tokens.append([*match.span(), VALUE if re.search('=|":', gap) else WORD])
    return tokens


@given(st.text('ab1/.-=:" \t[', max_size=30))
def test_scan_lines_matches_naive_tokeniser(text):
    line = "x" + text
    assert scan_lines(f"{line}\n".encode(), ()).tokens.tolist() == scan_naively(line)


def test_scan_lines_hashes_words_but_not_masks():
    hashes = scan_lines(b"sent 12 bytes\nsent 7 bytes\nsent 7 lines\n  at x\n\n", ()).hashes
    assert hashes[0] == hashes[1] != hashes[2]
    assert hashes[3:].tolist() == [CONTINUATION] * 2


@given(st.lists(st.text("a1 é中", max_size=12), min_size=1))
def test_scan_lines_stays_within_token_array(lines):
    data = "".join(f"1 {line}\n" for line in lines).encode()
    scanned = scan_lines(data, (scanner.NUMBER_FIELD,))
    assert scanned.token_offsets[-1] == len(scanned.tokens)


def test_scan_lines_masks_tokens_past_limit():
    tokens = scan_lines(b"word " * 500 + b"\n", ()).tokens
    assert len(tokens) == scanner.MAX_TOKENS
    assert tokens[-1].tolist()[1:] == [2499, MASK]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("Jul  1 09:00:55 host-a kernel[0]:", "link is down"),
        ("2024-03-01 10:00:00,123 INFO [pool 1 [a]] org.app.Main:", "job was queued"),
        ("[Sun Dec 04 04:47:44 2005] [notice]", "child init ok"),
        ("- 1117838570 2005.06.03 R02-M1 RAS KERNEL INFO", "cache parity error"),
        ("2024-03-01 10:00:00 INFO", "12 items were stored"),
        ("2024-03-01 10:00:00 INFO", "sent 12 bytes"),
        ("2024-03-01 10:00:00 INFO", "login: user=ann id=7"),
    ],
)
def test_detect_header_ends_before_message(header, message):
    line = f"{header} {message}"
    start, end, _ = scan_lines(f"{line}\n".encode(), detect_header([line] * 3)).tokens[0]
    assert line[start:end] == header
