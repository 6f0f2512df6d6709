"""PDF layout: reading order, tables, headers and footers, headings and notation."""

import io
import random

import pypdfium2
import pytest

from fastqa_allennlp.documents.reading import parse_document
from fastqa_allennlp.errors import InputError, LimitError
from tests.documents.pdf_builder import LEFT, RIGHT, draw_lines, draw_rule, draw_table, draw_text, parse_pdf

LABELS = ["Invoice date", "Due date", "Subtotal", "Tax", "Total"]
VALUES = ["1 March 2021", "4 April 2021", "$180.00", "$14.40", "$194.40"]


@pytest.mark.parametrize(
    "content",
    [
        draw_lines(50, 200, LEFT) + draw_lines(320, 200, RIGHT),
        draw_table(200, zip(LEFT, RIGHT, strict=True), (50, 320), 12),
    ],
    ids=["column by column", "line by line"],
)
def test_two_columns_are_read_sequentially(content):
    assert parse_pdf(content).text == " ".join(LEFT + RIGHT)


def test_block_drawn_last_is_read_at_its_position():
    code = draw_lines(50, 224, ["make", "make test"], font="Code")
    document = parse_pdf(draw_text(50, 200, "Run this:") + draw_text(50, 260, "Then wait.") + code)
    assert document.text == "Run this:\n\nmake\nmake test\n\nThen wait."


@pytest.mark.parametrize("step", [12, 20])
@pytest.mark.parametrize("order", ["labels first", "values first", "values reversed", "values shuffled"])
@pytest.mark.parametrize("blank_index", [None, 2])
def test_labels_and_values_drawn_apart_form_rows(step, order, blank_index):
    labels = draw_lines(50, 200, LABELS, step)
    rows = list(enumerate(VALUES))
    values = [draw_text(200, 200 + step * index, value) for index, value in rows if index != blank_index]
    if order == "values reversed":
        values.reverse()
    elif order == "values shuffled":
        random.Random(0).shuffle(values)
    content = "".join(values) + labels if order == "values first" else labels + "".join(values)
    expected = [LABELS[index] + ("" if index == blank_index else f" | {value}") for index, value in rows]
    assert list(filter(None, parse_pdf(content).text.splitlines())) == expected


def test_value_drawn_over_underscores_fills_its_blank():
    content = draw_lines(50, 200, ["The rent is __________ a month, and is", "due on the first day of each month."])
    text = parse_pdf(content + draw_text(115, 199, "$950")).text
    assert text == "The rent is $950 a month, and is due on the first day of each month."


def test_adjacent_addresses_stay_separate():
    content = draw_lines(50, 200, ["Bill to:", "Osk Bakery", "4 Quay Road"]) + draw_lines(
        300, 200, ["Date: 4 May", "Terms: 30"]
    )
    assert parse_pdf(content).text == "Bill to:\nOsk Bakery\n4 Quay Road\n\nDate: 4 May\nTerms: 30"


def test_paragraph_continues_past_headers_footers_and_an_empty_page():
    margins = [
        draw_text(50, 40, "Mill Society") + draw_text(500, 40, page) + draw_text(50, 770, "Leaflets") for page in "789"
    ]
    document = parse_pdf(margins[0] + draw_lines(50, 700, LEFT), margins[1], margins[2] + draw_lines(50, 90, RIGHT))
    assert document.text == f"Mill Society\n\n{' '.join(LEFT + RIGHT)}\n\nLeaflets"
    assert [document.place(document.text.index(word)).page for word in ("wheat", "whole")] == [1, 3]


def test_one_copy_of_a_repeated_header_and_footer_stays():
    pages = [
        draw_text(50, 40, "Invoice number: 1042")
        + draw_table(200, [(f"Week {page}", "$100.00"), ("Travel", f"${page}.50")])
        + draw_text(50, 750, "Total: $203.00")
        + draw_text(280, 780, f"Page {page} of 2")
        for page in (1, 2)
    ]
    assert parse_pdf(*pages).text == (
        "Invoice number: 1042\n\nWeek 1 | $100.00\nTravel | $1.50\nWeek 2 | $100.00\nTravel | $2.50\n\nTotal: $203.00"
    )


