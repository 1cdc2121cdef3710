import random

import numpy as np
import pytest

from genomekit.errors import InputError
from genomekit.tasks.data.tables import InputRowReader, format_csv_line, parse_table

ROWS = [[1.5, -2.0], [0.25, 3e-5]]


def parse_rows(text, names=("a", "b"), **options):
    data = text if isinstance(text, bytes) else text.encode()
    return np.concatenate(
        list(InputRowReader([data], "rows", names, **options).iterate_rows())
    ).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n0.25,3e-5",
        "a,b\r\n1.5,-2\r\n0.25,3e-5\r\n",
        "a,b\r1.5,-2\r0.25,3e-5\r",
        "\ufeffb,a\n-2,1.5\n3e-5,0.25\n",
        "b\ta\n-2\t1.5\n3e-5\t0.25\n".encode("utf-16"),
        "a;b\n1,5;-2\n0,25;3E-05\n",
        "1,5;-2\n0,25;0,00003\n",
        "1.5;-2\n0.25;3e-5\n",
        "1,5\t-2\n0,25\t3e-5\n",
        "1,5 -2\n0,25 3e-5\n",
        '"1,5",-2\n"0,25",3e-5\n',
        "  1.5   -2 \n 0.25  3e-5\n",
        "# b a\n-2 1.5\n3e-5 0.25\n",
        "# b,a\n-2,1.5\n3e-5,0.25\n",
        "1.5|-2\n.25|+3e-5\n",
        "1.5, −2\n0.25, 3e-5\n",
        "My rows\n\nB , A\n-2,1.5\n\n,\n3e-5,0.25\n\n",
        "My rows, second try\nYear,2024\nb,a\n-2,1.5\n3e-5,0.25\n",
        "My rows,\n1.5,-2\n0.25,3e-5\n",
        "sep=;\na;b\n1,5;-2\n0,25;3e-5\n",
        "b,a\nmetres,seconds\n-2,1.5\n3e-5,0.25\n",
        "a,b,\n1.5,-2,\n0.25,3e-5,\n",
        "1.5,-2,\n0.25,3e-5\n",
        ",,\n,a,b\n,1.5,-2\n,0.25,3e-5\n",
        ",x,y\n7,1.5,-2\n3,0.25,3e-5\n",
        ",0,1\n0,1.5,-2\n1,0.25,3e-5\n",
        'note,b,a\n"two\nlines",-2,1.5\n"x;y",3e-5,0.25\n',
        "who;what;where;b;a\nx;y;z;-2;1,5\nx;y;z;0,00003;0,25\n",
        "B (m/s),a [rad]\n-2,1.5\n3e-5,0.25\n",
        "a_rad,b of a\n1.5,-2\n0.25,3e-5\n",
        "a,second\n1.5,-2\n0.25,3e-5\n",
    ],
)
def test_every_dialect_parses_to_same_rows(text):
    assert parse_rows(text) == ROWS


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("cell", ['"x,\ny"', '"x,\n"', '"x,""\ny""" '])
def test_a_closed_multiline_cell_is_one_cell(separator, cell):
    text = f"a,b,note\n1,2,{cell}\n3,4,z\n".replace(",", separator)
    assert parse_rows(text) == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        (b"PK\x03\x04\x14\0\0\0", "save it as CSV"),
        ("1,2,3\n4,5,6\n", "3 columns, but the network takes 2"),
        ("1,2\n3\n5,6\n", "line 2: 1 cells"),
        ("1\n3,4\n5,6\n", "line 1: 1 cells"),
        ("1,2\n3,4,5\n5,6\n", "line 2: 3 cells"),
        ("a,b\n1,5,2,5\n", "4 cells under 2 headings"),
        ("1,x\n3,4\n5,6\n", "line 1, column 2: 'x'"),
        ("1,\n3,4\n5,6\n", "line 1, column 2: the cell is empty"),
        ("a,b\nNA,NA\n3,4\n5,6\n", "line 2, column 1 .a.: 'NA'"),
        ("a,b\n1,2\n\n3,\n", "line 4, column 2 .b.: the cell is empty"),
        ("1,2\n3,nan\n", "'nan' is not a finite"),
        ("1,2\n3,1e999\n", "'1e999' is not a finite"),
        ("1,2\n3,1_0\n", "'1_0'"),
        ("50%,10%\n20%,30%\n", "line 1"),
        ("1,2\n3,4\n5,6\nTotal,12\n", "line 4"),
        ("1,5;2\n2.5;3\n", "one mark throughout"),
        ("1,234\t2\n3\t4\n", "thousands"),
        ("1.234;2\n3;4\n", "thousands"),
        ("b,c\n1,2\n", "no column 'a'"),
        ("b_ms,a_rad\n1,2\n", "'a_rad' seems to be the input 'a'"),
        ("a (rad),a (deg),b\n1,2,3\n", "2 columns are named 'a'"),
        ("a,c,d\n1,2,3\n", "no column 'b'"),
        ("a,b,a\n1,2,3\n", "2 columns are named 'a'"),
        ('a,b,note\n1,2,"open\n3,4,x\n', "quote on line 2 is never closed"),
        ('a,b,note\n1,2,"open\n3,4,x', "quote on line 2 is never closed"),
        ('a,b,note\n1,2,"open\n3,4,x\n5,6,"y"\n7,8,z\n', "quote on line 2 is never closed"),
        ("0,1\n" + "0.5,0.25\n" * 8, "--has-header"),
    ],
)
def test_malformed_or_ambiguous_csv_is_rejected(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_rows(text)


def test_latin_1_heading_is_decoded_or_rejected():
    data, names = "b,Größe\n-2,1.5\n3e-5,0.25\n".encode("latin-1"), ("Größe", "b")
    assert parse_table(data, encoding="latin-1").header == ("b", "Größe")
    assert parse_rows(data, names, encoding="latin-1") == ROWS
    with pytest.raises(InputError, match=r"line 1: the byte 0xf6 .*--encoding"):
        parse_rows(data, names)


def test_options_resolve_ambiguity():
    assert parse_rows("1,234\t2\n", decimal="comma") == [[1.234, 2]]
    assert parse_rows("1,234\t2\n", decimal="point") == [[1234, 2]]
    pandas_text = "0,1\n" + "0.5,0.25\n" * 8
    assert len(parse_rows(pandas_text, has_header=True)) == 8
    assert len(parse_rows(pandas_text, has_header=False)) == 9
    with pytest.raises(InputError, match="--decimal comma"):
        parse_rows("x\n1,5\n2,5\n", ["x"])
    assert parse_rows("x\n1,5\n2\n", ["x"], decimal="comma") == [[1.5], [2]]


def test_first_row_equal_to_numeric_names_is_ambiguous():
    assert parse_rows("2021,2020\n1,2\n", ["2020", "2021"]) == [[2, 1]]
    with pytest.raises(InputError, match="--has-header"):
        parse_rows("1,2\n2,1\n", ["1", "2"])


def test_thousands_separators_parse_with_unambiguous_mark():
    assert parse_rows("1.234,5;2\n1.000;3\n") == [[1234.5, 2], [1000, 3]]
    assert parse_rows('"1,234.5",2\n"1,000",3\n') == [[1234.5, 2], [1000, 3]]


def test_first_row_of_0_and_1_above_integers_is_data():
    assert len(parse_rows("0,1\n" + "1,0\n" * 10)) == 11


def test_text_columns_parse_with_or_without_header():
    body = "5,1;3,5;Iris setosa\n7;3,2;Iris versicolor\n"
    for preamble, header in (("", None), ("Irises\nl;w;class\n", ("l", "w", "class"))):
        table = parse_table((preamble + body).encode())
        assert table.header == header
        assert [table.is_numeric(column) for column in range(3)] == [True, True, False]
        assert table.get_texts(2) == ["Iris setosa", "Iris versicolor"]
        assert table.parse_numbers([0, 1]).tolist() == [[5.1, 3.5], [7, 3.2]]


def test_floats_round_trip_exactly():
    values = np.random.default_rng(0).normal(size=(500, 2)) * [1e-200, 1e7]
    text = "\n".join(f"{a!r},{b!r}" for a, b in values.tolist())
    assert (
        parse_rows(text) == parse_rows(text.replace(",", ";").replace(".", ",")) == values.tolist()
    )


def test_written_headings_are_escaped_and_still_match():
    names = ["=1+1", '@a,"b"']
    assert format_csv_line(names) == '\'=1+1,"\'@a,""b"""'
    assert parse_rows(format_csv_line(names[::-1]) + "\n1,2", names) == [[2, 1]]


def test_random_text_parses_or_raises_input_error():
    rng = random.Random(0)
    tokens = [*',,;\t "#.\n\n\n', "1", "0", "2.5", "a", "b", "NA", "# "]
    parsed_count = 0
    for _ in range(4000):
        text = "".join(rng.choices(tokens, k=rng.randrange(16)))
        try:
            parsed_count += bool(parse_rows(text, has_header=rng.choice([None, None, True, False])))
        except InputError:
            continue
    assert parsed_count


@pytest.mark.parametrize("text", [b"1 ,2 ,3\n4 ,5 ,6", b"1, 2, 3\n4 ,5 ,6", b"1 , 2 , 3\n4,5 ,6"])
def test_comma_after_space_is_a_separator(text):
    assert parse_table(text).parse_numbers().tolist() == [[1, 2, 3], [4, 5, 6]]


def test_first_row_of_booleans_is_not_a_header():
    with pytest.raises(InputError, match="line 1"):
        parse_table(b"True,False\n1,0\n0,1").parse_numbers()
