import gzip
import io
import random
import re
import struct
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart
from openpyxl.styles import Font

from fastqa_allennlp.documents.formats.blocks import Paragraph, build_document
from fastqa_allennlp.documents.formats.office.adapter import format_latex, format_slides
from fastqa_allennlp.documents.formats.office.compound_file import CompoundFile
from fastqa_allennlp.documents.formats.office.number_formats import format_numbers
from fastqa_allennlp.documents.reading import parse_document
from fastqa_allennlp.errors import InputError, LimitError

# LibreOffice converted the .fodt, .fods and .fodp files to the other formats; Pandoc wrote mill.epub.
# In these files, the numbers from 901 to 908 are hidden, struck or deleted.
FIXTURES = Path(__file__).parents[2] / "fixtures" / "office"
LETTERS = ["letter.docx", "letter.doc", "letter.odt", "letter.rtf"]
LEDGERS = ["ledger.xlsx", "ledger.xls", "ledger.ods"]
DECKS = ["deck.pptx", "deck.ppt.gz", "deck.odp"]
PLAN = "Site | Q1 Budget | Q1 Actual | Q2 Budget | Q2 Actual\nNorth | 1 | 2 | 3 | 4\nNorth | 5 | 6 | 7 | 8"


def read_fixture(name):
    data = (FIXTURES / name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def edit_archive(name, edits):
    """Return a zipped fixture with each part in `edits` replaced by a function of its text."""
    data = io.BytesIO()
    with zipfile.ZipFile(FIXTURES / name) as original, zipfile.ZipFile(data, "w") as archive:
        parts = {part: original.read(part) for part in original.namelist()}
        for part, content in (
            parts | {part: edit(parts.get(part, b"").decode()) for part, edit in edits.items()}
        ).items():
            archive.writestr(part, content)
    return data.getvalue()


def save_workbook(workbook):
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


def find_numbers(data):
    return sorted(map(int, re.findall(r"\d{4,}", parse_document(data, "a").text)))


@pytest.mark.parametrize("name", LETTERS)
def test_text_document(name):
    document = parse_document(read_fixture(name), "wrong-extension.txt")
    start = "Invoice number: INV-1042\n\nFees\n\nThe fee is £40 for 12 months.\n\nThe dose is 50 µg in 10³ ml."
    body, rest = document.text.split(f"\n\n1. Lift\n2. Turn\n\n{PLAN}\n\n")
    assert body == start
    assert sorted(rest.split("\n\n")) == ["Measured in 1987.", "Paid in full", "Signed"]
    assert (document.sections, document.warnings) == ([(start.index("Fees"), ("Fees",))], [])


@pytest.mark.parametrize("name", LEDGERS)
def test_spreadsheet(name):
    document = parse_document(read_fixture(name), "wrong-extension.docx")
    assert document.text == (
        "Invoices\n\nOpen invoices\n\nItem | Due | Total | VAT\nFlour, 10³ kg | 4 March 2024 | £1,250.50 | 17.5%\n"
        f"Yeast | | | 0.3\n\nPlan\n\n{PLAN}"
    )
    assert [path for _, path in document.sections] == [("Invoices",), ("Plan",)]


@pytest.mark.parametrize("name", DECKS)
def test_presentation(name):
    document = parse_document(read_fixture(name), "a")
    price = "901£20" if name == "deck.ppt.gz" else "£20"  # That format has no strikethrough.
    assert (
        document.text
        == f"Pricing\n\nThe price is {price} for 10³ units.\n\nMention the discount.\n\nSlide 3\n\nWe launch in May."
    )
    assert document.place(document.text.index("discount")) == (1, None, "Pricing")
    assert document.place(document.text.index("May")) == (3, None, "Slide 3")


def test_book_applies_its_style_sheets():
    paragraph = '<p>Fee: <span class="old">30</span><span hidden="">35</span>40<a id="a"/> per m<sup>2</sup></p>'
    edits = {
        "EPUB/styles/stylesheet1.css": lambda css: ".old { text-decoration: line-through }",
        "EPUB/text/ch001.xhtml": lambda page: page.replace("</body>", f"{paragraph}</body>"),
    }
    document = parse_document(edit_archive("mill.epub", edits), "a.epub")
    assert document.title == "Ashby Mill"
    assert document.place(document.text.index("1902")).heading == "History"
    assert "Fee: 40 per m²" in document.text.splitlines()


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (45355.75, "dd/mm/yyyy h:mm AM/PM", "04/03/2024 6:00 PM"),
        (45355, '[$-409]dddd", "mmm\\ d\\,\\ yy;@', "Monday, Mar 4, 24"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (0.001, "mm:ss.0", "01:26.4"),
        (59, "yyyy-mm-dd", "1900-02-28"),
        (-1250, "$#,##0.00_);[Red]\\($#,##0.00\\)", "($1,250.00)"),
        (1.5, "# ?/?", "1 1/2"),
        (42, "00000", "00042"),
        (3, '0" days"', "3 days"),
        (7, ";;;", ""),
        (0.1 + 0.2, "General", "0.3"),
        (0.00001, "General", "0.00001"),
    ],
)
def test_number_formats(value, code, expected):
    assert format_numbers([(value, code)]) == [expected]


