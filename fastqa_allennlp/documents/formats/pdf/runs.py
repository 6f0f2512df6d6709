"""A page's characters, grouped into runs: words, or the parts of a word that different text objects draw."""

import ctypes
import math
import re
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from pypdfium2 import raw as pdfium

from fastqa_allennlp.documents.formats.pdf import bindings
from fastqa_allennlp.documents.formats.pdf.bindings import get_function, map_results, to_pointer
from fastqa_allennlp.documents.formats.pdf.graphics import PageObjects, find_indices

BOLD, MONOSPACED, SYMBOLIC = 1, 2, 4  # bits of `Runs.styles`

_STYLE_PATTERNS = {
    BOLD: re.compile(r"bold|black|heavy|demi|-medi$|(?:cm|sf|ec)(?:ss)?bx|cmb10", re.IGNORECASE),
    MONOSPACED: re.compile(r"mono(?!type)|courier|consol|nimbusmon|menlo|(?:cm|sf|ec|tx)(?:sl)?tt", re.IGNORECASE),
    SYMBOLIC: re.compile(r"^(?:symbol|wingdings|webdings)", re.IGNORECASE),
}
# PDFium replaces a hyphen at the end of a line with one of these, and omits the line break.
LINE_END_HYPHENS = "\x02\ufffe"
_SPACE, _HYPHEN, _DIGIT = 1, 2, 3
_CHARACTER_CLASSES = np.zeros(0x10000, np.uint8)
_CHARACTER_CLASSES[list(map(ord, " \t\r\n\xa0"))] = _SPACE
_CHARACTER_CLASSES[list(map(ord, LINE_END_HYPHENS))] = _HYPHEN
_CHARACTER_CLASSES[list(map(ord, "0123456789"))] = _DIGIT
_FILL_IN_RULE = re.compile("____+")
_DEFAULT_SIZE = 10.0
_MIN_GAP_FRACTION = 0.15  # of a character's box height
_SAMPLE_STRIDE = 4
_MAX_SKEW_DEGREES = 10


def read_text(text_page: Any) -> str:
    """Return the text of `text_page`, with one character for each of PDFium's character indices."""
    count = pdfium.FPDFText_CountChars(text_page)
    if count <= 0:
        return ""
    owner, buffer = to_pointer(bindings.get_address(text_page)), bytearray(4 * count + 2)
    length = get_function("FPDFText_GetText")(owner, 0, count, ctypes.byref(ctypes.c_char.from_buffer(buffer))) - 1
    text = buffer[: 2 * length].decode("utf-16-le", "replace")
    if len(text) != count:  # GetText omits some control characters, and a surrogate pair has two indices.
        codes = map_results("FPDFText_GetUnicode", repeat(owner), range(count))
        text = np.minimum(codes, 0x10FFFF).astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    # Values are drawn over a form's underscores, which would otherwise overlap them.
    return _FILL_IN_RULE.sub(lambda rule: " " * len(rule[0]), text) if "____" in text else text


