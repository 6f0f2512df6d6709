"""Finding the characters that a viewer does not show, or shows struck through.

Cheap tests select candidates: text that is clipped, painted over, in its background's colour, or in optional content.
PDFium's renderer then decides, so a candidate is dropped only if drawing it changes no pixel.
"""

import ctypes
import math
from bisect import bisect_left
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import raw as pdfium

from fastqa_allennlp.documents.formats.pdf import bindings
from fastqa_allennlp.documents.formats.pdf.bindings import Pointer, get_function, map_results, to_pointer
from fastqa_allennlp.documents.formats.pdf.graphics import PageObjects, find_indices, to_upright_boxes
from fastqa_allennlp.documents.formats.pdf.runs import Runs

Box = tuple[float, float, float, float]  # left, bottom, right and top, in page space

_MIN_CONTRAST = 16  # in the most different of the 8-bit colour channels
_MIN_PIXEL_CHANGE = 6  # Anti-aliasing lowers a thin stroke's contrast.
_RENDER_SCALE = 2.0  # pixels per point
_MAX_RENDER_PIXELS = 4_000_000
_MAX_RENDER_PASSES = 8
_GRID_SIDE = 400
_MIN_SCAN_AREA_FRACTION = 0.5
_STRIKE_BAND = (0.15, 0.55)  # height above the baseline, in font sizes


class Overlays(NamedTuple):
    """The annotations that affect the page's text."""

    covers: list[Box]
    strikeouts: list[Box]


class _Grid:
    """A coarse raster over `page_box`. A box or a point costs bounded time, however many others there are."""

    def __init__(self, page_box: Box, dtype: type = np.int32) -> None:
        self._origin = np.array(page_box[:2])
        self._scale = _GRID_SIDE / np.maximum(np.array(page_box[2:]) - self._origin, 1)
        self.cells: np.ndarray = np.zeros((_GRID_SIDE, _GRID_SIDE), dtype)

    def get_slices(self, bounds: np.ndarray) -> list[tuple[slice, slice]]:
        corners = self._to_cells(bounds.reshape(-1, 2, 2)).reshape(-1, 4).tolist()
        return [(slice(left, right + 1), slice(bottom, top + 1)) for left, bottom, right, top in corners]

    def paint(self, bounds: np.ndarray, values: np.ndarray) -> "_Grid":
        for cells, value in zip(self.get_slices(bounds), values.tolist(), strict=True):
            self.cells[cells] = value
        return self

    def lookup(self, points: np.ndarray) -> np.ndarray:
        cells = self._to_cells(points)
        return self.cells[cells[..., 0], cells[..., 1]]

    def _to_cells(self, points: np.ndarray) -> np.ndarray:
        return ((points - self._origin) * self._scale).clip(0, _GRID_SIDE - 1).astype(int)


