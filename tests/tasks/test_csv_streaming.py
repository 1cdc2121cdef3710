import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genomekit.errors import InputError, UsageError
from genomekit.tasks.data.tables import InputRowReader, format_number_rows, numerals, parse_table

NAMES = ("a", "b")
HEAD_COUNT = 1500
"""More rows than the reader detects the layout in."""


def split_chunks(text, size):
    data = text if isinstance(text, bytes) else text.encode()
    return [data[start : start + size] for start in range(0, len(data), size)]


def stream_rows(text, size=997, **options):
    reader = InputRowReader(split_chunks(text, size), "rows", NAMES, **options)
    return np.concatenate(list(reader.iterate_rows()))


def parse_whole(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    table = parse_table(data, "rows", names=NAMES, **options)
    return table.parse_numbers(table.find_input_columns(NAMES))


def build_text(header, template, count=HEAD_COUNT, start=0):
    return header + "".join(template.format(i=i) for i in range(start, start + count))


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{i}.5,-2\n"),
        ("Größen\r\n\r\nb,a\r\n", "-2,{i}.5\r\n"),
        ("a,b\r", "{i}.5,-2\r\r\n"),
        ("a;b\n", "{i},5;-2\n"),
        ("", "{i}.5 -2\n"),
        ("", "  {i}.5   -2 \n"),
        ("", "+{i}.5, −2\n"),
        ("", '"{i},5",-2\n'),
        ("a,b,\n", "{i}.5,-2,\n"),
        (",x,y\n", "{i},{i}.5,-2\n"),
        ('"","x","y"\n', '"{i}",{i}.5,-2\n'),
        ("b;note;a\n", "-2;é.x, y;{i},5\n"),
        ("note,b,a\n", '"é\n""two"", lines",-2,{i}.5\n'),
        ("size,a,b,note\n", '5",{i}.5,-2,"x\ny"\n'),
    ],
)
def test_chunks_may_end_anywhere(header, template):
    rows = stream_rows(build_text(header, template), 101)
    assert rows.tolist() == [[i + 0.5, -2] for i in range(HEAD_COUNT)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_chunks_may_split_a_character(encoding):
    rows = stream_rows(build_text("", "{i},−2\r\n").encode(encoding), 101)
    assert rows.tolist() == [[i, -2] for i in range(HEAD_COUNT)]


@pytest.mark.parametrize(
    ("header", "template", "later_row", "expected"),
    [
        ("", "{i};2\n", "1.5;2", [1.5, 2]),
        ("", "{i}\t2\n", "1,5\t2", [1.5, 2]),
        ("", "{i},2\n", '"1,5",2', [1.5, 2]),
        ("", "1,234\t{i}\n", "1,5\t2", [1.5, 2]),
        ("", "1,234\t{i}\n", "1.5\t2", [1.5, 2]),
        ("", "{i},2,\n", "1,2", [1, 2]),
        ("", "{i},2\n", "1,2,,", [1, 2]),
        ("a,b,\n", "{i},2,\n", "1,2,note", [1, 2]),
        ("", "{i},2\n", ",\n" * 2000 + "1,2", [1, 2]),
    ],
)
def test_later_row_completes_the_reading(header, template, later_row, expected):
    text = build_text(header, template) + later_row
    rows = stream_rows(text)
    assert rows[-1].tolist() == expected
    assert np.array_equal(rows, parse_whole(text))


@pytest.mark.parametrize(
    ("header", "template", "later_row", "cause"),
    [
        ("a,b\n", "{i},2\n", "1", "line 1502: 1 cells, where other rows have 2"),
        ("a,b\n", "{i},2\n", "1,2,3\n4", "line 1502: 3 cells"),
        ("a,b\n", "{i},2\n", "1,", r"line 1502, column 2 \(b\): the cell is empty"),
        ("a,b\n", "{i},2\n\n", "1,nan", "line 3002, column 2 .b.: 'nan'"),
        ("", "{i},2\n", "1,1e999", "line 1501, column 2: '1e999' is not a finite number$"),
        ("", "{i},2\n", '1"2",3', "line 1501, column 1"),
        ("", "{i},2\n", "true,3", "line 1501, column 1"),
        ("a c b\n", "{i} x 2\n", "1  2", "line 1502: 2 cells"),
        ("", "{i},2\n", "1 2,3", "line 1501, column 1"),
        ("a,b,c\n", '{i},2,"x\ny"\n', "1,z,3", "line 3002, column 2"),
        ("a,b,c\n", "{i},2,x\n", '1,2,"open', "quote on line 1502 is never closed"),
        ("a,b,c\n", "{i},2,x\n", '1,2,"open\n3,4,"y"', "quote on line 1502 is never closed"),
        ("", "{i},5;2\n", "1.5;2", "line 1501, column 1: .*one mark throughout"),
        ("", "1,234;{i}\n", "1.5;2", "line 1501: '1.5' .* --decimal point"),
        ("a,b,c\n", "1.234,{i},0\n", '1,2,"1,5"', "line 1502: '1,5' .* --decimal comma"),
        ("", "{i}\t2\n", "1,234\t2", "thousands separator"),
        ("", "{i},2,\n", "1,2,3", "line 1501: cell 3 is '3', .* empty in the first rows"),
        (",x,y\n", "{i},1,2\n", "0.5,1,2", "line 1502: cell 1 is '0.5', .* row index"),
        ("", "{i},2\n", "1,\0", "is not text"),
    ],
)
def test_later_defect_is_reported_with_its_line(header, template, later_row, cause):
    text = build_text(header, template) + later_row + "\n" + build_text("", template, 300, 2000)
    with pytest.raises(InputError, match=cause):
        stream_rows(text)


def test_later_undecodable_byte_is_reported_with_its_line():
    with pytest.raises(InputError, match="line 1501: the byte 0xf6"):
        stream_rows(build_text("", "{i},2\n").encode() + b"1,\xf6\n")


def test_encoding_option():
    assert stream_rows("1,2".encode("utf-16-le"), encoding="utf-16").tolist() == [[1, 2]]
    assert stream_rows("\ufeff1,2".encode("utf-16-be"), encoding="utf-16").tolist() == [[1, 2]]
    with pytest.raises(UsageError, match="no encoding 'hex'"):
        stream_rows("1,2", encoding="hex")


def test_rows_are_yielded_before_the_input_ends():
    reader = InputRowReader(itertools.repeat(b"1.5,2\n" * 500), "rows", NAMES)
    arrays = list(itertools.islice(reader.iterate_rows(), 5))
    assert [len(rows) for rows in arrays[1:]] == [500] * 4


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*',,""\n\n\n ', "1", "2.5", "x", "1,2,3\n"]), max_size=12))
def test_streaming_equals_parsing_the_whole_file(tokens):
    text = build_text("a,b,c\n", "1,2,3\n", 1101) + "".join(tokens)
    try:
        expected = parse_whole(text)
    except InputError:
        with pytest.raises(InputError):
            stream_rows(text, 7)
    else:
        assert np.array_equal(stream_rows(text, 7), expected)


