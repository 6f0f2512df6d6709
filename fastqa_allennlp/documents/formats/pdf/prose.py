"""Writing rows as headings, paragraphs, lists, definitions, code and tables."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, pairwise

from fastqa_allennlp.documents.builder import BLOCK, LINE, DocumentBuilder
from fastqa_allennlp.documents.formats.pdf.hyphenation import Dehyphenator, is_hyphenated
from fastqa_allennlp.documents.formats.pdf.layout import Row
from fastqa_allennlp.documents.formats.pdf.page import (
    BULLET,
    HEADING_SCALE,
    ITEM_NUMBER,
    SECTION_NUMBER,
    Bookmark,
    Span,
    normalize_title,
)
from fastqa_allennlp.documents.formats.pdf.tables import replace_leaders

Block = list[Row]

_BULLETED = re.compile(rf"(?:{BULLET}|o(?= [A-Z])) |[•▪●\uf0a7\uf0b7]")
_ITEM = re.compile(rf"{_BULLETED.pattern}|{ITEM_NUMBER} |\[[x ]\] |[☐☑☒]")
_CHAPTER = re.compile(r"(?:Chapter|Appendix|Part) \w{1,5}", re.IGNORECASE)
_LABEL = re.compile(r"[A-Z][\w .'’/#&()-]{1,25}:(?: |$)|\d+(?:\.\d+)+\.? [A-Z]")
# These label one paragraph. As headings, they would claim the rest of the section.
_ADMONITION = re.compile(r"note|tip|hint|caution|warning|important", re.IGNORECASE)
_LABELED_NUMBER = re.compile(r": \W?\d")
_SENTENCE_ENDINGS = tuple(stop + closer for stop in ".!?:" for closer in ("", *"\"'”’)"))
_URL_CONTINUATION = re.compile(r"[a-z0-9][\w-]*[/=.#]\w")
_MIN_COLUMN_WIDTH = 14  # in font sizes. A narrower block, such as an address, keeps its line breaks.
_MIN_DEFINITION_INDENT = 0.9  # in font sizes
_MAX_HEADING_CHARACTERS = 200
_MAX_TERM_CHARACTERS = 150
_MAX_TERM_LINES = 4
_MAX_BLOCK_ROWS = 5_000  # This bounds the rows in memory.
_MAX_CODE_INDENT = 40  # characters


class HeadingClassifier:
    """A heading is a short block that is in `outline`, or is larger than `body_size`, or is bold."""

    def __init__(self, outline: list[Bookmark], body_size: float) -> None:
        self.body_size = body_size
        self._depths = {(mark.page, title): mark.depth for mark in outline if (title := normalize_title(mark.title))}
        self._max_lengths: dict[int, int] = {}  # of a line that can match one of the page's bookmarks
        for mark in outline:
            self._max_lengths[mark.page] = max(self._max_lengths.get(mark.page, 0), len(mark.title) + 20)
        self._depths_by_size: dict[float, int] = {}

    def is_bookmarked(self, row: Row) -> bool:
        """Return whether `row` is a bookmark's title, as opposed to the same words at the end of a sentence."""
        line = row.first
        if len(line.text) > self._max_lengths.get(row.page, 0) or line.size <= 0.95 * self.body_size:
            return False
        text = line.text if len(row.cells) == 1 else " ".join(cell[0].text for cell in row.cells)
        if (text[:1].islower() and not line.is_bold) or text.endswith((".", ",")):
            return False
        return (row.page, normalize_title(text)) in self._depths

    def may_be_heading(self, block: Block) -> bool:
        """Return False if `block` is certainly not a heading. This is cheaper than `get_level`."""
        row = block[0]
        if len(block) > 3 or len(row.cells) > 2:
            return False
        is_large = max(row.first.size, block[-1].first.size) > HEADING_SCALE * self.body_size
        return is_large or row.first.is_bold or len(row.first.text) <= self._max_lengths.get(row.page, 0)

    def get_level(self, block: Block, text: str) -> int | None:
        """Return the level of `block`, or None. The font size sets it, and then the bookmark or section depth."""
        row, line = block[0], max((row.first for row in block), key=lambda line: line.size)
        number = SECTION_NUMBER.match(text)
        if len(text) > _MAX_HEADING_CHARACTERS or sum(map(str.isalpha, text)) < 2:
            return None
        if len(row.cells) > 1 and not (number and number[0].strip() == line.text):
            return None
        depth = self._depths.get((row.page, normalize_title(text)))
        if depth is not None and (line.is_bold or len(block) > 1 or self.is_bookmarked(row)):
            self._depths_by_size.setdefault(line.size, depth)
        elif self._has_heading_style(line, text) and not _ADMONITION.fullmatch(text):
            depth = number[0].strip(". ").count(".") if number else self._depths_by_size.get(line.size, 9)
        else:
            return None
        return min(depth, 9) - 10 * round(2 * line.size)

    def _has_heading_style(self, line: Span, text: str) -> bool:
        if line.size > HEADING_SCALE * self.body_size:
            return (len(text) < 80 or not text.endswith(".")) and not _LABELED_NUMBER.search(text)
        is_label = text.endswith((".", ":", ",", ";")) or ": " in text or _BULLETED.match(text) or line.is_monospaced
        return line.is_bold and line.size > 0.95 * self.body_size and len(text) < 100 and not is_label


