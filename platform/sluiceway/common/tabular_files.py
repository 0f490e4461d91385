"""Read CSV and JSON Lines, tolerating common formatting variations, and write CSV."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from sluiceway.common.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
MAX_CELL_CHARACTERS = 16 * 2**20
MAX_ROWS_ABOVE_HEADER = 20
SEPARATORS = ",;\t|"

# A leading apostrophe stops a spreadsheet from evaluating a cell as a formula. Cells that already
# look escaped get another, so that reading can always remove exactly one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Tables are pasted from chats and wikis, with the Markdown fence around them.
_OPENING_FENCE = re.compile(r"\A(\s*)(```|~~~)[^\r\n]*")
_FENCE = re.compile(r"(`{3,}|~{3,})\s*")

csv.field_size_limit(MAX_CELL_CHARACTERS)


@dataclass(frozen=True)
class TableRow:
    line: int
    values: dict[str, Any]
    from_csv: bool  # then every value is text, and an empty cell is ""


def read_rows(
    data: bytes, *, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[TableRow]:
    """Read CSV, JSON Lines or a JSON array. Column names come back in snake case, de-aliased.

    A CSV file's header is the first row that has every `required` column.
    """
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than {MAX_FILE_BYTES // 2**20} MiB.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise InputError("The file holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    text = _OPENING_FENCE.sub(r"\1", text)
    if not text or text.isspace():
        raise InputError("The file is empty.")
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        return list(_parse_json_rows(text, aliases or {}))
    return list(_parse_csv_rows(text, required, aliases or {}))


def _normalize_column_name(name: str, aliases: Mapping[str, str]) -> str:
    normalized = re.sub(r"[\s_-]+", "_", name.strip().strip('"').casefold())
    return aliases.get(normalized, normalized)


def _normalize_column_names(
    names: Iterable[str], aliases: Mapping[str, str], line: int
) -> list[str]:
    columns = [_normalize_column_name(name, aliases) for name in names]
    seen: set[str] = set()
    for column in filter(None, columns):
        if column in seen:
            raise InputError(f"Line {line}: the column {column!r} appears twice.")
        seen.add(column)
    return columns


_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")


def reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that raises on a duplicate key, which `json` would overwrite."""
    result = dict(pairs)
    if len(result) < len(pairs):
        duplicate_key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {duplicate_key!r} appears twice")
    return result


def _parse_json_rows(text: str, aliases: Mapping[str, str]) -> Iterator[TableRow]:
    decoder = json.JSONDecoder(object_pairs_hook=reject_duplicate_keys)
    line, counted_offset, end = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        if _FENCE.fullmatch(text, start := gap.end()):
            return
        line, counted_offset = line + text.count("\n", counted_offset, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except InputError as error:
            raise InputError(f"Line {line}: {error}.") from None
        except json.JSONDecodeError as error:
            raise InputError(f"Line {line} is not valid JSON: {error.msg}.") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"Line {line} is nested too deeply or has a huge number.") from error
        if not isinstance(value, dict):
            raise InputError(f"Line {line} is not a JSON object.")
        columns = _normalize_column_names(value, aliases, line)
        yield TableRow(line, dict(zip(columns, value.values(), strict=True)), from_csv=False)


@dataclass(frozen=True)
class _Header:
    line: int
    columns: list[str]
    separator: str
    skip_initial_space: bool  # as in "id, input", where the space is not part of the cell


def _iter_csv_records(text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Yield each row below the header that has content, with the line on which it starts."""
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=header.separator,
        skipinitialspace=header.skip_initial_space,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if line > header.line and any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} is not valid CSV: {error}.") from error


def _find_header(text: str, required: Collection[str], aliases: Mapping[str, str]) -> _Header:
    best_match: set[str] = set()
    for separator in SEPARATORS:
        # Not strict, because a wrong separator makes valid quoting look malformed.
        reader = csv.reader(io.StringIO(text[: 2**20], newline=""), delimiter=separator)
        for cells in islice(reader, MAX_ROWS_ABOVE_HEADER):
            matched_columns = {
                _normalize_column_name(cell, aliases) for cell in cells
            }.intersection(required)
            if len(matched_columns) == len(required):
                columns = _normalize_column_names(cells, aliases, reader.line_num)
                skip_initial_space = any(cell.startswith(" ") for cell in cells[1:])
                return _Header(reader.line_num, columns, separator, skip_initial_space)
            best_match = max(best_match, matched_columns, key=len)
    if not best_match and re.search(r'(?m)^[ \t\[]*\{ *"', text[:4096]):
        raise InputError("The file has text above its JSON. Remove that text.")
    missing = ", ".join(repr(name) for name in required if name not in best_match)
    raise InputError(f"No header row was found: the file has no column {missing}.")


def _parse_csv_rows(
    text: str, required: Collection[str], aliases: Mapping[str, str]
) -> Iterator[TableRow]:
    header = _find_header(text, required, aliases)
    columns, records = header.columns, _iter_csv_records(text, header)
    for line, cells in records:
        if len(cells) == 1 and _FENCE.fullmatch(cells[0]):
            if next(records, None):
                raise InputError(f"Line {line} closes a Markdown fence. Remove what follows it.")
            return
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise InputError(
                f"Line {line} has {len(cells)} cells, but the header has {len(columns)}. "
                f"Put quotes around text that contains {header.separator!r}."
            )
        cells += [""] * (len(columns) - len(cells))
        values = {
            name: _unescape_cell(cell) for name, cell in zip(columns, cells, strict=False) if name
        }
        yield TableRow(line, values, from_csv=True)


def _unescape_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _escape_cell(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Yield CSV lines with formulas escaped. `read_rows` restores the original values."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    buffer.write("\ufeff")  # Without it, Excel reads UTF-8 as the local code page.
    for cells in chain([header], rows):
        writer.writerow(map(_escape_cell, cells))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()
