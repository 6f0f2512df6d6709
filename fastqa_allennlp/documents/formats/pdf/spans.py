"""Joining a page's runs into spans, with superscripts, subscripts and fractions written in plain characters."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from fastqa_allennlp.documents.formats.pdf.graphics import find_indices
from fastqa_allennlp.documents.formats.pdf.page import BULLET, ITEM_NUMBER, Span
from fastqa_allennlp.documents.formats.pdf.runs import BOLD, LINE_END_HYPHENS, MONOSPACED, SYMBOLIC, Runs
from fastqa_allennlp.documents.notation import format_fraction, to_subscript, to_superscript
from fastqa_allennlp.documents.symbol_fonts import decode_symbol_text

# In font sizes: a wider gap separates two spans.
_MAX_GAP, _MAX_MONOSPACED_GAP, _MAX_MARKER_GAP = 0.8, 1.5, 4.0
_MIN_SPACE_WIDTH, _MAX_KERNING = 0.2, 0.06
_MIN_SCRIPT_SHIFT = 0.1
_MAX_SCRIPT_CHARACTERS = 20
_MAX_BAR_WIDTH = 100  # points
_MAX_RULE_CANDIDATES = 200
_MIN_STYLE_FRACTION = 0.85

_LIST_MARKER = re.compile(f"{BULLET}|{ITEM_NUMBER}|o")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_TEX_LIGATURES = {0x1B: "ff", 0x1C: "fi", 0x1D: "fl", 0x1E: "ffi", 0x1F: "ffl"}
_REPLACEMENTS: dict[int, str] = {
    **dict.fromkeys([*range(0x20), 0xFFFF], ""),
    **_LIGATURES,
    **_TEX_LIGATURES,
    **dict.fromkeys(map(ord, LINE_END_HYPHENS), "-"),
    **dict.fromkeys(map(ord, "\t\r\n\xa0"), " "),
}
# TeX draws an accent, and then the letter under it.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a"}
_ACCENTED_LETTER = re.compile("([¨´ˆ˜ˇ˚])([aceinouzıACEINOUZ])")
_NEEDS_CLEANING = re.compile("[\0-\x1f\xa0¨´ˆ˜ˇ˚\ud800-\udfff\ufb00-\ufb06\ufffe\uffff]")
_DINGBAT_FONT = re.compile(r"(wingdings|webdings)[ _-]?([23])?", re.IGNORECASE)
_PRIVATE_USE_CHARACTER = re.compile("[\uf020-\uf0ff]")
_SLASHES = ("/", "⁄")


def build_spans(runs: Runs, all_runs: Runs, shape_boxes: np.ndarray) -> tuple[list[Span], list[str]]:
    """Return the spans of `runs`, and separately the text of the slanted ones.

    Args:
        runs: The visible runs. The two halves of a stacked fraction are moved onto their line.
        all_runs: The runs before hidden text was removed. The gap that it leaves does not end a span.
        shape_boxes: The upright left, top, right and bottom of each path, among which are the fraction bars.
    """
    replacements = _join_stacked_fractions(runs, shape_boxes) if len(shape_boxes) else {}
    for index in find_indices(runs.styles & SYMBOLIC).tolist():
        replacements.setdefault(index, _decode_symbols(runs.get_font_name(index), runs.get_text(index)))
    rules = _find_rules_between_runs(runs, shape_boxes)
    firsts = _find_span_starts(runs)
    if all_runs is not runs:
        span_numbers = all_runs.starts[_find_span_starts(all_runs)].searchsorted(runs.starts, "right")
        firsts = firsts[(firsts == 0) | (span_numbers[firsts] != span_numbers[firsts - 1])]
    if rules.borders:
        firsts = np.union1d(firsts, rules.borders)
    lasts = np.concatenate([firsts[1:], [len(runs.starts)]]) - 1
    lengths = runs.ends - runs.starts
    min_style_lengths = np.add.reduceat(lengths, firsts) * _MIN_STYLE_FRACTION
    first_sizes, last_sizes = runs.sizes[firsts], runs.sizes[lasts]
    sizes = np.maximum(  # the median of the first, middle and last run's
        np.minimum(first_sizes, last_sizes),
        np.minimum(np.maximum(first_sizes, last_sizes), runs.sizes[(firsts + lasts + 1) // 2]),
    )
    text = runs.text
    if rules.underscores:
        characters = list(text)
        for index in rules.underscores:
            characters[runs.ends[index - 1]] = "_"
        text = runs.text = "".join(characters)
    texts = [
        text[start:end] for start, end in zip(runs.starts[firsts].tolist(), runs.ends[lasts].tolist(), strict=True)
    ]
    bold_lengths = np.add.reduceat(lengths * (runs.styles & BOLD > 0), firsts)
    monospaced_lengths = np.add.reduceat(lengths * (runs.styles & MONOSPACED > 0), firsts)
    columns: list[np.ndarray] = [runs.lefts[firsts], np.maximum.reduceat(runs.rights, firsts), runs.ys[firsts], sizes]
    columns.append(bold_lengths > min_style_lengths)
    columns.append(monospaced_lengths > min_style_lengths)
    columns.append(runs.styles[firsts] & (BOLD | MONOSPACED) > 0)
    values = [column.tolist() for column in columns]
    spans = list(map(Span, texts, *values))
    is_irregular = (
        np.maximum.reduceat(runs.ys, firsts) - np.minimum.reduceat(runs.ys, firsts) > _MIN_SCRIPT_SHIFT * sizes
    )
    if runs.has_unreliable_spaces:
        has_space, gaps = runs.starts[1:] > runs.ends[:-1], (runs.lefts[1:] - runs.rights[:-1]) / runs.sizes[1:]
        is_wrong = np.where(has_space, abs(gaps) < _MAX_KERNING, gaps > _MIN_SPACE_WIDTH)
        is_irregular[firsts.searchsorted(find_indices(is_wrong), "right") - 1] = True
    if replacements:
        is_irregular[firsts.searchsorted(list(replacements), "right") - 1] = True
    for index in find_indices(is_irregular).tolist():
        _compose_text(spans[index], runs, int(firsts[index]), int(lasts[index]) + 1, replacements)
    for span in spans:
        if "  " in span.text or not (span.text.isascii() and span.text.isprintable()):
            span.text = _clean_text(span)
    slanted_texts = []
    for index in find_indices(runs.angles[firsts] != runs.angle).tolist():
        span, run = spans[index], firsts[index]
        if (runs.angles[run] - runs.angle) % 90:
            slanted_texts.append(span.text)
            span.text = ""
        else:  # such as a rotated column header
            (x, y), cos, sin = runs.origins[run], np.cos(np.radians(runs.angle)), np.sin(np.radians(runs.angle))
            span.right, span.y = float(x * cos + y * sin), float(x * sin - y * cos)
            span.left = span.right - span.size
    return [span for span in spans if span.text], slanted_texts


class _Rules(NamedTuple):
    """The indices of the runs that follow a rule on their line."""

    borders: list[int]  # of a table's cells
    underscores: list[int]  # TeX draws an underscore as a rule, where PDFium generates a space.


def _find_rules_between_runs(runs: Runs, shape_boxes: np.ndarray) -> _Rules:
    rules = _Rules([], [])
    boxes = shape_boxes.tolist()
    borders = sorted(
        ((left + right) / 2, top, bottom) for left, top, right, bottom in boxes if right - left < 3 and bottom - top > 6
    )
    dashes = [
        ((left + right) / 2, bottom)
        for left, top, right, bottom in boxes
        if 2 < right - left < 9 and bottom - top < 1.5
    ]
    if not (borders or dashes):
        return rules
    rights, lefts, ys = runs.rights[:-1], runs.lefts[1:], runs.ys[1:]
    has_gap = (lefts > rights + 1) & (abs(runs.ys[:-1] - ys) < 1) & (runs.angles[1:] == runs.angle)
    if borders:
        xs = np.array([border[0] for border in borders])
        starts, ends = xs.searchsorted(rights), xs.searchsorted(lefts)
        # A wider gap ends the span anyway.
        for index in find_indices(has_gap & (starts < ends) & (lefts < rights + 2 * runs.sizes[1:])).tolist():
            y, candidates = (
                ys[index] - 2,
                borders[starts[index] : min(ends[index], starts[index] + _MAX_RULE_CANDIDATES)],
            )
            if any(top < y - 3 and y < bottom for _, top, bottom in candidates):
                rules.borders.append(index + 1)
    if dashes:
        gaps = find_indices(has_gap & (lefts < rights + runs.sizes[1:]) & (runs.starts[1:] == runs.ends[:-1] + 1))
        gaps_by_y = defaultdict(list)
        for index, y, right, left in zip(gaps.tolist(), *(a[gaps].tolist() for a in (ys, rights, lefts)), strict=True):
            gaps_by_y[round(y)].append((right, left, index + 1))
        for x, bottom in dashes:
            for y in range(round(bottom) - 2, round(bottom) + 2):
                rules.underscores.extend(
                    index for right, left, index in gaps_by_y.get(y, ())[:_MAX_RULE_CANDIDATES] if right < x < left
                )
    return rules


def _decode_symbols(font_name: str, text: str) -> str:
    """Word's PDFs keep the private-use codes of symbol fonts. PDFium maps the standard Symbol font by itself."""
    if dingbats := _DINGBAT_FONT.match(font_name):
        return decode_symbol_text(" ".join(filter(None, dingbats.groups())), text)
    return _PRIVATE_USE_CHARACTER.sub(lambda code: decode_symbol_text("Symbol", code[0]), text)


