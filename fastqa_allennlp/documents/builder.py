"""The builder that gives every format the same plain-text layout."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.documents.headings import Section
from fastqa_allennlp.documents.notation import replace_check_boxes
from fastqa_allennlp.documents.tables import Cell, resolve_spans
from fastqa_allennlp.errors import LimitError
from fastqa_allennlp.limits import MAX_TEXT_CHARACTERS

SPACE, LINE, BLOCK = " ", "\n", "\n\n"
CONTENTS = re.compile(r"(?:table of |brief |short )?contents:?|on this page", re.IGNORECASE)
MAX_REPEATED_CHARACTERS = 10_000_000  # that the spans of a document's tables may add to its text
MIN_ELEMENT_LIMIT = 500_000  # A file of more than 5 MB may have one element for every 10 characters.

_GAP_WIDTHS = {"": 0, SPACE: 1, LINE: 2, BLOCK: 3}
_CELL_SEPARATOR = " | "
# A string takes about 50 bytes beyond its characters, so only a bounded number of short ones exist at a time.
_MAX_UNJOINED_PARTS = 4_096
_MAX_SPLIT_CHARACTERS = 100_000


class DocumentBuilder:
    """Accumulates text, and records the source line, page and heading of each part.

    A gap (`SPACE`, `LINE` or `BLOCK`) is deferred until more text is added, and the widest pending gap is written,
    so empty markup adds nothing. A `line` parameter is the 1-based source line on which the text starts.
    """

    def __init__(self) -> None:
        self._chunks: list[str] = []
        self._parts: list[str] = []
        self._length = 0
        self._repeated_length = 0
        self._gap = ""
        self._fixed_gap: str | None = None
        self._marker = ""
        self._list_depth = 0
        self._first_heading = ""
        self._sections: list[Section] = []
        self._term_path: tuple[str, ...] = ()  # the innermost open definition's terms, after the headings around it
        self._open_headings: list[tuple[int, str]] = []  # (level, text), within that definition
        self._is_section_pending = False
        self._deferred_heading: tuple[str, int, int | None] | None = None
        self._page_starts: list[int] = []
        self._page = 0
        self._line_starts: list[int] = []
        self._line_numbers: list[int] = []
        self._line = 0
        self._warnings: list[str] = []

    def add_warning(self, message: str) -> None:
        """Report content that the file shows but that cannot be read."""
        self._warnings.append(message)

    def add_gap(self, gap: str) -> None:
        """Separate the next text from the previous text by at least `gap`. Inside a list item, `BLOCK` is `LINE`."""
        if gap == BLOCK and self._list_depth:
            gap = LINE
        if _GAP_WIDTHS[gap] > _GAP_WIDTHS[self._gap]:
            self._gap = gap

    def set_fixed_gap(self, gap: str) -> None:
        """Separate the next text from the previous text by exactly `gap`, as between a label and its value."""
        self._fixed_gap = gap

    def add_text(self, text: str, line: int | None = None) -> None:
        """Add running text. Its whitespace collapses as in a browser, and each newline advances `line`."""
        if len(text) > _MAX_SPLIT_CHARACTERS:
            for start in range(0, len(text), _MAX_SPLIT_CHARACTERS):
                self.add_text(fragment := text[start : start + _MAX_SPLIT_CHARACTERS], line)
                line = line and line + fragment.count("\n")
            return
        for line_offset, fragment in enumerate(replace_check_boxes(text).split("\n")):
            words = " ".join(fragment.split())
            if not self._gap and (line_offset or fragment[:1].isspace()):
                self._gap = SPACE
            if words:
                self._append(words, line and line + line_offset)
                if fragment[-1].isspace():
                    self._gap = SPACE

    def add_verbatim(self, text: str, line: int | None = None) -> None:
        """Add a preformatted block, keeping its newlines and indentation."""
        if text.strip():
            start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
            self.add_gap(BLOCK)
            self._append(text[start:].rstrip().replace("\r", " "), line and line + text.count("\n", 0, start))
            self.add_gap(BLOCK)

    def add_heading(self, text: str, level: int, line: int | None = None) -> None:
        """Start a section, nested in the open sections that have a lower `level`."""
        self._deferred_heading = None
        text = " ".join(replace_check_boxes(text).split())
        if CONTENTS.fullmatch(text):  # It is written only if text follows: a table of contents is dropped.
            self._deferred_heading = text, level, line
        elif text:
            self._append_heading(text, level, line)

    @contextmanager
    def enter_definition(self, terms: Iterable[tuple[str, int | None]]) -> Iterator[None]:
        """Add `terms`, as (text, line) pairs, as the heading of the text added in the block.

        Each term has a line of its own. The enclosing section resumes after the block.
        """
        terms = [(" ".join(replace_check_boxes(text).split()), line) for text, line in terms if text.strip()]
        if not terms:
            yield
            return
        self._flush_deferred_heading()
        outer_state = self._term_path, self._open_headings
        self._term_path, self._open_headings = (*self._get_path(), ", ".join(text for text, _ in terms)), []
        self._is_section_pending = True
        self.add_gap(BLOCK)
        for text, line in terms:
            self._append(text, line)
            self._fixed_gap = LINE
        yield
        self._term_path, self._open_headings = outer_state
        self._is_section_pending, self._fixed_gap = True, None
        self.add_gap(BLOCK)

    @contextmanager
    def enter_list_item(self, marker: str = "-") -> Iterator[None]:
        """Make the text added in the block one list item, which starts with `marker`."""
        self.start_item(marker)
        self._list_depth += 1
        yield
        self._list_depth -= 1
        self._marker = ""
        self.add_gap(LINE)

    def start_item(self, marker: str = "-") -> None:
        """Start a new line, and write `marker` before the next text."""
        self.add_gap(LINE)
        self._marker = marker + " "

    def add_row(self, cells: Iterable[tuple[str, int | None]]) -> None:
        """Add a table row from (text, line) pairs. An empty cell keeps its column, unless only empty ones follow."""
        self.add_gap(LINE)
        row_text, row_line, separators = "", None, ""  # consecutive cells on one source line are added together
        for column, (text, line) in enumerate(cells):
            separators += _CELL_SEPARATOR if column else ""
            if text.strip():
                if line != row_line or "\n" in row_text:
                    self.add_text(row_text, row_line)
                    row_text, row_line = "", line
                row_text, separators = row_text + separators + text, ""
        self.add_text(row_text, row_line)
        self.add_gap(LINE)

    def add_table(self, rows: Iterable[Iterable[Cell]], header_row_count: int = 0) -> None:
        """Add a table as a block, one row to a line. A cell's text is repeated in each slot that it spans.

        Args:
            rows: The cells that start in each row. They are consumed one row at a time.
            header_row_count: The number of leading rows to fold into one row of full column names.
        """
        self.add_gap(BLOCK)
        for slots in resolve_spans(rows, header_row_count):
            cells, previous_line = [], None
            for text, line, is_repeat in slots:
                if is_repeat:  # It takes the line of a cell of this row.
                    self._repeated_length += len(text) + len(_CELL_SEPARATOR)
                    if self._repeated_length > MAX_REPEATED_CHARACTERS:
                        raise LimitError(f"its merged cells repeat more than {MAX_REPEATED_CHARACTERS:,} characters")
                    text = text.replace("\n", " ")
                    line = previous_line or next((slot.line for slot in slots if slot.line), None)
                cells.append((text, line))
                previous_line = line
            self.add_row(cells)
        self.add_gap(BLOCK)

    def set_page(self, page: int) -> None:
        """Set the 1-based page of the next text."""
        self._page = page

    def get_text(self) -> str:
        """Return the text added so far."""
        return "".join(self._chunks + self._parts)

    def build(self, source: str, title: str = "") -> Document:
        """Return the document named `source`. `title` defaults to the first heading."""
        return Document(
            self.get_text(),
            source,
            " ".join(title.split()) or self._first_heading,
            self._sections,
            self._page_starts,
            self._line_starts,
            self._line_numbers,
            self._warnings,
        )

    def _get_path(self) -> tuple[str, ...]:
        return (*self._term_path, *(text for _, text in self._open_headings))

    def _flush_deferred_heading(self) -> None:
        if heading := self._deferred_heading:
            self._deferred_heading, marker = None, self._marker
            self._append_heading(*heading)
            self._marker = marker

    def _append_heading(self, text: str, level: int, line: int | None) -> None:
        self._first_heading = self._first_heading or text
        self._open_headings = [*(outer for outer in self._open_headings if outer[0] < level), (level, text)]
        self._fixed_gap, self._marker, self._is_section_pending = BLOCK, "", True
        self._append(text, line)
        self._fixed_gap = BLOCK

    def _append(self, text: str, line: int | None) -> None:
        if self._deferred_heading:
            self._flush_deferred_heading()
        gap = (self._gap if self._fixed_gap is None else self._fixed_gap) if self._length else ""
        start = self._length + len(gap)
        if self._is_section_pending:
            self._is_section_pending = False
            self._sections.append((start, self._get_path()))
        if line:
            if line != self._line + gap.count("\n") or not self._line_starts:
                self._line_starts.append(start)
                self._line_numbers.append(line)
            self._line = line + text.count("\n")
        else:
            self._line = -1
        while len(self._page_starts) < self._page:
            self._page_starts.append(start)
        self._parts.append(gap + self._marker + text)
        self._length += len(self._parts[-1])
        self._gap, self._fixed_gap, self._marker = "", None, ""
        if len(self._parts) >= _MAX_UNJOINED_PARTS:
            self._chunks.append("".join(self._parts))
            self._parts.clear()
            # A line mark takes about 80 bytes, and a section about four times that.
            check_element_count(len(self._line_starts) + 4 * len(self._sections), self._length)
        if self._length > MAX_TEXT_CHARACTERS:
            raise LimitError(f"its text is past the limit of {MAX_TEXT_CHARACTERS:,} characters")


def format_list_number(number: int, style: str) -> str:
    """Format a list item's `number` in `style`: "1", "a", "A", "i" or "I"."""
    if style in ("a", "A") and 0 < number <= 26:
        return chr(ord(style) + number - 1)
    if style in ("i", "I") and 0 < number < 40:
        roman = "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
        return roman.upper() if style == "I" else roman
    return str(number)


def parse_integer(value: str, default: int) -> int:
    """Parse `value` as a non-negative integer of at most 9 digits, or return `default`."""
    return int(value) if value.isdecimal() and len(value) < 10 else default


def check_element_count(element_count: int, character_count: int) -> None:
    """Raise `LimitError` if markup of `character_count` characters has too many elements to parse in bounded memory."""
    if element_count > (limit := max(MIN_ELEMENT_LIMIT, character_count // 10)):
        raise LimitError(f"it has about {element_count:,} markup elements; the limit for its size is {limit:,}")