class VisibilityFilter:
    """Decides which characters of `runs` a viewer shows on `page`, whose crop box is `page_box`."""

    def __init__(self, page: Any, page_box: Box, objects: PageObjects, runs: Runs, overlays: Overlays) -> None:
        self._page, self._page_box, self._objects, self._runs, self._overlays = page, page_box, objects, runs, overlays
        self._paint_grid = self._build_paint_grid()
        self.has_ocr_layer = False  # set by `find_hidden_offsets`

    @cached_property
    def _midlines(self) -> tuple[np.ndarray, np.ndarray]:
        """The start of each run at half its x-height, and the vector to its end: (runs, xy) each."""
        runs = self._runs
        starts = runs.origins + runs.directions[:, ::-1] * (-0.3, 0.3) * runs.sizes[:, None]
        return starts, runs.directions * (runs.rights - runs.lefts)[:, None]

    @cached_property
    def _centers(self) -> np.ndarray:
        starts, extents = self._midlines
        return starts + extents / 2

    def find_hidden_offsets(self) -> list[int]:
        """Return the offsets in `runs.text` of the characters that are hidden or struck through."""
        runs, objects = self._runs, self._objects
        object_indices, groups = runs.object_indices[runs.first_runs], runs.groups
        pointers = objects.get_pointers(object_indices)
        colors, modes = bindings.get_fill_colors(pointers), map_results("FPDFTextObj_GetTextRenderMode", pointers)
        is_clipped, layers = self._find_clipped(object_indices, pointers), self._find_layers(object_indices, pointers)
        hidden_offsets = self._find_struck_offsets()
        if layers is None and not (any(modes) or is_clipped.any()) and self._is_plain_page(colors):
            return hidden_offsets
        colors, run_modes = colors[groups], np.array(modes)[groups]  # (runs, RGBA), (runs,)
        is_covered, has_low_contrast = self._compare_with_shapes(colors)
        is_unpainted = (run_modes == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE) | ((colors[:, 3] == 0) & (run_modes == 0))
        is_ocr_layer = self._find_ocr_layer(is_unpainted, is_covered)
        self.has_ocr_layer = bool(is_ocr_layer.any())
        is_hidden = self._is_outside_page() | ((is_unpainted | runs.is_tiny) & ~is_ocr_layer)
        # Text in a clipping mode is painted by later objects.
        is_undecided = ~(is_hidden | is_ocr_layer) & (run_modes < pdfium.FPDF_TEXTRENDERMODE_FILL_CLIP)
        is_candidate = is_covered | has_low_contrast | is_clipped[groups]
        if layers is not None:
            is_candidate |= self._probe_layers(layers[groups], is_undecided & ~is_candidate)
        if is_hidden.any():
            hidden_offsets += runs.get_offsets(find_indices(is_hidden))[0].tolist()
        if len(candidates := find_indices(is_candidate & is_undecided)):
            offsets, run_indices = runs.get_offsets(candidates)
            is_drawn = self._render_and_compare(offsets)
            # A cover may hide part of a word. Clipping that leaves part of a word must not cut a number.
            is_drawn |= (np.bincount(run_indices, is_drawn)[run_indices] > 0) & ~is_covered[run_indices]
            hidden_offsets += offsets[~is_drawn].tolist()
        return hidden_offsets

    def _is_plain_page(self, colors: np.ndarray) -> bool:
        """Return whether all text is opaque, dark enough, on bare paper, and starts within the page. Most pages are."""
        if self._paint_grid or self._runs.is_tiny.any():
            return False
        left, bottom, right, top = self._page_box
        xs, ys = self._runs.origins.T
        is_dark = colors[:, 1].max() <= 255 - _MIN_CONTRAST and colors[:, 3].min() == 255
        return bool(is_dark and left <= xs.min() and xs.max() <= right and bottom <= ys.min() and ys.max() < top - 10)

    def _build_paint_grid(self) -> _Grid | None:
        """Record each cell's topmost filled shape, as 1 + its row in the shape arrays. Covers follow the shapes."""
        objects, bounds, rows = self._objects, np.empty((0, 4)), np.empty(0, int)
        if len(objects.shapes) and objects.is_filled.any():
            sides = objects.bounds[:, 2:] - objects.bounds[:, :2]
            rows = find_indices(objects.is_filled & (sides.min(1) > 3))
            bounds = objects.bounds[rows]
        if covers := self._overlays.covers:
            bounds, rows = np.vstack([bounds, covers]), np.append(rows, [len(objects.shapes)] * len(covers))
        return _Grid(self._page_box).paint(bounds, rows + 1) if len(rows) else None

    def _compare_with_shapes(self, colors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return whether a later shape overlaps each run, and whether the run has about its background's colour."""
        objects, opacities = self._objects, colors[:, 3] / 255
        if self._paint_grid is None:
            return np.zeros(len(colors), bool), (255 - colors[:, :3].min(1)) * opacities < _MIN_CONTRAST
        fractions = np.array([0.15, 0.5, 0.85])[:, None, None]
        starts, extents = self._midlines
        topmost = self._paint_grid.lookup(starts + fractions * extents)  # (points, runs)
        painting_orders = np.concatenate([[-1], objects.shapes, [len(objects.pointers)]])
        is_covered = painting_orders[topmost.max(0)] > self._runs.object_indices
        backgrounds = np.full((len(painting_orders), 3), 255.0)
        if len(objects.shapes):  # An image's colour is unknown, so text on it is kept.
            backgrounds[1:-1] = np.where(objects.is_path[:, None], objects.colors[:, :3], -255)
        return is_covered, abs(colors[:, :3] - backgrounds[topmost[1]]).max(1) * opacities < _MIN_CONTRAST

    def _is_outside_page(self) -> np.ndarray:
        starts, extents = self._midlines
        ends = starts + extents
        is_outside = np.maximum(starts, ends) < self._page_box[:2]
        is_outside |= np.minimum(starts, ends) > self._page_box[2:]
        return is_outside[:, 0] | is_outside[:, 1]

    def _find_ocr_layer(self, is_unpainted: np.ndarray, is_covered: np.ndarray) -> np.ndarray:
        """Return whether each run transcribes a picture: unpainted on an image or outlines, or under a scan."""
        objects, is_ocr_layer = self._objects, np.zeros(len(is_covered), bool)
        if not (len(objects.shapes) and (is_unpainted.any() or is_covered.any())):
            return is_ocr_layer
        if is_unpainted.all() and objects.segment_counts.sum() > 2 * len(self._runs.text):
            return is_unpainted
        if len(images := find_indices(objects.types[objects.shapes] == pdfium.FPDF_PAGEOBJ_IMAGE)):
            bounds = objects.bounds[images]
            is_on_image = _Grid(self._page_box).paint(bounds, images + 1).lookup(self._centers) > 0
            is_scan = get_area_fractions(bounds, self._page_box) >= _MIN_SCAN_AREA_FRACTION
            is_under_scan = self._runs.object_indices < objects.shapes[images[is_scan]].max(initial=-1)
            is_ocr_layer = is_on_image & (is_unpainted | is_under_scan)
            # Where most of the text on images is painted, they are backgrounds, and the rest of it is hidden text.
            is_ocr_layer &= 2 * is_ocr_layer.sum() >= is_on_image.sum()
        return is_ocr_layer

    def _find_clipped(self, object_indices: np.ndarray, pointers: list[Pointer]) -> np.ndarray:
        """PDFium discards a rectangular clipping path that contains its object, so a remaining one may hide text."""
        is_clipped = _has_clipping_path(pointers)
        if not self._objects.has_forms:
            return is_clipped
        ancestors = self._objects.parents[object_indices]
        while len(nested := find_indices(ancestors >= 0)):
            is_clipped[nested] |= _has_clipping_path(self._objects.get_pointers(ancestors[nested]))
            ancestors[nested] = self._objects.parents[ancestors[nested]]
        return is_clipped

    def _find_layers(self, object_indices: np.ndarray, pointers: list[Pointer]) -> np.ndarray | None:
        """Number the sets of objects that optional content (ISO 32000-1, 8.11) may switch off together. 0 is none.

        PDFium exposes neither a group's state nor a form XObject's `OC` entry, so each form XObject counts as a set.
        """
        mark_counts, parents = map_results("FPDFPageObj_CountMarks", pointers), self._objects.parents[object_indices]
        if not (any(mark_counts) or self._objects.has_forms):
            return None
        get_mark, is_optional = get_function("FPDFPageObj_GetMark"), {}
        numbers: dict[tuple[int, ...], int] = {(-1,): 0}
        layers = []
        for pointer, mark_count, parent in zip(pointers, mark_counts, parents.tolist(), strict=True):
            key: tuple[int, ...] = (parent,)
            for mark_index in range(mark_count):
                if (mark := get_mark(pointer, mark_index)) not in is_optional:
                    is_optional[mark] = _get_mark_name(mark) == "OC"
                if is_optional[mark]:
                    key += (mark,)
            layers.append(numbers.setdefault(key, len(numbers)))
        return np.array(layers) if len(numbers) > 1 else None

    def _probe_layers(self, layers: np.ndarray, is_eligible: np.ndarray) -> np.ndarray:
        """Render one character of each layer, and return whether each run's layer failed to show it."""
        eligible = find_indices(is_eligible & (layers > 0))
        if not len(eligible):
            return np.zeros(len(layers), bool)
        numbers, firsts = np.unique(layers[eligible], return_index=True)
        return np.isin(layers, numbers[~self._render_and_compare(self._runs.starts[eligible[firsts]])])

    def _render_and_compare(self, offsets: np.ndarray) -> np.ndarray:
        """Return whether drawing the character at each of `offsets` changes the page within its glyph's box."""
        objects, runs = self._objects, self._runs
        boxes = np.nan_to_num(bindings.get_glyph_boxes(offsets.tolist(), runs.owner))[:, [0, 2, 1, 3]]
        insets = (boxes[:, 2:] - boxes[:, :2]) * 0.2  # This excludes the ink of adjacent characters.
        insets *= abs(np.array([math.cos(math.radians(runs.angle)), math.sin(math.radians(runs.angle))]))
        renderer = _RegionRenderer(self._page, self._page_box, boxes + np.hstack([insets, -insets]))
        object_indices, groups = np.unique(runs.get_object_indices(offsets), return_inverse=True)
        passes = self._assign_render_passes(object_indices)
        text_objects = find_indices(objects.types == pdfium.FPDF_PAGEOBJ_TEXT)
        # PDFium extracts only the first of several identical overprinted objects. The others stand in for it.
        duplicates = np.setdiff1d(text_objects, runs.get_object_indices(np.arange(len(runs.text))))
        objects.set_active(text_objects, False)
        background = renderer.render()
        objects.set_active(duplicates, True)
        is_drawn = np.zeros(len(offsets), bool)
        for render_pass in np.unique(passes):
            objects.set_active(object_indices[passes == render_pass], True)
            characters = find_indices(passes[groups] == render_pass)
            is_drawn[characters] = renderer.find_changes(background, characters)
            objects.set_active(object_indices[passes == render_pass], False)
        objects.set_active(text_objects, True)
        return is_drawn

    def _assign_render_passes(self, object_indices: np.ndarray) -> np.ndarray:
        """Colour the overlap graph greedily, so that one object's ink is not attributed to another."""
        grid, passes = _Grid(self._page_box, np.uint8), []
        for cells in grid.get_slices(self._objects.get_bounds(object_indices)):
            used_passes = int(np.bitwise_or.reduce(grid.cells[cells], axis=None))
            passes.append(min(~used_passes & (used_passes + 1), 1 << (_MAX_RENDER_PASSES - 1)))  # the lowest 0 bit
            grid.cells[cells] |= passes[-1]
        return np.array(passes)

    def _find_struck_offsets(self) -> list[int]:
        """Find the characters under a `StrikeOut` annotation, or under a line through their x-height."""
        runs, lines = self._runs, self._find_horizontal_lines()
        if not lines:
            return []
        middles = runs.ys - 0.35 * runs.sizes
        order, reach = middles.argsort(), (0.35 if self._overlays.strikeouts else 0.2) * runs.sizes.max()
        sorted_middles = middles[order].tolist()
        offsets: list[int] = []
        for line in lines:
            start, end = bisect_left(sorted_middles, line.y - reach), bisect_left(sorted_middles, line.y + reach)
            if start < end:
                offsets += self._find_offsets_under_line(line, order[start:end])
        return offsets

    def _find_offsets_under_line(self, line: "_Line", indices: np.ndarray) -> list[int]:
        runs = self._runs
        sizes = runs.sizes[indices]
        heights = (runs.ys[indices] - line.y) / sizes
        is_crossed = (heights > (0 if line.shape is None else _STRIKE_BAND[0])) & (heights < _STRIKE_BAND[1])
        if not is_crossed.any():
            return []
        is_crossed &= (runs.lefts[indices] < line.right) & (runs.rights[indices] > line.left)
        indices = indices[is_crossed & (runs.angles[indices] == runs.angle) & (sizes >= line.min_font_size)]
        if not len(indices):
            return []
        if line.shape is not None:
            left, right, size = runs.lefts[indices].min(), runs.rights[indices].max(), runs.sizes[indices].max()
            # A rule or a chart's grid line extends far beyond the text, and a leader line may pass behind a label.
            if max(left - line.left, line.right - right) > 1.5 * size and right - left < (line.right - line.left) / 2:
                return []
            if self._paint_grid and self._paint_grid.lookup(self._centers[indices]).min() > line.shape + 1:
                return []
        offsets, _ = runs.get_offsets(indices)
        boxes = to_upright_boxes(bindings.get_advance_boxes(offsets.tolist(), runs.owner), runs.angle)
        centers = (boxes[:, 0] + boxes[:, 2]) / 2
        return offsets[(centers > line.left) & (centers < line.right)].tolist()

    def _find_horizontal_lines(self) -> list["_Line"]:
        objects, angle, lines = self._objects, self._runs.angle, []
        if self._overlays.strikeouts:
            boxes = to_upright_boxes(np.array(self._overlays.strikeouts), angle).tolist()
            lines += [_Line(left, right, (top + bottom) / 2, 0, None) for left, top, right, bottom in boxes]
        if len(objects.shapes):
            boxes = objects.get_upright_boxes(angle)
            widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
            # A single stroke may be thick or slanted. Any other path must be thin.
            min_font_sizes = heights / np.where(objects.segment_counts == 2, 1.3, 0.3)
            is_line = objects.is_path & (widths > np.maximum(heights, 3)) & (min_font_sizes <= self._runs.sizes.max())
            is_line &= (objects.colors[:, :3].min(1) < 240) & (objects.colors[:, 3] > 0)
            shapes = find_indices(is_line)
            for shape, (left, top, right, bottom), size in zip(
                shapes.tolist(), boxes[shapes].tolist(), min_font_sizes[shapes].tolist(), strict=True
            ):
                lines.append(_Line(left, right, (top + bottom) / 2, size, shape))
        return lines


class _Line(NamedTuple):
    left: float
    right: float
    y: float
    min_font_size: float  # of the text that it can strike
    shape: int | None  # its row in the shape arrays, or None for an annotation


class _RegionRenderer:
    """Renders the smallest region of the unrotated `page` that contains `boxes`."""

    def __init__(self, page: Any, page_box: Box, boxes: np.ndarray) -> None:
        left, bottom, right, top = page_box
        width, height = max(right - left, 1), max(top - bottom, 1)
        scale = min(_RENDER_SCALE, math.sqrt(_MAX_RENDER_PIXELS / (width * height)))
        page_size = np.array([math.ceil(width * scale), math.ceil(height * scale)])
        pixels_per_point = page_size / (width, height)
        starts = np.floor((boxes[:, [0, 3]] - (left, top)) * (1, -1) * pixels_per_point).clip(0, page_size - 1)
        ends = np.ceil((boxes[:, [2, 1]] - (left, top)) * (1, -1) * pixels_per_point).clip(starts + 1, page_size)
        corner = starts.min(0)
        self._page = page
        self._pixel_boxes = np.hstack([starts - corner, ends - corner]).astype(int)
        self._placement = (-int(corner[0]), -int(corner[1]), int(page_size[0]), int(page_size[1]))

    def render(self) -> np.ndarray:
        width, height = self._pixel_boxes[:, 2:].max(0)
        pixels = np.empty((height, width, 4), np.uint8)
        bindings.render_region(self._page, pixels, self._placement, -pdfium.FPDFPage_GetRotation(self._page) % 4)
        return pixels[:, :, :3]

    def find_changes(self, background: np.ndarray, indices: np.ndarray) -> list[bool]:
        """Render again, and return whether each of the boxes at `indices` differs from `background`."""
        pixels = self.render()
        return [
            abs(pixels[top:bottom, left:right].astype(np.int16) - background[top:bottom, left:right]).max()
            >= _MIN_PIXEL_CHANGE
            for left, top, right, bottom in self._pixel_boxes[indices].tolist()
        ]


def get_area_fractions(bounds: np.ndarray, page_box: Box) -> np.ndarray:
    """Return the fraction of `page_box` that each row of `bounds` covers."""
    sides = np.minimum(bounds[:, 2:], page_box[2:]) - np.maximum(bounds[:, :2], page_box[:2])
    return sides.clip(0).prod(1) / max((page_box[2] - page_box[0]) * (page_box[3] - page_box[1]), 1)


def _has_clipping_path(pointers: list[Pointer]) -> np.ndarray:
    clipping_paths = map(to_pointer, map_results("FPDFPageObj_GetClipPath", pointers))
    return np.array(map_results("FPDFClipPath_CountPaths", clipping_paths)) > 0


def _get_mark_name(mark: int) -> str:
    buffer, length = ctypes.create_string_buffer(8), ctypes.c_ulong()
    get_function("FPDFPageObjMark_GetName")(to_pointer(mark), buffer, ctypes.c_ulong(len(buffer)), ctypes.byref(length))
    return buffer.raw.decode("utf-16-le", "ignore").rstrip("\0")