@pytest.mark.parametrize(
    ("headers", "footers"),
    [
        (["Statement for Ada", "Statement for Alan", "Statement for Grace"], ["Total due: $50.00"] * 3),
        (["Invoice 1", "Invoice 2", "Invoice 3"], ["Paid 1", "Paid 2", "Paid 3"]),
        (["Invoice - 1", "Invoice - 2", "Invoice - 3"], ["Ada", "Alan", "Grace"]),
        (["Ada", "Alan", "Grace"], ["Total $50.00", "Total $50.00", "Total $975.00"]),
        (["2021", "2022", "2023"], ["Status: paid", "Status: paid", "Status: overdue"]),
    ],
)
def test_margin_lines_of_different_records_are_content(headers, footers):
    records = list(zip(headers, footers, strict=True))
    document = parse_pdf(*(draw_text(50, 60, header) + draw_text(50, 740, footer) for header, footer in records))
    assert document.text.split("\n\n") == [line for record in records for line in record]


def test_header_that_copies_a_heading_is_dropped():
    headers = [draw_text(50, 40, "Chapter 1: Mills") + draw_text(500, 40, page) for page in "23"]
    title = draw_text(50, 150, "1 Mills", 18)
    document = parse_pdf(title, headers[0] + draw_lines(50, 700, LEFT), headers[1] + draw_lines(50, 90, RIGHT))
    assert document.text == f"1 Mills\n\n{' '.join(LEFT + RIGHT)}"


def test_table_over_many_pages_keeps_every_row():
    rng = random.Random(0)
    rows = [("Bolt", str(number), str(rng.randrange(9))) for number in range(1, 161)]
    pages = [draw_table(40, rows[start : start + 40]) for start in range(0, 160, 40)]
    assert parse_pdf(*pages).text == "\n".join(map(" | ".join, rows))


def test_hyphens_and_ligatures_are_resolved():
    lines = ["The old town had a school and a large uni-", "versity, with Èfty teachers, all of them part-"]
    assert parse_pdf(draw_lines(50, 200, [*lines, "time or part-time staff."])).text == (
        "The old town had a school and a large university, with fifty teachers, all of them part-time or "
        "part-time staff."
    )


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([("since 1902", 0), ("3", 4)], "since 1902³"),
        ([("2", 0), ("64", 5), (" bytes", 0)], "2⁶⁴ bytes"),
        ([("10", 0), ("2.5", 4), (".", 0)], "10^2.5."),
        ([("[10", 0), ("-3", 4), ("]", 0)], "[10⁻³]"),
        ([("1", 4), ("2020 was dry", 0)], "¹2020 was dry"),
        ([("4", 0), ("th", 4), (" May", 0)], "4th May"),
        ([("101", 0), ("2", -2), (" and H", 0), ("2", -2), ("O", 0)], "101₂ and H2O"),
        ([("add 1", 0), ("1", 4), ("/", 0), ("2", -2), (" cups", 0)], "add 1 1/2 cups"),
        ([("5 m", 0), ("3", 4), ("/s", 0)], "5 m³/s"),
    ],
)
def test_scripts_never_merge_into_a_number(parts, expected):
    content = " ".join(f"/Plain {7 if rise else 10} Tf {rise} Ts ({text}) Tj" for text, rise in parts)
    assert parse_pdf(f"BT 50 600 Td {content} ET").text == expected


def test_stacked_fraction_is_written_with_a_slash():
    fraction = draw_text(77, 196, "1", 7) + draw_rule(77, 81, 197.5, 0.4) + draw_text(77, 204, "2", 7)
    content = draw_text(50, 200, "Add 2") + fraction + draw_text(85, 200, "cups.")
    assert parse_pdf(content).text == "Add 2 1/2 cups."
    assert parse_pdf(draw_lines(50, 200, ["100", "100"]) + draw_rule(50, 67, 202)).text == "100\n100"


def test_forms_lists_and_code_keep_their_lines():
    form = ["Ann Miller", "12 Mill Lane", "Total: $194.40"]
    items = (
        draw_text(50, 300, "•")
        + draw_lines(68, 300, LEFT[:2])
        + draw_text(50, 324, "•")
        + draw_text(68, 324, "A torch")
    )
    code = draw_text(50, 400, "if the gate is up:", font="Code") + draw_text(74, 412, "grind()", font="Code")
    assert parse_pdf(draw_lines(50, 200, form) + items + code).text == "\n\n".join(
        ["\n".join(form), f"- {LEFT[0]} {LEFT[1]}\n- A torch", "if the gate is up:\n    grind()"]
    )


def test_term_is_the_heading_of_its_definition():
    content = draw_text(50, 150, "Settings", 16)
    content += draw_text(50, 200, "work_mem", font="Code") + draw_text(80, 212, "The default is 4 MB.")
    content += draw_text(50, 230, "temp_buffers", font="Code") + draw_text(80, 242, "the default is 8 MB.")
    document = parse_pdf(content + draw_text(50, 270, "Restart afterwards."))
    headings = [document.place(document.text.index(text)).heading for text in ("4 MB", "8 MB", "Restart")]
    assert headings == ["work_mem", "temp_buffers", "Settings"]


