from syntagma.trees.constituency.sentences import convert_to_words


def test_convert_to_words_spells_quotes_as_the_treebank_does():
    text = 'It doesn\N{RIGHT SINGLE QUOTATION MARK}t say "no"'
    expected = ["It", "does", "n't", "say", "``", "no", "''"]
    assert convert_to_words(text, set(expected), None) == [expected]
    assert convert_to_words(text, {*expected, '"'}, None)[0][-3:] == ['"', "no", '"']
