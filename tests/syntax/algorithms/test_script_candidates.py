from hypothesis import given
from hypothesis import strategies as st

from syntagma.syntax.algorithms.script_candidates import Inventory, Script
from syntagma.syntax.algorithms.substring_hashes import hash_strings

WORDS = st.text("abc", min_size=1, max_size=5)


def apply_script(script, word):
    core = word[len(script.old_prefix) : len(word) - len(script.old_suffix)]
    return script.new_prefix + core + script.new_suffix


def is_applicable(script, word):
    has_core = len(script.old_prefix) + len(script.old_suffix) < len(word)
    return has_core and word.startswith(script.old_prefix) and word.endswith(script.old_suffix)


@given(WORDS, st.text("abc\t", min_size=1))
def test_script_rewrites_its_example(word, output):
    assert apply_script(Script.from_pair(word, output), word) == output


@given(st.dictionaries(WORDS, WORDS, max_size=5), st.lists(WORDS, min_size=1))
def test_edits_match_string_operations(lemmas, words):
    scripts = [Script(), *(Script.from_pair(*pair) for pair in lemmas.items())]
    examples = {(word, "X"): lemma for word, lemma in lemmas.items()}
    inventory, entries = Inventory(examples, scripts, False), [(word, "X") for word in words]
    edits, hashes, columns = inventory.list_edits(entries, is_training=False)
    outputs = inventory.apply_edits(entries, edits)
    assert hashes.tolist() == hash_strings(outputs).tolist()
    assert sorted(zip(edits.entries, outputs, strict=True)) == sorted(
        {
            (index, apply_script(script, word))
            for index, word in enumerate(words)
            for script in scripts
            if is_applicable(script, word)
        }
    )
    assert (columns["support"].hashes > 0).tolist() == [text in lemmas.values() for text in outputs]
    endings = set(zip(columns["stem_end2"].hashes, (text[-2:] for text in outputs), strict=True))
    assert len(endings) == len({ending for _, ending in endings}) == len(dict(endings))


def test_truncation_reaches_known_stem_through_unseen_suffixes():
    examples = {("evler", "NOUN"): "ev", ("gitti", "VERB"): "git"}
    inventory = Inventory(examples, [Script(), Script(old_suffix="ler")], True)
    entries = [("evlimizden", "NOUN"), ("kalimizden", "NOUN"), ("kalemizden", "NOUN")]
    edits = inventory.list_edits(entries, is_training=False)[0]
    expected = ["evlimizden", "ev", "kalimizden", "kalemizden", "ka"]
    assert inventory.apply_edits(entries, edits) == expected
