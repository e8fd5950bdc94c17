"""Damaged input for each parser and decoder, which must give a result or an `InputError`.

`python -m tests.fuzz SECONDS [TARGET...]` is the long run, and `test_fuzz.py` a quick one.
"""

import faulthandler
import io
import json
import math
import re
import resource
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

import syntagma
from syntagma import (
    InputError,
    automata,
    diffs,
    handwriting,
    maps,
    ngrams,
    points,
    records,
    syntax,
    trees,
    words,
    worlds,
)
from syntagma.automata.active.alphabet import read_alphabet
from syntagma.compression import container as archive
from syntagma.compression.registry import CODECS
from syntagma.core.io import model_file
from syntagma.core.io.files import read_text
from tests.compression.samples import make_json_lines, make_log, make_table
from tests.handwriting.samples import PAGE_XML, draw_letter, render_pdf
from tests.ngrams.test_serving import ARPA
from tests.points.samples import POLYGONS, make_las, make_mesh_file, make_ply
from tests.worlds.samples import GAMES, OBSERVATIONS

TESTS_DIRECTORY = Path(__file__).parent
MAX_MEMORY_BYTES, SLOW_SECONDS, TIMEOUT_SECONDS = 6 << 30, 5, 300

EDGE_CASE_TEXTS = [
    *"\n\t \"'\\/,;:|#()[]{}<>=-+.$&!_%01²٣é\0\r\x0c\x85\u2028\ufeff\U0001f600",
    *["", "\n\n", '""', "-1", "1e999", "nan", "9" * 20, "9" * 5000, "null", "\\ud800", "&#0;"],
]
EDGE_CASE_INTEGERS = [-(2**31), -2, -1, 0, 1, 2, 3, 5, 255, 2**31 - 1, 2**62]
EDGE_CASE_FLOATS = [-1.0, 0.0, 1e-300, 0.5, 1e30, 1e300]
EDGE_CASE_VALUES = [
    *EDGE_CASE_INTEGERS,
    *EDGE_CASE_FLOATS,
    None,
    True,
    "",
    "x",
    "\ud800",
    [],
    [[]],
    [None],
    {},
]
CONLLU = """# text = He's in
1-2 He's _ _ _ _ _ _ _ _
1 He he PRON PRP Case=Nom 3 nsubj 3:nsubj _
2 's be AUX VBZ _ 3 cop _ _
3 in in ADV RB _ 0 root _ SpaceAfter=No
3.1 x x X _ _ _ _ 3:dep _

1 Go go VERB VB _ 0 root _ _
""".replace(" ", "\t")


def splice(text, random, edge_case):
    """A part of text or bytes is dropped, replaced or repeated, at times very often."""
    start = random.randrange(len(text) + 1)
    end = start + random.choice([0, 1, 1, 2, 5, 20, len(text)])
    copied_span = text[random.randrange(len(text) + 1) :][: random.choice([1, 3, 10, 40])]
    part = random.choice([text[:0], text[start:end] * 2, copied_span, edge_case, edge_case])
    times = 50_000 // (len(part) + 1) if random.random() < 0.03 else 1
    return text[:start] + part * times + text[end:]


def mutate_text(data, random):
    text = data.decode()
    for _ in range(random.randint(1, 3)):
        if random.random() < 0.6:
            text = splice(text, random, random.choice(EDGE_CASE_TEXTS))
        else:
            tokens = re.split(r"(\w+)", text)
            tokens[random.randrange(len(tokens))] = random.choice(
                random.choice([tokens, EDGE_CASE_TEXTS])
            )
            text = "".join(tokens)
    return text.encode()


def mutate_json(value, random):
    """One change somewhere in a JSON value."""
    if isinstance(value, dict | list) and value and random.random() < 0.9:
        value = value.copy()
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        other = random.choice(list(value.values()) if isinstance(value, dict) else value)
        value[key] = other if random.random() < 0.1 else mutate_json(value[key], random)
        if random.random() < 0.1:
            del value[key]
        return value
    if isinstance(value, str) and value.isprintable() and random.random() < 0.5:
        return mutate_text(value.encode(), random).decode()
    return random.choice(EDGE_CASE_VALUES)


