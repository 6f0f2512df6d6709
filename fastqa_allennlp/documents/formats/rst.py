"""reStructuredText, with the directives and roles that Sphinx adds. No file is included and nothing is fetched."""

import os
import re
import textwrap
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from fastqa_allennlp.documents.builder import BLOCK, LINE, SPACE, DocumentBuilder, format_list_number
from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.documents.formats.html.renderer import render_html
from fastqa_allennlp.documents.notation import to_subscript, to_superscript
from fastqa_allennlp.documents.tables import Cell
from fastqa_allennlp.errors import LimitError

# A docutils tree takes up to 450 times the memory of its source, so a long file is parsed in chunks.
MAX_BLOCK_CHARACTERS = 200_000
_CHUNK_CHARACTERS = 20_000
_MAX_SUBSTITUTION_CHARACTERS = 500

_UNRENDERED_NODES = (nodes.Invisible, nodes.raw, nodes.image, nodes.meta)
_HIDDEN_CLASSES = {"contents", "del", "hidden", "line-through", "strike", "strikeout", "strikethrough"}
_METADATA_FIELDS = {"no-search", "nocomments", "nosearch", "orphan", "tocdepth"}
_UNRENDERED_DIRECTIVES = {
    "codeauthor", "contents", "currentmodule", "default-domain", "default-role", "graphviz", "highlight", "image",
    "index", "meta", "module", "moduleauthor", "program", "role", "sectionauthor", "tabularcolumns", "testcleanup",
    "testsetup", "toctree",
}  # fmt: skip
_INCLUDE_DIRECTIVES = {"include", "literalinclude"}
_CODE_DIRECTIVES = {"code", "code-block", "doctest", "math", "productionlist", "sourcecode", "testcode", "testoutput"}
_UNLABELLED_DIRECTIVES = {
    "container", "figure", "glossary", "grid", "hlist", "ifconfig", "only", "rst-class", "tab-set", "tabs",
}  # fmt: skip
# Sphinx renders these, and any directive of a domain such as `py:`, as a definition of their argument.
_DEFINITION_DIRECTIVES = {
    "attribute", "classmethod", "cmdoption", "confval", "data", "decorator", "describe", "envvar", "exception",
    "function", "method", "object", "option", "property", "staticmethod",
}  # fmt: skip
_LABELS = {
    "deprecated": "Deprecated since version",
    "seealso": "See also:",
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
}
_ENUMERATION_STYLES = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}

_DIRECTIVE = re.compile(r"\.\. +([\w:.+-]+?) ?::(.*)((?:\n +:[\w -]+:(?: .*)?$)*)", re.MULTILINE)
_ROLE = re.compile(r":([\w:.+-]+):`(.*)`", re.DOTALL)
_TITLE_BLOCK = re.compile(r"(?:([^\w\s])\1+\n)?(.+)\n([^\w\s])\3+\s*")
_SUBSTITUTION_DEFINITION = re.compile(r"^\.\. \|[^|\n]+\| .*(?:\n +\S.*)*", re.MULTILINE)
_TOP_LEVEL_BLOCK = re.compile(r"(?<!::)\n\n(?=\S)|\n(?=[-*+] \S)")
_SIMPLE_TABLE_BORDER = re.compile(r"^=+(?: +=+)+ *\n(\n?)", re.MULTILINE)
_PRINT_ONLY = re.compile(r"not html|(?:latex|man|texinfo|text|epub|comment|never)(?: or (?!html)\w+)*")

_docutils_lock = threading.Lock()  # Its parsers share their roles and state machines.
if hasattr(os, "register_at_fork"):  # A child forked during a parse would inherit the lock held.
    os.register_at_fork(
        before=_docutils_lock.acquire, after_in_parent=_docutils_lock.release, after_in_child=_docutils_lock.release
    )


def read(markup: str, source: str) -> Document:
    """Parse `markup`, whose line endings are LF, into a document named `source`."""
    if max(map(len, markup.split("\n"))) > _get_settings().line_length_limit:
        return Document(markup, source)  # Docutils would give no text at all.
    chunks = list(_split_into_chunks(markup))
    builder = DocumentBuilder()
    renderer = _Renderer(builder)
    if len(chunks) > 1:  # A substitution may be used in a chunk before the one that defines it.
        renderer.render("\n".join(_SUBSTITUTION_DEFINITION.findall(markup))[:MAX_BLOCK_CHARACTERS], 0)
    line_offset = 0
    for chunk in chunks:
        renderer.render(chunk, line_offset)
        line_offset += chunk.count("\n")
    return builder.build(source)


def _split_into_chunks(markup: str) -> Iterator[str]:
    """Split `markup` between top-level blocks or bullet list items."""
    start = 0
    while start < len(markup):
        boundary = _TOP_LEVEL_BLOCK.search(markup, start + _CHUNK_CHARACTERS)
        end = boundary.end() if boundary else len(markup)
        # A simple table may have blank lines between its rows. It ends at a border that a blank line follows.
        if _SIMPLE_TABLE_BORDER.findall(markup, start, end)[-1:] == [""]:
            borders = _SIMPLE_TABLE_BORDER.finditer(markup, end, start + MAX_BLOCK_CHARACTERS)
            end = next((border.end() for border in borders if border[1]), end)
        if end - start > _CHUNK_CHARACTERS + MAX_BLOCK_CHARACTERS:
            line = markup.count("\n", 0, start + _CHUNK_CHARACTERS) + 1
            raise LimitError(f"the block at line {line:,} is past the limit of {MAX_BLOCK_CHARACTERS:,} characters")
        yield markup[start:end]
        start = end