def _find_span_starts(runs: Runs) -> np.ndarray:
    """Return the index of the first run of each span."""
    sizes = np.maximum(runs.sizes[1:], runs.sizes[:-1])
    gaps, shifts = (runs.lefts[1:] - runs.rights[:-1]) / sizes, abs(runs.ys[1:] - runs.ys[:-1]) / sizes
    max_shifts = np.where((runs.sizes[1:] != runs.sizes[:-1]) & (gaps < 0.5), 0.62, 0.5)  # A script may shift further.
    is_new_line = np.ones(len(runs.starts), bool)
    is_new_line[1:] = (shifts >= max_shifts) | (gaps <= -1) | (runs.angles[1:] != runs.angles[:-1])
    is_start = is_new_line.copy()
    is_start[1:] |= gaps >= np.where(runs.styles[:-1] & MONOSPACED, _MAX_MONOSPACED_GAP, _MAX_GAP)
    for index in find_indices(is_start[1:] & ~is_new_line[1:] & is_new_line[:-1] & (gaps < _MAX_MARKER_GAP)).tolist():
        if _LIST_MARKER.fullmatch(runs.get_text(index)):
            is_start[index + 1] = False
    if "☐" in runs.text or "☑" in runs.text or "☒" in runs.text:
        for index in find_indices(is_start[1:] & ~is_new_line[1:] & (gaps < _MAX_MARKER_GAP / 2)).tolist():
            is_start[index + 1] = runs.get_text(index) not in "☐☑☒"
    _split_adjacent_cells(runs, is_start)
    return find_indices(is_start)