def test_workbook_with_1904_dates_two_tables_and_an_uncomputed_formula():
    workbook = openpyxl.Workbook()
    workbook.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for row in (["Item", "Due"], ["Flour", date(2024, 3, 4)], [], ["Name", "Role"], ["Ann", "=1+1"]):
        workbook.active.append(row)
    document = parse_document(save_workbook(workbook), "a.xlsx")
    assert document.text == "Sheet\n\nItem | Due\nFlour | 2024-03-04\n\nName | Role\nAnn"
    assert document.warnings[0].startswith("formulas in sheet 'Sheet' have no stored value: 1")


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"1\frac{1}{2}", "1 1/2"),
        (r"10^{3}\times\frac{a+b}{x^{2}}", "10³×(a+b)/(x²)"),
        (r"\text{area}=\pi r^{2.5}", "area=πr^2.5"),
    ],
)
def test_latex_is_linearized(latex, expected):
    assert format_latex(latex) == expected


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_visible_numbers_are_read_from_a_workbook(seed):
    rng, workbook, expected = random.Random(seed), openpyxl.Workbook(), []
    numbers = iter(rng.sample(range(1_000, 10_000), 200))
    for state in ("visible", "hidden", "veryHidden", "visible"):
        sheet = workbook.create_sheet()
        sheet.sheet_state, hidden_row, hidden_column = state, rng.randint(1, 6), rng.choice("ABCDEF")
        sheet.row_dimensions[hidden_row].hidden = sheet.column_dimensions[hidden_column].hidden = True
        for cell in (cell for row in sheet["A1:F6"] for cell in row):
            number, is_struck, is_blanked = next(numbers), rng.random() < 0.2, rng.random() < 0.2
            cell.value, cell.font = rng.choice([number, str(number)]), Font(strike=is_struck)
            cell.number_format = ";;;" if is_blanked else rng.choice(["General", "0"])
            is_hidden = state != "visible" or cell.row == hidden_row or cell.column_letter == hidden_column
            expected += [number] * (not (is_hidden or is_struck or is_blanked))
    assert find_numbers(save_workbook(workbook)) == sorted(expected)


def build_odt(content):
    return edit_archive(
        "letter.odt",
        {
            "content.xml": lambda xml: re.sub("(?s)(<office:text)\\b.*(</office:text>)", rf"\1>{content}\2", xml),
            "styles.xml": lambda xml: xml.replace("INV-1042", ""),
        },
    )


def build_pptx(content):
    return edit_archive(
        "deck.pptx", {"ppt/slides/slide1.xml": lambda xml: xml.replace("</p:spTree>", f"{content}</p:spTree>")}
    )


SHAPE = """<p:sp><p:nvSpPr><p:cNvPr hidden="{}"/></p:nvSpPr>
    <p:txBody><a:p><a:r><a:rPr strike="{}"/><a:t>#</a:t></a:r></a:p></p:txBody></p:sp>"""