def mutate_array(array, random):
    array = array.copy()
    if not array.size or random.random() < 0.2:
        return random.choice([array[:-1], array[:0], array[..., :-1], array.T, array[::-1]])
    edge_case = np.array(
        random.choice(
            [*EDGE_CASE_FLOATS, math.nan] if array.dtype.kind == "f" else EDGE_CASE_INTEGERS
        )
    )
    index, other = random.randrange(array.size), array.flat[random.randrange(array.size)]
    with np.errstate(all="ignore"):
        value = random.choice([edge_case.astype(array.dtype), other])
    array.flat[index if random.random() < 0.9 else slice(None)] = value
    return array


def mutate_model(data, random):
    """The zip itself stays whole."""
    stored = model_file.read_model_file(data)
    for _ in range(random.choice([1, 1, 2])):
        if random.random() < 0.4:
            stored = replace(stored, settings=mutate_json(stored.settings, random))
        else:
            name = random.choice(sorted(stored.arrays))
            arrays = {**stored.arrays, name: mutate_array(stored.arrays[name], random)}
            stored = replace(stored, arrays=arrays)
    model_file._write_zip(buffer := io.BytesIO(), stored)
    return buffer.getvalue()


def mutate_bytes(data, random):
    return splice(data, random, random.randbytes(random.choice([1, 4])))


def mutate_archive(data, random):
    """The outer checksums are made to fit."""
    blocks = list(archive.unpack_archive(io.BytesIO(data).read))
    block = blocks[index := random.randrange(len(blocks))]
    cut, noise = random.choice([8, 40, len(block.payload)]), random.randbytes(random.choice([1, 9]))
    changes = [{"payload": splice(block.payload[:cut], random, noise) + block.payload[cut:]}] * 4
    changes += [
        {"payload": random.randbytes(len(block.payload))},
        {"length": random.randrange(random.choice([2, 20]) * block.length)},
        {"codec": random.choice([codec.number for codec in CODECS.values()])},
    ]
    blocks[index] = block._replace(**random.choice(changes))
    return b"".join(archive.pack_archive(blocks))


def exercise_model(record, path):
    """Whatever loads must work, and give numbers."""
    model = syntagma.load(path)
    results = [str(model), model.store()]
    calls = dict.fromkeys(["predict_rows", "score_rows"], ([record],))
    calls |= dict.fromkeys(["nearest_rows", "translate_rows"], (record,))
    for verb, arguments in {**calls, "sample": (), "merge": (model,)}.items():
        with suppress(InputError):
            results.append(getattr(model, verb)(*arguments) if hasattr(model, verb) else None)
    for format, export in model.get_exporters().items():
        with suppress(InputError):
            results.append(format != "svg" and export())
    assert "NaN" not in json.dumps(
        [rows for rows in results if isinstance(rows, dict)], default=str
    )


class Target(NamedTuple):
    """`exercise` takes the path of a damaged sample. A target's name ends as the file's does."""

    exercise: Callable
    samples: list
    mutate: Callable = mutate_text


def create_text_target(exercise, *samples):
    return Target(
        exercise, [sample.encode() if isinstance(sample, str) else sample for sample in samples]
    )


def create_model_target(fixture, record):
    return Target(
        partial(exercise_model, record), [(TESTS_DIRECTORY / fixture).read_bytes()], mutate_model
    )


def create_codec_target(name):
    samples = [
        path.read_bytes() for path in sorted(TESTS_DIRECTORY.glob(f"*/archives/{name}-[0-9]*.synz"))
    ]
    model = syntagma.load(TESTS_DIRECTORY / "records/version-1.syn") if name == "records" else None
    return Target(partial(syntagma.check_archive, model=model), samples, mutate_archive)


