"""Reading a PDF with PDFium: each page's visible spans, the outline and the title."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pypdfium2
from pypdfium2 import raw as pdfium

from fastqa_allennlp.documents.formats.pdf import forms
from fastqa_allennlp.documents.formats.pdf.annotations import AnnotationReader, Annotations
from fastqa_allennlp.documents.formats.pdf.bindings import PDFIUM_LOCK, get_string, render_region
from fastqa_allennlp.documents.formats.pdf.graphics import PageObjects, to_upright_boxes
from fastqa_allennlp.documents.formats.pdf.page import Bookmark, Page, Span
from fastqa_allennlp.documents.formats.pdf.runs import Runs, read_text
from fastqa_allennlp.documents.formats.pdf.scans import is_scanned_page
from fastqa_allennlp.documents.formats.pdf.spans import build_spans
from fastqa_allennlp.documents.formats.pdf.visibility import Box, VisibilityFilter
from fastqa_allennlp.errors import InputError, LimitError
from fastqa_allennlp.limits import MAX_PAGES, MAX_TEXT_CHARACTERS

MAX_PAGE_CHARACTERS = 200_000

_UNMAPPED_CHARACTER = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1a\ue000-\uefff\uf100-\uf8ff\ufffd]")
_VISIBLE_CHARACTER = re.compile("[^ \t\r\n\xa0]")
# These draw some gaps between words as character spacing, and some kerning as a space with negative word spacing.
_POSTSCRIPT_CONVERTER = re.compile("ghostscript|distiller|psnormalizer", re.IGNORECASE)
_MAX_UNMAPPED_FRACTION = 0.2
_SESSION_PAGES = 500  # PDFium keeps every object that it has parsed until the document is closed.


class ExtractedPage(NamedTuple):
    page: Page
    is_scanned: bool
    """Whether the page shows text as an image, as outlines, or in fonts without a Unicode mapping."""
    is_unmapped: bool
    """Whether it is the last of these."""
    angle: int
    """The writing direction of most text in page space, in degrees counterclockwise."""


class PdfFile:
    """The PDF in `data`. Each method takes PDFium's lock, so that other threads can read between pages.

    Attributes:
        page_count: The number of pages.
        title: The title in the file's metadata.
        outline: The bookmarks.
        is_dynamic_xfa: Whether a viewer generates the pages from an XFA form (ISO 32000-1, table 28).
        attachment_count: The number of embedded files.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._character_count = 0
        with PDFIUM_LOCK:
            self._open()
            self.page_count = len(self._document)
            self.title = get_string(pdfium.FPDF_GetMetaText, self._document.raw, b"Title")
            producer = get_string(pdfium.FPDF_GetMetaText, self._document.raw, b"Producer")
            self._has_unreliable_spaces = bool(_POSTSCRIPT_CONVERTER.search(producer))
            self.outline = list(_read_outline(self._document.raw)) if self.page_count <= MAX_PAGES else []
            self.is_dynamic_xfa = self._document.get_formtype() == pdfium.FORMTYPE_XFA_FULL
            self.attachment_count = self._document.count_attachments()
        if self.page_count > MAX_PAGES:
            self.close()
            raise LimitError(f"has {self.page_count:,} pages; the limit is {MAX_PAGES:,}")

    def close(self) -> None:
        """Release the document. The garbage collector would do so without the lock."""
        with PDFIUM_LOCK:
            self._close()

    def read_page(self, index: int) -> ExtractedPage | None:
        """Return the page at the 0-based `index`, or None if it is damaged."""
        with self._load_page(index) as page:
            if not page:
                return None
            rectangle = pdfium.FS_RECTF()
            pdfium.FPDF_GetPageBoundingBox(page, rectangle)  # the intersection of the media box and the crop box
            page_box = rectangle.left, rectangle.bottom, rectangle.right, rectangle.top
            annotations = self._annotation_reader.read(page, page_box)
            previous_character_count = self._character_count
            extracted = self._extract(page, index, page_box, annotations)
            # PDFium sorts a line's objects from left to right as displayed, which scrambles sideways text.
            if extracted and extracted.angle % 90 == 0 and extracted.angle != 90 * pdfium.FPDFPage_GetRotation(page):
                pdfium.FPDFPage_SetRotation(page, extracted.angle // 90)
                self._character_count = previous_character_count
                extracted = self._extract(page, index, page_box, annotations)
            return extracted

    def render_page(self, index: int, max_side: int) -> np.ndarray:
        """Return the page at `index` as BGR pixels (height, width, 3), with a longer side of `max_side`."""
        with self._load_page(index) as page:
            self._load_count += _SESSION_PAGES // 20  # The document caches the page's image.
            sides = pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)
            width, height = (max(1, math.floor(max_side * side / max(*sides, 1))) for side in sides)
            pixels = np.empty((height, width, 4), np.uint8)
            render_region(page, pixels, (0, 0, width, height))
        return np.ascontiguousarray(pixels[:, :, :3])

    def _extract(self, page: Any, index: int, page_box: Box, annotations: Annotations) -> ExtractedPage | None:
        if not (text_page := pdfium.FPDFText_LoadPage(page)):
            return None
        try:
            self._count_characters(pdfium.FPDFText_CountChars(text_page), index)
            return _extract_page(page, text_page, page_box, annotations, self._has_unreliable_spaces)
        finally:
            pdfium.FPDFText_ClosePage(text_page)

    def _open(self) -> None:
        try:
            self._document = pypdfium2.PdfDocument(self._data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise InputError("an encrypted PDF. Save a copy without the password") from error
            raise InputError("a broken or incomplete PDF") from error
        self._annotation_reader = AnnotationReader(self._document.raw)
        self._load_count = 0
        self._page = None

    def _close(self) -> None:
        self._annotation_reader.close()
        pdfium.FPDF_ClosePage(self._page)
        self._page = None
        self._document.close()

    @contextmanager
    def _load_page(self, index: int) -> Iterator[Any]:
        with PDFIUM_LOCK:
            if self._load_count >= _SESSION_PAGES:
                self._close()
                self._open()
            self._load_count += 1
            # PDFium releases a font with the last page that uses it, so the previous page is closed afterwards.
            previous_page, self._page = self._page, pdfium.FPDF_LoadPage(self._document.raw, index)
            pdfium.FPDF_ClosePage(previous_page)
            yield self._page

    def _count_characters(self, count: int, index: int) -> None:
        self._character_count += count
        if count > MAX_PAGE_CHARACTERS:
            raise LimitError(f"page {index + 1} has {count:,} characters; the limit is {MAX_PAGE_CHARACTERS:,}")
        if self._character_count > MAX_TEXT_CHARACTERS:
            raise LimitError(f"its text is past the limit of {MAX_TEXT_CHARACTERS:,} characters")


def _extract_page(
    page: Any, text_page: Any, page_box: Box, annotations: Annotations, has_unreliable_spaces: bool
) -> ExtractedPage:
    objects, text = PageObjects(page), read_text(text_page)
    unmapped_count = len(_UNMAPPED_CHARACTER.findall(text))
    spans: list[Span] = []
    slanted_texts: list[str] = []
    angle, has_ocr_layer = 90 * pdfium.FPDFPage_GetRotation(page), False
    if _VISIBLE_CHARACTER.search(text) and 2 * unmapped_count < len(text):
        all_runs = Runs(text_page, text, objects, has_unreliable_spaces)
        visibility = VisibilityFilter(page, page_box, objects, all_runs, annotations.overlays)
        hidden_offsets, has_ocr_layer = visibility.find_hidden_offsets(), visibility.has_ocr_layer
        visible_text = _blank_characters(text, hidden_offsets) if hidden_offsets else text
        if _VISIBLE_CHARACTER.search(visible_text):
            runs = Runs(text_page, visible_text, objects, has_unreliable_spaces) if hidden_offsets else all_runs
            angle = runs.angle
            spans, slanted_texts = build_spans(runs, all_runs, objects.get_path_boxes(angle))
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    top, bottom = sorted(x * sin - y * cos for x, y in (page_box[:2], page_box[2:]))
    is_unmapped = unmapped_count > max(5, _MAX_UNMAPPED_FRACTION * len(text))
    is_scanned = is_unmapped or (
        not has_ocr_layer and is_scanned_page(page, Page(spans, top, bottom), objects, angle, page_box)
    )
    spans = _add_form_content(spans, objects, annotations, angle)
    return ExtractedPage(Page(spans, top, bottom, slanted_texts), is_scanned, is_unmapped, angle)


def _blank_characters(text: str, offsets: list[int]) -> str:
    characters = list(text)
    for offset in offsets:
        characters[offset] = " "
    return "".join(characters)


def _add_form_content(spans: list[Span], objects: PageObjects, annotations: Annotations, angle: int) -> list[Span]:
    """Return `spans` with the page's field values, check boxes and drawn bullets."""
    path_boxes = objects.get_path_boxes(angle)
    has_squares = forms.has_small_squares(path_boxes)
    check_boxes, values = _to_upright(annotations.check_boxes, angle), _to_upright(annotations.values, angle)
    if has_squares and not check_boxes:
        check_boxes = forms.find_drawn_check_boxes(spans, objects, objects.get_upright_boxes(angle))
    if check_boxes:
        values += forms.attach_check_boxes(spans, check_boxes)
    if has_squares:
        forms.mark_drawn_bullets(spans, path_boxes)
    return forms.insert_values(spans, values) if values else spans


def _to_upright(items: list[tuple[Box, Any]], angle: int) -> list[tuple[forms.Box, Any]]:
    boxes = to_upright_boxes(np.array([box for box, _ in items]), angle).tolist() if items else []
    return [(box, content) for box, (_, content) in zip(boxes, items, strict=True)]


def _read_outline(document: Any) -> Iterator[Bookmark]:
    pending, visited = [(pdfium.FPDFBookmark_GetFirstChild(document, None), 0)], set()
    while pending:
        bookmark, depth = pending.pop()
        if not bookmark or ctypes.addressof(bookmark.contents) in visited:
            continue
        visited.add(ctypes.addressof(bookmark.contents))
        if destination := pdfium.FPDFBookmark_GetDest(document, bookmark):
            page = pdfium.FPDFDest_GetDestPageIndex(document, destination) + 1
            yield Bookmark(page, depth, get_string(pdfium.FPDFBookmark_GetTitle, bookmark))
        pending.append((pdfium.FPDFBookmark_GetNextSibling(document, bookmark), depth))
        pending.append((pdfium.FPDFBookmark_GetFirstChild(document, bookmark), depth + 1))