# For each format: how to build a file, and the markup that shows and that hides the number "#".
TEMPLATES = {
    "rtf": (
        lambda content: ("{\\rtf1\\ansi " + content + "}").encode(),
        [r" # ", r"{\i  # }", r"\v\v0  # ", r"{\strike\plain  # }", r"{\header  # }", r"\par  # "],
        [r"{\v  # }", r"{\deleted  # }", r"\striked1  # \striked0 ", r"{\v\strike\strike0  # }", r"{\footer\v  # }"],
    ),
    "odt": (
        build_odt,
        [
            "<text:p>#</text:p>",
            "<text:section><text:p>#</text:p></text:section>",
            "<draw:custom-shape><text:p>#</text:p><text:p>1</text:p></draw:custom-shape>",
        ],
        [
            '<text:p text:style-name="Internal">#</text:p>',
            '<text:p><text:span text:style-name="Secret"><text:a>#</text:a></text:span></text:p>',
            '<text:section text:display="none"><text:p>#</text:p></text:section>',
            "<text:p><office:annotation><text:p>#</text:p></office:annotation></text:p>",
            '<text:p><text:hidden-text text:is-hidden="true">#</text:hidden-text></text:p>',
        ],
    ),
    "pptx": (build_pptx, [SHAPE.format(0, "noStrike")], [SHAPE.format(1, "noStrike"), SHAPE.format(0, "dblStrike")]),
}


@pytest.mark.parametrize("format_name", TEMPLATES)
def test_exactly_the_visible_numbers_are_read(format_name):
    build_file, visible, invisible = TEMPLATES[format_name]
    for seed in range(3):
        rng = random.Random(seed)
        cases = list(zip(rng.choices(visible + invisible, k=60), rng.sample(range(1_000, 10_000), 60), strict=True))
        data = build_file("".join(template.replace("#", str(number)) for template, number in cases))
        assert find_numbers(data) == sorted(number for template, number in cases if template in visible)


def test_rtf_headings_are_found_by_style_name():
    data = rb"{\rtf1{\stylesheet{\s1 Heading 1;}{\s2\i heading 2;}}\pard\s1 A\par\pard\s2 B 2\par\pard c\par}"
    assert parse_document(data, "a").sections == [(0, ("A",)), (3, ("A", "B 2"))]


def test_rtf_quotation_stays_before_a_list():
    data = rb"{\rtf1{\stylesheet{\s1 Block Text;}}\pard\s1 If:\par\pard\pnlvlblt a\par\pard b\par}"
    assert parse_document(data, "a").text == "If:\n\n- a\n\nb"


def test_rtf_symbols():
    fonts = rb"{\fonttbl{\f0\froman Times;}{\f3\ftech\fcharset2{\*\panose 05}Symbol;}}"
    field = rb'{\field{\*\fldinst SYMBOL 176 \\f "Symbol" \\s 12}{\fldrslt\f3\fs24}}'
    assert parse_document(rb"{\rtf1%s 50 {\f3 m}g at {\f3\'2d}20 %sC}" % (fonts, field), "a").text == "50 µg at −20 °C"


def test_pictures_without_text_are_reported():
    picture = "<p:cSld><p:spTree><p:pic/></p:spTree></p:cSld>"
    deck = edit_archive("deck.pptx", {"ppt/slides/slide3.xml": lambda xml: re.sub("<p:cSld.*</p:cSld>", picture, xml)})
    assert parse_document(deck, "a").warnings == ["slide 3 has pictures but no text"]
    assert parse_document(rb"{\rtf1{\pict\pngblip 89504e47}}", "a").warnings[0].startswith("it has no text")


def encrypt_doc():
    data = bytearray(read_fixture("letter.doc"))
    data[data.index(struct.pack("<H", 0xA5EC)) + 0x0B] |= 1
    return bytes(data)


def rename_stream(new_name):
    old_entry, new_entry = (f"{name}\0".encode("utf-16-le") for name in ("WordDocument", new_name))
    old_entry, new_entry = (entry.ljust(64, b"\0") + struct.pack("<H", len(entry)) for entry in (old_entry, new_entry))
    return read_fixture("letter.doc").replace(old_entry, new_entry)


