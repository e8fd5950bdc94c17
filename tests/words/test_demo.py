from pathlib import Path

import pytest


@pytest.mark.parametrize("kind", ["words", "index", "dictionary"])
def test_demo_writes_report(cli, kind):
    assert "The report is in" in cli("demo", kind)
    assert "<table>" in Path(f"syntagma-demo-{kind}.html").read_text(encoding="utf-8")
