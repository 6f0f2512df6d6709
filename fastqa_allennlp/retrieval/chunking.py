"""Splitting a document into windows about as long as the paragraphs that the networks were trained on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import regex

from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.retrieval.context import build_context

MAX_WINDOW_CHARACTERS = 1_200
MIN_OVERLAP_CHARACTERS = 150  # between the windows of a paragraph that is too long for one
_TARGET_WINDOW_CHARACTERS = 900  # of those windows
_MIN_WINDOW_CHARACTERS = 150  # unless the whole section is shorter
# A shorter paragraph is joined with the next, if both fit. Paragraphs under one heading are more closely related.
_SHORT_PARAGRAPH_CHARACTERS, _SHORT_SECTION_PARAGRAPH_CHARACTERS = 400, 800

_NON_WHITESPACE = re.compile(r"\S")
# A blank line, or the end of a line that is too long to have been wrapped.
_PARAGRAPH_END = re.compile(r"\n(?:[^\S\n]*\n|(?<=[^\n]{200}\n))")
_TERMINATOR = r"""[.!?。][\p{Pe}\p{Pf}"']{0,3}"""
_SENTENCE_END = regex.compile(_TERMINATOR + "$")
# Where to split a paragraph, best first: before an item or after a row, then after a sentence, line, word or character.
_SPLIT_POINTS = [
    regex.compile(pattern, regex.REVERSE)
    for pattern in (
        r"\n(?=[-*•] |\d{1,3}[.)] )|[|\t][^\n|\t]*\n",
        rf"{_TERMINATOR}\s",
        r"\n",
        r"\s",
        r"\W(?=[\p{L}\p{N}])",
        r"[^\u200d](?=[^\p{M}\u200d\p{Emoji_Modifier}])",
    )
]


class Window(NamedTuple):
    """Characters `start` to `end` of a passage.

    `source` is that passage. From an index it is only a fragment, which begins at character `offset`.
    """

    passage_index: int
    source: str | Document
    start: int
    end: int
    bm25_score: float = 0.0
    context: str = ""  # a line each for the directory, file name, title, headings and a continued table's header
    offset: int = 0
    is_pinned: bool = False  # the best window of a passage in a short list, which is always read
    preranking_gap: float = 0.0  # its pre-ranking logit minus the best window's

    @property
    def text(self) -> str:
        text = self.source if isinstance(self.source, str) else self.source.text
        return text[self.start - self.offset : self.end - self.offset]


def split_into_windows(
    passage: str | Document, passage_index: int = 0, directory_context: str = ""
) -> Iterator[Window]:
    """Yield windows in text order. They cover all but whitespace, are stripped, and never cross a section."""
    document = Document(passage) if isinstance(passage, str) else passage
    text = document.text
    # A short string without headings needs no `Document`, which saves memory in a list of a million.
    source = document if document.sections or len(text) > MAX_WINDOW_CHARACTERS else passage
    for section_start, section_end, headings in _iter_sections(document):
        header, previous = "", (0, 0)
        section_context = build_context(document, headings, directory_context)
        for start, end in _split_section(text, section_start, section_end, bool(headings)):
            is_continued = start < previous[1] and text[start - 1] == "\n"
            header = _find_table_header(text[previous[0] : start], text[start:end], header) if is_continued else ""
            context = build_context(document, (*headings, header), directory_context) if header else section_context
            yield Window(passage_index, source, start, end, 0.0, context)
            previous = start, end


def _iter_sections(document: Document) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Yield (start, end, headings). A heading that is followed at once by a subheading joins that section."""
    start = heading_start = 0
    headings: tuple[str, ...] = ()
    for next_start, next_headings in document.sections:
        is_heading_only = (
            headings
            and next_headings[:-1] == headings
            and next_start - heading_start < _MIN_WINDOW_CHARACTERS
            and not any(map(str.isalnum, document.text[heading_start:next_start].partition("\n")[2]))
        )
        if not is_heading_only:
            yield start, next_start, headings
            start = next_start
        heading_start, headings = next_start, next_headings
    yield start, len(document.text), headings


def _split_section(text: str, start: int, limit: int, has_heading: bool) -> Iterator[tuple[int, int]]:
    min_characters = _SHORT_SECTION_PARAGRAPH_CHARACTERS if has_heading else _SHORT_PARAGRAPH_CHARACTERS
    while first_character := _NON_WHITESPACE.search(text, start, limit):
        start = first_character.start()
        if has_heading and limit - start <= MAX_WINDOW_CHARACTERS:
            end = next_start = limit
        elif paragraph_end := _find_paragraph_end(text, start, limit, min_characters):
            end = next_start = paragraph_end
        else:
            target = start + _TARGET_WINDOW_CHARACTERS
            end = _find_split_point(text, target - 250, target + 50)
            next_start = _find_split_point(text, end - MIN_OVERLAP_CHARACTERS - 200, end - MIN_OVERLAP_CHARACTERS)
        yield start, start + len(text[start:end].rstrip())
        start = next_start


def _find_paragraph_end(text: str, start: int, limit: int, min_characters: int) -> int | None:
    """Return the first paragraph end at least `min_characters` after `start`, else the last that fits a window."""
    max_end, fallback = min(start + MAX_WINDOW_CHARACTERS, limit), None
    for match in _PARAGRAPH_END.finditer(text, start + _MIN_WINDOW_CHARACTERS, max_end):
        if limit == max_end and limit - match.end() < _MIN_WINDOW_CHARACTERS:
            break
        if not _introduces_next_paragraph(text[start : match.start()].rstrip()):
            if match.start() - start >= min_characters:
                return match.end()
            fallback = match.end()
    return limit if limit == max_end or not _NON_WHITESPACE.search(text, max_end, limit) else fallback


def _introduces_next_paragraph(text: str) -> bool:
    """Return whether `text` ends with a colon, or with a short isolated line that may be a heading."""
    preceding_text, _, last_line = text[-100:].rpartition("\n")
    is_isolated = "\n" in preceding_text and not preceding_text.rpartition("\n")[2].strip()
    return text.endswith(":") or (is_isolated and not _SENTENCE_END.search(last_line[-4:]))


def _find_split_point(text: str, min_offset: int, max_offset: int) -> int:
    matches = (pattern.search(text, min_offset, max_offset) for pattern in _SPLIT_POINTS)
    return next((match.end() for match in matches if match), max_offset)


def _find_table_header(preceding_text: str, window_text: str, previous_header: str) -> str:
    """Return the first line of the table that `window_text` starts in, or "" if it starts in none."""
    shape, header = _get_row_shape(window_text.partition("\n")[0]), ""
    for line in reversed(preceding_text.splitlines()):
        if not shape or _get_row_shape(line) != shape:
            return header
        header = line
    return previous_header or header


def _get_row_shape(line: str) -> tuple[str, int] | None:
    """Return the cell delimiter of `line` and its count. A comma before a space is prose."""
    for delimiter in "|\t,":
        if count := line.count(delimiter) - line.count(", ") * (delimiter == ","):
            return delimiter, count
    return None
