from hypothesis import given

from syntagma.worlds.formula_parser import parse_formula
from tests.worlds.strategies import formulas


@given(formulas)
def test_parse_formula_round_trips(formula):
    assert parse_formula(str(parse_formula(formula[0]))) == parse_formula(formula[0])


def test_parse_formula_respects_precedence():
    assert parse_formula("!a & b | c -> d -> e <-> f") == parse_formula(
        "((((!a) & b) | c) -> (d -> e)) <-> f"
    )
