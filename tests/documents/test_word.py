import io
import random
import re
import zipfile

import docx
import pytest

from fastqa_allennlp.documents.reading import parse_document
from fastqa_allennlp.errors import InputError, LimitError

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = f"""xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}"
    xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" xmlns:v="urn:schemas-microsoft-com:vml"
    xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" xmlns:x="urn:extension" """
STYLES = """
    <w:style w:type="character" w:styleId="Hidden"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:type="character" w:styleId="Derived"><w:basedOn w:val="Hidden"/></w:style>
    <w:style w:type="character" w:styleId="Struck"><w:rPr><w:strike/></w:rPr></w:style>
    <w:style w:type="character" w:styleId="Raised"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>
    <w:style w:type="character" w:styleId="Cycle"><w:basedOn w:val="Cycle"/></w:style>
    <w:style w:type="paragraph" w:styleId="Note"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:type="paragraph" w:styleId="Toc"><w:name w:val="toc 1"/></w:style>"""


def build_docx(body, **parts):
    """Each of `parts` is named by its relationship id, and has that name without any digits as its kind."""

    def build_relationships(targets):
        links = (
            f'<Relationship Id="{key}" Type="{RELATIONSHIPS}/{key.rstrip("0123456789")}" Target="{target}"/>'
            for key, target in targets.items()
        )
        return f"<Relationships>{''.join(links)}</Relationships>"

    parts = {"styles": STYLES} | parts
    names = {key: f"{key}.{'html' if key.startswith('aFChunk') else 'xml'}" for key in parts}
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", build_relationships({"officeDocument": "word/document.xml"}))
        archive.writestr("word/_rels/document.xml.rels", build_relationships(names))
        archive.writestr("word/document.xml", f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>")
        for key, name in names.items():
            content = parts[key] if name.endswith(".html") else f"<w:root {NAMESPACES}>{parts[key]}</w:root>"
            archive.writestr(f"word/{name}", content)
    return data.getvalue()


def parse_docx(body, **parts):
    return parse_document(build_docx(body, **parts), "a.docx")


def save_and_parse(file):
    data = io.BytesIO()
    file.save(data)
    return parse_document(data.getvalue(), "a.docx")


def make_run(text, properties="", style=None):
    properties += f'<w:rStyle w:val="{style}"/>' if style else ""
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def make_paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if '<' in content else make_run(content)}</w:p>"


