import re

from syntagma.syntax.demo import generate_treebank
from syntagma.syntax.io.readers import as_sentences
from tests.syntax.samples import extract_keys, learn_model


def test_keys_are_equal_only_for_equal_features():
    token_features = learn_model().extract_token_features(as_sentences(generate_treebank(60)))
    templates = learn_model().pipeline.tagger.templates
    pairs = {
        (key, templates.format_feature(number, token_features, positions))
        for positions in token_features.compute_window_positions()
        for number, key in enumerate(extract_keys(templates, token_features, positions))
    }
    # The items of a bag are one feature.
    pairs = {(key, re.sub(r"#\d", "", text)) for key, text in pairs}
    assert len(pairs) == len({key for key, _ in pairs}) == len({text for _, text in pairs}) > 2000
