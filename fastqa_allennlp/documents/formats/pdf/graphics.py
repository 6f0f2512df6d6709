"""A page's objects in painting order: its text objects, and the paths and images that may hide or mark text."""

import math
from itertools import repeat
from typing import Any

import numpy as np
from pypdfium2 import raw as pdfium

from fastqa_allennlp.documents.formats.pdf import bindings
from fastqa_allennlp.documents.formats.pdf.bindings import Pointer, get_function, map_results, to_pointer


class PageObjects:
    """The objects of `page`, with the contents of form XObjects expanded in place (ISO 32000-1, 8.10).

    Attributes:
        addresses: Each object's address. An object's index here is its painting order.
        pointers: Each object's handle.
        types: Each object's `FPDF_PAGEOBJ_*` type.
        parents: The index of each object's form XObject, or -1.
        has_forms: Whether any object is a form XObject.
        shapes: The indices of the paths, images and shadings. The other arrays have one row for each of them.
        bounds: Left, bottom, right and top, in page space.
        is_path: Whether a shape is a path.
        is_filled: Whether a shape paints its interior.
        is_stroked: Whether a shape is a stroked path.
        colors: A path's RGBA: the fill colour if it is filled, else the stroke colour.
        segment_counts: A path's number of segments.
    """

    def __init__(self, page: Any) -> None:
        self.addresses: list[int] = []
        self.pointers: list[Pointer] = []
        self._types: list[int] = []
        self._parents: list[int] = []
        self._form_matrices: dict[int, np.ndarray] = {}
        count = pdfium.FPDFPage_CountObjects(page)
        owner = to_pointer(bindings.get_address(page))
        self._add_objects(map_results("FPDFPage_GetObject", repeat(owner), range(count)), -1)
        self.types, self.parents = np.array(self._types, int), np.array(self._parents, int)
        self.shapes = find_indices((self.types != pdfium.FPDF_PAGEOBJ_TEXT) & (self.types != pdfium.FPDF_PAGEOBJ_FORM))
        self.has_forms = bool(self._form_matrices)
        self._upright_boxes: dict[int, np.ndarray] = {}
        if len(self.shapes):
            self._read_shapes()

    def get_pointers(self, indices: np.ndarray) -> list[Pointer]:
        """Return the handles of the objects at `indices`."""
        return list(map(self.pointers.__getitem__, indices.tolist()))

    def set_active(self, indices: np.ndarray, is_active: bool) -> None:
        """Set whether PDFium renders the objects at `indices`."""
        map_results("FPDFPageObj_SetIsActive", self.get_pointers(indices), repeat(int(is_active)))

    def get_bounds(self, indices: np.ndarray) -> np.ndarray:
        """Return the page-space left, bottom, right and top of the objects at `indices`."""
        bounds = bindings.get_object_bounds(self.get_pointers(indices))
        parents = self.parents[indices]
        if self.has_forms and len(nested := find_indices(parents >= 0)):
            matrices = np.array([self._form_matrices[parent] for parent in parents[nested].tolist()])
            corners = bounds[nested][:, [[0, 1], [0, 3], [2, 1], [2, 3]]] @ matrices[:, :2] + matrices[:, 2:]
            bounds[nested] = np.hstack([corners.min(1), corners.max(1)])
        return bounds if math.isfinite(bounds.sum()) else np.where(np.isfinite(bounds), bounds, 0)

    def get_upright_boxes(self, angle: int) -> np.ndarray:
        """Return each shape's left, top, right and bottom on a page whose text runs at `angle` degrees."""
        if angle not in self._upright_boxes:
            self._upright_boxes[angle] = to_upright_boxes(self.bounds, angle) if len(self.shapes) else np.empty((0, 4))
        return self._upright_boxes[angle]

    def get_path_boxes(self, angle: int) -> np.ndarray:
        """Return the rows of `get_upright_boxes` that are paths."""
        boxes = self.get_upright_boxes(angle)
        return boxes[self.is_path] if len(boxes) else boxes

    def _add_objects(self, addresses: list[int], parent: int) -> None:
        pointers = list(map(to_pointer, addresses))
        types = map_results("FPDFPageObj_GetType", pointers)
        start = 0
        while start < len(types):
            try:
                end = types.index(pdfium.FPDF_PAGEOBJ_FORM, start) + 1
            except ValueError:
                end = len(types)
            self.addresses += addresses[start:end]
            self.pointers += pointers[start:end]
            self._types += types[start:end]
            self._parents += [parent] * (end - start)
            if types[end - 1] == pdfium.FPDF_PAGEOBJ_FORM:
                self._add_form_contents(pointers[end - 1], parent)
            start = end

    def _add_form_contents(self, form: Pointer, parent: int) -> None:
        matrix = bindings.get_object_matrices([form]).reshape(3, 2)
        if parent >= 0:
            matrix = matrix @ self._form_matrices[parent][:2]
            matrix[2] += self._form_matrices[parent][2]
        index = len(self.pointers) - 1
        self._form_matrices[index] = matrix
        count = get_function("FPDFFormObj_CountObjects")(form)
        self._add_objects(map_results("FPDFFormObj_GetObject", repeat(form), range(count)), index)

    def _read_shapes(self) -> None:
        pointers = self.get_pointers(self.shapes)
        self.bounds = self.get_bounds(self.shapes)
        self.is_path = self.types[self.shapes] == pdfium.FPDF_PAGEOBJ_PATH
        modes = bindings.get_draw_modes(pointers) != 0
        self.is_filled, self.is_stroked = modes[:, 0] | ~self.is_path, modes[:, 1]
        self.colors = np.where(modes[:, :1], bindings.get_fill_colors(pointers), bindings.get_stroke_colors(pointers))
        self.segment_counts = np.array(map_results("FPDFPath_CountSegments", pointers)) * self.is_path


def find_indices(mask: np.ndarray) -> np.ndarray:
    """Return the indices at which the vector `mask` is not 0. `np.flatnonzero` has more overhead."""
    return mask.nonzero()[0]


def to_upright_boxes(bounds: np.ndarray, angle: int) -> np.ndarray:
    """Convert page-space `bounds` to left, top, right and bottom on a page whose text runs at `angle` degrees."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    corners = (bounds.reshape(-1, 2) @ np.array([[cos, sin], [sin, -cos]])).reshape(-1, 4)
    return np.concatenate([np.minimum(corners[:, :2], corners[:, 2:]), np.maximum(corners[:, :2], corners[:, 2:])], 1)
