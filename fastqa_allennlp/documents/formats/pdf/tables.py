"""Telling tables from other rows with gaps, such as justified lines and columns of text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from fastqa_allennlp.documents.formats.pdf.layout import Cell, Row, is_address_beside_fields, is_running_text

# A final dot that is set apart and precedes a digit is a decimal point.
_LEADER = re.compile(r" ?(?:\.{4,} (?=\.\d)|(?:[.·] ?){4,})")


def detect_tables(rows: list[Row]) -> Iterator[Row]:
    """Yield `rows`, keeping several cells only in those that are table rows."""
    group: list[Row] = []
    for row in _split_adjacent_blocks(rows):
        if group and not (len(row.cells) > 1 and _is_aligned(group[-1], row)):
            yield from _resolve_group(group)
            group = []
        if len(row.cells) > 1:
            group.append(row)
        else:
            yield row
    if group:
        yield from _resolve_group(group)


def replace_leaders(text: str) -> str:
    """Replace the dot leaders in `text` with cell separators."""
    if ".." in text or ". ." in text or "·" in text:
        return _LEADER.sub(" | ", text).removesuffix(" | ")
    return text


def _split_adjacent_blocks(rows: list[Row]) -> Iterator[Row]:
    for row in rows:
        if len(row.cells) > 1 and is_address_beside_fields(row):
            yield from _split_into_lines(row)
        else:
            yield row


def _split_into_lines(row: Row) -> Iterator[Row]:
    """Return a row for each line of `row`, cell by cell."""
    return (Row([[line]], row.page) for cell in row.cells for line in cell)


def _resolve_group(group: list[Row]) -> Iterator[Row]:
    if _are_text_columns(group):
        for column in zip(*(row.cells for row in group), strict=True):
            yield from (Row([[line]], group[0].page) for cell in column for line in cell)
    elif len(group) > 1:
        yield from _insert_empty_cells(group)
    else:
        yield from _split_isolated_row(group[0])


def _is_aligned(upper: Row, lower: Row) -> bool:
    if not 0 < lower.top - max([cell[-1].y for cell in upper.cells]) < 4 * lower.first.size:
        return False
    if _get_max_gap(upper) > 2 or _get_max_gap(lower) > 2:
        return True
    lefts = {round(cell[0].left) + tolerance for cell in upper.cells[1:] for tolerance in (-1, 0, 1)}
    return any(round(cell[0].left) in lefts for cell in lower.cells[1:])


def _get_max_gap(row: Row) -> float:
    return max([right[0].left - left[0].right for left, right in pairwise(row.cells)]) / row.first.size


def _are_text_columns(group: list[Row]) -> bool:
    """Return whether sentences run down each column, as when a two-column page is drawn line by line."""
    if any(len(row.cells) != len(group[0].cells) for row in group):
        return False
    if len(group) > 1 and any(len(row.cells[0]) > 1 for row in group):
        return False
    columns = ([line for cell in column for line in cell] for column in zip(*(row.cells for row in group), strict=True))
    return all(len(lines) > 2 and is_running_text(lines, 0.4) for lines in columns)


def _insert_empty_cells(table: list[Row]) -> Iterator[Row]:
    """Put each cell of a short row under the nearest column. The longest rows give each column's extent."""
    column_count = max(len(row.cells) for row in table)
    full_rows = [row.cells for row in table if len(row.cells) == column_count]
    columns = [
        (min([cell[0].left for cell in cells]), max([cell[0].right for cell in cells]))
        for cells in zip(*full_rows, strict=True)
    ]
    for row in table:
        if len(row.cells) == len(columns):
            yield row
            continue
        cells: list[Cell] = []
        for index, cell in enumerate(row.cells):
            line = cell[0]
            distances = [
                min(abs(left - line.left), abs(right - line.right), abs(left + right - line.left - line.right) / 2)
                for left, right in columns[len(cells) : len(columns) - len(row.cells) + index + 1]
            ]
            cells += [*([replace(line, text="")] for _ in range(distances.index(min(distances)))), cell]
        yield Row(cells, row.page)


def _split_isolated_row(row: Row) -> Iterator[Row]:
    line_counts = {len(cell) for cell in row.cells}
    if line_counts == {1} and _get_max_gap(row) < 2.5:
        lines = [cell[0] for cell in row.cells]
        line = replace(max(lines, key=lambda line: len(line.text)), left=row.first.left, right=lines[-1].right)
        line.text, line.has_styled_start = " ".join(line.text for line in lines), row.first.has_styled_start
        yield Row([[line]], row.page)
    elif len(line_counts) == 1 and not any(line.text[0].islower() for line in row.cells[0][1:]):
        yield from (Row([[line] for line in lines], row.page) for lines in zip(*row.cells, strict=True))
    elif 1 in line_counts:
        yield row
    else:  # blocks side by side, such as two addresses
        yield from _split_into_lines(row)