def test_wrapped_and_adjacent_cells_are_separated():
    content = draw_table(200, [("Town", "Founded"), ("Ashby", "1821"), ("Long Dunmore", "1790")], (50, 120))
    content += draw_lines(50, 254, ["Elkton on", "the hill"]) + draw_lines(120, 254, ["about", "1866"])
    assert (
        parse_pdf(content).text == "Town | Founded\nAshby | 1821\nLong Dunmore | 1790\nElkton on the hill | about 1866"
    )


def test_cell_border_separates_cells_that_almost_touch():
    content = draw_text(50, 200, "Long widget") + draw_text(108, 200, "2") + draw_text(200, 200, "30.00")
    assert parse_pdf(content + "106 596 m 106 610 l S").text == "Long widget | 2 | 30.00"


def test_underscore_drawn_as_a_rule_is_restored():
    content = draw_text(50, 200, "Set work") + draw_rule(90, 94, 199.8, 0.4) + draw_text(95, 200, "mem first.")
    assert parse_pdf(content).text == "Set work_mem first."


def test_table_of_contents_is_dropped():
    contents = draw_text(50, 150, "Contents", 16) + draw_lines(
        50, 200, ["History . . . . . . . 2", "Prices . . . . . . . 3"]
    )
    history = draw_text(50, 150, "History", 16) + draw_lines(50, 200, LEFT + RIGHT)
    prices = draw_text(50, 150, "Prices", 16) + draw_lines(50, 200, ["Tea ........ 2", "Salt ........ .05"])
    assert (
        parse_pdf(contents, history, prices).text
        == f"History\n\n{' '.join(LEFT + RIGHT)}\n\nPrices\n\nTea | 2\nSalt | .05"
    )


@pytest.mark.parametrize("title", ["Contents", "Price index", "Staff"])
def test_leader_table_that_names_no_heading_is_kept(title):
    rows = list(zip(["Bolts", "Hinges", "Nuts", "Screws", "Washers"], "12234", strict=True))
    table = draw_text(50, 150, title, 16) + draw_lines(50, 200, [" .......... ".join(row) for row in rows])
    text = parse_pdf(table, *[draw_lines(50, 300, LEFT)] * 3).text
    assert "\n".join(map(" | ".join, rows)) in text


def test_headings_are_found_by_size_weight_and_bookmark():
    content = (
        draw_text(50, 150, "Chapter 1", 14)
        + draw_text(50, 175, "Mills", 18)
        + draw_text(50, 210, "Wheels", font="Bold")
    )
    content += draw_lines(50, 222, RIGHT).replace("(whole", "(Whole") + draw_lines(50, 280, ["Stones", "They grind."])
    objects = ["<< /First 4 0 R >>", "<< /Title (Stones) /Dest [5 0 R /Fit] /Next 4 0 R >>"]
    document = parse_pdf(content, catalog="/Outlines 3 0 R", objects=objects)
    assert [path[-1] for _, path in document.sections] == ["Chapter 1 Mills", "Wheels", "Stones"]
    assert document.sections[1][1] == ("Chapter 1 Mills", "Wheels")


def test_rotated_page_is_read_upright():
    content = "".join(draw_text(100 + 12 * index, 700, text, matrix="0 1 -1 0") for index, text in enumerate(LEFT))
    assert parse_pdf(content, page="/Rotate 90").text == " ".join(LEFT)


def test_watermark_is_read_once_and_outside_the_paragraph():
    watermark = draw_text(100, 500, "DRAFT", 60, matrix=".7 .7 -.7 .7")
    document = parse_pdf(draw_lines(50, 200, LEFT) + watermark, watermark + draw_lines(50, 200, RIGHT))
    assert document.text == f"{' '.join(LEFT + RIGHT)}\n\nDRAFT"


def test_randomly_positioned_words_are_all_kept():
    rng = random.Random(0)
    for _ in range(30):
        positions = rng.sample([(x, y) for x in range(50, 500, 60) for y in range(200, 400, 13)], 40)
        words = [f"w{number}x" for number in range(40)]
        content = "".join(
            draw_text(*xy, word, rng.choice([8, 10, 14])) for xy, word in zip(positions, words, strict=True)
        )
        assert sorted(parse_pdf(content).text.replace("|", " ").split()) == sorted(words)


