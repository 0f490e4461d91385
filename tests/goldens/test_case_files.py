import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldens.case_files import format_csv_lines, format_jsonl_lines, read_cases
from goldens.case_schema import parse_case
from sluiceway.common.errors import InputError

FORMATTERS = [format_jsonl_lines, format_csv_lines]


def export_and_import(format_lines, documents):
    data = "".join(format_lines([parse_case(document) for document in documents])).encode()
    return [case.document for case in read_cases(data)]


def to_canonical_json(documents):
    """Encode `documents` for comparison, because 0 == False in Python but not in JSON text."""
    return json.dumps(documents, sort_keys=True)


@pytest.mark.parametrize("format_lines", FORMATTERS)
def test_round_trip_distinguishes_falsy_values_from_null(format_lines):
    references = [0, False, "", None, "0", "false", " padded ", "json:0", "=SUM(A1)", "a\0b\r\n"]
    documents = [
        {"id": f"c{index}", "input": "q", "reference": reference}
        for index, reference in enumerate(references)
    ]
    documents.append({"id": "absent", "input": 0})
    assert to_canonical_json(export_and_import(format_lines, documents)) == to_canonical_json(
        documents
    )


text = st.text(max_size=8) | st.sampled_from(
    ["json:", "'=1", "[x]", "a,b", "\u2028", "-1", "\ufeff"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | text
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=2) | st.dictionaries(text, v, max_size=2), max_leaves=4
)
documents = st.fixed_dictionaries(
    {
        "id": st.sampled_from(["a", "007", "-1", "json:1", "a/b c"]),
        "input": values.filter(lambda v: v is not None),
    },
    optional={
        "reference": values,
        "universal": st.booleans(),
        "tags": st.lists(st.sampled_from(["a,b", "[", "退货"]), max_size=2),
        "assertions": st.lists(text.filter(bool), max_size=2),
        "trajectory": st.sampled_from(
            [None, {}, {"required": [{"tool": "a", "arguments": {"x": 0}}]}]
        ),
        "tool_results": st.lists(
            st.fixed_dictionaries({"tool": st.just("t"), "result": values}), max_size=2
        ),
        "source": st.sampled_from(["wiki", {"trace_id": "a" * 32}]),
        "owner_note": values,
    },
)


@pytest.mark.parametrize("format_lines", FORMATTERS)
@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(documents)
def test_round_trip_preserves_any_document(format_lines, document):
    assert to_canonical_json(export_and_import(format_lines, [document])) == to_canonical_json(
        [document]
    )


@pytest.mark.parametrize("format_lines", FORMATTERS)
def test_round_trip_preserves_megabyte_cell(format_lines):
    document = {"id": "long", "input": 'say "退"\n' * 150_000 + "."}
    assert export_and_import(format_lines, [document]) == [document]


def test_import_reads_excel_csv_with_bom():
    data = "\ufeffInput;Expected output;Tags\r\nWhere is it?;0;a, b\r\n".encode()
    (case,) = read_cases(data)
    assert (case.input, case.reference, case.tags) == ("Where is it?", "0", ["a", "b"])
    assert case.id == read_cases(data)[0].id


def test_csv_export_escapes_spreadsheet_formulas():
    lines = format_csv_lines([parse_case({"id": "@a", "input": "=1+1", "reference": " =2"})])
    cells = list(csv.reader(io.StringIO("".join(lines))))[1]
    assert not any(cell.startswith(("=", "@", " ")) for cell in cells)


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ('{"id": "b"}', "input is required"),
        ('{"input": "q"}', "id is required"),
        ('{"id": "a", "input": "q"}', "already on line 1"),
        ('{"id": "b", "input": "q", "trajectroy": {}}', "did you mean trajectory"),
        ('{"id": "b", "input": "q", "forbidden": []}', "did you mean trajectory.forbidden"),
        (
            '{"id": "b", "input": "q", "trajectory": {"required": [{}]}}',
            "required.1.tool is required",
        ),
        ('{"id": "b", "input": NaN}', "cannot be encoded as JSON"),
        ('{"id": "b", "input": "\\ud800"}', "cannot be encoded as JSON"),
        ('{"id": "b", "input": ' + "[" * 60 + "]" * 60 + "}", "nested more than"),
        ('{"id": "b", "input": "q"', "not valid JSON"),
    ],
)
def test_invalid_row_error_names_its_line(row, expected_message):
    with pytest.raises(InputError, match=f"^Line 3.*{expected_message}"):
        read_cases(f'{{"id": "a", "input": "q"}}\n\n{row}\n'.encode())


@pytest.mark.parametrize(
    "text",
    [
        '{"id": "a", "input": "a", "trajectory": {"forbidden": [{"tool": "x"}], "forbidden": []}}',
        'id,input,trajectory\na,a,"{""forbidden"": [{""tool"": ""x""}], ""forbidden"": []}"',
    ],
)
def test_import_rejects_duplicate_json_key(text):
    with pytest.raises(InputError, match=r"Line \d: .*'forbidden' appears twice"):
        read_cases(text.encode())


def test_import_rejects_constraints_in_unknown_field():
    case = {"id": "a", "input": "a", "expected_path": {"forbidden": [{"tool": "delete"}]}}
    with pytest.raises(InputError, match="did you mean trajectory"):
        read_cases(json.dumps(case).encode())


def test_csv_import_recognizes_json_prefix_after_space():
    assert read_cases(b"id, input, reference\na, b, json:false")[0].reference is False


def test_csv_import_parses_pandas_list():
    assert read_cases(b"id,input,tags\na,Why?,\"['x', 'y']\"")[0].tags == ["x", "y"]


def test_import_rejects_file_without_cases():
    with pytest.raises(InputError, match="no cases"):
        read_cases(b"id,input\n")
