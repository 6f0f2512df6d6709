"""Answers that are a title or a heading, which the networks read in a window's prefix."""

import re
from bisect import bisect_right

from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.retrieval.index import Index
from fastqa_allennlp.retrieval.passages import Passage

_MAX_HEADING_CHARACTERS = 400
_MAX_TITLE_OFFSET = 2_000


def locate_heading(text: str, window: Window, passages: list[Passage] | Index) -> Window | None:
    """Return the range of `text` in the nearest heading above `window`, or else at the start of its document.

    Return None if neither contains it, as when it is only the file's name.
    """
    # A file name in the prefix has spaces in place of its punctuation, and a heading has commas between its lines.
    words = ",?[\\s_.-]".join(map(re.escape, text.replace(", ", " ").split()))
    pattern = re.compile(rf"(?<!\w){words}(?!\w)", re.IGNORECASE)
    first_line = window.text.partition("\n")[0]
    if first_line in window.context and (match := pattern.search(first_line)):  # This avoids loading the document.
        return window._replace(start=window.start + match.start(), end=window.start + match.end())
    document = passages.document(window.passage_index) if isinstance(passages, Index) else window.source
    if not isinstance(document, Document):
        return None
    sections = document.sections[: bisect_right(document.sections, window.start, key=lambda section: section[0])]
    ranges = [
        (start, start + _MAX_HEADING_CHARACTERS)
        for start, path in reversed(sections)
        if path and path == sections[-1][1][: len(path)] and pattern.search(path[-1])
    ]
    for start, end in [*ranges, (0, _MAX_TITLE_OFFSET)]:
        if matches := list(pattern.finditer(document.text, start, end)):
            match = next((row for row in matches if row[0] == text), matches[0])  # "ls" rather than "LS"
            return Window(window.passage_index, document, *match.span())
    return None


def has_only_headings(window: Window) -> bool:
    """Return whether every line of `window` is its document's title or one of its headings."""
    if not window.context or window.end - window.start > _MAX_HEADING_CHARACTERS:
        return False
    return set(filter(None, map(str.strip, window.text.splitlines()))).issubset(window.context.split("\n"))