def restore_las_bytes(path):
    original = path.read_bytes()
    with warnings.catch_warnings(action="ignore", category=syntagma.InputWarning):
        archive = syntagma.compress(original, level=1)
    assert syntagma.decompress(archive) == original


def convert_mesh(path):
    with warnings.catch_warnings(action="ignore", category=syntagma.InputWarning):
        cloud = points.read(path)
    archive = points.compress(cloud, bits=9, fast=True, force=True, keep_order=False)
    for suffix in (".ply", ".obj", ".stl", ".glb"):
        points.write(points.decompress(archive), path.with_name("out" + suffix), force=True)


def convert_points(path):
    cloud = points.decompress(points.compress(points.read(path), bits=9, fast=True, force=True))
    for suffix in (".ply", ".csv", ".xyz", ".las", cloud.format):
        points.write(cloud, path.with_name("out" + suffix), force=True)


def exercise_compressor(path):
    model = syntagma.load(path)
    for record in (str(model).encode(), *make_json_lines(3).splitlines()):
        assert model.decompress(model.compress(record)) == record


def compress_records(path):
    data = path.read_bytes()
    assert syntagma.decompress(syntagma.compress(data, level=1)) == data
    model = records.learn(lines := records.read(path))
    assert model.decompress_batch(model.compress_batch(lines)) == lines


def learn_world(path):
    return worlds.learn(worlds.read(path), samples=50)


def learn_syntax(path):
    model = syntax.learn(sentences := syntax.read(path))
    model.evaluate(sentences, raw=True)
    return model.evaluate(sentences), model.explain(sentences), model.predict(read_text(path))


def learn_log(path):
    log = syntagma.logs.read(path)
    with warnings.catch_warnings(action="ignore", category=syntagma.InputWarning):
        syntagma.logs.learn(log).predict_rows(log)
        return automata.read(path, case="id", window="1s")


class EchoSystem:
    def reset(self):
        pass

    def step(self, symbol):
        return symbol


def read_lines(path):
    return [ngrams.read(path).to_records(unit) for unit in ("quoted tokens", "characters")]


def read_trees(path):
    return [str(tree) for tree in trees.read(path)]


def exercise_diff(sample, path):
    format = path.suffix[1:].replace("py", "python")
    with warnings.catch_warnings(action="ignore", category=syntagma.InputWarning):
        difference = diffs.compare(sample, read_text(path), format=format)
    has_patch = format in ("json", "yaml", "toml")
    return str(difference), difference.describe(), has_patch and difference.to_patch()


DIFF_SAMPLES = {
    "json": '{"a": [1, 2.5, {"b": "c"}], // d\n"e": null}',
    "yaml": "a: &x [1, 'b'] # c\n? d\n: - !!str e\n  - |\n    f\n---\ng\n",
    "toml": "a.'b' = [1, {c = 2020-01-01 00:00:00}] # d\n[[e]]\nf = '''g'''\n[e.h]\n",
    "xml": '<!DOCTYPE a [<!ENTITY e "<b/>">]><a c="d"><!--f-->&e;<![CDATA[g]]><?h?><i/></a>',
    "html": "<!doctype html><p a=b c>d<br/><!--e--><svg><g/></svg><script>f</script>",
    "py": "@a\ndef f(b, /, *c, d=1):  # e\n    return {**b, 1: f'{c!r}'} + c[1:]\n",
}


def format_event_log(*times):
    return "case,activity,time\n" + "".join(f'1,a,"{time}"\n' for time in times)