class ProseWriter:
    """Writes rows to `builder`. `line_spacing` is the usual step between a paragraph's lines, in font sizes."""

    def __init__(
        self, builder: DocumentBuilder, headings: HeadingClassifier, dehyphenator: Dehyphenator, line_spacing: float
    ) -> None:
        self._builder = builder
        self._headings = headings
        self._dehyphenator = dehyphenator
        self._line_spacing = line_spacing
        self._definition = ExitStack()
        self._term: Span | None = None  # of the open definition

    def write(self, rows: Iterable[Row]) -> None:
        """Write `rows`, which are in reading order."""
        builder, was_table, was_item = self._builder, False, False
        for block, next_block in pairwise(chain(self._group_into_blocks(rows), [[]])):
            row = block[0]
            is_table, is_item = len(row.cells) > 1, False
            builder.set_page(row.page)
            if self._term and row.first.left < self._term.left + self._term.size / 2 and not row.is_floating:
                self._close_definition()
            if self._write_heading(block):
                is_table = False
            elif not (was_table and is_table) and _is_term(block, next_block):
                self._open_definition(block)
                is_table = False
            elif is_table:
                builder.add_gap(LINE if was_table else BLOCK)
                builder.add_row((replace_leaders(self._dehyphenator.join_lines(cell)), None) for cell in row.cells)
            else:
                is_item = _is_item(row.first)
                builder.add_gap(LINE if is_item and was_item else BLOCK)
                self._write_lines(block, is_item)
            was_table, was_item = is_table, is_item
        self._close_definition()

    def _write_heading(self, block: Block) -> bool:
        if block[0].is_floating or not self._headings.may_be_heading(block):
            return False
        text = self._dehyphenator.join_lines([line for row in block for cell in row.cells for line in cell])
        if (level := self._headings.get_level(block, text)) is None:
            return False
        self._close_definition()
        self._builder.add_heading(text, level)
        return True

    def _open_definition(self, block: Block) -> None:
        self._close_definition()
        terms = [(" ".join(line.text for cell in row.cells for line in cell), None) for row in block]
        self._definition.enter_context(self._builder.enter_definition(terms))
        self._term = block[0].first

    def _close_definition(self) -> None:
        if self._term:
            self._definition.close()
            self._term = None

    def _write_lines(self, block: Block, is_item: bool) -> None:
        """Join the lines that were wrapped, and keep the line breaks that the author chose."""
        builder, parts = self._builder, []
        if len(block) > 1 and block[0].page == block[-1].page and all(row.first.is_monospaced for row in block):
            builder.add_verbatim(_format_code([row.first for row in block]))
            return
        bullet = _BULLETED.match(block[0].first.text) if is_item else None
        if bullet:
            builder.start_item()
        for row, next_row in pairwise([*block, None]):
            assert row is not None
            line, separator = row.first, LINE
            text = line.text[bullet.end() :] if bullet and row is block[0] else line.text
            if next_row and is_hyphenated(text, next_row.first.text):
                text, separator = self._dehyphenator.strip_hyphen(text, next_row.first.text), ""
            elif next_row and _is_wrapped(line, next_row.first, row.column_right):
                is_url = (
                    "://" in text and "://" in text.rpartition(" ")[2] and _URL_CONTINUATION.match(next_row.first.text)
                )
                separator = "" if is_url else " "
            parts.append((text if line.is_monospaced else replace_leaders(text)) + separator)
            if separator == LINE or (next_row and next_row.page != row.page):
                builder.set_page(row.page)
                builder.add_text("".join(parts).removesuffix(LINE))
                builder.add_gap(separator)
                parts.clear()

    def _group_into_blocks(self, rows: Iterable[Row]) -> Iterator[Block]:
        """Yield each heading, paragraph, list item and table row. A paragraph may span columns and pages."""
        block: Block = []
        floating: list[Block] = []
        was_bookmarked = False
        for row in rows:
            if row.is_floating:
                floating.append([row])
                continue
            is_bookmarked = self._headings.is_bookmarked(row)
            if not (block and self._continues_block(block, row, was_bookmarked or is_bookmarked)):
                if block:
                    yield block
                yield from floating
                block, floating = [], []
            block.append(row)
            was_bookmarked = is_bookmarked
        yield from filter(None, [block, *floating])

    def _continues_block(self, block: Block, row: Row, has_bookmark: bool) -> bool:
        last_row, line = block[-1], row.first
        first, last, size = block[0].first, last_row.first, line.size
        if len(row.cells) > 1 or len(last_row.cells) > 1 or len(block) >= _MAX_BLOCK_ROWS:
            return False
        if len(block) == 1 and len(last.text) < 15 and _CHAPTER.fullmatch(last.text) and row.page == last_row.page:
            return size >= last.size > HEADING_SCALE * self._headings.body_size
        is_after_sentence = last.text.endswith(_SENTENCE_ENDINGS)
        is_mid_sentence = not is_after_sentence and line.text[0].islower()
        if has_bookmark or abs(last.size - size) > size * (0.25 if is_mid_sentence else 0.08):
            return False
        is_new_column = row.page != last_row.page or line.y < last.y
        if not is_new_column and (
            line.y - last.y > (self._line_spacing + 0.17) * size or line.left > last.right + 4 * size
        ):
            return False
        is_item = not is_mid_sentence and _is_item(line)
        if is_item and (_is_item(first) or is_after_sentence or not line.text[0].isascii() or line.text[0] == "["):
            return False
        if is_new_column:
            is_long = last.right - last.left > _MIN_COLUMN_WIDTH * last.size and not (last.is_bold or line.is_bold)
            return is_mid_sentence or (is_long and len(block) > 1 and not is_after_sentence and not is_item)
        is_indented = line.left - last.left > 0.8 * size and not line.is_monospaced and not _is_item(last)
        if is_indented and _is_term(block, [row]):
            return False
        is_short = last.right < last_row.column_right - 8 * size or is_after_sentence
        if is_short and line.left < last.left - 1.5 * size and not last.is_monospaced and last.right > line.right:
            return False  # the end of an indented block
        if is_mid_sentence:
            return line.left <= last.right and not (_is_item(first) and _is_item(line))
        leaves_item = line.left < first.left + 1 and last.right < line.right - 30 and _is_item(first)
        return (
            not ((is_indented and is_after_sentence) or leaves_item or line.left > last.right)
            and last.is_bold == line.is_bold
        )


