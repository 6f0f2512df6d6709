"""anydoc's document model as blocks.

That model has no hidden text, superscripts, slides or page headers. So each format's module edits the file before
anydoc parses it: hidden text is removed or struck through, shifted text is delimited as in `runs`, and a marker
paragraph starts each slide, header or footer.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from html.entities import html5

import anydoc

from fastqa_allennlp.documents.budget import PARAGRAPH_COST, Budget
from fastqa_allennlp.documents.builder import format_list_number
from fastqa_allennlp.documents.formats.blocks import Block, BlockCell, PageStart, Paragraph, convert_table
from fastqa_allennlp.documents.formats.package import ENCRYPTED_MESSAGE
from fastqa_allennlp.documents.formats.runs import SUBSCRIPT, SUPERSCRIPT, resolve_shifted_text
from fastqa_allennlp.documents.notation import format_fraction
from fastqa_allennlp.errors import InputError, LimitError

MARKER = "\ufdd4"
"""A Unicode noncharacter. A paragraph of it and a label starts a part of the document."""

_NUMBER_STYLES = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_LATEX_COMMAND = re.compile(r"\\(?:(?:begin|end)\{\w+\}|([a-zA-Z]+) ?|(.))")
_LATEX_SYMBOLS = {"cdot": "·", "sqrt": "√", "infty": "∞", "neq": "≠", "to": "→", "%": "%", "$": "$", "\\": "; "}
_LATEX_INNERMOST_GROUP = re.compile(r"\\frac\{([^{}]*)\}\{([^{}]*)\}|(?<!\\frac)([_^]?)\{([^{}]*)\}")
_PLAIN_TITLE = re.compile(r"[^\d\n:]{1,60}(?<![.,;!])")
_MAX_LATEX_DEPTH = 50
_NODE_WEIGHT = 3  # A node takes anydoc about three times the memory that it takes lxml.


def parse_with_anydoc(data: bytes, format_name: anydoc.Format) -> anydoc.Document:
    """Parse `data` locally: unlike `anydoc.to_markdown`, `to_document` has no option that uploads a file."""
    try:
        return anydoc.to_document(data, format_name)
    except anydoc.EncryptedError as error:
        raise InputError(ENCRYPTED_MESSAGE) from error
    except anydoc.ResourceLimitError as error:
        raise LimitError(f"too large or too deeply nested to read ({error})") from error
    except anydoc.ConvertError as error:
        raise InputError(f"a broken or unsupported {format_name} file ({error})") from error


def check_xml_size(xml: bytes, budget: Budget) -> bytes:
    """Return `xml`, or raise `LimitError` if anydoc's tree of its elements and text nodes would exceed `budget`."""
    budget.check_node_count(_NODE_WEIGHT * (xml.count(b"<") - xml.count(b"</") + xml.count(b">") - xml.count(b"><")))
    return xml