DRM = '<encryption><CipherReference URI="EPUB/text/ch001.xhtml"/></encryption>'


@pytest.mark.parametrize(
    ("build_file", "cause"),
    [
        (encrypt_doc, "encrypted"),
        (lambda: rename_stream("EncryptedPackage"), "encrypted"),
        (lambda: rename_stream("__properties_version1.0"), "Outlook message"),
        (lambda: edit_archive("letter.odt", {"META-INF/manifest.xml": lambda xml: "<encryption-data/>"}), "encrypted"),
        (lambda: edit_archive("mill.epub", {"META-INF/encryption.xml": lambda xml: DRM}), "DRM"),
        (lambda: read_fixture("letter.fodt"), "single XML file"),
        (lambda: b"{\\rtf1" + b"{" * 300, "nested too deeply"),
    ],
)
def test_error_names_its_cause(build_file, cause):
    with pytest.raises(InputError, match=f"^a: .*{cause}"):
        parse_document(build_file(), "a")


@pytest.mark.parametrize("name", [*LETTERS, *LEDGERS, *DECKS, "mill.epub"])
def test_corrupt_file_is_read_or_refused(name):
    rng, original = random.Random(0), read_fixture(name)
    with pytest.raises(InputError, match="broken"):
        parse_document(original[: len(original) // 2], "a")
    for _ in range(8):
        data = bytearray(original)
        for _ in range(10):
            data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            assert parse_document(bytes(data), "a").source == "a"
        except InputError as error:
            assert str(error).startswith("a: ")


def test_repeated_cells_are_refused_before_they_expand(monkeypatch):
    monkeypatch.setattr("fastqa_allennlp.documents.budget.MAX_EXPANDED_CHARACTERS", 100_000)
    row = """<table:table-row table:number-rows-repeated="999999">
        <table:table-cell><text:p>a</text:p></table:table-cell></table:table-row>"""
    sheet = edit_archive(
        "ledger.ods", {"content.xml": lambda xml: xml.replace("</table:table>", f"{row}</table:table>")}
    )
    for data in (sheet, build_odt(f"<table:table>{row}</table:table>")):
        with pytest.raises(LimitError, match="limit of 100,000 characters"):
            parse_document(data, "a")


def test_html_with_a_legacy_extension():
    assert parse_document(b"<table><tr><td>a<td>1<tr><td>b<td>2</table>", "export.xls").text == "a | 1\nb | 2"


SHIFTED_NUMBERS = "101₂ and 77₁₆ in H2O, 10³ times."


def test_doc_keeps_shifted_numbers():
    assert parse_document(read_fixture("numbers.doc"), "a").text == f"{SHIFTED_NUMBERS}\n\n1. a\n2. b\n3. c"


def test_doc_list_override_sets_the_start():
    file = CompoundFile(read_fixture("numbers.doc"))
    main, table = file.read_stream("WordDocument"), file.read_stream("1Table")
    (offset,) = struct.unpack_from("<I", main, 0x2EA)
    # A PlfLfo with one LFO for list 1, and its LFOData, which starts level 0 at 7
    overrides = struct.pack("<II8xB3xiII", 1, 1, 1, -1, 7, 0x10)
    table[offset : offset + len(overrides)] = overrides
    struct.pack_into("<I", main, 0x2EE, len(overrides))
    file.write_stream("WordDocument", main)
    file.write_stream("1Table", table)
    assert parse_document(file.get_bytes(), "a").text.endswith("7. a\n8. b\n9. c")


def test_rtf_keeps_shifted_numbers():
    data = rb"{\rtf1 101{\sub 2} and 77\dn6 1{\b\'36}\dn0  in H\sub 2\nosupersub O, 10{\up 3} times.}"
    assert parse_document(data, "a").text == SHIFTED_NUMBERS


def build_workbook_with_chart():
    workbook = openpyxl.Workbook()
    workbook.active.append([5])
    workbook.active.add_chart(BarChart())
    return save_workbook(workbook)


def build_pptx_with_chart(chart, reference_count):
    namespace = 'xmlns="http://schemas.openxmlformats.org/drawingml/2006/chart"'
    frame = f'<p:graphicFrame><chart {namespace} r:id="c"/></p:graphicFrame>' * reference_count
    link = '<Relationship Id="c" Type="chart" Target="../chart.xml"/></Relationships>'
    edits = {
        "ppt/slides/slide1.xml": lambda xml: xml.replace("</p:spTree>", f"{frame}</p:spTree>"),
        "ppt/slides/_rels/slide1.xml.rels": lambda xml: xml.replace("</Relationships>", link),
        "ppt/chart.xml": lambda xml: f"<chartSpace {namespace}><ser>{chart}</ser></chartSpace>",
    }
    return edit_archive("deck.pptx", edits)


def add_odf_object(name, end_tag, template="{}"):
    frame = template.format('<draw:frame><draw:object xlink:href="./Object 1"/></draw:frame>')
    return edit_archive(name, {"content.xml": lambda xml: xml.replace(end_tag, frame + end_tag, 1)})


@pytest.mark.parametrize(
    ("build_file", "expected"),
    [
        (build_workbook_with_chart, "objects in sheet 'Sheet' were not read: 1"),
        (lambda: read_fixture("shapes.xls"), "charts, text boxes or embedded objects were not read: 2"),
        (
            lambda: add_odf_object("ledger.ods", "</table:table>", "<table:shapes>{}</table:shapes>"),
            "objects in sheet 'Invoices' were not read: 1",
        ),
        (lambda: add_odf_object("letter.odt", "</office:text>"), "objects were not read: 1"),
        (lambda: add_odf_object("deck.odp", "</draw:page>"), "objects were not read: 1"),
        (lambda: rb"{\rtf1 a{\object{\*\objdata 00}}}", "objects were not read: 1"),
        (lambda: build_pptx_with_chart("<yVal><v>1</v></yVal>", 1), "chart on slide 1 were not read"),
    ],
)
def test_unread_objects_are_reported(build_file, expected):
    (warning,) = parse_document(build_file(), "a").warnings
    assert warning.endswith(expected)


def test_repeated_chart_is_refused_before_it_expands(monkeypatch):
    chart = f"<cat>{'<v>May</v>' * 1_000}</cat><val><v>7</v></val>"
    assert "May | 7" in parse_document(build_pptx_with_chart(chart, 1), "a").text
    monkeypatch.delattr("anydoc.to_document")
    with pytest.raises(LimitError, match="limit of 20,000,000 characters"):
        parse_document(build_pptx_with_chart(chart, 100), "a")


def test_repeated_slide_is_refused():
    edits = {"ppt/presentation.xml": lambda xml: re.sub("<p:sldId [^>]*>", r"\g<0>\g<0>", xml)}
    with pytest.raises(InputError, match="lists a slide more than once"):
        parse_document(edit_archive("deck.pptx", edits), "a")


def test_sparse_xls_is_refused_before_a_sheet_is_loaded(monkeypatch):
    stream = CompoundFile(read_fixture("shapes.xls")).read_stream("Workbook")
    end = stream.rindex(b"\x0a\x00\x00\x00")  # the sheet's EOF record
    stream[end:end] = b"".join(struct.pack("<5H", 0x0201, 6, row, 255, 0) for row in range(40_000))  # Blank records
    monkeypatch.setattr(CompoundFile, "read_stream", lambda file, name: stream)
    monkeypatch.delattr("xlrd.Book.sheet_by_index")
    with pytest.raises(LimitError, match="limit of 20,000,000 characters"):
        parse_document(read_fixture("shapes.xls"), "a")


def test_slides_nest_under_section_titles_and_untitled_slides_under_the_previous_title():
    text, (travel, flights, pay) = (
        Paragraph("It is text."),
        (Paragraph(name, heading_level=1) for name in ("Travel", "Flights", "Pay")),
    )
    document = build_document(
        format_slides({"1": [travel], "2": [flights, text], "3": [text], "4": [pay._replace(heading_level=None)]}),
        "a.pptx",
    )
    expected = [("Travel",), ("Travel", "Flights"), ("Travel", "Flights", "Slide 3"), ("Pay",)]
    assert [path for _, path in document.sections] == expected
