"""Prefixing each table cell with its column name, so that a row is self-contained.

A small network cannot count commas back to the header, and the checker may receive only one row.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest

from fastqa_allennlp.text.normalized_text import Edit

CELL_GAP = "\t"

_LINE = re.compile(r"[^\n]+")
_RULE = re.compile(r"[-=+|:─-╿ \t]*")
# The parsers' layout. A row starts with "|" only if its first cell is empty, and omits empty cells at its end.
_BORDERLESS_CELL = r"([^|]*)(?:\||$)"
# Each delimiter, with the pattern of one cell and the delimiter after it.
_CELL_PATTERNS = [
    (delimiter, re.compile(cell_pattern))
    for delimiter, cell_pattern in (
        ("|", _BORDERLESS_CELL),
        ("|", r"(?:^ *\|)?([^|]*)(?:\| *$|\||$)"),
        ("│", r"(?:^ *│)?([^│]*)(?:│ *$|│|$)"),
        ("\t", r"([^\t]*)(?:\t|$)"),
        ("  ", r"(\S+(?: \S+)*|^(?= {6}))\s*"),
        (";", r'( ?"[^"]*"|[^;]*)(?:;|$)'),
        (",", r'( ?"[^"]*"|[^,]*)(?:,|$)'),
    )
]
# A column name is short and is not a sentence, value or labelled field. It may be a year or a quarter.
_COLUMN_NAME = re.compile(r"(?:(?:19|20)\d\d(?:[-/]\d\d)?|(?!.*(?::|\d{3}[-.,]\d|[a-z]{4}[.!?]$))[^\d$€£•-].{0,39})?")
# Two columns may be a form's labels and values. They have a header if the second cell names a role or a quantity.
_SECOND_COLUMN_NAME = re.compile(
    r"""(?:the\ )?(?:(?:sell|buy|custom|suppli|purchas|employ|lend|borrow|send|receiv|own|provid|shipp|insur)er
    |(?:less|licens|employ|consign|pay|grant|assign|mortgag|franchis|vend|contract|credit|debt)(?:or|ee)
    |landlord|tenant|client|consultant|recipient|payer|insured|plaintiff|defendant|party\ [ab12]
    |(?:bill|ship|sold|deliver|remit|invoice)(?:ed)?\ (?:to|from|by)|(?:billing|shipping|delivery)\ address
    |to|before|after|budget|actual|minimum|maximum|departure|arrival|default|price|cost|quantity)""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d.,]*\W*")
_DIGITS, _WORDS = re.compile(r"\d[\d.,]*"), re.compile(r"[^\W\d]+(?: [^\W\d]+)*")
_MAX_NAME_CHARACTERS = 60
_MAX_GROWTH_FACTOR = 3

Cells = list[tuple[int, int]]


def build_cell_label_edits(text: str) -> list[Edit]:
    lines = [line.span() for line in _LINE.finditer(text) if not _RULE.fullmatch(line[0])]
    edits: list[Edit] = []
    line_index = 0
    while line_index < len(lines):
        names, rows = _parse_table(text, lines, line_index)
        line_index += 1 + len(rows)
        for row in rows:
            if len(row) == len(names):
                edits += _iter_label_edits(row, names)
    growth = sum(len(label) for _, _, label in edits)
    return edits if growth <= _MAX_GROWTH_FACTOR * len(text) else []


def _parse_table(text: str, lines: list[tuple[int, int]], line_index: int) -> tuple[list[str], list[Cells]]:
    """Return the column names and rows of the table whose header is `lines[line_index]`, or two empty lists."""
    header = text[slice(*lines[line_index])]
    for delimiter, cell_pattern in _CELL_PATTERNS:
        if delimiter not in header:
            continue
        names = [text[start:end].strip("*") for start, end in _split_cells(text, lines[line_index], cell_pattern)]
        if len(names) < 2 or (len(names) == 2 and not _SECOND_COLUMN_NAME.fullmatch(names[1])):
            continue
        if not all(_COLUMN_NAME.fullmatch(name) and name.count(" ") < 5 for name in names):
            is_first_row = delimiter == "|" and (line_index == 0 or "|" not in text[slice(*lines[line_index - 1])])
            if not (is_first_row and line_index + 1 < len(lines)):
                continue
            values = [text[start:end] for start, end in _split_cells(text, lines[line_index + 1], cell_pattern)]
            if not _is_irregular_header(names, values):
                continue
        rows = list(_iter_rows(text, lines, line_index + 1, delimiter, cell_pattern, len(names)))
        full_row_count = sum(len(row) == len(names) and (bool(names[0]) or row[0][0] < row[0][1]) for row in rows)
        # Two lines of prose can have as many commas as each other.
        if full_row_count > (delimiter in ",;" and f"{delimiter} " in header):
            return names, rows
    return [], []


def _is_irregular_header(names: list[str], values: list[str]) -> bool:
    """Return whether a table's first row is a header, although its `names` are long or have digits.

    It is if its corner is empty, or if no name is a number, a form's label, or in the format of the value below it.
    """
    if any(len(name) > _MAX_NAME_CHARACTERS for name in names):
        return False
    if not names[0]:
        return all(names[1:])
    return not names[0].endswith(":") and not any(
        ": " in name or _NUMBER.fullmatch(name) or _has_same_numeric_format(name, value)
        for name, value in zip_longest(names, values[: len(names)], fillvalue="")
    )


def _has_same_numeric_format(name: str, value: str) -> bool:
    """Return whether both have numbers and words in the same order, as "3 May" and "17 June" do."""
    name_format, value_format = (_WORDS.sub("a", _DIGITS.sub("0", cell)) for cell in (name, value))
    return "0" in name_format and name_format == value_format


def _iter_rows(
    text: str, lines: list[tuple[int, int]], first_index: int, delimiter: str, cell_pattern: re.Pattern[str], width: int
) -> Iterator[Cells]:
    """Yield the rows of a table of `width` columns. Empty cells that a row omits at its end are restored."""
    for index in range(first_index, len(lines)):
        row = _split_cells(text, lines[index], cell_pattern)
        if delimiter in ",;" and len(row) == width - 1 and text.endswith(delimiter, *lines[index]):
            row.append((0, 0))
        is_after_gap = "\n\n" in text[lines[index - 1][1] : lines[index][0]]
        if len(row) < 2 or is_after_gap or (delimiter in ",;" and len(row) != width):
            return
        yield row + [(0, 0)] * (width - len(row)) if cell_pattern.pattern == _BORDERLESS_CELL else row


def _split_cells(text: str, line: tuple[int, int], cell_pattern: re.Pattern[str]) -> Cells:
    content, cells = text[slice(*line)], []
    for match in cell_pattern.finditer(content):
        if match.start() < len(content):
            start = line[0] + match.end(1) - len(match[1].lstrip(' "'))
            cells.append((start, start + len(match[1].strip(' "'))))
    return cells


def _iter_label_edits(row: Cells, names: list[str]) -> Iterator[Edit]:
    previous_end = None
    for (start, end), name in zip(row, names, strict=True):
        if start < end:
            if previous_end is not None:
                yield previous_end, start, CELL_GAP
            if name:
                yield start, start, f"{name.removesuffix(':')}: "
            previous_end = end
