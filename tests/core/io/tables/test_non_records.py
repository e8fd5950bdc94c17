import pytest

from syntagma import InputError
from syntagma.core.io.tables import parse_table

LOG = ["case,step,cost", "k1,pay,4", "k1,ship,9", "k2,pay,4", "k2,ship,7"]


def parse_lines(lines, **options):
    return parse_table("\n".join(lines), "t", known_names=["case", "text"], **options)


@pytest.mark.parametrize("position", [0, 1, 3, 5])
@pytest.mark.parametrize(
    "line",
    ["# geprüft, 3. Mai, Ann", "#k1,pack,2", "# a, b, c, d, e, f", "// note", "Lähde: kassa,,"],
)
def test_parse_table_skips_comment(line, position):
    table = parse_lines([*LOG[:position], line, *LOG[position:]])
    assert list(map(",".join, table.cells.to_numpy())) == LOG[1:]
    assert position + 1 not in table.line_numbers


@pytest.mark.parametrize(
    "footer",
    [
        ["Quelle: Amt für Statistik, 2031"],
        ["出典：総務省統計局"],
        ["(4 rows)"],
        ["Exporté le 3 mai, par Anne, v2"],
        ["", "Fonte: ISTAT,,", "Dati provvisori,,"],
        ["See also a, b, c, d, e"],
    ],
)
def test_parse_table_skips_footer(footer):
    assert parse_lines(LOG + footer).line_numbers.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize(
    "lines",
    [
        [*LOG, "New York,pay,3"],
        [*LOG, "k3,pay"],
        ["text,meaning", "ann sings,a", "bob sings,b", "ann wins,c", "ann beats bob at chess,"],
        ["text,label", "what a day it is,x", "so it is,y", "no,x", "Note: fine,", "#mood,"],
        [*LOG, '"#7",pay,3'],
        [*LOG, "#N/A,pay,3"],
        ["case,step", "#1,pay", "#1,ship", "#2,pay"],
        ["text,label", "what a day,x", "#mood so tired,y", "# of days is low,x", "so it is now,y"],
        ["text,label", "what a day it is,x", "so it is,y", "no,x", "a much longer one than all,"],
    ],
)
def test_parse_table_keeps_unusual_record(lines):
    assert len(parse_lines(lines).cells) == len(lines) - 1


@pytest.mark.parametrize("line", ["#k3,pay,1", "Printed on Monday,by Ann Lee,page one"])
def test_parse_table_names_ambiguous_line(line):
    with pytest.raises(InputError, match=r"line 6: .* may start"):
        parse_lines([*LOG, line])


@pytest.mark.parametrize(("comments", "row_count"), [(True, 4), (False, 5)])
def test_parse_table_obeys_comments_option(comments, row_count):
    assert len(parse_lines([*LOG, "#k3,pay,1"], comments=comments).cells) == row_count


def test_labelled_phrase_that_resembles_comment_is_not_dropped():
    text = "text,label\ngood day,pos\n# 1 fan,pos\nbad,neg\nawful,neg\n"
    with pytest.raises(InputError, match=r"line 3.*comment or a record"):
        parse_table(text, "a.csv")
