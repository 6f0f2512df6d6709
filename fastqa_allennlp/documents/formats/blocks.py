"""The paragraphs and tables that Office files and email are parsed into, and their layout as a `Document`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import NamedTuple

from fastqa_allennlp.documents.builder import BLOCK, LINE, DocumentBuilder
from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.documents.tables import Cell

TITLE_LEVEL = -1

_MAX_BOLD_HEADING_CHARACTERS = 80
_BOLD_HEADING_LEVEL = 9
_MAX_NESTED_TABLE_CHARACTERS = 200
_MIN_STACKED_LINES = 3
_MAX_STACKED_LINE_CHARACTERS = 50
_NOT_A_HEADING = re.compile(r"[.,;:!]\s*$|: |\n")
_PAGE_NUMBER = re.compile(r"\W*(?:page\W*)?(?:\d{1,3}|[ivx]+)?(?:\s*(?:of|/)\s*\d{0,3})?\W*", re.IGNORECASE)


class Paragraph(NamedTuple):
    text: str
    marker: str = ""  # a list item's bullet or number
    heading_level: int | None = None
    is_code: bool = False
    is_bold: bool = False


class Table(NamedTuple):
    rows: Iterable[list[Cell]]


class PageStart(NamedTuple):
    number: int


class EmbeddedDocument(NamedTuple):
    document: Document
    name: str = ""  # a prefix for its headings, which then nest below level 0


Block = Paragraph | Table | PageStart | EmbeddedDocument


@dataclass(slots=True)
class BlockCell:
    """A table cell that may hold several paragraphs, or another table."""

    blocks: list[Block]
    row_span: int = 1
    column_span: int = 1


def build_document(blocks: list[Block], source: str, title: str = "", warnings: Iterable[str] = ()) -> Document:
    """Lay out `blocks`. If none is a heading, short bold paragraphs are taken as headings."""
    builder = DocumentBuilder()
    has_headings = any(
        isinstance(block, Paragraph) and block.heading_level not in (None, TITLE_LEVEL) for block in blocks
    )
    previous = Paragraph("")
    for block in blocks:
        if isinstance(block, Paragraph):
            if not has_headings and _is_bold_heading(block):
                block = block._replace(heading_level=_BOLD_HEADING_LEVEL)
            _add_paragraph(builder, block, previous)
        elif isinstance(block, Table):
            _add_table(builder, iter(block.rows))
        elif isinstance(block, PageStart):
            builder.set_page(block.number)
        else:
            _add_embedded_document(builder, *block)
        previous = block if isinstance(block, Paragraph) and block.heading_level is None else Paragraph("")
    for warning in warnings:
        builder.add_warning(warning)
    return builder.build(source, title)


def format_unread_warnings(object_count: int, sheet_name: str = "", kinds: str = "charts, controls") -> list[str]:
    """Return a warning for `object_count` unread `kinds` or embedded objects, or no warning if the count is 0."""
    location = f" in sheet {sheet_name!r}" if sheet_name else ""
    return [f"{kinds} or embedded objects{location} were not read: {object_count}"] if object_count else []


def convert_table(rows: list[list[BlockCell]]) -> Iterator[Block]:
    """Yield a table of data as a `Table`, and the cells of one that only lays out the page as their own blocks."""
    is_single_column = all(len(row) < 2 for row in rows)
    has_row_spans = any(cell.row_span > 1 for row in rows for cell in row)

    def is_layout_row(row: list[BlockCell]) -> bool:
        nested = [block for cell in row for block in cell.blocks if isinstance(block, Table)]
        if len(rows) == 1:  # such as an address beside an invoice's dates
            is_multiline = any(_count_lines(cell) >= _MIN_STACKED_LINES for cell in row)
            return is_single_column or bool(nested) or (is_multiline and len(_flatten_row(row, can_split=True)) == 1)
        return is_single_column or len(flatten_blocks(nested)) > _MAX_NESTED_TABLE_CHARACTERS

    for is_layout, group in groupby(rows, is_layout_row):
        if is_layout:
            yield from (block for row in group for cell in row for block in cell.blocks)
        else:
            yield Table([cells for row in group for cells in _flatten_row(row, can_split=not has_row_spans)])


def _count_lines(cell: BlockCell) -> int:
    return sum(1 + block.text.count("\n") for block in cell.blocks if isinstance(block, Paragraph))


def _flatten_row(row: list[BlockCell], can_split: bool) -> list[list[Cell]]:
    """Return one row or, with `can_split`, a row for each line if every cell has as many short lines as the others."""
    if can_split and len(row[0].blocks if row else ()) >= _MIN_STACKED_LINES:
        columns = [[flatten_blocks([block]) for block in cell.blocks] for cell in row]
        is_aligned = all(len(lines) == len(columns[0]) for lines in columns)
        if is_aligned and all(len(line) <= _MAX_STACKED_LINE_CHARACTERS for lines in columns for line in lines):
            return [
                [Cell(line, None, 1, cell.column_span) for line, cell in zip(lines, row, strict=True)]
                for lines in zip(*columns, strict=True)
            ]
    return [[Cell(flatten_blocks(cell.blocks), None, cell.row_span, cell.column_span) for cell in row]]


def flatten_blocks(blocks: Iterable[Block]) -> str:
    """Return the text of `blocks` on one line. A table has commas between its cells and semicolons between its rows."""
    texts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            texts.append(f"{block.marker} {block.text}" if block.marker else block.text)
        elif isinstance(block, Table):
            texts.append("; ".join(", ".join(cell.text for cell in row if cell.text) for row in block.rows))
        elif isinstance(block, EmbeddedDocument):
            texts.append(block.document.text)
    return " ".join(texts).replace("\n", " ").strip()


def add_headers_and_footers(body: list[Block], headers: list[Block], footers: list[Block]) -> list[Block]:
    """Return `body` between one copy of each block of `headers` and of `footers`, without bare page numbers."""
    seen_texts = set()

    def filter_blocks(blocks: list[Block]) -> Iterator[Block]:
        for block in blocks:
            text = " ".join(flatten_blocks([block]).split())
            if text not in seen_texts and not _PAGE_NUMBER.fullmatch(text):
                seen_texts.add(text)
                yield Paragraph(block.text, block.marker) if isinstance(block, Paragraph) else block

    return [*filter_blocks(headers), *body, *filter_blocks(footers)]


def _is_bold_heading(paragraph: Paragraph) -> bool:
    text = paragraph.text
    return (
        paragraph.is_bold
        and paragraph.heading_level is None
        and not paragraph.marker
        and len(text) <= _MAX_BOLD_HEADING_CHARACTERS
        and not _NOT_A_HEADING.search(text)
        and any(map(str.isalpha, text))
    )


def _add_paragraph(builder: DocumentBuilder, paragraph: Paragraph, previous: Paragraph) -> None:
    if paragraph.heading_level is not None:
        builder.add_heading(f"{paragraph.marker.strip('-')} {paragraph.text}", paragraph.heading_level)
    elif paragraph.is_code:
        if previous.is_code:
            builder.set_fixed_gap(LINE)
        builder.add_verbatim(paragraph.text)
    else:
        builder.add_gap(LINE if paragraph.marker and previous.marker else BLOCK)
        if paragraph.marker:
            builder.start_item(paragraph.marker)
        for line in paragraph.text.split("\n"):
            builder.add_text(line)
            builder.add_gap(LINE)


def _add_table(builder: DocumentBuilder, rows: Iterator[list[Cell]]) -> None:
    first_rows = list(islice(rows, 3))
    header_row_count = 2 if len(first_rows) == 3 and _is_grouped_header(*first_rows[:2]) else 0
    body = map(_split_column_spans, chain(first_rows[header_row_count:], rows))
    builder.add_table(chain(first_rows[:header_row_count], body), header_row_count)


def _is_grouped_header(first_row: list[Cell], second_row: list[Cell]) -> bool:
    """Test for two header rows, such as Q1 and Q2 over Budget and Actual. Office files rarely mark their headers."""
    groups = [cell.text for cell in first_row if cell.column_span > 1 and cell.text]
    if not groups or min(len(first_row), len(second_row)) < 2 or any(":" in group for group in groups):
        return False
    corner = first_row[0]
    has_corner = not corner.text or corner.row_span == 2 or second_row[0].text in ("", corner.text)
    has_only_names = not any(character.isdigit() for cell in second_row for character in cell.text)
    return has_corner + has_only_names + (len(groups) > 1) >= 2


def _split_column_spans(row: list[Cell]) -> list[Cell]:
    """Keep a wide cell's text in its first column only: in Office files, most such spans just align borders."""
    cells = []
    for cell in row:
        if cell.column_span == 1:
            cells.append(cell)
        else:
            cells += [cell._replace(column_span=1), *[Cell("", None, cell.row_span)] * (cell.column_span - 1)]
    return cells


def _add_embedded_document(builder: DocumentBuilder, document: Document, name: str) -> None:
    text, start = document.text, 0
    for heading_start, path in document.sections:
        builder.add_verbatim(text[start:heading_start])
        start = heading_start
        if text.startswith(path[-1], start):
            builder.add_heading(f"{name}: {path[-1]}" if name else path[-1], len(path))
            start += len(path[-1])
    builder.add_verbatim(text[start:])