def _split_adjacent_cells(runs: Runs, is_start: np.ndarray) -> None:
    """A column's widest cell may almost touch the next. Start a span where nearby rows start the next column."""
    firsts = find_indices(is_start)
    cells, previous = firsts[1:], firsts[:-1]
    is_cell = (runs.lefts[cells] > runs.rights[cells - 1]) & (
        runs.ys[cells] < runs.ys[previous] + 2 * runs.sizes[cells]
    )
    if is_cell.sum() < 2:
        return
    cells, previous, lefts = cells[is_cell], previous[is_cell], runs.lefts.round(1)
    columns: defaultdict[tuple[int, float], list[float]] = defaultdict(list)  # (previous cell's left, left) -> ys
    for previous_left, left, y in zip(
        *(a.tolist() for a in (lefts[previous], lefts[cells], runs.ys[cells])), strict=True
    ):
        columns[round(previous_left), left].append(y)
    columns = defaultdict(list, {key: sorted(ys) for key, ys in columns.items() if len(ys) > 1})
    if not columns:
        return
    column_lefts = np.array(sorted(left for _, left in columns))
    is_candidate = (column_lefts.take(column_lefts.searchsorted(lefts), mode="clip") == lefts) & ~is_start
    for index in find_indices(is_candidate & (runs.styles & MONOSPACED == 0)).tolist():
        first = index - 1
        while not is_start[first]:
            first -= 1
        ys, y, reach = columns[round(lefts[first]), lefts[index]], runs.ys[index], 4 * runs.sizes[index]
        is_start[index] = runs.starts[index] > runs.ends[index - 1] and bisect_right(ys, y + reach) > bisect_left(
            ys, y - reach
        )


def _join_stacked_fractions(runs: Runs, shape_boxes: np.ndarray) -> dict[int, str]:
    """Find runs centred above and below a bar of their width. Return the text that replaces each, by run index."""
    bars = [box for box in shape_boxes.tolist() if box[3] - box[1] <= 3 and 2 < box[2] - box[0] < _MAX_BAR_WIDTH]
    if not bars:
        return {}
    centers, drops = (runs.lefts + runs.rights) / 2, np.diff(runs.ys) / runs.sizes[1:]
    pairs = find_indices((abs(np.diff(centers)) < 1) & (drops > 0.6) & (drops < 1.8)).tolist()
    if not pairs:
        return {}
    bar_widths: defaultdict[tuple[int, int], list[float]] = defaultdict(list)  # by the bar's rounded centre
    for left, top, right, bottom in bars:
        bar_widths[round((left + right) / 4), round((top + bottom) / 2)].append(right - left)
    replacements: dict[int, str] = {}
    for upper in pairs:
        lower, size = upper + 1, runs.sizes[upper]
        left, right = runs.lefts[upper : lower + 1].min(), runs.rights[upper : lower + 1].max()
        # An underlined sum in a table looks the same, but no text adjoins it between the two baselines.
        neighbors = [
            index
            for index in (upper - 1, lower + 1)
            if 0 <= index < len(centers)
            and runs.ys[upper] + 1 < runs.ys[index] < runs.ys[lower] - 1
            and max(left - runs.rights[index], runs.lefts[index] - right) < runs.sizes[index]
        ]
        if neighbors and any(
            -1 < width - (right - left) < size
            for y in range(round(runs.ys[upper]), round(runs.ys[lower]))
            for offset in (-1, 0, 1)
            for width in bar_widths.get((round(centers[upper] / 2) + offset, y), ())
        ):
            before = runs.get_text(upper - 1) if upper else ""
            replacements |= {upper: format_fraction(runs.get_text(upper), runs.get_text(lower), before), lower: ""}
            runs.ys[upper : lower + 1], runs.sizes[upper : lower + 1] = runs.ys[neighbors[0]], runs.sizes[neighbors[0]]
            runs.lefts[upper], runs.rights[upper], runs.lefts[lower], runs.rights[lower] = left, right, right, right
    return replacements


