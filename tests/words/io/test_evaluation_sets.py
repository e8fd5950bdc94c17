from syntagma import words


def test_read_exams_skips_header_and_row_numbers(write):
    pairs = write("a.csv", ",w1,w2,score\n0,cat,dog,7\n1,cat,ship,1\n")
    choices = write("b.csv", "word,synonym,x,y,z\ncat,dog,ship,oak,elm\n")
    test_sets = words.read_exams(pairs, choices)
    assert (test_sets["a"].items, len(test_sets["b"].items)) == (
        [["cat", "dog"], ["cat", "ship"]],
        1,
    )
