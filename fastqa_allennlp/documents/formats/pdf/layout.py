"""Grouping a page's spans into rows, in reading order. A row is a line of text, or a row of a table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from fastqa_allennlp.documents.formats.pdf.page import BULLET, Span

Cell = list[Span]
"""The lines of one cell, from the top."""

MAX_COLUMNS = 100
_MAX_CELL_LINES = 20
_MAX_ROWS_TO_SORT = 300
_MIN_PROSE_CHARACTERS = 30
_OWN_LABEL = re.compile(rf"[^\d:]+:(?: |$)|{BULLET} ")
_DIGIT = re.compile(r"\d")


class Row:
    """A line of text if it has one cell, and otherwise a row of a table.

    Attributes:
        first: The first line of the first cell.
        is_floating: Whether it is a header, a footer or a watermark, which a paragraph may continue past.
        column_right: Where the full lines of its column end.
    """

    __slots__ = ("cells", "column_right", "first", "is_floating", "page")

    def __init__(self, cells: list[Cell], page: int, is_floating: bool = False) -> None:
        self.cells = cells
        self.page = page
        self.first = cells[0][0]
        self.is_floating = is_floating
        self.column_right = 0.0

    @property
    def top(self) -> float:
        """The highest baseline."""
        return min([cell[0].y for cell in self.cells])


def group_into_rows(spans: Iterable[Span], page: int) -> list[Row]:
    """Group `spans`, which are in drawing order, into the rows of `page`."""
    rows: list[Row] = []
    for span in spans:
        if rows:
            cells = rows[-1].cells
            if cells[-1][-1].right <= span.left + 1 and _add_beside(rows, span):
                continue
            if len(cells) > 1 and _add_below(cells, span):
                continue
        rows.append(Row([[span]], page))
    return rows


def sort_into_reading_order(rows: list[Row]) -> list[Row]:
    """Correct the order of `rows` where a form's values, or whole blocks, are drawn apart from their context."""
    if any(len(row.cells[0]) > 1 for row in rows):
        firsts = {round(row.first.y): row.first for row in sorted(rows, key=lambda row: row.first.left)}
        rows = [part for row in rows for part in (_split_by_baseline(row) if _is_label_block(row, firsts) else (row,))]
    if all(lower.first.y > upper.first.y + 2 for upper, lower in pairwise(rows)):
        return rows
    rows = _merge_level_rows(rows)
    return _move_late_rows(rows) if len(rows) <= _MAX_ROWS_TO_SORT else rows


def _split_by_baseline(row: Row) -> list[Row]:
    """Split a row of multi-line cells into one row for each baseline."""
    return [
        Row([[span] for span in sorted(level, key=lambda span: span.left)], row.page)
        for level in _cluster_by_baseline([line for cell in row.cells for line in cell])
    ]


def is_prose(lines: Sequence[Span]) -> bool:
    """Return whether `lines` are as long as those of a paragraph."""
    return sum(len(line.text) for line in lines) >= _MIN_PROSE_CHARACTERS * len(lines)


def is_running_text(lines: Sequence[Span], min_fraction: float) -> bool:
    """Return whether `lines` are long, and more than `min_fraction` of them start in the middle of a sentence."""
    continuation_count = sum(line.text[0].islower() and " " in line.text and not line.is_monospaced for line in lines)
    return is_prose(lines) and continuation_count > min_fraction * len(lines)


def is_address_beside_fields(row: Row) -> bool:
    """Return whether `row` is blocks side by side, one of which is a list of labelled fields."""
    if any(len(cell) < 3 for cell in row.cells):
        return False
    return any(all(": " in line.text and not line.text[0].islower() for line in cell) for cell in row.cells)


