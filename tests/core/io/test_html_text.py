import pytest

from syntagma.core.io.html_text import extract_text, is_html


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>A</title><style>p{}</style><p>Caf&eacute;&nbsp;<b>h</b>ours", "A\nCafé hours"),
        ("<ul><li>one\ntwo<li>three<br>four</ul><!-- no -->", "one two\nthree\nfour"),
        ("<p>a<script>if (b < c) '</p>'</script> d<pre>e\nf</pre>", "a d\ne\nf"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a\nb"),
        ('<?xml version="1.0" encoding="latin-1"?><meta charset="latin-1"><p>é</p>', "é"),
        ("<html><body>a</body></html><html><body>b</body></html>", "a\nb"),
        ("<div>" * 5000 + "deep" + "</div>" * 5000 + "after", "deep\nafter"),
        ("", ""),
    ],
    ids=range(8),
)
def test_extract_text_returns_displayed_lines(html, expected):
    assert extract_text(html) == expected


def test_is_html_uses_extension_or_first_tag():
    assert is_html("<p>a", "a.HTM.gz")
    assert is_html("\n<!-- saved -->\n<!DOCTYPE html>", "stdin")
    assert not is_html("<s> the <html> tag </s>", "a.txt")
