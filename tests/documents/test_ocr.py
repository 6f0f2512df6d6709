"""OCR of images and scanned PDFs. Only one test runs the models: the others lay out given boxes or stub the engine."""

import io
import math
import socket
import sys
from types import SimpleNamespace

import numpy as np
import pypdfium2
import pytest

from fastqa_allennlp.documents.builder import DocumentBuilder
from fastqa_allennlp.documents.formats import image
from fastqa_allennlp.documents.formats.pdf import ocr
from fastqa_allennlp.documents.formats.pdf.assembly import PageAssembler
from fastqa_allennlp.documents.reading import parse_document
from fastqa_allennlp.errors import InputError, LimitError
from tests.documents.pdf_builder import (
    BLANK_SCAN,
    LEFT,
    RIGHT,
    build_pdf,
    draw_lines,
    draw_table,
    draw_text,
    format_stream,
    parse_pdf,
)

pytest.importorskip("rapidocr")
Image = pytest.importorskip("PIL.Image")

SCAN = "q 600 0 0 800 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G ID 0x EI Q\n"
STAMP = ["Digitally signed by the registrar of the county court", "Filed on 4 May 2021 as document 17"]


@pytest.fixture
def engine_inputs(monkeypatch):
    """Stub the engine, which reads "Scan A." in its first input, "Scan B." in its second, and so on."""
    inputs = []

    def recognize(pixels, **options):
        inputs.append(pixels)
        box = [[50, 100], [150, 100], [150, 120], [50, 120]]
        return SimpleNamespace(txts=[f"Scan {chr(64 + len(inputs))}."], boxes=[box], word_results=())

    monkeypatch.setattr(ocr, "_load_engine", lambda process_id: recognize)
    return inputs


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)


def create_image(mode="L", size=(400, 300), background=255):
    """Return an image with a black square in its top left corner."""
    result = Image.new(mode, size, background)
    result.paste((0, 0, 0, 255) if mode == "RGBA" else 0, (0, 0, 20, 20))
    return result


def encode_image(picture, file_format="PNG", **options):
    stream = io.BytesIO()
    picture.save(stream, file_format, **options)
    return stream.getvalue()


