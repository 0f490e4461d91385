import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluiceway.common.errors import InputError
from sluiceway.common.tabular_files import read_rows, write_csv

EXPECTED_ROWS = [{"id": "1", "user_input": "Hello, you"}, {"id": "2", "user_input": "你好"}]


def read_values(text, **options):
    return [row.values for row in read_rows(text.encode(), required=["id"], **options)]


@pytest.mark.parametrize(
    "text",
    [
        'id,user_input\n1,"Hello, you"\n2,你好\n',
        '\ufeffID,User Input\r\n1,"Hello, you"\r\n2,你好',
        "id;user_input\n1;Hello, you\n\n;\n2;你好\n",
        "id\tuser_input\r1\tHello, you\r2\t你好\r",
        'Cases for March\n\nid,user_input,\n1,"Hello, you",\n2,你好,\n',
        '```csv\nid,user_input\n1,"Hello, you"\n2,你好\n```\n',
        'id,user_input\n1,"Hello, you"\n2,你好\n```',
        'id, "user_input"\n1, "Hello, you"\n2, 你好\n',
        '```\r\n{"id":"1","user_input":"Hello, you"}\r\n{"id":"2","user_input":"你好"}\r\n```',
        'sep=;\n"id";"user_input"\n"1";"Hello, you"\n"2";"你好"\n',
        '{"id": "1", "user_input": "Hello, you"}\n\n{"ID": "2", "user_input": "你好"}\n',
        '[\n{"id": "1",\n "user_input": "Hello, you"},\n{"id": "2", "user_input": "你好"}]',
    ],
)
def test_read_rows_accepts_format_variations(text):
    assert read_values(text) == EXPECTED_ROWS


def test_read_rows_keeps_fence_inside_cell():
    assert read_values('id,code\n1,"```\nx\n```"\n') == [{"id": "1", "code": "```\nx\n```"}]


def test_read_rows_applies_aliases():
    assert read_values("Key\n7\n", aliases={"key": "id"}) == [{"id": "7"}]


def test_read_rows_records_start_line():
    rows = read_rows(b'id,text\n\n1,"a\nb"\n2,c\n', required=["id"])
    assert [row.line for row in rows] == [3, 5]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"name\nx\n", "no column 'id'"),
        (b"id,text\n1,a,b\n", "Line 2 has 3 cells"),
        (b'id,text\n1,a\n2,"open\n3,b\n', "Line 3 is not valid CSV"),
        (b"```\nid\n1\n```\nHope this helps!\n", "Line 4 closes a Markdown fence"),
        (b'# Cases\n{"id": 1}\n', "text above its JSON"),
        (b"id,ID\n1,2\n", "appears twice"),
        (b"id\n1\ncaf\xe9\n", "Line 3 is not UTF-8"),
        ("id\n1\n".encode("utf-16-le"), "not UTF-8"),
        (b'{"id": 1}\n{"id": \n', "Line 2 is not valid JSON"),
        (b'{"id": 1}\n7\n', "Line 2 is not a JSON object"),
        pytest.param(b'{"id": ' + b"[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_read_rows_reports_cause_of_invalid_input(data, message):
    with pytest.raises(InputError, match=message):
        read_rows(data, required=["id"])


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_write_csv_escapes_formulas(cell):
    assert list(write_csv(["id"], [[cell]]))[1].startswith("'")


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.text("ab'=-+@,;\"\n\r\t 你", max_size=6), max_size=4))
def test_csv_round_trip_preserves_cells(cells):
    text = "".join(write_csv(["id", "text"], enumerate(cells)))
    assert [row["text"] for row in read_values(text)] == cells
