"""Detecting pages whose text is a picture, so that they go to OCR or are reported."""

from typing import Any

import numpy as np
from pypdfium2 import raw as pdfium

from fastqa_allennlp.documents.formats.pdf.bindings import render_region
from fastqa_allennlp.documents.formats.pdf.graphics import PageObjects, find_indices
from fastqa_allennlp.documents.formats.pdf.page import Page
from fastqa_allennlp.documents.formats.pdf.visibility import Box, get_area_fractions

_MARGIN_FRACTION = 0.1  # of the page's height: scanners and courts stamp their own text there
_MIN_OUTLINED_SEGMENTS = 500  # A page with no text and this many path segments may have text drawn as outlines.
_MAX_CAPTION_CHARACTERS, _MAX_SHORT_STAMP_CHARACTERS, _MAX_STAMP_CHARACTERS = 200, 40, 600
_STRIP_WIDTH, _STRIP_COUNT = 100, 8  # pixels. Within a strip, a skewed scan's lines stay apart.
_MIN_INK_CONTRAST, _MAX_PAPER_CONTRAST, _MIN_PAPER_FRACTION = 60, 25, 0.6
_MIN_ROW_EDGES = 8  # changes between ink and paper, in one pixel row of a strip
_MIN_LINE_HEIGHT, _MAX_LINE_HEIGHT, _MIN_LINE_COUNT = 4, 25, 3


def is_scanned_page(handle: Any, page: Page, objects: PageObjects, angle: int, page_box: Box) -> bool:
    """Return whether the body of `page`, whose PDFium page is `handle`, has pictures and no text but a stamp."""
    if not len(objects.shapes):
        return False
    margin = _MARGIN_FRACTION * (page.bottom - page.top)
    body = [span for span in page.spans if page.top + margin < span.y < page.bottom - margin]
    character_count = sum(len(span.text) for span in body)
    if character_count >= _MAX_STAMP_CHARACTERS:
        return False
    is_image = objects.types[objects.shapes] == pdfium.FPDF_PAGEOBJ_IMAGE
    image_fraction = get_area_fractions(objects.bounds[is_image], page_box).sum()
    if character_count < 10:
        return bool(image_fraction >= 0.05 or objects.segment_counts.sum() >= _MIN_OUTLINED_SEGMENTS)
    if image_fraction < 0.4:
        return False
    boxes = objects.get_upright_boxes(angle)[is_image]
    top, bottom = boxes[:, 1].min(), boxes[:, 3].max()
    stamp_length = sum(len(span.text) for span in body if top < span.y < bottom)
    if character_count < _MAX_CAPTION_CHARACTERS and stamp_length < _MAX_SHORT_STAMP_CHARACTERS:
        return True
    # The image is a background, or a scan under a long stamp. Slides, which are landscape, are not worth rendering.
    aspect_ratio = pdfium.FPDF_GetPageHeightF(handle) / max(pdfium.FPDF_GetPageWidthF(handle), 1)
    if image_fraction < 0.7 or not 1 < aspect_ratio < 4:
        return False
    return _count_text_lines(_render_without_text(handle, objects, aspect_ratio)) >= _MIN_LINE_COUNT


def _count_text_lines(pixels: np.ndarray) -> int:
    """Return the most lines of dark text in any vertical strip of the grey `pixels`, (height, strips * width).

    A line is a band of pixel rows that each alternate often between ink and paper.
    """
    contrast = np.median(pixels) - pixels  # (height, width)
    if (abs(contrast) < _MAX_PAPER_CONTRAST).mean() < _MIN_PAPER_FRACTION:  # a photograph or a texture
        return 0
    is_ink = contrast > _MIN_INK_CONTRAST
    strips = is_ink.reshape(len(pixels), -1, _STRIP_WIDTH).swapaxes(0, 1)  # (strips, height, width)
    is_text_row = np.diff(strips).sum(axis=2) >= _MIN_ROW_EDGES  # (strips, height)
    heights = (np.diff(find_indices(np.diff(np.pad(rows, 1))))[::2] for rows in is_text_row)
    return max(int(((band >= _MIN_LINE_HEIGHT) & (band <= _MAX_LINE_HEIGHT)).sum()) for band in heights)


def _render_without_text(handle: Any, objects: PageObjects, aspect_ratio: float) -> np.ndarray:
    """Return the green channel of the page without its text objects, (height, width)."""
    width = _STRIP_COUNT * _STRIP_WIDTH
    pixels = np.empty((round(width * aspect_ratio), width, 4), np.uint8)
    text_objects = find_indices(objects.types == pdfium.FPDF_PAGEOBJ_TEXT)
    objects.set_active(text_objects, False)
    render_region(handle, pixels, (0, 0, width, len(pixels)))
    objects.set_active(text_objects, True)
    return pixels[:, :, 1]