def assemble_text(cells, degrees=0):
    """Return the text of the (x, y, text) `cells` on a page that is rotated by `degrees`."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))

    def get_corners(x, y, text):
        right = x + 10 * len(text)
        return np.array([[x, y], [right, y], [right, y + 26], [x, y + 26]]) @ [[cos, sin], [-sin, cos]]

    lines = [
        ocr.RecognizedLine(
            text,
            get_corners(x, y, text),
            [(word, get_corners(x + 10 * f" {text} ".index(f" {word} "), y, word)) for word in text.split()],
        )
        for x, y, text in cells
    ]
    assembler, builder = PageAssembler(), DocumentBuilder()
    assembler.add_page(ocr.build_page(lines, 1_200, 1_600))
    assembler.write(builder)
    return builder.get_text()


def test_models_read_a_table_without_network_or_log_output(monkeypatch, capfd):
    monkeypatch.setattr(socket.socket, "connect", None)
    rows = [("Due date", "4 March 2021"), ("Total due", "$194.40")]
    pdf = pypdfium2.PdfDocument(build_pdf(draw_table(60, rows, (30, 130)), page="/CropBox [0 640 220 800]"))
    picture = pdf[0].render(scale=2.5).to_pil().rotate(182, Image.Resampling.BICUBIC, fillcolor="white")
    pdf.close()
    assert parse_document(encode_image(picture), "a.png").text == "\n".join(map(" | ".join, rows))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("degrees", [0, 3, 90, 178, 270])
def test_labels_and_values_share_rows_at_any_rotation(degrees):
    cells = [(900, 403, "4 May"), (100, 400, "Due date"), (900, 428, "$57.40"), (100, 430, "Total due")]
    assert assemble_text(cells, degrees) == "Due date | 4 May\nTotal due | $57.40"


def test_columns_of_text_are_read_sequentially():
    cells = [
        (x, y + 26 * index, text)
        for x, y, lines in ((100, 400, LEFT), (600, 409, RIGHT))
        for index, text in enumerate(lines)
    ]
    assert assemble_text(cells) == " ".join(LEFT + RIGHT)


def test_only_the_scanned_pages_of_a_pdf_are_recognized(engine_inputs):
    document = parse_pdf(draw_lines(50, 200, RIGHT), SCAN, "", SCAN + draw_text(300, 780, "4"))
    assert document.text == f"{' '.join(RIGHT)}\n\nScan A.\n\nScan B."
    assert [document.place(document.text.index(text)).page for text in ("Scan A", "Scan B")] == [2, 4]
    assert document.warnings == []


def test_field_value_on_a_scanned_page_is_kept(engine_inputs):
    widget = "<< /Subtype /Widget /FT /Tx /T (a) /V (Ann Lee) /Rect [120 597 300 611] >>"
    assert parse_pdf(SCAN, page=f"/Annots [{widget}]").text == "Scan A.\n\nAnn Lee"


def test_scanned_page_without_text_is_reported(engine_inputs):
    assert parse_pdf(draw_lines(50, 200, LEFT), BLANK_SCAN).warnings[0].endswith("page 2")
    assert engine_inputs == []


def test_scanned_pages_are_reported_without_the_extra(without_ocr):
    text_page = draw_lines(50, 200, LEFT)
    [warning] = parse_pdf(text_page, SCAN, SCAN, text_page, SCAN + draw_text(50, 400, "Received 4 May")).warnings
    assert "scanned pages 2-3, 5" in warning and 'pip install ".[ocr]"' in warning


def build_stamped_pdf(picture):
    """Return a page with `picture` as its background, and a signature stamp as its text."""
    entries = f"/Subtype /Image /Width {picture.width} /Height {picture.height} /BitsPerComponent 8"
    stream = format_stream(picture.tobytes().hex(), f"{entries} /ColorSpace /DeviceGray /Filter /ASCIIHexDecode")
    content = "q 600 0 0 800 0 0 cm /Scan Do Q\n" + draw_lines(50, 600, STAMP)
    return build_pdf(content, resources="/XObject << /Scan 3 0 R >>", objects=[stream])


def render_scan(skew_degrees):
    page = pypdfium2.PdfDocument(build_pdf(draw_lines(50, 200, LEFT + RIGHT)))[0]
    return page.render(scale=1.5).to_pil().convert("L").rotate(skew_degrees, fillcolor=255)


@pytest.mark.parametrize("skew_degrees", [0, 1.5])
def test_scan_under_a_long_stamp_is_reported_without_the_extra(without_ocr, skew_degrees):
    document = parse_document(build_stamped_pdf(render_scan(skew_degrees)), "a.pdf")
    assert STAMP[0] in document.text and "scanned page 1" in document.warnings[0]


def test_scan_under_a_long_stamp_is_recognized(engine_inputs):
    text = parse_document(build_stamped_pdf(render_scan(0)), "a.pdf").text
    assert text.startswith("Scan A.") and STAMP[0] in text


@pytest.mark.parametrize("picture", [Image.linear_gradient("L"), Image.effect_noise((300, 400), 90), create_image()])
def test_background_image_is_not_a_scan(without_ocr, picture):
    assert parse_document(build_stamped_pdf(picture), "a.pdf").warnings == []


def test_unreadable_files_give_the_install_command_without_the_extra(without_ocr):
    with pytest.raises(InputError, match=r"a\.pdf: .*scanned pages 1-2.*\[ocr\]"):
        parse_pdf(SCAN + draw_text(300, 780, "1"), SCAN + draw_text(300, 780, "2"))
    with pytest.raises(InputError, match=r"a\.png: an image.*\[ocr\]"):
        parse_document(encode_image(create_image()), "a.png")


@pytest.mark.parametrize(
    ("picture", "file_format"),
    [
        (create_image("RGBA", background=(0, 0, 0, 0)), "PNG"),
        (create_image("I;16", background=60_000), "PNG"),
        (create_image("1"), "BMP"),
        (create_image(), "WEBP"),
        (create_image().convert("CMYK"), "JPEG"),
    ],
)
def test_pixels_are_decoded_as_displayed(engine_inputs, picture, file_format):
    assert parse_document(encode_image(picture, file_format), "scan").text == "Scan A."
    assert engine_inputs[0][5, 5].max() < 30 and engine_inputs[0][100, 100].min() > 225


def test_exif_orientation_is_applied(engine_inputs):
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    parse_document(encode_image(create_image(), "JPEG", exif=exif), "a.jpg")
    assert engine_inputs[0].shape == (400, 300, 3) and engine_inputs[0][5, -5].max() < 30


def test_each_tiff_frame_is_a_page(engine_inputs):
    document = parse_document(
        encode_image(create_image(), "TIFF", save_all=True, append_images=[create_image()]), "a.tif"
    )
    assert (document.text, document.page_starts) == ("Scan A.\n\nScan B.", [0, 9])


def test_icons_and_oversized_and_broken_images_are_refused_before_ocr(engine_inputs, monkeypatch):
    data = encode_image(create_image())
    with pytest.raises(InputError, match="128 by 128 pixels, too small"):
        parse_document(encode_image(create_image(size=(128, 128))), "a.png")
    with pytest.raises(InputError, match="broken or incomplete"):
        parse_document(data[: len(data) // 2], "a.png")
    monkeypatch.setattr(image, "MAX_IMAGE_PIXELS", 100_000)
    with pytest.raises(LimitError, match="400 by 300 pixels"):
        parse_document(data, "a.png")
    assert engine_inputs == []


def test_progress_is_displayed_on_a_terminal(engine_inputs, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    parse_document(encode_image(create_image()), "a\x1b.png")
    assert "OCR: a.png, page 1 of 1" in capsys.readouterr().err


def test_images_that_a_page_embeds_are_found(tmp_path):
    pages = {
        "a.html": '<img src="img/my%20menu.png?v=2"> <a href="receipt.png">Receipt</a>',
        "b.md": "![Dialog](../dialog.jpg)",
        "c.rst": ".. figure:: /_static/chart.png",
    }
    for name, markup in pages.items():
        (tmp_path / name).write_text(markup)
    embedded = {"img/my menu.png", "dialog.jpg", "_images/chart.png"}
    assert image.find_embedded_images([*(str(tmp_path / name) for name in pages), *embedded, "receipt.png"]) == embedded