@cache
def _get_settings() -> Any:
    settings = frontend.get_default_settings(Parser)  # These come from no configuration file.
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5  # Errors become nodes, and are neither printed nor raised.
    settings.syntax_highlight = "none"
    return settings


class _Renderer:
    """Parses markup with docutils, and adds the tree's text to a builder."""

    def __init__(self, builder: DocumentBuilder) -> None:
        self._builder = builder
        self._substitutions: dict[str, nodes.Element] = {}
        self._title_levels: dict[tuple[bool, str], int] = {}  # by adornment: (has an overline, character)
        self._lines: list[str] = []
        self._line_offset = 0

    def render(self, markup: str, line_offset: int) -> None:
        """Render `markup`, which follows the first `line_offset` lines of the file."""
        tree = utils.new_document("", _get_settings())
        with _docutils_lock:
            # Docutils has a `class` directive of its own, and would drop the signature that Sphinx shows.
            Parser().parse(markup.replace(".. class::", ".. py:class::"), tree)
        self._substitutions.update(tree.substitution_defs)
        outer = self._lines, self._line_offset
        self._lines, self._line_offset = markup.splitlines(), line_offset
        self._render_children(tree)
        self._lines, self._line_offset = outer

    def _render_children(self, parent: nodes.Element) -> None:
        for node in parent.children:
            self._render_node(node)

    def _get_line(self, node: nodes.Element) -> int | None:
        line = next((part.line for part in node.findall(nodes.Element) if part.line), None)
        return line and self._line_offset + line

    def _find_code_line(self, node: nodes.Element) -> int | None:
        """Search for the first line of a code block, which docutils numbers by that line, its directive or its end."""
        if not (line := node.line):
            return self._get_line(node)
        code = node.astext().split("\n")
        nearby_lines = range(max(1, line - len(code) - 1), min(line + 5, len(self._lines)) + 1)
        matches = (number for number in nearby_lines if self._lines[number - 1].strip() == code[0].strip())
        return self._line_offset + min(matches, key=lambda number: abs(number - line), default=line)

    def _render_node(self, node: Any) -> None:
        builder = self._builder
        if isinstance(node, _UNRENDERED_NODES) or not _HIDDEN_CLASSES.isdisjoint(node["classes"]):
            return
        if isinstance(node, nodes.system_message):
            self._render_unparsed_block(node)
        elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
            underline = node.line or 1  # the line number that docutils gives a title
            above, _, adornment = ["", "", "", *self._lines[max(underline - 3, 0) : underline]][-3:]
            has_overline = above.strip() == adornment.strip()
            self._add_title(self._get_text(node), has_overline, adornment[:1], self._line_offset + underline - 1)
        elif isinstance(node, nodes.FixedTextElement):
            builder.add_verbatim(node.astext(), self._find_code_line(node))
        elif isinstance(node, nodes.definition_list_item | nodes.option_list_item):
            *terms, body = node.children
            names = [term.astext() if isinstance(term, nodes.option_group) else self._get_text(term) for term in terms]
            with builder.enter_definition([(" : ".join(names), self._get_line(node))]):
                self._render_children(body)
        elif isinstance(node, nodes.field_name | nodes.label):
            if (name := self._get_text(node)) not in _METADATA_FIELDS:
                builder.add_gap(LINE)
                builder.add_text(
                    f"[{name}]" if isinstance(node, nodes.label) else f"{name}:", self._get_line(node.parent)
                )
                if node.parent.children[-1].astext():  # An empty field must not take the next one as its value.
                    builder.set_fixed_gap(SPACE)
        elif isinstance(node, nodes.TextElement):
            gap = LINE if isinstance(node, nodes.line) else BLOCK
            builder.add_gap(gap)
            builder.add_text(self._get_text(node), self._get_line(node))
            builder.add_gap(gap)
        elif isinstance(node, nodes.tgroup):
            rows = [row for part in node.children for row in part.children]
            builder.add_table(map(self._get_cells, rows), sum(isinstance(row.parent, nodes.thead) for row in rows))
        else:
            self._render_container(node)

    def _add_title(self, text: str, has_overline: bool, character: str, line: int) -> None:
        level = self._title_levels.setdefault((has_overline, character), len(self._title_levels))
        self._builder.add_heading(text, level, line)

    def _render_container(self, node: Any) -> None:
        self._builder.add_gap(BLOCK)
        if isinstance(node, nodes.bullet_list | nodes.enumerated_list):
            style = _ENUMERATION_STYLES.get(node.get("enumtype", ""), "1")
            for number, item in enumerate(node.children, node.get("start", 1)):
                marker = "-" if isinstance(node, nodes.bullet_list) else f"{format_list_number(number, style)}."
                with self._builder.enter_list_item(marker):
                    self._render_children(item)
        else:
            if isinstance(node, nodes.Admonition) and not isinstance(node, nodes.admonition):
                self._builder.add_text(f"{node.tagname.capitalize()}:", self._get_line(node))
                self._builder.set_fixed_gap(SPACE)
            self._render_children(node)
        self._builder.add_gap(BLOCK)

    def _get_cells(self, row: Any) -> list[Cell]:
        cells, builder, line = [], self._builder, self._get_line(row)
        for entry in row.children:
            self._builder = DocumentBuilder()
            self._render_children(entry)
            text = self._builder.get_text().replace("\n", " ")
            cells.append(Cell(text, line, entry.get("morerows", 0) + 1, entry.get("morecols", 0) + 1))
        self._builder = builder
        return cells

    def _get_text(self, node: Any, is_substituted: bool = False) -> str:
        """Return the text of the inline `node`. Within a substitution, further ones are not expanded recursively."""
        if isinstance(node, nodes.Text):
            return node.astext()
        if isinstance(node, nodes.substitution_reference):
            definition = self._substitutions.get(node["refname"], node)
            if is_substituted:
                return definition.astext()[:_MAX_SUBSTITUTION_CHARACTERS]
            return self._join_children(definition, is_substituted=True)[:_MAX_SUBSTITUTION_CHARACTERS]
        if isinstance(node, nodes.problematic) and (role := _ROLE.fullmatch(node.astext())):
            return _format_unknown_role(role[1], role[2])
        is_unrendered = isinstance(node, _UNRENDERED_NODES) and not isinstance(node, nodes.target)
        if is_unrendered or not _HIDDEN_CLASSES.isdisjoint(node["classes"]):
            return ""
        text = self._join_children(node, is_substituted)
        if isinstance(node, nodes.footnote_reference | nodes.citation_reference):
            return text and f"[{text}]"
        return to_superscript(text) if isinstance(node, nodes.superscript) else text

    def _join_children(self, parent: nodes.Element, is_substituted: bool) -> str:
        texts = ["", *(self._get_text(child, is_substituted) for child in parent.children), ""]
        for index, child in enumerate(parent.children, 1):
            if isinstance(child, nodes.subscript):
                texts[index] = to_subscript(texts[index], texts[index - 1], texts[index + 1])
        return "".join(texts)

    def _render_unparsed_block(self, message: Any) -> None:
        """Render the source that docutils quotes in an error `message`: usually a directive that only Sphinx has."""
        block = next(message.findall(nodes.literal_block), None)
        if block is None or message["level"] < 2 or "too short" in message.children[0].astext():
            return
        text, line = block.astext(), self._line_offset + (message.get("line") or 1)
        if directive := _DIRECTIVE.match(text):
            body = textwrap.dedent(text[directive.end() :])
            self._render_directive(directive[1], directive[2].strip(), line, body, line + directive[0].count("\n"))
        elif title := _TITLE_BLOCK.fullmatch(text):  # at a level that docutils does not expect here
            self._add_title(title[2].replace("``", ""), bool(title[1]), title[3], line)
        else:
            self._builder.add_verbatim(text, line)

    def _render_directive(self, full_name: str, argument: str, line: int, body: str, body_line: int) -> None:
        builder = self._builder
        domain, _, name = full_name.rpartition(":")
        if name in _UNRENDERED_DIRECTIVES or (name == "only" and _PRINT_ONLY.fullmatch(argument)):
            return
        if name in _INCLUDE_DIRECTIVES or (name in ("raw", "csv-table") and not body.strip()):
            if not argument.startswith("<"):  # Docutils' standard includes only define substitutions.
                builder.add_warning(f"line {line}: the file that the {name} directive names is not read")
        elif name == "raw":
            if "html" in argument.split():
                html_builder = DocumentBuilder()
                render_html(body, html_builder)
                builder.add_verbatim(html_builder.get_text(), body_line + 1)
        elif name in _CODE_DIRECTIVES:
            builder.add_verbatim(body, body_line)
        elif argument and (domain or name in _DEFINITION_DIRECTIVES):
            with builder.enter_definition([(argument, line)]):
                self.render(body, body_line - 1)
        else:
            builder.add_gap(BLOCK)
            label = "" if name in _UNLABELLED_DIRECTIVES else f"{_LABELS.get(name, '')} {argument}".strip()
            if "`" in label:
                self.render(label, line - 1)
            else:
                builder.add_text(label, line)
            if label and body.strip():
                builder.set_fixed_gap(LINE)
            self.render(body, body_line - 1)
            builder.add_gap(BLOCK)


def _format_unknown_role(name: str, content: str) -> str:
    """Return what Sphinx shows for a role: "text" for :ref:`text <target>`, and "b" for :meth:`~a.b`."""
    if name in _HIDDEN_CLASSES:
        return ""
    title = content.rpartition("<")[0].rstrip() if content.endswith(">") else ""
    return title or (content.rpartition(".")[2] if content.startswith("~") else content).lstrip("!~")