def _compose_text(span: Span, runs: Runs, start: int, end: int, replacements: dict[int, str]) -> None:
    """Set the text, baseline and size of `span` from runs `start` to `end`, some of which are shifted or replaced."""
    sizes, ys = runs.sizes[start:end].tolist(), runs.ys[start:end].tolist()
    offsets = list(zip(runs.starts[start:end].tolist(), runs.ends[start:end].tolist(), strict=True))
    texts = [replacements.get(index, runs.text[first:last]) for index, (first, last) in enumerate(offsets, start)]
    weights: Counter[tuple[float, float]] = Counter()
    for size, y, text in zip(sizes, ys, texts, strict=True):
        weights[size, y] += len(text)
    # Scripts are short, so they never set the baseline: the longest text does, or else the largest.
    base = max(weights, key=weights.__getitem__)
    if weights[base] <= _MAX_SCRIPT_CHARACTERS:
        base = max(weights, key=lambda key: (key[0], key[1] == ys[0]))
    span.size, span.y = base
    min_shift = _MIN_SCRIPT_SHIFT * span.size
    levels = [
        0 if size > span.size else (y < span.y - 1.5 * min_shift) - (y > span.y + min_shift)
        for size, y in zip(sizes, ys, strict=True)
    ]
    gaps = (runs.lefts[start + 1 : end] - runs.rights[start : end - 1]).tolist()
    separators = [""]
    for gap, (previous, current) in zip(gaps, pairwise(offsets), strict=True):
        between = runs.text[previous[1] : current[0]]
        # PDFium generates a line break at a baseline shift, so the gap decides there.
        is_kerning = runs.has_unreliable_spaces and abs(gap) < _MAX_KERNING * span.size
        is_kept = between in (" ", "_") and not is_kerning
        separators.append(between if is_kept else " " * (gap > _MIN_SPACE_WIDTH * span.size))
    groups = []
    for level, members in groupby(range(len(texts)), key=levels.__getitem__):
        first, *others = members
        groups.append((level, separators[first], texts[first] + "".join(separators[i] + texts[i] for i in others)))
    span.text = _format_scripts(groups)


def _format_scripts(groups: list[tuple[int, str, str]]) -> str:
    """Join groups of (level, leading separator, text). Level 1 is raised, -1 is lowered and 0 is the baseline."""
    parts = [""]
    for index, (level, separator, text) in enumerate(groups):
        before = "" if separator else parts[-1]
        after = "".join(groups[index + 1][1:]) if index + 1 < len(groups) else ""
        if level and len(text) <= _MAX_SCRIPT_CHARACTERS and not before.endswith(_SLASHES):
            is_numerator = text.isdecimal() and after.startswith(_SLASHES) and _starts_denominator(groups, index + 1)
            if level > 0 and not is_numerator and (before or text.isdecimal()):
                text = to_superscript(text)
            elif level < 0 and before:
                text = to_subscript(text, before, after)
        if before[-1:].isdecimal() and text[:1].isdecimal():
            separator = " "
        parts.append(separator + text.replace("⁄", "/"))
    return "".join(parts)


def _starts_denominator(groups: list[tuple[int, str, str]], index: int) -> bool:
    """Tell the slash of `1 ¹/₂` from that of `m³/s` and `10³/4`."""
    text = groups[index][2]
    if text in _SLASHES:
        return index + 1 < len(groups) and groups[index + 1][2][:1].isdecimal()
    return text.startswith("⁄")


def _clean_text(span: Span) -> str:
    text = span.text
    if _NEEDS_CLEANING.search(text):
        text = text.translate(_REPLACEMENTS)
        if not span.is_monospaced:
            text = _ACCENTED_LETTER.sub(_compose_accent, text)
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
    return " ".join(text.split())


def _compose_accent(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", match[2].replace("ı", "i") + _ACCENTS[match[1]])