@given(
    st.lists(
        st.builds(
            "{}{}{}{}".format,
            st.sampled_from(["", "-", "+"]),
            st.text("0123456789", min_size=1, max_size=25),
            st.just("") | st.text("0123456789", max_size=30).map(".{}".format),
            st.just("") | st.integers(-330, 310).map("e{}".format),
        )
        | st.sampled_from(["-0", "-0.0", "9007199254740993", "2.4703282292062328e-324"]),
        min_size=1,
        max_size=3,
    )
)
def test_plain_numbers_are_rounded_like_float(cells):
    rows = numerals.parse_plain_rows(",".join(cells), ",", ".", len(cells), [*range(len(cells))])
    expected = np.array([list(map(float, cells))])
    assert rows.tobytes() == expected.tobytes() if np.isfinite(expected).all() else rows is None


@given(st.lists(st.tuples(st.floats(), st.floats(-1e6, 1e6)), min_size=1))
def test_numbers_are_printed_like_repr(rows):
    rows.append((-math.inf, -0.0))
    assert format_number_rows(np.array(rows)) == "".join(f"{a!r},{b!r}\n" for a, b in rows)


@pytest.mark.parametrize("line", ["item 1\n", "item 1, item 2\n"])
def test_the_head_may_end_inside_a_multiline_cell(line):
    text = build_text("a,b,note\n", '{i},2,"' + line * 70 + 'end"\n', count=40)
    assert stream_rows(text).tolist() == [[index, 2] for index in range(40)]
