"""Rendering an HTML tree as text, after the Rendering section of the HTML Standard."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from typing import NamedTuple

import turbohtml
from turbohtml import Comment, Element, Node, Text

from fastqa_allennlp.documents.builder import (
    BLOCK,
    LINE,
    SPACE,
    DocumentBuilder,
    check_element_count,
    format_list_number,
    parse_integer,
)
from fastqa_allennlp.documents.formats.html.mathml import format_math
from fastqa_allennlp.documents.formats.html.navigation import find_navigation
from fastqa_allennlp.documents.formats.html.styles import Style, compute_styles
from fastqa_allennlp.documents.formats.html.tables import count_header_rows, get_span, is_data_row, is_data_table
from fastqa_allennlp.documents.notation import format_check_box, format_fraction, to_subscript, to_superscript
from fastqa_allennlp.documents.tables import Cell

_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = {
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "main", "nav", "p",
    "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr",
}  # fmt: skip
_UNRENDERED_TAGS = {
    "audio", "canvas", "datalist", "defs", "desc", "head", "iframe", "metadata", "noembed", "noframes", "noscript",
    "object", "rp", "script", "style", "symbol", "template", "title", "video",
}  # fmt: skip
_STRUCK_TAGS = {"del", "s", "strike"}
_PREFORMATTED_TAGS = {"listing", "plaintext", "pre", "xmp"}
_SPACED_TAGS = {"button", "img", "label", "svg", "text"}
_DELIMITERS = {"q": ("“", "”"), "rt": ("(", ")")}
_FLEX_CLASSES = ".flex, .d-flex, .inline-flex, .grid, .d-grid"  # of CSS frameworks, whose style sheets are external
# Style rules hide these only until scripts run or a tab is chosen, or because a picture is drawn in their place.
_ALWAYS_RENDERED = (
    "html, body, [role=tabpanel], .mwe-math-mathml-a11y, :is([type=checkbox], [type=radio]):not([hidden], [style])"
)
_MAX_HEADER_ROWS = 5

_FORMATTING_NAMES = "b|big|code|em|font|i|s|small|strike|strong|tt|u"
_FORMATTING_START_TAG = re.compile(rf"<(?:{_FORMATTING_NAMES})\s[^<>]*>", re.IGNORECASE)
_FORMATTING_TAG = re.compile(rf"</?(?:{_FORMATTING_NAMES})\b", re.IGNORECASE)
_BLOCK_START_TAG = re.compile(r"<(?:p|li|d[dt]|div|h\d)\b", re.IGNORECASE)
# A tag that spans source lines. The parser also drops a newline that directly follows <pre>.
_MULTILINE_TAG = re.compile(r"<(?:(?i:pre|textarea)\b[^<>]*>\n|[a-zA-Z][^<>\n]*\n[^<>]*>)")
_MULTILINE_END_TAG = re.compile(r"(</\w+)[ \t]*(\n\s*)>")
# Marks the edge of a box, and becomes a space between two words. The parser never leaves a NUL in text.
_BOX_EDGE = "\0"
_BOX_EDGE_BETWEEN_WORDS = re.compile(r"(?<![^\w%:.,)\]])\0+(?![^\w$€£¥\[])")
_DEFAULT_STYLE = Style()
_HIDDEN_STYLE = Style(display="none")


class _TextState(NamedTuple):
    """The inherited properties that decide whether and how text is shown."""

    is_rendered: bool = True
    is_visible: bool = True
    has_font_size: bool = True
    is_struck: bool = False
    keeps_newlines: bool = False

    def apply_style(self, style: Style, tag: str) -> "_TextState":
        is_visible = self.is_visible if style.is_visible is None else style.is_visible
        has_font_size = self.has_font_size if style.has_font_size is None else style.has_font_size
        is_struck = self.is_struck or (tag in _STRUCK_TAGS if style.is_struck is None else style.is_struck)
        keeps_newlines = style.white_space.startswith(("pre", "break")) if style.white_space else self.keeps_newlines
        is_rendered = is_visible and has_font_size and not is_struck
        return _TextState(is_rendered, is_visible, has_font_size, is_struck, keeps_newlines)


def render_html(markup: str, builder: DocumentBuilder) -> turbohtml.Document:
    """Add the visible text of `markup`, whose line endings are LF, to `builder`, and return the parsed tree."""
    element_count = _estimate_element_count(markup)
    check_element_count(element_count, len(markup))
    if not markup[:1_000].lstrip().startswith("<"):  # Text that precedes every tag takes 20 times its size to parse.
        markup = "<body>" + markup
    markup = _MULTILINE_END_TAG.sub(r"\1><!\2>", markup)  # A bogus comment keeps the newlines in the tree.
    tree = turbohtml.parse(markup, scripting=True)
    styles = compute_styles(tree, element_count)
    for element in tree.select(_FLEX_CLASSES):
        styles.setdefault(element, Style(display="inline-flex"))
    panel_ids = {control.attr("aria-controls") for control in tree.select("[aria-controls][aria-expanded]")}
    panels = [element for element in styles if element.attr("id") in panel_ids] if panel_ids else []
    for element in tree.select(_ALWAYS_RENDERED) + panels:  # An accordion's panel is read, like a closed <details>.
        styles.pop(element, None)
    styles.update(dict.fromkeys([*find_navigation(tree, styles), *tree.select("dialog:not([open])")], _HIDDEN_STYLE))
    _Renderer(builder, styles, _find_multiline_tags(markup)).render(tree)
    return tree


def _estimate_element_count(markup: str) -> int:
    """Count the start tags, and the unclosed formatting elements that the parser reopens in each later block."""
    element_count = markup.count("<") - markup.count("</")
    if (distinct_count := len(set(_FORMATTING_START_TAG.findall(markup)))) > 10:
        unclosed_count = sum(1 if tag[1] != "/" else -1 for tag in _FORMATTING_TAG.findall(markup))
        element_count += max(0, min(distinct_count, unclosed_count) - 10) * len(_BLOCK_START_TAG.findall(markup))
    return element_count


def _find_multiline_tags(markup: str) -> dict[int, tuple[int, int]]:
    """Return, by line, the column of the start tag that continues past that line, and its newline count."""
    tags, line, offset = {}, 1, 0
    for tag in _MULTILINE_TAG.finditer(markup):
        line += markup.count("\n", offset, tag.start())
        offset = tag.start()
        tags[line] = offset - markup.rfind("\n", 0, offset) - 1, tag[0].count("\n")
    return tags


class _Renderer:
    """Walks the tree in document order. Inline text is buffered, and passed to the builder at each gap."""

    def __init__(
        self, builder: DocumentBuilder, styles: dict[Element, Style], multiline_tags: dict[int, tuple[int, int]]
    ) -> None:
        self._builder = builder
        self._styles = styles
        self._multiline_tags = multiline_tags
        self._line = 1
        self._buffer: list[str] = []  # Each newline in it is one in the source.
        self._buffer_line = 1
        self._is_capturing = False  # The buffer is the text of a heading, term or cell, so gaps become spaces.
        self._is_preformatted = False
        self._consumed: set[Node] = set()  # rendered with an earlier sibling
        self._item_markers: Iterator[str] = iter(())

    def render(self, tree: turbohtml.Document) -> None:
        self._render_children(tree, _TextState())
        self._flush()

    def _render_children(self, parent: Iterable[Node], state: _TextState, child_gap: str = "") -> None:
        """Render each child, set apart by `child_gap` if `parent` is a flex or grid container.

        Plain containers cost one stack frame each, as old pages nest them to the parser's limit of 512.
        """
        for node in parent:
            if self._consumed and node in self._consumed:
                self._consumed.remove(node)
            elif type(node) is Text:
                self._add_source_text(node.data, state)
            elif type(node) is Comment:
                self._move_to_line(self._line + node.data.count("\n"))
            elif type(node) is Element:
                tag = node.tag
                style = self._styles.get(node, _DEFAULT_STYLE)
                if style.display == "none" or tag in _UNRENDERED_TAGS:
                    self._move_to_line((node.source_line or self._line) + node.text.count("\n"))
                    continue
                inner_state, gap, inner_gap = state, child_gap, ""
                if style is not _DEFAULT_STYLE or tag in _STRUCK_TAGS:
                    inner_state = state.apply_style(style, tag)
                    gap = gap or _get_gap(style, tag)
                    inner_gap = _get_child_gap(style)
                    if style.vertical_align in ("super", "sub") and tag not in _BLOCK_TAGS and node.text:
                        tag = style.vertical_align[:3]
                elif not gap:
                    gap = BLOCK if tag in _BLOCK_TAGS else _BOX_EDGE if tag in _SPACED_TAGS else ""
                if gap:
                    self._add_gap(gap)
                self._move_to_content(node)
                if render_element := _ELEMENT_RENDERERS.get(tag):
                    render_element(self, node, inner_state)
                else:
                    self._render_children(node, inner_state, inner_gap)
                if gap:
                    self._add_gap(gap)

    def _add_source_text(self, text: str, state: _TextState) -> None:
        if not state.is_rendered:
            self._add_inline(" " * (text[:1].isspace() or text[-1:].isspace()))
            self._move_to_line(self._line + text.count("\n"))
        elif state.keeps_newlines and "\n" in text and not self._is_preformatted:
            for line_offset, fragment in enumerate(text.split("\n")):
                if line_offset:
                    self._add_gap(LINE)
                    self._move_to_line(self._line + 1)
                self._add_inline(fragment)
        else:
            if not self._buffer:
                self._buffer_line = self._line
            self._buffer.append(text)
            self._line += text.count("\n")

    def _add_inline(self, text: str) -> None:
        if not self._buffer:
            self._buffer_line = self._line
        self._buffer.append(text)

    def _add_gap(self, gap: str) -> None:
        if self._is_preformatted:
            if gap in (LINE, BLOCK) and self._buffer and not self._buffer[-1].endswith("\n"):
                self._buffer.append("\n")
        elif gap == _BOX_EDGE or self._is_capturing:
            self._add_inline(gap if gap == _BOX_EDGE else SPACE)
        else:
            if self._buffer:
                self._flush()
            self._builder.add_gap(gap)

    def _flush(self) -> None:
        if self._buffer:
            self._builder.add_text(_join_inline(self._buffer), self._buffer_line)
            self._buffer = []

    def _move_to_content(self, element: Element) -> None:
        """Move to the source line on which the start tag of `element` ends."""
        if line := element.source_line:
            if (multiline_tag := self._multiline_tags.get(line)) and multiline_tag[0] == element.source_col:
                line += multiline_tag[1]
            # The parser reopens an unclosed inline element with its original position.
            if line > self._line or (line < self._line and element.tag in _BLOCK_TAGS):
                self._move_to_line(line)

    def _move_to_line(self, line: int) -> None:
        if not self._is_capturing:
            if line != self._line:
                self._flush()
        elif not self._is_preformatted and self._buffer and self._buffer[-1][-1:].isspace():
            self._buffer.append("\n" * (line - self._line))
        self._line = line

    def _capture(self, element: Element, state: _TextState) -> tuple[str, int]:
        """Return the text of `element` as one run of inline text, and the line on which it starts."""
        if len(element) == 1 and state.is_rendered and type(child := element[0]) is Text and "\n" not in child.data:
            return child.data, self._line
        outer = self._buffer, self._buffer_line, self._is_capturing
        self._buffer, self._buffer_line, self._is_capturing = [], self._line, True
        style = self._styles.get(element)
        self._render_children(element, state, _get_child_gap(style) if style else "")
        captured = _join_inline(self._buffer), self._buffer_line
        self._buffer, self._buffer_line, self._is_capturing = outer
        return captured

    def _iter_displayed(self, parent: Element, state: _TextState) -> Iterator[tuple[Element, _TextState]]:
        for child in parent:
            if type(child) is Element:
                if (style := self._styles.get(child)) is None:
                    yield child, state
                elif style.display != "none":
                    yield child, state.apply_style(style, child.tag)

    def _render_heading(self, element: Element, state: _TextState) -> None:
        if self._is_capturing:
            self._render_block(element, state)
        else:
            self._flush()
            text, line = self._capture(element, state)
            self._builder.add_heading(text, _HEADING_LEVELS[element.tag], line + _count_leading_newlines(text))

    def _render_block(self, element: Element, state: _TextState) -> None:
        self._add_gap(BLOCK)
        self._render_children(element, state)
        self._add_gap(BLOCK)

    def _render_line_break(self, element: Element, state: _TextState) -> None:
        if self._is_preformatted:
            self._add_inline("\n")
        else:
            self._add_gap(LINE)

    def _render_preformatted(self, element: Element, state: _TextState) -> None:
        if self._is_capturing:
            self._render_block(element, state)
        else:
            self._flush()
            self._is_preformatted = True
            self._builder.add_verbatim(*self._capture(element, state))
            self._is_preformatted = False

    def _render_list(self, element: Element, state: _TextState) -> None:
        outer_markers = self._item_markers
        self._item_markers = self._iter_item_numbers(element, state) if element.tag == "ol" else iter(())
        self._render_block(element, state)
        self._item_markers = outer_markers

    def _iter_item_numbers(self, element: Element, state: _TextState) -> Iterator[str]:
        items = [item for item, _ in self._iter_displayed(element, state) if item.tag == "li"]
        step = -1 if "reversed" in element.attrs else 1
        number = parse_integer(element.attr("start") or "", 1 if step == 1 else len(items))
        for item in items:
            number = parse_integer(item.attr("value") or "", number)
            yield format_list_number(number, element.attr("type") or "1") + "."
            number += step

    def _render_list_item(self, element: Element, state: _TextState) -> None:
        marker = next(self._item_markers, "-")
        style = self._styles.get(element, _DEFAULT_STYLE)
        if self._is_capturing:
            if (text := self._capture(element, state)[0]).strip():
                self._add_inline(f" {marker} {text} ")
            return
        self._flush()
        with self._builder.enter_list_item(marker):
            self._render_children(element, state, _get_child_gap(style))
            self._flush()

    def _render_definition_list(self, element: Element, state: _TextState) -> None:
        if self._is_capturing:
            self._render_children(element, state)
            return
        terms: list[tuple[str, int | None]] = []
        with ExitStack() as open_definition:
            for node, node_state in self._iter_definition_nodes(element, state):
                if isinstance(node, Element) and node.tag == "dt" and not node.select_one("dd, dl, table, h1, h2, h3"):
                    if (style := self._styles.get(node, _DEFAULT_STYLE)).display != "none":
                        self._move_to_content(node)
                        text, line = self._capture(node, node_state.apply_style(style, "dt"))
                        terms.append((text, line + _count_leading_newlines(text)))
                    continue
                if terms and type(node) is not Comment and node.text.strip():
                    self._flush()
                    open_definition.close()
                    open_definition.enter_context(self._builder.enter_definition(terms))
                    terms = []
                self._render_children([node], node_state)
            self._flush()
        with self._builder.enter_definition(terms):  # terms that no definition follows
            self._builder.add_gap(BLOCK)

    def _iter_definition_nodes(self, element: Element, state: _TextState) -> Iterator[tuple[Node, _TextState]]:
        """Yield the children of a `dl`, unwrapping each `div` that groups terms with their definitions."""
        for node in element:
            if isinstance(node, Element) and node.tag == "div" and node.select_one(":scope > dt"):
                if (style := self._styles.get(node, _DEFAULT_STYLE)).display != "none":
                    yield from self._iter_definition_nodes(node, state.apply_style(style, "div"))
            else:
                yield node, state

    def _render_superscript(self, element: Element, state: _TextState) -> None:
        before = self._buffer[-1] if self._buffer else ""
        text = self._capture(element, state)[0]
        slash = element.next_sibling
        denominator = slash.next_sibling if isinstance(slash, Text) and slash.data.strip() in ("/", "⁄") else None
        if text and slash and isinstance(denominator, Element) and denominator.tag == "sub":
            self._consumed.update((slash, denominator))
            self._add_inline(format_fraction(text, self._capture(denominator, state)[0], before))
        else:
            self._add_inline(to_superscript(text))

    def _render_subscript(self, element: Element, state: _TextState) -> None:
        before = self._buffer[-1] if self._buffer else ""
        following = element.next_sibling or next(element.following, None)
        self._add_inline(to_subscript(self._capture(element, state)[0], before, following.text if following else ""))

    def _render_delimited(self, element: Element, state: _TextState) -> None:
        if text := self._capture(element, state)[0]:
            self._add_inline(text.join(_DELIMITERS[element.tag]))

    def _render_math(self, element: Element, state: _TextState) -> None:
        if state.is_rendered:
            self._add_inline(_BOX_EDGE + format_math(element).replace("\n", " ") + _BOX_EDGE)

    def _render_control(self, element: Element, state: _TextState) -> None:
        if state.is_rendered and (value := _get_control_value(element)):
            self._add_inline(f" {' '.join(value.split())} ")

    def _render_table(self, table: Element, state: _TextState) -> None:
        if self._is_capturing:
            self._render_children(table, state)
            return
        children = list(self._iter_displayed(table, state))
        self._render_children([child for child, _ in children if child.tag == "caption"], state)
        groups = [(child, child_state) for child, child_state in children if child.tag in ("thead", "tbody", "tfoot")]
        groups.sort(key=lambda group: ("thead", "tbody", "tfoot").index(group[0].tag))
        if is_data_table(table):
            rows = (row for group in groups for row, _ in self._iter_displayed(*group))
            header_row_count = count_header_rows(list(islice(rows, _MAX_HEADER_ROWS + 1)))
            self._builder.add_table(self._iter_rows(groups), header_row_count)
            return
        for group, group_state in groups:
            for row, row_state in self._iter_displayed(group, group_state):
                if is_data_row(row):
                    self._flush()
                    self._builder.add_row(cell[:2] for cell in self._capture_cells(row, row_state, 1))
                else:
                    self._render_block(row, row_state)

    def _iter_rows(self, groups: list[tuple[Element, _TextState]]) -> Iterator[list[Cell]]:
        for group in groups:
            remaining_row_count = sum(row.tag == "tr" for row, _ in self._iter_displayed(*group))
            for row, row_state in self._iter_displayed(*group):
                if row.tag == "tr":
                    yield self._capture_cells(row, row_state, remaining_row_count)
                    remaining_row_count -= 1

    def _capture_cells(self, row: Element, state: _TextState, max_row_span: int) -> list[Cell]:
        cells = []
        for cell, cell_state in self._iter_displayed(row, state):
            if cell.tag in ("td", "th"):
                self._move_to_content(cell)
                text, line = self._capture(cell, cell_state)
                if cell.attrs:
                    row_span = get_span(cell, "rowspan") or max_row_span  # 0 spans the rest of the row group
                    cells.append(Cell(text, line, min(row_span, max_row_span), get_span(cell, "colspan")))
                else:
                    cells.append(Cell(text, line))
        return cells


_ELEMENT_RENDERERS = {
    **dict.fromkeys(_HEADING_LEVELS, _Renderer._render_heading),
    **dict.fromkeys(_PREFORMATTED_TAGS, _Renderer._render_preformatted),
    **dict.fromkeys(_DELIMITERS, _Renderer._render_delimited),
    **dict.fromkeys(("ul", "ol", "menu", "dir"), _Renderer._render_list),
    **dict.fromkeys(("input", "select", "textarea"), _Renderer._render_control),
    "br": _Renderer._render_line_break,
    "dl": _Renderer._render_definition_list,
    "li": _Renderer._render_list_item,
    "math": _Renderer._render_math,
    "sub": _Renderer._render_subscript,
    "sup": _Renderer._render_superscript,
    "table": _Renderer._render_table,
}


def _get_gap(style: Style, tag: str) -> str:
    """Return the gap on each side of an element."""
    display = style.display or ""
    if display in ("inline", "contents") and tag not in ("table", "dl"):
        return _BOX_EDGE if style.is_spaced else ""
    if tag in _BLOCK_TAGS:
        return BLOCK
    if display in ("block", "flex", "grid", "flow-root", "list-item", "table", "table-row") and tag != "li":
        return LINE
    return _BOX_EDGE if display or style.is_spaced or tag in _SPACED_TAGS else ""


def _get_child_gap(style: Style) -> str:
    """Return the gap between the items of a flex or grid container."""
    if style.display in ("flex", "grid"):
        return LINE
    return _BOX_EDGE if style.display in ("inline-flex", "inline-grid") else ""


def _join_inline(fragments: list[str]) -> str:
    text = "".join(fragments)
    return _BOX_EDGE_BETWEEN_WORDS.sub(" ", text).replace(_BOX_EDGE, "") if _BOX_EDGE in text else text


def _count_leading_newlines(text: str) -> int:
    return text.count("\n", 0, len(text) - len(text.lstrip()))


def _get_control_value(control: Element) -> str:
    """Return what a form control shows, apart from its placeholder."""
    if control.tag == "textarea":
        return control.text
    if control.tag == "select":
        options = control.select("option[selected]")
        if "multiple" not in control.attrs:
            options = options[-1:] or control.select("option:not([disabled])")[:1]
        return ", ".join(option.attr("label") or option.text for option in options)
    input_type = (control.attr("type") or "").lower()
    if input_type in ("checkbox", "radio"):
        return format_check_box("checked" in control.attrs)
    return "" if input_type in ("hidden", "password", "file", "image", "color") else control.attr("value") or ""