def _is_item(line: Span) -> bool:
    return bool(_ITEM.match(line.text)) and not (line.is_monospaced and line.text[0].isascii())


def _is_term(block: Block, next_block: Block) -> bool:
    """Return whether `block` is a few short lines that start bold or monospaced, directly above indented prose."""
    first, last = block[0].first, block[-1].first
    if not (first.has_styled_start and next_block and len(block) <= _MAX_TERM_LINES):
        return False
    row, line = next_block[0], next_block[0].first
    if (
        line.is_monospaced
        or len(row.cells) > 1
        or row.page != block[-1].page
        or block[0].is_floating
        or _is_item(first)
    ):
        return False
    if not (
        _MIN_DEFINITION_INDENT * line.size < line.left - first.left < 10 * line.size
        and 0 < line.y - last.y < 2.5 * line.size
    ):
        return False
    return all(
        term.first.has_styled_start
        and abs(term.first.left - first.left) < 1
        and len(term.cells) <= 2
        and sum(len(span.text) for cell in term.cells for span in cell) <= _MAX_TERM_CHARACTERS
        # A full line of mixed fonts starts a paragraph with a hanging indent.
        and (term.first.is_monospaced or term.first.right < term.column_right - 3 * line.size)
        and not term.first.text.endswith((".", ",", "-"))
        for term in block
    )


def _is_wrapped(line: Span, next_line: Span, column_right: float) -> bool:
    text, next_text = line.text, next_line.text
    if line.is_monospaced and next_line.is_monospaced:
        return False
    if next_text[0].islower() and text.count(" ") > 2 and not line.is_monospaced:
        return True
    if _LABEL.match(next_text) and _LABEL.match(text):
        return False
    next_word_width = (next_line.right - next_line.left) * (len(next_text.partition(" ")[0]) + 2) / len(next_text)
    is_full = line.right + next_word_width + line.size > column_right
    return is_full and column_right - line.left > _MIN_COLUMN_WIDTH * line.size


def _format_code(lines: list[Span]) -> str:
    """Return the monospaced `lines` with their relative indentation."""
    longest = max(lines, key=lambda line: len(line.text))
    character_width = max((longest.right - longest.left) / len(longest.text), 1)
    left = min(line.left for line in lines)
    indents = [round((line.left - left) / character_width) for line in lines]
    if max(indents) > _MAX_CODE_INDENT:  # The block continues in another column.
        indents = [0] * len(lines)
    return "\n".join(" " * indent + line.text for indent, line in zip(indents, lines, strict=True))