class Adapter:
    """Converts anydoc's blocks.

    Args:
        budget: Charged for the output.
        italic_is_superscript: Whether italic text is read as raised.
        translation: A table for `str.translate` that is applied to all text.
    """

    def __init__(
        self, budget: Budget, italic_is_superscript: bool = False, translation: dict[int, str] | None = None
    ) -> None:
        self._translation = translation
        self._budget = budget
        self._italic_is_superscript = italic_is_superscript
        self._note_ids: dict[str | None, None] = {}

    def convert_document(self, document: anydoc.Document) -> defaultdict[str, list[Block]]:
        """Return the blocks after each marker by its label. The label "" has those before any marker, and the notes."""
        parts: defaultdict[str, list[Block]] = defaultdict(list)
        blocks = parts[""]
        for block in self.convert_blocks(document.blocks):
            if isinstance(block, Paragraph) and block.text.startswith(MARKER):
                blocks = parts[block.text[1:]]
            else:
                blocks.append(block)
        notes = {note.id: note for note in document.notes}
        for note_id in list(self._note_ids):
            parts[""] += self.convert_blocks(notes[note_id].blocks) if note_id in notes else ()
        return parts

    def convert_blocks(self, blocks: Iterable[anydoc.Block]) -> Iterator[Block]:
        for block in blocks:
            if (content := block.content) is not None:
                text = self._join_inlines(content)
                text = resolve_shifted_text(text.translate(self._translation) if self._translation else text)
                self._budget.charge_text(PARAGRAPH_COST * (1 + text.count("\n")) + len(text))
                if text.strip():
                    is_bold = all(
                        inline.style.bold for inline in content if inline.style and (inline.text or "").strip()
                    )
                    yield Paragraph(text, heading_level=block.level, is_bold=is_bold and content[0].kind != "link")
            elif block.list:
                yield from self._convert_list(block.list)
            elif block.table:
                yield from convert_table([self._convert_row(row) for row in block.table.grid])
            elif block.blocks:
                yield from self.convert_blocks(block.blocks)
            elif block.text:
                self._budget.charge_text(PARAGRAPH_COST + len(block.text))
                is_code = block.kind == "code_block"
                yield Paragraph(
                    resolve_shifted_text(block.text) if is_code else format_latex(block.text), is_code=is_code
                )

    def _convert_list(self, items: anydoc.List) -> Iterator[Block]:
        style = _NUMBER_STYLES.get(items.marker)
        for number, item in enumerate(items.items, items.start):
            marker = (item.marker_label or f"{format_list_number(number, style)}.") if style else "-"
            for index, block in enumerate(self.convert_blocks(item.blocks)):
                is_first = index == 0 and isinstance(block, Paragraph) and not block.marker
                yield block._replace(marker=marker) if is_first and isinstance(block, Paragraph) else block

    def _convert_row(self, row: list[anydoc.CellSlot]) -> list[BlockCell]:
        self._budget.charge_text(PARAGRAPH_COST // 2 * len(row))
        cells = (slot.cell for slot in row)
        return [
            BlockCell(list(self.convert_blocks(cell.blocks)), cell.row_span, cell.col_span) for cell in cells if cell
        ]

    def _join_inlines(self, inlines: list[anydoc.Inline]) -> str:
        text = ""
        for inline in inlines:
            kind = inline.kind
            if style := inline.style:
                if not style.strike:
                    is_raised = self._italic_is_superscript and style.italic
                    text += SUPERSCRIPT.format(inline.text) if is_raised else inline.text or ""
            elif kind == "link":
                text += self._join_inlines(inline.content or [])
            elif kind == "line_break":
                text += "\n"
            elif kind == "checkbox":
                text += "☒" if inline.checked else "☐"
            elif kind == "math":
                text += " " * text[-1:].isdecimal() + format_latex(inline.text or "")
            elif kind == "note_ref":
                self._note_ids[inline.note_id] = None
        return text


def format_latex(latex: str) -> str:
    """Return the plain form of the LaTeX that anydoc writes for an equation: `1/2` for `\\frac{1}{2}`."""

    def format_command(match: re.Match[str]) -> str:
        name = match[1] or match[2] or ""
        if name == "frac":
            return "\\frac"
        if name.startswith(("math", "text", "left", "right", "operatorname")) and not name.endswith("arrow"):
            return ""
        return _LATEX_SYMBOLS.get(name) or html5.get(f"{name};") or (f"{name} " if match[1] else " ")

    def format_group(match: re.Match[str]) -> str:
        if match[1] is not None:
            return format_fraction(match[1], match[2], match.string[match.start() - 1 : match.start()])
        if match.string[match.start() - 1 : match.start()] == "}" and not match[3]:  # a denominator
            return match[0]
        return {"^": SUPERSCRIPT, "_": SUBSCRIPT, "": "{}"}[match[3]].format(resolve_shifted_text(match[4]))

    text = _LATEX_COMMAND.sub(format_command, latex)
    for _ in range(_MAX_LATEX_DEPTH):
        text, previous = _LATEX_INNERMOST_GROUP.sub(format_group, text), text
        if text == previous:
            break
    return resolve_shifted_text(text)


def format_slides(slides: dict[str, list[Block]]) -> list[Block]:
    """Lay out each of `slides`, whose keys are their numbers, as a page under its title or else under "Slide N".

    A slide that has only a title starts a section, and a slide without a title continues the previous one.
    """
    output: list[Block] = []
    for label, blocks in slides.items():
        if label.isdecimal() and blocks:
            titles = (block for block in blocks if isinstance(block, Paragraph) and block.heading_level is not None)
            title = next(titles, None) or _get_plain_title(blocks)
            level = 3 if title is None else 2 if len(blocks) > 1 else 1
            output += [PageStart(int(label)), Paragraph(title.text if title else f"Slide {label}", heading_level=level)]
            for block in blocks:
                if block is not title:
                    output.append(Paragraph(block.text, block.marker) if isinstance(block, Paragraph) else block)
    return output


def _get_plain_title(blocks: list[Block]) -> Paragraph | None:
    """Return a slide's only block if it reads as a title, although it is not in a title placeholder."""
    block = blocks[0]
    if len(blocks) == 1 and isinstance(block, Paragraph) and not block.marker and _PLAIN_TITLE.fullmatch(block.text):
        return block
    return None
