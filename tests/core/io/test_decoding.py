from pathlib import Path

import pytest

import syntagma
from syntagma import InputError, InputWarning
from syntagma.core.errors import BinaryFileError
from syntagma.core.io import files

GERMAN = "Die Prüfung ist für die Schüler größer.\n"
DOT = 'digraph { __start0 -> s0; s0 [shape=doublecircle]; s0 -> s0 [label="признание"]; }'


def test_legacy_encoding_is_named_in_warning():
    with pytest.warns(InputWarning, match=r"a.csv: .*Windows-1252.*`encoding`"):
        assert files.decode_text(GERMAN.encode("cp1252"), "a.csv") == GERMAN


@pytest.mark.parametrize(("encoding", "word"), [("ISO-8859-2", "šest"), ("ISO-8859-15", "5 €")])
def test_declared_xml_encoding_is_used(encoding, word):
    text = f'<?xml version="1.0" encoding="{encoding}"?><a>{word}</a>'
    with pytest.warns(InputWarning):
        assert files.decode_text(text.encode(encoding), "a.xml") == text


@pytest.mark.parametrize("text", ['["\x7f"]', "a\x01b\x01\n" * 9, "é\x01\x02", "a +b- ~{c~}"])
def test_unicode_with_control_characters_is_text(text):
    assert files.decode_text(text.encode(), "a") == text


@pytest.mark.parametrize("encoding", [None, "utf-8", "cp1252", "latin-1"])
def test_binary_file_is_rejected(encoding):
    with pytest.raises(BinaryFileError):
        files.decode_text(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "a", encoding)


@pytest.mark.parametrize("line_count", [1, 200_000])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_invalid_byte_in_utf8_names_its_line(write, line_count, newline):
    path = write("a.txt", f"Prüfung{newline}".encode() * line_count + b"caf\xe9 noir\n")
    with pytest.raises(InputError, match=f"line {line_count + 1}: .*0xE9.*`encoding`"):
        list(files.read_text_blocks(path))


@pytest.mark.parametrize(
    ("actual", "given"), [("cp932", "shift-jis"), ("utf-8-sig", "UTF8"), ("utf-16", "utf-16-le")]
)
def test_given_encoding_is_used_without_warning(actual, given):
    assert files.decode_text("承認する".encode(actual), "a", given) == "承認する"


@pytest.mark.parametrize("encoding", ["klingon", "base64", "rot13"])
def test_unknown_encoding_is_rejected(encoding):
    with pytest.raises(InputError, match="`encoding` must be a text encoding"):
        files.decode_text(b"a", "a", encoding)


def test_command_prints_warning_with_flag(cli, write):
    write("a.txt", GERMAN.encode("cp1252"))
    result = cli.invoke("learn", "ngram", "a.txt", "-o", "m.syn")
    assert result.exit_code == 0
    assert result.stderr == (
        "Warning: a.txt: is not UTF-8, and was read as Windows-1252; "
        "if that is wrong, pass --encoding\n"
    )


@pytest.mark.parametrize("actual", ["cp866", "utf-8"])
def test_dot_model_takes_encoding(cli, write, actual):
    write("m.dot", DOT.encode(actual))
    cli("export", "m.dot", "-o", "copy.dot", "--encoding=cp866")
    assert "признание" in Path("copy.dot").read_text(encoding="utf-8")
    assert "признание" in cli("show", "--encoding", "cp866", "m.dot")
    assert "признание" in str(syntagma.load("m.dot", encoding="cp866"))


@pytest.mark.parametrize(("encoding", "word"), [("cp932", "確認する"), ("cp949", "가공 가능")])
def test_one_repeated_word_among_ids_is_detected(encoding, word):
    text = "".join(f"c{case},open\nc{case},{word}\n" for case in range(50))
    with pytest.warns(InputWarning):
        assert files.decode_text(text.encode(encoding), "a.csv") == text