def _add_beside(rows: list[Row], span: Span) -> bool:
    """Start a cell to the right of the last rows, if they are one line, or the wrapped lines of one cell."""
    last = rows[-1]
    if len(last.cells) > 1 and len(last.cells[-1]) == 1 and abs(last.cells[-1][0].y - span.y) < 1:
        return len(last.cells) < MAX_COLUMNS and _append_cell(last, span)
    to_left: list[Row] = []
    for row in reversed(rows[-_MAX_CELL_LINES - 1 :]):
        if len(row.cells) >= MAX_COLUMNS or max([line.right for line in row.cells[-1]]) > span.left + 1:
            break
        to_left.insert(0, row)
    min_y = span.y - span.size / 2
    level = [row for row in to_left if max([cell[-1].y for cell in row.cells]) > min_y]
    if not level or len(level) > _MAX_CELL_LINES:
        return False
    if len(level) == 1 and len(level[0].cells) > 1:
        return level[0].top - span.y < 5 * span.size and _append_cell(level[0], span)
    if abs(level[0].first.y - span.y) > 1:  # Cells may be centred vertically.
        while len(level) < len(to_left) and _is_wrapped_cell(to_left[-len(level) - 1], level[0]):
            level.insert(0, to_left[-len(level) - 1])
    if level[-1] is last and all(_is_wrapped_cell(upper, lower) for upper, lower in pairwise(level)):
        if level[0].first.y - span.y > (6 if len(level) > 1 else 1.5) * span.size or len(level[0].cells) > 1:
            return False
        rows[-len(level) :] = [Row([[row.first for row in level], [span]], last.page)]
        return True
    return False


def _add_below(cells: list[Cell], span: Span) -> bool:
    """Continue a wrapped cell, or a column of values that skips a label."""
    for previous, cell in pairwise(cells):
        last = cell[-1]
        if span.left < last.right and span.right > last.left and len(cell) < 2 * _MAX_CELL_LINES:
            is_beside_label = (
                len(previous) > 1 and span.y > last.y + 1 and any(abs(line.y - span.y) < 1 for line in previous)
            )
            if (is_beside_label or _is_next_line(last, span)) and span.left > max(
                [line.right for line in previous]
            ) - 1:
                cell.append(span)
                return True
    return False


def _append_cell(row: Row, span: Span) -> bool:
    row.cells.append([span])
    return True


def _is_wrapped_cell(upper: Row, lower: Row) -> bool:
    return len(upper.cells) == len(lower.cells) == 1 and _is_next_line(upper.first, lower.first)


def _is_next_line(upper: Span, lower: Span) -> bool:
    return 0.5 < (lower.y - upper.y) / max(upper.size, lower.size) < 1.6 and abs(upper.size - lower.size) < 2


def _is_label_block(row: Row, firsts: dict[int, Span]) -> bool:
    """Return whether the first cell is a stack of labels, as opposed to wrapped text or an address.

    `firsts` holds the first span of the rightmost row at each rounded baseline.
    """
    if len(row.cells) < 2 or len(labels := row.cells[0]) < 2:
        return False
    values = row.cells[1]
    others = (firsts.get(round(label.y) + offset) for label in labels for offset in (-1, 0, 1))
    if any(
        other and labels[0].right < other.left < values[0].right and other.right > values[0].left for other in others
    ):
        return True  # Some of its values were drawn out of order.
    if not all(any(abs(label.y - value.y) < label.size / 3 for label in labels) for value in values):
        return False
    if 2 * sum(label.text.endswith((":", "?")) for label in labels) > len(labels):
        return True
    if len(values) < 2 or any(label.text[0].islower() for label in labels) or _OWN_LABEL.match(values[0].text):
        return False
    skips_label = any(not _is_next_line(upper, lower) for upper, lower in pairwise(values))
    return skips_label or (2 * _count_numeric(values) > len(values) and 4 * _count_numeric(labels) < len(labels))


def _count_numeric(lines: list[Span]) -> int:
    return sum(bool(_DIGIT.search(line.text)) for line in lines)


def _cluster_by_baseline(spans: list[Span]) -> list[list[Span]]:
    clusters: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.y):
        if clusters and span.y - clusters[-1][0].y < 0.4 * span.size:
            clusters[-1].append(span)
        else:
            clusters.append([span])
    return clusters