def make_field(instruction, result=None, form=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form}</w:ffData></w:fldChar></w:r>'
        + (instruction if "<" in instruction else f"<w:r><w:instrText>{instruction}</w:instrText></w:r>")
        + (f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{make_run(result)}' if result else "")
        + '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def make_symbol(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def make_math(name, **arguments):
    content = "".join(f"<m:{key}><m:r><m:t>{text}</m:t></m:r></m:{key}>" for key, text in arguments.items())
    return f"<m:oMath><m:{name}>{content}</m:{name}></m:oMath>"


def make_cell(content, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content if '<' in content else make_paragraph(content)}</w:tc>"


def make_row(*cells, properties=""):
    content = "".join(cell if cell.startswith(("<w:tc>", "<w:sdt>")) else make_cell(cell) for cell in cells)
    return f"<w:tr><w:trPr>{properties}</w:trPr>{content}</w:tr>"


def make_table(*rows):
    return f"<w:tbl>{''.join(rows)}</w:tbl>"


def make_placeholder(content):
    return f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def make_text_box(*texts, style=""):
    content = "".join(map(make_paragraph, texts))
    return f'<w:r><w:pict><v:shape style="{style}"><w:txbxContent>{content}</w:txbxContent></v:shape></w:pict></w:r>'


def make_item(text, list_id=1, level=0, properties=""):
    return make_paragraph(text, f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>{properties}')


def make_level(index, number_format, pattern, properties=""):
    return f"""<w:lvl w:ilvl="{index}"><w:start w:val="1"/><w:numFmt w:val="{number_format}"/>
        <w:lvlText w:val="{pattern}"/>{properties}</w:lvl>"""


DELETED_MARK = "<w:rPr><w:del/></w:rPr>"
SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'
SUBSCRIPT = '<w:vertAlign w:val="subscript"/>'
INLINE_CASES = [
    (make_run("50 ") + make_symbol("Symbol", "F06D") + make_run("g"), "50 µg"),
    (make_run("-20 ±2", '<w:rFonts w:ascii="Symbol"/>'), "−20 ±2"),
    (
        make_symbol("Wingdings", "F0FE") + make_run("Yes") + make_symbol("Wingdings", "F0A8") + make_run("No"),
        "[x] Yes [ ] No",
    ),
    (make_field('SYMBOL 176 \\f "Symbol" \\s 10'), "°"),
    (
        "<w:r><mc:AlternateContent><mc:Choice><x:a/></mc:Choice><mc:Fallback><w:t>😊</w:t></mc:Fallback></mc:AlternateContent></w:r>",
        "😊",
    ),
    (make_run("1") + make_math("f", num="1", den="2"), "1 1/2"),
    (make_math("f", num="1", den="2") + make_run("5"), "1/2 5"),
    (make_math("f", num="a+b", den="2"), "(a+b)/2"),
    (make_math("sSup", e="10", sup="3"), "10³"),
    (make_math("rad", deg="3", e="27"), "³√(27)"),
    (make_math("sSubSup", e="x", sub="1", sup="2"), "x1²"),
    (make_run("10") + make_run("2", SUPERSCRIPT) + make_run(".5", style="Raised"), "10^2.5"),
    (make_run("10") + make_run("3", '<w:position w:val="6"/>'), "10³"),
    (make_run("H") + make_run("2", SUBSCRIPT) + make_run("O, 101") + make_run("2", SUBSCRIPT), "H2O, 101₂"),
    (make_run("a", style="Cycle") + "<w:r><w:br/><w:t>b</w:t><w:tab/><w:t>c</w:t></w:r>", "a\nb c"),
    (make_field(make_field("MERGEFIELD G", "F"), "Ms"), "Ms"),
    (
        make_field(
            "FORMDROPDOWN",
            form='<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>',
        ),
        "B",
    ),
    (make_field("FORMCHECKBOX", form='<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), "[x]"),
    (make_field("FORMCHECKBOX", form='<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), "[ ]"),
    (make_run("Name:") + make_placeholder(make_run("Click here")), "Name:"),
    (make_run("a") + make_text_box("b") + make_text_box("c", style="visibility:hidden"), "a\n\nb"),
]


@pytest.mark.parametrize(("content", "expected"), INLINE_CASES, ids=[case[1] for case in INLINE_CASES])
def test_inline_content(content, expected):
    assert parse_docx(make_paragraph(content)).text == expected


def test_toggle_properties_cancel_between_styles_and_yield_to_direct_formatting():
    content = make_run("a") + make_run("b", style="Hidden") + make_run("c", '<w:vanish w:val="0"/>')
    assert parse_docx(make_paragraph(content + make_run("d", "<w:vanish/>"), '<w:pStyle w:val="Note"/>')).text == "bc"


def test_paragraph_with_deleted_mark_joins_the_next():
    assert parse_docx(make_paragraph("The fee is", DELETED_MARK) + make_paragraph(" 40.")).text == "The fee is 40."


def test_table_of_contents_is_dropped():
    assert parse_docx(make_paragraph("Fees 3", '<w:pStyle w:val="Toc"/>') + make_paragraph("Fees")).text == "Fees"


def test_numbering():
    levels = make_level(0, "upperRoman", "Article %1.") + make_level(1, "decimalZero", "%1.%2", "<w:isLgl/>")
    levels += make_level(2, "lowerLetter", "(%3)", '<w:lvlRestart w:val="1"/>')
    numbering = f"""<w:abstractNum w:abstractNumId="0"><w:styleLink w:val="Legal"/>{levels}</w:abstractNum>
        <w:abstractNum w:abstractNumId="1"><w:numStyleLink w:val="Legal"/></w:abstractNum>
        <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="1"/></w:num>
        <w:num w:numId="3"><w:abstractNumId w:val="0"/>
            <w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>"""
    items = [(1, 0), (1, 1), (1, 2), (1, 1), (1, 2), (2, 0), (1, 2), (3, 0), (3, 0)]
    deleted = make_item(f"<w:del>{make_run('old')}</w:del>", properties=DELETED_MARK)
    text = parse_docx(deleted.join(make_item("x", *item) for item in items), numbering=numbering).text
    assert text.removesuffix(" x").split(" x\n") == [
        *("Article I.", "1.01", "(a)", "1.02", "(b)", "Article II.", "(a)", "Article IX.", "Article X."),
    ]


def test_inner_list_does_not_restart_the_outer_one():
    levels = make_level(0, "decimal", "%1.") + make_level(1, "decimal", "%2.")
    overrides = "".join(f'<w:lvlOverride w:ilvl="{i}"><w:startOverride w:val="1"/></w:lvlOverride>' for i in (0, 1))
    lists = "".join(f'<w:num w:numId="{key}"><w:abstractNumId w:val="0"/>{overrides}</w:num>' for key in (1, 2))
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>{lists}'
    body = make_item("a") + make_item("b") + make_item("c", 2, 1) + make_item("d")
    assert parse_docx(body, numbering=numbering).text == "1. a\n2. b\n1. c\n3. d"


def test_cells_stay_in_their_columns():
    nested = make_paragraph("Ticket") + make_table(make_row("a", "1"), make_row("b", "2")) + "<w:p/>"
    table = make_table(
        make_row("Item", "Net", "Gross"),
        make_row("10", "12", properties='<w:gridBefore w:val="1"/>'),
        make_row("old", "1", "2", properties="<w:del/>"),
        make_row(
            nested, make_placeholder(make_cell("Click")), make_paragraph(make_run("Total") + make_text_box("3", "4"))
        ),
    )
    assert parse_docx(table).text == "Item | Net | Gross\n| 10 | 12\nTicket a, 1; b, 2 | | Total 3 4"


def test_items_that_are_stacked_in_one_row_get_a_row_each():
    items, prices = ("".join(map(make_paragraph, lines)) for lines in (["Flour", "Salt", "Total"], ["3", "1", "4"]))
    assert parse_docx(make_table(make_row(items, prices))).text == "Flour | 3\nSalt | 1\nTotal | 4"


def test_table_inside_a_layout_table_keeps_its_rows():
    inner = make_table(make_row("Item", "Price"), make_row("Flour", "3"))
    assert parse_docx(make_table(make_row("Invoice", inner))).text == "Invoice\n\nItem | Price\nFlour | 3"


def test_blocks_side_by_side_in_a_table_of_one_row_keep_their_lines():
    address = "".join(map(make_paragraph, ["Bill to", "Marlow Foods", "Bristol"]))
    text = parse_docx(make_table(make_row(address, "Due: 3 June"))).text
    assert text == "Bill to\n\nMarlow Foods\n\nBristol\n\nDue: 3 June"


def test_one_copy_of_each_displayed_header_and_footer():
    def make_section(*references):
        links = (f'<w:{key[:6]}Reference w:type="{kind}" r:id="{key}"/>' for kind, key in references)
        return f"<w:sectPr>{''.join(links)}</w:sectPr>"

    body = make_paragraph("Body", make_section(("default", "header1"), ("first", "header2"), ("default", "footer1")))
    document = parse_docx(
        body + make_section(("default", "header3")),
        header1=make_paragraph("INV-1042"),
        header2=make_paragraph("Unused first page"),
        header3=make_paragraph("INV-1042"),
        footer1=make_paragraph("Page 1 of 2") + make_paragraph("Due 4 March"),
    )
    assert document.text == "INV-1042\n\nBody\n\nDue 4 March"


def test_only_notes_with_a_visible_reference_are_read():
    references = [f'<w:r><w:footnoteReference w:id="{key}"/></w:r>' for key in (1, 2)]
    notes = "".join(f'<w:footnote w:id="{key}">{make_paragraph(f"Note {key}")}</w:footnote>' for key in (1, 2))
    body = make_paragraph(f"{make_run('1902')}<w:del>{references[0]}</w:del>{references[1]}")
    assert parse_docx(body, footnotes=notes).text == "1902\n\nNote 2"


def test_embedded_documents_are_read_or_reported():
    body = make_paragraph("<w:r><w:object><x:OLEObject/></w:object></w:r>") + '<w:altChunk r:id="aFChunk1"/>'
    document = parse_docx(body + '<w:altChunk r:id="aFChunk2"/>', aFChunk1="<h1>Mill</h1><p>1902</p>", aFChunk2="\0")
    assert (document.text, document.sections) == ("Mill\n\n1902", [(0, ("Mill",))])
    assert "'word/aFChunk2.html' was not read: a binary file" in document.warnings[0]
    assert document.warnings[1] == "charts, controls or embedded objects were not read: 1"


def test_exactly_the_visible_numbers_are_read():
    visible = [
        make_run,
        lambda text: f"<w:ins>{make_run(text)}</w:ins>",
        lambda text: f"<w:moveTo><w:hyperlink>{make_run(text)}</w:hyperlink></w:moveTo>",
        lambda text: f"<w:sdt><w:sdtContent>{make_run(text)}</w:sdtContent></w:sdt>",
        lambda text: make_run(text, '<w:strike w:val="false"/>', "Struck"),
        lambda text: make_field("REF 7", text),
        make_text_box,
    ]
    invisible = [
        *(lambda text, name=name: make_run(text, f"<w:{name}/>") for name in ("vanish", "strike", "dstrike")),
        *(lambda text, name=name: make_run(text, style=name) for name in ("Hidden", "Derived", "Struck")),
        *(lambda text, name=name: f"<w:{name}>{make_text_box(text)}</w:{name}>" for name in ("del", "moveFrom")),
        lambda text: make_placeholder(make_run(text)),
        lambda text: make_field(make_field("REF", text)),
    ]
    containers = [  # Each is a function of a paragraph's content, and whether it is visible.
        (make_paragraph, True),
        (lambda content: make_paragraph(content, DELETED_MARK), True),
        (lambda content: make_table(make_row("a", make_paragraph(content))), True),
        (lambda content: make_table(make_row("a", make_table(make_row(make_paragraph(content), "b")))), True),
        (lambda content: make_table(make_row("a", make_paragraph(content), properties="<w:del/>")), False),
        (lambda content: make_placeholder(make_paragraph(content)), False),
    ]
    for seed in range(20):
        rng = random.Random(seed)
        numbers, body, expected = iter(rng.sample(range(1_000, 10_000), 80)), "", []
        for make_container, is_container_visible in rng.choices(containers, k=20):
            content = ""
            for make_inline in rng.choices(visible + invisible, k=4):
                content += make_inline(f" {(number := next(numbers))} ")
                expected += [number] * (is_container_visible and make_inline in visible)
            body += make_container(content)
        assert sorted(map(int, re.findall(r"\d+", parse_docx(body).text))) == sorted(expected)


def test_styles_lists_and_merged_cells():
    file = docx.Document()
    file.styles.add_style("Mine", 1).base_style = file.styles["Heading 2"]
    file.add_heading("Mill", 1)
    file.add_paragraph("Steps", "Mine")
    for text, style in (("Lift", "List Number"), ("Gently", "List Bullet"), ("Turn", "List Number")):
        file.add_paragraph(text, style)
    table = file.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Place"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "North"
    for row, column, text in ((0, 2, "Year"), (1, 1, "Ashby"), (1, 2, "1821"), (2, 1, "Elkton"), (2, 2, "1866")):
        table.cell(row, column).text = text
    document = save_and_parse(file)
    assert document.text == (
        "Mill\n\nSteps\n\n1. Lift\n- Gently\n2. Turn\n\nPlace | | Year\nNorth | Ashby | 1821\nNorth | Elkton | 1866"
    )
    assert document.sections == [(0, ("Mill",)), (6, ("Mill", "Steps"))]


def test_bold_lines_are_headings_only_without_heading_styles():
    file = docx.Document()
    file.add_paragraph().add_run("Opening hours").bold = True
    file.add_paragraph().add_run("Total: £3").bold = True
    assert [path for _, path in save_and_parse(file).sections] == [("Opening hours",)]
    file.add_heading("Prices")
    assert [path for _, path in save_and_parse(file).sections] == [("Prices",)]


def test_node_limit_applies_to_one_row_or_paragraph(monkeypatch):
    monkeypatch.setattr("fastqa_allennlp.documents.budget.MAX_XML_NODES", 25_000)
    assert parse_docx(make_table(*[make_row("a", "b")] * 1_500)).text.count("a | b") == 1_500
    with pytest.raises(LimitError, match="limit of 25,000 XML tags"):
        parse_docx(make_paragraph(make_run("a") * 10_000))


def test_expansion_and_nesting_limits(monkeypatch):
    monkeypatch.setattr("fastqa_allennlp.documents.budget.MAX_EXPANDED_CHARACTERS", 1_000)
    with pytest.raises(LimitError, match="limit of 1,000 characters"):
        parse_docx(make_paragraph("a") * 20)
    with pytest.raises(InputError, match="nested too deeply"):
        parse_docx("<w:customXml>" * 300 + "</w:customXml>" * 300)
