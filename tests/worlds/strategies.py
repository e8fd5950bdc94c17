from hypothesis import strategies as st

NAMES = "abcde"

OPERATORS = {
    "({} & {})": lambda a, b: a and b,
    "({} | {})": lambda a, b: a or b,
    "({} ^ !{})": lambda a, b: a == b,
    "({} -> {})": lambda a, b: b or not a,
    "({} <-> {})": lambda a, b: a == b,
    "at_most_one({}, {})": lambda a, b: a + b < 2,
    "exactly_one({}, {})": lambda a, b: a + b == 1,
}


def join_formulas(parts):
    pattern, (left, first), (right, second) = parts
    return pattern.format(left, right), lambda row: OPERATORS[pattern](first(row), second(row))


# Generates a formula's text, paired with a Python predicate that is its reference semantics.
formulas = st.recursive(
    st.sampled_from([(name, lambda row, n=n: row[n]) for n, name in enumerate(NAMES)]),
    lambda inner: st.tuples(st.sampled_from(list(OPERATORS)), inner, inner).map(join_formulas),
    max_leaves=6,
)