class Runs:
    """The runs of `text`, as parallel arrays. `text` must have a character that is not whitespace.

    Attributes:
        starts, ends: The run's offsets in `text`.
        object_indices: The index in `objects` of the text object that draws the run's first character.
        groups: The index in `first_runs`, which holds the first of each text object's consecutive runs.
        sizes: The font size in points.
        is_tiny: Whether the run is too small to read.
        styles: The bits `BOLD`, `MONOSPACED` and `SYMBOLIC`.
        origins: The page-space x and y of the run's start, on its baseline.
        angles: The writing direction in degrees, counterclockwise.
        directions: The unit vector of that direction.
        lefts, rights, ys: The run's extent and baseline, on a page rotated so that the run is upright.
        angle: The writing direction of most runs.
        has_unreliable_spaces: Whether words are told apart by their gaps, at the cost of a call for each character.
    """

    def __init__(self, text_page: Any, text: str, objects: PageObjects, has_unreliable_spaces: bool) -> None:
        self.text, self.has_unreliable_spaces = text, has_unreliable_spaces
        self.owner = to_pointer(bindings.get_address(text_page))
        self._objects = objects
        self._indices_by_address = dict(zip(objects.addresses, range(len(objects.addresses)), strict=True))
        self._split_into_runs()
        is_new_object = np.ones(len(self.starts), bool)
        is_new_object[1:] = self.object_indices[1:] != self.object_indices[:-1]
        self.first_runs, self.groups = is_new_object.nonzero()[0], is_new_object.cumsum() - 1
        self._read_styles()
        self._read_positions()

    def get_object_indices(self, offsets: np.ndarray) -> np.ndarray:
        """Return the index of the text object of the character at each of `offsets`, or -1 if it has none."""
        addresses = map(get_function("FPDFText_GetTextObject"), repeat(self.owner), offsets.tolist())
        return np.fromiter(map(self._indices_by_address.get, addresses, repeat(-1)), int, len(offsets))

    def get_offsets(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the offset of each character of the runs at `indices`, and the index of its run."""
        lengths = self.ends[indices] - self.starts[indices]
        return _expand_ranges(self.starts[indices], lengths), np.repeat(indices, lengths)

    def get_text(self, index: int) -> str:
        """Return the text of the run at `index`."""
        return self.text[self.starts[index] : self.ends[index]]

    def get_font_name(self, index: int) -> str:
        """Return the font name of the run at `index`."""
        return self._font_names[self._fonts[self.groups[index]]]

    def _get_fonts(self, object_indices: np.ndarray) -> list[int | None]:
        return map_results("FPDFTextObj_GetFont", self._objects.get_pointers(object_indices))

    def _split_into_runs(self) -> None:
        codes = np.frombuffer(f" {self.text} ".encode("utf-32-le", "surrogatepass"), "<u4")
        classes = _CHARACTER_CLASSES.take(codes, mode="clip")
        is_space = classes == _SPACE
        if ". . ." in self.text:  # A dot leader is one word, which saves two calls for each dot.
            is_dot = codes == ord(".")
            is_space[3:-1] &= ~(is_dot[:-4] & is_dot[2:-2] & is_dot[4:] & (codes[3:-1] == ord(" ")))
        is_boundary = is_space[:-1] | is_space[1:] | (classes[:-1] == _HYPHEN)  # before each offset
        if self.has_unreliable_spaces:
            is_boundary[self._find_unmarked_gaps(is_boundary)] = True
        starts, ends = find_indices(is_boundary & ~is_space[1:]), find_indices(is_boundary & ~is_space[:-1])
        # A text object's characters are consecutive, so a word can change object only if the next word has another.
        first_objects = self._get_word_objects(starts)
        words = find_indices(first_objects != np.concatenate([first_objects[1:], [-2]]))
        last_objects = self.get_object_indices(ends[words] - 1)
        is_mixed = last_objects != first_objects[words]
        words, last_objects = words[is_mixed], last_objects[is_mixed]
        if len(words):
            lengths = ends[words] - starts[words]
            # Browsers draw each glyph as an object. Such a word is one run if it has one font and no digit.
            is_uniform = (last_objects - first_objects[words] + 1 == lengths) & (lengths > 2)
            if is_uniform.any():
                digit_counts = (classes == _DIGIT).cumsum()
                is_uniform &= digit_counts[ends[words]] == digit_counts[starts[words]]
                is_uniform &= np.equal(self._get_fonts(first_objects[words]), self._get_fonts(last_objects))
                words, lengths = words[~is_uniform], lengths[~is_uniform]
            offsets = _expand_ranges(starts[words], lengths)
            object_indices = self.get_object_indices(offsets)
            changes = find_indices((object_indices[1:] != object_indices[:-1]) & ~is_boundary[offsets[1:]]) + 1
            starts, ends = np.concatenate([starts, offsets[changes]]), np.sort(np.concatenate([ends, offsets[changes]]))
            order = starts.argsort()
            starts, first_objects = starts[order], np.concatenate([first_objects, object_indices[changes]])[order]
        self.starts, self.ends, self.object_indices = starts, ends, first_objects

    def _find_unmarked_gaps(self, is_boundary: np.ndarray) -> np.ndarray:
        """Return the offsets inside words that follow a gap as wide as a space. Letter-spaced words have none."""
        lefts, tops, rights, bottoms = bindings.get_advance_boxes(range(len(self.text)), self.owner).T
        is_inner = ~is_boundary[1:-1]  # for each offset but the first
        is_gap = is_inner & (lefts[1:] - rights[:-1] > _MIN_GAP_FRACTION * (tops - bottoms)[1:])
        words = is_boundary[1:-1].cumsum()
        inner_counts, gap_counts = np.bincount(words, is_inner), np.bincount(words, is_gap)
        return find_indices(is_gap & ((gap_counts < inner_counts) | (inner_counts < 3))[words]) + 1

    def _get_word_objects(self, starts: np.ndarray) -> np.ndarray:
        """Return the object at each of `starts`. The words between two samples of one object need no call."""
        if len(starts) < 2 * len(self._objects.addresses):
            return self.get_object_indices(starts)
        samples = self.get_object_indices(starts[::_SAMPLE_STRIDE])
        object_indices = samples.repeat(_SAMPLE_STRIDE)[: len(starts)]
        is_unknown = (samples != np.concatenate([samples[1:], [-2]])).repeat(_SAMPLE_STRIDE)[: len(starts)]
        is_unknown[::_SAMPLE_STRIDE] = False
        object_indices[is_unknown] = self.get_object_indices(starts[is_unknown])
        return object_indices

    def _read_styles(self) -> None:
        first_runs, groups = self.first_runs, self.groups
        offsets = self.starts[first_runs].tolist()
        matrices = bindings.get_character_matrices(offsets, self.owner)
        font_sizes = np.array(map_results("FPDFText_GetFontSize", repeat(self.owner), offsets))
        matrices *= font_sizes[:, None]
        matrices[~np.isfinite(matrices)] = 0
        self.sizes = np.hypot(matrices[:, 2], matrices[:, 3]).round(1)[groups]
        self._fonts = fonts = self._get_fonts(self.object_indices[first_runs])
        self._font_names = {font: _get_font_name(font) for font in set(fonts)}
        styles = {font: _classify_font(name) for font, name in self._font_names.items()}
        self.styles = np.fromiter(map(styles.__getitem__, fonts), int, len(fonts))[groups]
        angles = np.arctan2(matrices[:, 1], matrices[:, 0])
        self.angle, self.angles = 0, np.zeros(len(groups), int)
        if angles.any():
            angles = (np.degrees(angles).round().astype(int) % 360)[groups]
            self.angle = int(np.bincount(angles, self.ends - self.starts).argmax())
            # A large watermark can have more characters than a short page, but pages are laid out at right angles.
            is_orthogonal = (angles + _MAX_SKEW_DEGREES) % 90 <= 2 * _MAX_SKEW_DEGREES
            if is_orthogonal.any():
                self.angle = int(np.bincount(angles, (self.ends - self.starts) * is_orthogonal).argmax())
            skews = (angles - self.angle + 45) % 90 - 45
            self.angles = (angles - np.where(abs(skews) <= _MAX_SKEW_DEGREES, skews, 0)) % 360

    def _read_positions(self) -> None:
        self.origins = bindings.get_character_origins(self.starts.tolist(), self.owner)
        boxes = bindings.get_advance_boxes((self.ends - 1).tolist(), self.owner)
        if not math.isfinite(self.origins.sum() + boxes.sum()):
            self.origins[~np.isfinite(self.origins)] = boxes[~np.isfinite(boxes)] = 0
        x, y = self.origins.T
        if self.angles.any():
            cos, sin = np.cos(np.radians(self.angles)), np.sin(np.radians(self.angles))
            self.directions = np.column_stack([cos, sin])
            self.lefts, self.ys = x * cos + y * sin, x * sin - y * cos
            rights = np.maximum(boxes[:, 0] * cos, boxes[:, 2] * cos) + np.maximum(boxes[:, 1] * sin, boxes[:, 3] * sin)
        else:
            self.directions = np.array([[1.0, 0.0]])
            self.lefts, self.ys, rights = x.copy(), -y, boxes[:, 2]
        self.rights = np.maximum(rights, self.lefts)
        # A Type 3 font holds its scale in its own matrix, so its nominal size says nothing.
        self.is_tiny = (self.sizes <= 2) | (self.sizes >= 1_000)
        if self.is_tiny.any():
            has_no_size = self.is_tiny.copy()
            self.is_tiny &= (self.sizes <= 1) & (self.rights - self.lefts < 0.8 * (self.ends - self.starts))
            self.sizes[has_no_size] = _DEFAULT_SIZE


def _expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + length)` for each pair."""
    return np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())


def _get_font_name(font: int | None) -> str:
    """Return the font's name without its subset tag."""
    buffer = ctypes.create_string_buffer(256)
    get_function("FPDFFont_GetBaseFontName")(to_pointer(font), buffer, ctypes.c_size_t(len(buffer)))
    return buffer.value.rpartition(b"+")[2].decode("latin-1")


@lru_cache(maxsize=1_024)
def _classify_font(name: str) -> int:
    return sum(bit for bit, pattern in _STYLE_PATTERNS.items() if pattern.search(name))
