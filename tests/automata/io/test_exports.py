import json
import re
from xml.etree import ElementTree

from syntagma import automata


def test_exports_escape_markup(capfd):
    markup = '<script>alert("x")</script> \\N &amp; --> ]]>'
    machine = automata.learn([[(markup, "%%{init}")]] * 3)
    exported = {name: export() for name, export in machine.get_exporters().items()}
    assert any(markup[:34] in text for text in ElementTree.fromstring(exported["svg"]).itertext())
    assert json.loads(exported["json"])["states"][0]["transitions"][0]["symbol"] == markup
    assert not re.search("<script|%%", exported["mmd"])
    assert "<script" not in machine.describe().render_html()
    assert capfd.readouterr().err == ""