def _merge_level_rows(rows: list[Row]) -> list[Row]:
    """Merge rows that share a baseline but were drawn apart, unless they are in separate columns of text.

    A flow is a sequence of rows that runs down the page. Two flows merge where one labels the other.
    """
    flows: list[list[Row]] = []
    positions: dict[int, tuple[int, int]] = {}  # id of a row's first span -> (flow, index in that flow)
    for row in rows:
        if not flows or row.first.y <= flows[-1][-1].first.y + 2:
            flows.append([])
        positions[id(row.first)] = len(flows) - 1, len(flows[-1])
        flows[-1].append(row)
    pairs_by_flows: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for level in _cluster_by_baseline([row.first for row in rows]):
        for left, right in pairwise(sorted(level, key=lambda span: span.left)):
            (left_flow, left_index), (right_flow, right_index) = positions[id(left)], positions[id(right)]
            pairs_by_flows[left_flow, right_flow].append((left_index, right_index))
    partners: dict[Row, Row] = {}  # the row to the right of each row
    for (left_flow, right_flow), pairs in pairs_by_flows.items():
        lefts, rights = flows[left_flow], flows[right_flow]
        is_table = _are_labels_and_values(lefts, rights, pairs)
        for left_index, right_index in pairs:
            neighbors = lefts[max(0, left_index - 1) : left_index + 2]
            # A value that fills a blank in a paragraph lies within that paragraph.
            is_inside = len(rights) < len(lefts) / 2 and rights[right_index].cells[-1][0].right < max(
                row.cells[-1][0].right for row in neighbors
            )
            if is_table or is_inside:
                partners[lefts[left_index]] = rights[right_index]
    return _merge_partners(rows, partners)


def _are_labels_and_values(lefts: list[Row], rights: list[Row], pairs: list[tuple[int, int]]) -> bool:
    """`pairs` holds the indices of the level rows of the two flows, from the top."""
    (first_left, first_right), (last_left, last_right) = pairs[0], pairs[-1]
    if len(pairs) < 0.6 * (min(last_left - first_left, last_right - first_right) + 1):
        return False
    labels, values = [lefts[index].first for index, _ in pairs], [rights[index].first for _, index in pairs]
    if 2 * sum(label.text.endswith(":") for label in labels) > len(labels) and not _OWN_LABEL.match(values[0].text):
        return True
    # The rows around a few chance matches show whether they are in columns of text.
    contexts = lefts[max(0, first_left - 2) : last_left + 3], rights[max(0, first_right - 2) : last_right + 3]
    if any(is_running_text([row.first for row in context], 0.25) for context in contexts):
        return False
    has_own_labels = 2 * sum(bool(_OWN_LABEL.match(value.text)) for value in values) > len(values)
    return not has_own_labels and not (is_prose(labels) and is_prose(values))


def _merge_partners(rows: list[Row], partners: dict[Row, Row]) -> list[Row]:
    """Merge each chain of `partners` into its leftmost row, as far as no cells overlap."""
    merged, followers = set(), set(partners.values())
    for row in rows:
        target, partner = row, None if row in followers else partners.get(row)
        while partner:
            cells = sorted(target.cells + partner.cells, key=lambda cell: cell[0].left)
            if len(cells) <= MAX_COLUMNS and all(left[0].right < right[0].left + 2 for left, right in pairwise(cells)):
                target.cells = cells
                merged.add(partner)
            else:
                target = partner
            partner = partners.get(partner)
    return [row for row in rows if row not in merged]


def _move_late_rows(rows: list[Row]) -> list[Row]:
    """Move each row that is drawn late into the gap that its column has at its height."""
    ordered: list[Row] = []
    for row in rows:
        index, y = len(ordered), row.first.y
        if ordered and y < ordered[-1].first.y:
            gaps = (
                gap_index
                for gap_index, (upper, lower) in enumerate(pairwise(ordered), 1)
                if upper.first.y < y < lower.first.y and _shares_column(row, upper) and _shares_column(row, lower)
            )
            is_topmost = y < ordered[0].first.y - 2 and _shares_column(row, ordered[0])
            index = next(gaps, 0 if is_topmost else index)
        ordered.insert(index, row)
    return ordered


def _shares_column(row: Row, other: Row) -> bool:
    return row.first.left < other.cells[-1][0].right and other.first.left < row.cells[-1][0].right
