"""What holds for every kind of model, tried on its demo and on its committed file."""

import copy
import pickle
from pathlib import Path
from pkgutil import resolve_name

import pytest
from lxml import html

import syntagma
from syntagma.core.io.exports import check_export_output
from syntagma.core.registry import KINDS

TESTS_DIRECTORY = Path(__file__).parent
FILES = sorted(str(path.relative_to(TESTS_DIRECTORY)) for path in TESTS_DIRECTORY.rglob("*.syn"))


def assert_pickles_and_renders(model, directory):
    # Pickled once while new, and once with whatever drawing has cached.
    copies = [pickle.loads(pickle.dumps(model))]
    fragment = html.fragment_fromstring(model._repr_html_(), create_parent=True)
    assert model.describe().title in fragment.text_content()
    assert not fragment.xpath("//script | //link | //body")
    copies += [pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    model.save(directory / "original.syn")
    for model_copy in copies:
        model_copy.save(directory / "model_copy.syn")
        assert (directory / "model_copy.syn").read_bytes() == (
            directory / "original.syn"
        ).read_bytes()
        assert str(model_copy) == str(model)


@pytest.mark.parametrize("name", KINDS)
def test_learned_model_pickles_and_renders(name, tmp_path):
    assert_pickles_and_renders(resolve_name(KINDS[name].package + KINDS[name].demo)()[1], tmp_path)


@pytest.mark.parametrize("name", FILES)
def test_loaded_model_pickles_and_renders(name, tmp_path):
    assert_pickles_and_renders(syntagma.load(TESTS_DIRECTORY / name), tmp_path)


@pytest.mark.parametrize("name", FILES)
def test_export_recognises_its_earlier_output(name, tmp_path):
    model = syntagma.load(TESTS_DIRECTORY / name)
    labels = getattr(getattr(getattr(model, "counts", model), "classes", None), "names", ())
    for format in model.get_exporters():
        options = {"label": labels[0]} if len(labels) and format != "syn" else {}
        model.export(tmp_path / format, format=format, **options)
        check_export_output(tmp_path / format, format)
        assert (tmp_path / format).stat().st_size


def test_every_kind_has_fixture():
    assert {syntagma.load(TESTS_DIRECTORY / name).stored_kind for name in FILES} == set(KINDS)