TARGETS = {
    **{
        f"diff.{suffix}": create_text_target(partial(exercise_diff, sample), sample)
        for suffix, sample in DIFF_SAMPLES.items()
    },
    "machine.dot": create_text_target(
        partial(exercise_model, "a b"),
        'digraph g {\n__start0 -> s0; node [shape=doublecircle]; {s0 s1} -> s2:n [label="a, b"]\n}',
        'digraph { // c\n__start0 -> s; s -> t [label=<a | b<br />x>]; t -> s [label="a/" + "y"] }',
        "digraph { kind=stochastic; threshold=1.5; __start0 -> s; s [stops=2]\n"
        's -> s [label="a:0.5", count=2] }',
        'digraph { __start0 -> s; subgraph { s [label="s|1"] t [label="{t|0}"] } s->t [label=a] }',
        'digraph { __start0 -> s; s [label="0 / x"] s -> s [label="a"] # c\n}',
        'digraph { __start0 -> s; s -> s [label="a /p / x, b / y"] }',
    ),
    "traces.txt": create_text_target(
        lambda path: automata.read(path).split_io_tokens(),
        '# runs\nyes\ta "b c"/x\nno\t""\n',
        "3 2\n1 2 0 1\n0 0\n-1 1 1\n",
        "blk_1,5 22\nblk_2,5\n",
    ),
    "alphabet.txt": create_text_target(
        lambda path: automata.learn_active(EchoSystem(), read_alphabet(path), max_steps=20),
        '# keys\nget\n"put \\u00e9"\n#1\n',
    ),
    "observations.jsonl": create_text_target(
        lambda path: automata.learn_active(
            EchoSystem(), ["a", "b"], max_steps=20, observations=path
        ),
        '{"inputs": ["a", "b"], "outputs": ["a", "b"]}\n{"inputs": ["b"], "outputs": ["b"]}\n{"in',
    ),
    "traces.json": create_text_target(
        automata.read,
        '{"trace": ["a", 1], "label": true, "id": 1}\n{"trace": [], "label": 0}',
        '[[["a", "x"], ["b", "y"]], []]',
        '{"inputs": ["a"], "outputs": ["x"]}',
        '[{"case": 1, "event": "a", "time": 2.5}, {"case": 1, "event": "b", "time": 1}]',
    ),
    "log.xes": create_text_target(
        automata.read,
        '<log><trace><string key="concept:name" value="1"/><event><string key="concept:name" '
        'value="a"/><date key="time:timestamp" value="2024-01-02T10:00:00"/></event></trace></log>',
    ),
    "log.csv": create_text_target(
        automata.read,
        'Orders\n\ncase;activity;Date;Time\n1;"a\nb";13.01.24;9:00\n1;c;14.01.24;8:00\n;;;\n',
        "id,label,trace\n1,ok,\"['a b', 'c']\"\n2,bad,[]\n",
        "trace\toutput\na b\tx y\n",
    ),
    "dates.csv": create_text_target(
        automata.read,
        format_event_log("2024-01-13T09:00:00.5+02:00", "2024-01-02 10:00 CEST"),
        format_event_log("1,000", "2.5e3"),
        format_event_log("Sat, 13/01/24 9:00 PM", "01/02/2024"),
        format_event_log("Jan 5, 2024", "13/Jan/2024:09:00:00"),
    ),
    "app.log": create_text_target(
        learn_log,
        "Mar 1 10:00:00 INFO [a b] id=1 sent 2 kB\n  at x\nMar 1 10:00:01 WARN [c] id=1 ok\n",
        '{"ts": 1700000000, "msg": "got 3 rows", "id": 1}\n{"msg": "done", "id": "a"}\n',
        '10.0.0.1 - - [09/Mar/2024:10:00:00 +0000] "GET /a/1?id=2 HTTP/1.1" 200 5\n',
    ),
    "numbers.csv": create_text_target(
        maps.read,
        "Sizes\nid;a;b;class\n1;1.234,5;(7%);x\n2;n/a;€3;y\n",
        "1,2,3\n4,,6\n7,8,9e2\n",
        "# x y\n1 2.5\n3 4\n",
        "n,a,b\nx,1.5,20\n# note, 2\ny,2.25,31\nz,4,7\nAll,7.5,57\nSource: us, 2031\n",
    ),
    "lines.txt": create_text_target(
        read_lines,
        'x\ta "b c"\ny\t""\n',
        'id,text,label\n1,"a,\nb",x\n',
        "__label__x a b\n__label__y c\n",
        '{"text": "a b", "label": 1}\n' * 2,
    ),
    "documents.txt": create_text_target(
        words.read_documents,
        'id\ttext\na\t"red\nfox"\nb\then\n',
        ",id,text\n0,a,fox\n",
        '[{"_id": 1, "title": "fox", "tags": {"a": ["b"]}}]',
        "<DOC>\n<DOCNO> a </DOCNO>\n<TEXT>red &amp; fox</TEXT>\n</DOC>\n",
        "<top>\n<num> Number: 01\n<title> fox\n</top>\n",
        ".I 1\n.T\nfox\n.W\nhen\n.I 2\n.W\nowl\n",
        "<!DOCTYPE html><style>p{}</style><p>red <b>fox</b><pre>a\nb</pre>",
    ),
    "pairs.txt": create_text_target(
        words.read_pairs, 'id,en,sv\n1,"a, b",c\n', "a b ||| c\n", "1\ta\tb\nc\td"
    ),
    "word-tests.txt": create_text_target(
        words.read_exams, "w1;w2;mean\na;b;1,5\nc;d;2\n", ": part\na b c d\ne f g h"
    ),
    "qrels.txt": create_text_target(
        words.read_judgements, "q1 0 a 2\nq2 0 b 1\n", "qid,docid,grade\n1,a,2\n"
    ),
    "brackets.txt": create_text_target(
        read_trees,
        "( (S (NP-1 (DT the) (NN cat))\n  (VP sat)) )\n(A b)",
        "x\t{a{b\\{}{c}}\ny\t{d}\n",
        'up\ta(b, "c d"(e))\ndown\tf\n',
    ),
    "trees.txt": create_text_target(
        read_trees,
        'x\t{"a": [1, 2.5, null], "b": {}}\ny\t[]',
        'x\t<a b="c">d<e/></a>\ny\t<f/>',
        '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "x">]>\n<a xmlns="u">&e;</a>',
    ),
    "trees.conllu": create_text_target(read_trees, CONLLU),
    "costs.json": create_text_target(
        lambda path: trees.distance("a(b c)", "d(b)", costs=path),
        '{"insert": {"a": 2}, "delete": {"c": 0.5}, "rename": {"a": {"d": 0.25}}}',
    ),
    "table.html": create_text_target(
        lambda path: trees.teds(read_text(path), "<table><tr><td>a</td></tr></table>"),
        '<table><thead><tr><td colspan="2" rowspan=1>a<b>c</b></td></tr></thead></table>',
    ),
    "treebank.txt": create_text_target(
        learn_syntax,
        CONLLU,
        "He PRP B-NP\nis VBZ B-VP\n\nGo VB O\n",
        "# text = Ann is\n1\tAnn\tB-PER\t-\t-\n2\tis\tO\t-\t-\n",
    ),
    "world.toml": create_text_target(learn_world, GAMES.replace(', "cy", "di"', "")),
    "formulas.txt": create_text_target(
        lambda path: worlds.learn({"world": {"events": [*"abc"], "rules": read_text(path)}}),
        "at_most_one(a, b) & !(a ^ c) -> (b || true) <-> a != b, exactly_one(~a, c)",
    ),
    "observations.csv": create_text_target(
        learn_world, OBSERVATIONS, "a,b,count\nyes,0,3\nno,1,2\n"
    ),
    "automaton.syn": create_model_target("automata/version-1.syn", "open read close"),
    "detector.syn": create_model_target("automata/version-2.syn", "open read read crash"),
    "templates.syn": create_model_target("logs/version-1.syn", "2024-03-01 10:00:00 user a out"),
    "log.syn": create_model_target("automata/log-version-2.syn", "10:00:00 INFO session=1 a b"),
    "mixture.syn": create_model_target("automata/mixture-version-2.syn", "a a"),
    "dfa.syn": create_model_target("automata/dfa-version-1.syn", "a b"),
    "mealy.syn": create_model_target("automata/mealy-version-1.syn", "a b"),
    "scan.ply": create_text_target(convert_points, make_ply("ascii", POLYGONS)),
    "binary.ply": Target(convert_points, [make_ply("binary_big_endian", POLYGONS)], mutate_bytes),
    "survey.las": Target(convert_points, [make_las(1), make_las(6)], mutate_bytes),
    "survey.laz": Target(convert_points, [make_las(1, True), make_las(6, True)], mutate_bytes),
    "lossless.laz": Target(
        restore_las_bytes, [make_las(1), make_las(3, True), make_las(6, True)], mutate_bytes
    ),
    **{
        f"mesh{suffix}": Target(convert_mesh, [make_mesh_file(suffix)], mutate_bytes)
        for suffix in (".obj", ".stl", ".gltf", ".glb")
    },
    "scan.txt": create_text_target(
        convert_points,
        "2\n1.5 2 -3 255\n# c\n4e1 nan 6 0\n",
        'Site\nid;X;Y;Z;n\n"a;b";1,5;2;3;0,50\n07;4;5;6;1,25\n',
    ),
    "classifier.syn": create_model_target("classifier/version-1.syn", "a ripe hammer"),
    "labels.txt": create_text_target(
        lambda path: syntagma.classifier.learn(syntagma.classifier.read(path)),
        "__label__x __label__y a b\n__label__y c\n",
        "x\ta b\nx;y\tc\n['y', 'z']\td\n",
    ),
    "ngram-tables.syn": create_model_target("ngrams/tables-version-2.syn", "the cat x"),
    "ngram-quantised.syn": create_model_target("ngrams/quantised-version-2.syn", "the cat x"),
    "model.arpa": create_text_target(partial(exercise_model, "a b x"), ARPA),
    "vectors.vec": create_text_target(
        partial(exercise_model, "a"), "2 2\na 1 0\nb 0.5 -1e1\n", "a 1.0 0.5\nb 0 1\n"
    ),
    "vectors.bin": Target(
        partial(exercise_model, "a"), [b"2 1\na \0\0\x80?\nb \0\0\0@\n"], mutate_bytes
    ),
    "ngram.syn": create_model_target("ngrams/version-1.syn", "the cat x"),
    "trees.syn": create_model_target("trees/version-1.syn", "s(a b(c))"),
    "parser.syn": create_model_target("trees/constituency/parser-version-1.syn", "a dog sleeps."),
    "nearest.syn": create_model_target("trees/edit_distance/nearest-1.syn", "VP(VBD)"),
    "tree-to-automaton.syn": create_model_target(
        "trees/edit_distance/tree-to-automaton-1.syn", "VP(VBD)"
    ),
    "words.syn": create_model_target("words/words-version-1.syn", "cats"),
    "index.syn": create_model_target("words/index-version-1.syn", "cat ship"),
    "index-2.syn": create_model_target("words/index-version-2.syn", 'zebr* catt -"a ship"'),
    "query.txt": create_text_target(
        lambda path: syntagma.load(TESTS_DIRECTORY / "words/index-version-2.syn").nearest(
            read_text(path)
        ),
        'cat "the dog" -ship zebr* -"a b" C++ 5" cafe',
    ),
    "dictionary.syn": create_model_target("words/dictionary-version-1.syn", "cats"),
    "stream.syn": create_model_target("recurrent/stream-version-1.syn", "a b"),
    "text.syn": create_model_target("recurrent/text-version-1.syn", "the cat"),
    "documents.syn": create_model_target("recurrent/documents-version-1.syn", "a lovely film"),
    "map.syn": create_model_target("maps/version-1.syn", [9, 85, 5]),
    "syntax.syn": create_model_target("syntax/version-1.syn", "The crane's beam."),
    "syntax-2.syn": create_model_target("syntax/version-2.syn", "Vamos al mar. Cantas del sol"),
    "sak.syn": create_model_target("syntax/sak-version-1.syn", "The crane will lift."),
    "convolution.syn": create_model_target(
        "syntax/convolution-version-1.syn", "The crane will lift."
    ),
    "images.csv": create_text_target(handwriting.read, "Scans\nfile;label\nimages.csv;a\n"),
    "handwriting.syn": create_model_target("handwriting/points-version-1.syn", draw_letter("A")),
    "handwriting-2.syn": create_model_target("handwriting/points-version-2.syn", draw_letter("A")),
    "page.xml": create_text_target(handwriting.read, PAGE_XML),
    "scan.pdf": Target(handwriting.learn, [render_pdf(draw_letter("A"))], mutate_bytes),
    "aesa.syn": create_model_target("handwriting/rico-aesa-version-1.syn", draw_letter("A")),
    "mixed-map.syn": create_model_target(
        "maps/version-2.syn", {"plan": "free", "region": "north", "age": 30, "cost": 5}
    ),
    "pairs.syn": create_model_target("worlds/pairs-version-2.syn", "Ann has a tiny box"),
    "pairs.csv": create_text_target(
        lambda path: worlds.learn(worlds.read(path), units=2, epochs=1),
        "sentence,language,a,b\nit rains,en,1,20.5\nllueve,en,yes,-3\n",
    ),
    "world.syn": create_model_target("worlds/version-1.syn", "ann beats bob"),
    "records.txt": create_text_target(
        compress_records, make_json_lines(12), make_table(12), make_log(12)
    ),
    "compressor.syn": Target(
        exercise_compressor,
        [(TESTS_DIRECTORY / "records/version-1.syn").read_bytes()],
        mutate_model,
    ),
    **{f"{name}.synz": create_codec_target(name) for name in CODECS},
}


