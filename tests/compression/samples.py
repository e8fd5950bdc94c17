"""Synthetic files of each format. Only `random()` is used, as its stream is stable."""

import json
from random import Random

_LEXICON = {
    "DET": ["the", "a", "every", "él"],
    "ADJ": ["small", "green", "ordered", "новый"],
    "NOUN": ["tree", "trees", "grammar", "rule", "rules", "leaf", "R&D", "1984"],
    "VERB": ["has", "prunes", "derives", "sees"],
    "ADP": ["of", "under", "with"],
}
_GRAMMAR = {
    "S": ["NP VP"],
    "NP": ["DET NOUN", "DET NOUN", "DET ADJ NOUN", "NOUN", "NP PP"],
    "VP": ["VERB", "VERB NP", "VERB NP PP"],
    "PP": ["ADP NP"],
}


class SampleRandom(Random):
    def pick_item(self, options):
        return options[int(self.random() * len(options))]

    def make_tree(self, label="S"):
        if label in _LEXICON:
            return (label, self.pick_item(_LEXICON[label]))
        return (label, *map(self.make_tree, self.pick_item(_GRAMMAR[label]).split()))


def _make_trees(count):
    random = SampleRandom(0)
    return [random.make_tree() for _ in range(count)]


def _format_penn(tree, indent=None):
    if isinstance(tree, str):
        return tree
    is_flat = indent is None or isinstance(tree[1], str)
    separator, child_indent = (" ", None) if is_flat else ("\n" + " " * (indent + 2), indent + 2)
    return (
        f"({tree[0]}{''.join(separator + _format_penn(child, child_indent) for child in tree[1:])})"
    )


def _get_leaves(tree):
    return (
        [tree]
        if isinstance(tree[1], str)
        else [w for child in tree[1:] for w in _get_leaves(child)]
    )


def _format_text(tree):
    return " ".join(word for _, word in _get_leaves(tree))


def _format_xml(tree):
    if isinstance(tree[1], str):
        return f"<w tag=\"{tree[0]}\" n='{len(tree[1])}'>{tree[1].replace('&', '&amp;')}</w><br/>"
    return f"<{tree[0]}>{''.join(map(_format_xml, tree[1:]))}</{tree[0]}>"


def make_one_line_trees(count=150):
    return "".join(_format_penn(tree) + "\n" for tree in _make_trees(count)).encode()


def make_brackets(count=150):
    return "".join(_format_penn(tree, 0) + "\n\n" for tree in _make_trees(count)).encode()


def make_plain(count=400):
    return "".join(
        f"{n},{_format_text(tree)}.\n" for n, tree in enumerate(_make_trees(count))
    ).encode()


def make_json(count=80):
    records = [
        {
            "id": n,
            "text": f'"{_format_text(tree)}"',
            "odd": n % 2 == 1,
            "tree": tree,
            "at": {"x": n / 8},
        }
        for n, tree in enumerate(_make_trees(count))
    ]
    return json.dumps(records, indent=1, ensure_ascii=False).encode()


def make_xml(count=80):
    body = "".join(
        f"  <!-- {n} -->\n  {_format_xml(tree)}\n" for n, tree in enumerate(_make_trees(count))
    )
    return f'<?xml version="1.0"?>\n<text>\n{body}</text>\n'.encode()


def make_conllu(count=80):
    """Return CoNLL-U with multiword tokens, empty nodes, non-projective arcs and missing heads."""
    lines, random = [], SampleRandom(1)
    for number, tree in enumerate(_make_trees(count)):
        words = _get_leaves(tree)
        root = [tag for tag, _ in words].index("VERB") + 1
        lines += [f"# sent_id = s{number}", f"# text = {_format_text(tree)}"]
        if number % 7 == 0:
            lines.append(f"1-2\t{words[0][1]}" + "\t_" * 8)
        for index, (tag, word) in enumerate(words, 1):
            likely_head = root if tag == "NOUN" else index + 1
            head = (
                0 if index == root else random.pick_item([likely_head] * 12 + [1, len(words), "_"])
            )
            feats = "Number=Plur" if word.endswith("s") else "_"
            row = [index, word, word.rstrip("s"), tag, tag[:2], feats, head, tag.lower()]
            lines.append("\t".join(map(str, [*row, f"{head}:{tag.lower()}", "_"])))
        lines += [f"{len(words)}.1\tgone" + "\t_" * 8, ""] if number % 9 == 0 else [""]
    return "".join(line + "\n" for line in lines).encode()


SAMPLE_MAKERS = {
    "plain": make_plain,
    "brackets": make_brackets,
    "conllu": make_conllu,
    "json": make_json,
    "xml": make_xml,
}
TREE_METHODS = ["tree-binary", "tree-rules", "tree-ppm"]
BYTE_METHODS = [*SAMPLE_MAKERS, "kgram", "ppm"]


def make_sample(method):
    if method == "columns":
        return make_json_lines(200)
    return (
        make_one_line_trees() if method in TREE_METHODS else SAMPLE_MAKERS.get(method, make_plain)()
    )


def make_events(count=300, seed=0):
    """Each event's fields exercise one way to predict: by parent, reference, repeat or shape."""
    random, second = SampleRandom(seed), 0
    cities = {"oslo": "NO", "lund": "SE", "turku": "FI", "tromsø": "NO", "malmö": "SE"}
    for index in range(count):
        second += int(random.random() * 40)
        time = f"2024-03-09T{second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}.000Z"
        token = "".join(random.pick_item("abcdefghijklmnop") for _ in range(12))
        city = random.pick_item(list(cities))
        yield {
            "id": 9000 + 3 * index,
            "time": time,
            "logged": time,
            "version": "v1",
            "city": city,
            "country": cities[city],
            "celsius": int(random.random() * 400 - 100) / 10,
            "token": token,
            "url": f"/sessions/{city}/{token}",
        }


def make_json_lines(count=300, seed=0):
    return "".join(json.dumps(event) + "\n" for event in make_events(count, seed)).encode()


def make_table(count=300, delimiter=","):
    events = list(make_events(count))
    rows = [events[0], *(event.values() for event in events)]
    return "".join(delimiter.join(map(str, row)) + "\r\n" for row in rows).encode()


def make_log(count=300):
    line = "[{time}] request {id} from {city} took {celsius} ms, retry=007\n"
    return "".join(line.format(**event) for event in make_events(count)).encode()