def test_pages_are_numbered_after_the_document_is_reopened(monkeypatch):
    monkeypatch.setattr("fastqa_allennlp.documents.formats.pdf.extraction._SESSION_PAGES", 3)
    document = parse_pdf(*(draw_text(50, 300, f"Item {letter}.") for letter in "ABCDEFG"))
    assert [document.text[start + 5] for start in document.page_starts] == list("ABCDEFG")


def test_encrypted_file_is_refused():
    encryption = f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
    with pytest.raises(InputError, match=r"a\.pdf: an encrypted"):
        parse_pdf(draw_lines(50, 200, LEFT), trailer="/Encrypt 3 0 R /ID [<00> <00>]", objects=[encryption])


def test_page_past_the_character_limit_is_refused(monkeypatch):
    monkeypatch.setattr("fastqa_allennlp.documents.formats.pdf.extraction.MAX_PAGE_CHARACTERS", 50)
    with pytest.raises(LimitError, match="page 2 has"):
        parse_pdf("", draw_lines(50, 200, LEFT))


def test_dynamic_xfa_form_is_refused():
    with pytest.raises(InputError, match="page 1 is the placeholder of a dynamic XFA form"):
        parse_pdf(draw_text(50, 200, "Please wait..."), catalog="/NeedsRendering true /AcroForm << /XFA [] >>")


def test_embedded_file_is_reported():
    catalog = "/Names << /EmbeddedFiles << /Names [(a.txt) << /Type /Filespec /F (a.txt) >>] >> >>"
    assert "embedded files (1)" in parse_pdf(draw_lines(50, 200, LEFT), catalog=catalog).warnings[0]


@pytest.mark.parametrize(
    ("operators", "expected"),
    [
        ("(Sinc) Tj 3 Tc [(eas) 300] TJ 0 Tc (hell ran) Tj", "Since a shell ran"),
        ("(Slots 1) Tj 3 Tc [(23) 300] TJ 0 Tc (4 are free) Tj", "Slots 12 34 are free"),
        ("-2.9 Tw (neg ative) Tj 0 Tw ( values) Tj", "negative values"),
        ("2.5 Tc (NOTICE) Tj", "NOTICE"),
    ],
)
def test_word_gaps_of_a_postscript_converter_are_measured(operators, expected):
    content, info = f"BT /Plain 10 Tf 50 600 Td {operators} ET", "<< /Producer (GPL Ghostscript 10.00.0) >>"
    assert parse_pdf(content, objects=[info], trailer="/Info 3 0 R").text == expected


def test_full_lines_of_labelled_fields_are_not_joined():
    lines = ["Reply-To: Maple Street Cooperative Society", "Est. arrival: Thursday at noon, by the gate", "P/O #: 12"]
    assert parse_pdf(draw_lines(50, 200, lines)).text == "\n".join(lines)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_text_that_is_displayed_sideways_reads_as_if_upright(fixtures, rotation, monkeypatch):
    original = (fixtures / "documents" / "mill.pdf").read_bytes()
    pdf, rotated = pypdfium2.PdfDocument(original), io.BytesIO()
    for page in pdf:
        page.set_rotation(rotation)
    pdf.save(rotated)
    expected = parse_document(original, "a.pdf").text
    # Each page is extracted twice, but counts once toward the limit.
    monkeypatch.setattr("fastqa_allennlp.documents.formats.pdf.extraction.MAX_TEXT_CHARACTERS", 1.5 * len(expected))
    assert parse_document(rotated.getvalue(), "a.pdf").text == expected


def test_cell_of_a_short_row_stays_in_its_column_under_a_centred_header():
    header = draw_table(200, [["Description", "Qty", "Discount", "Amount"]], lefts=(150, 330, 400, 500))
    rows = [["Oak pallets, heat treated to the export standard", "40", "", "740"], ["Straps", "6", "10%", "64"]]
    lefts = (50, 335, 420, 520)
    cells = ((x, 218 + 18 * index, text) for index, row in enumerate(rows) for x, text in zip(lefts, row, strict=True))
    text = parse_pdf(header + "".join(draw_text(*cell) for cell in cells if cell[2])).text
    assert text.split("\n")[1] == "Oak pallets, heat treated to the export standard | 40 | | 740"


def test_address_beside_labelled_fields_is_not_a_table_row():
    address, fields = ["Bill to", "Marlow Foods", "12 Quay Street"], ["Number: 187", "Issued: 4 May", "Due: 3 June"]
    table = draw_table(245, [["Item", "Qty", "Price"], ["Flour", "2", "3"]])
    lines = parse_pdf(draw_lines(50, 200, address) + draw_lines(350, 200, fields) + table).text.split("\n")
    assert list(filter(None, lines)) == [*address, *fields, "Item | Qty | Price", "Flour | 2 | 3"]