def run_trial(name, seed, directory):
    """Leaves its input in `directory`."""
    (exercise, samples, mutate), random = TARGETS[name], Random(seed)
    (directory / name).write_bytes(mutate(random.choice(samples), random))
    with suppress(InputError):
        exercise(directory / name)


def run_samples(name, directory):
    for sample in TARGETS[name].samples:
        (directory / name).write_bytes(sample)
        TARGETS[name].exercise(directory / name)


def fuzz_target(name, seconds, directory):
    """Prints each new kind of fault, and keeps its input. A crash or a hang ends the process."""
    run_samples(name, directory)
    faults, run_start, first = set(), time.process_time(), Random().getrandbits(32)
    for seed in count(first):
        if (start := time.process_time()) > run_start + seconds:
            break
        faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)
        try:
            run_trial(name, seed, directory)
            if (elapsed := time.process_time() - start) > SLOW_SECONDS:
                raise TimeoutError(f"{elapsed:.0f} s")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            location = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            fault = f"{type(error).__name__} at {location.filename}:{location.lineno}"
            if fault not in faults or isinstance(error, TimeoutError):
                faults.add(fault)
                saved_path = (directory / name).rename(directory / f"{seed}-{name}")
                print(f"  {saved_path}: {fault}: {error!s:.99}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    print(f"{name}: {seed - first:,} trials, {len(faults)} faults", flush=True)
    return len(faults)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    faulthandler.enable()
    warnings.simplefilter("ignore")
    names = [name for pattern in sys.argv[2:] or "*" for name in TARGETS if fnmatch(name, pattern)]
    print("The inputs are in", directory := Path(tempfile.mkdtemp(prefix="fuzz-")), flush=True)
    with syntagma.use_threads(1):
        sys.exit(sum(fuzz_target(name, float(sys.argv[1]), directory) for name in names) > 0)
