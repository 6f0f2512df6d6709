"""F1 on the same pages saved in each Office format, as EPUB and as email, beside their Markdown.

    python benchmarks/formats.py [--questions N] [--fast] [FORMAT ...]

The handbook pages that hold the answers to the first N answerable questions are joined into one document. Pandoc and
LibreOffice convert it, and openpyxl writes a sheet for each page. Converted files are cached in runs/formats.
"""

import argparse
import json
import subprocess
import tarfile
import time
from email.message import EmailMessage
from statistics import mean

import openpyxl
from machine import DATA, PANDOC, ROOT

from fastqa_allennlp import Reader, read_document
from fastqa_allennlp.documents.reading import parse_document
from fastqa_allennlp.inference.result import NO_ANSWER_THRESHOLD
from fastqa_allennlp.scoring.squad import compute_f1

PANDOC_FORMATS = ["docx", "odt", "epub", "pptx"]
LIBREOFFICE_SOURCES = {"doc": "docx", "rtf": "docx", "ppt": "pptx", "odp": "pptx", "xls": "xlsx", "ods": "xlsx"}
FORMATS = ["md", *PANDOC_FORMATS, "xlsx", "eml", *LIBREOFFICE_SOURCES]


def load_pages(names):
    """Return the Markdown of each page, with its front matter replaced by its title."""
    pages = []
    with tarfile.open(DATA / "documents" / "handbook.tar.gz") as archive:
        for member in archive:
            if any(member.name.endswith(f"/{name}") or member.name == name for name in names):
                markdown = archive.extractfile(member).read().decode()
                title = parse_document(markdown.encode(), "page.md").title
                pages.append(f"# {title}\n\n{markdown.split('---', 2)[-1] if markdown.startswith('---') else markdown}")
    return pages


def convert_pages(pages, directory, extension):
    path = directory / f"handbook.{extension}"
    if path.exists():
        return path
    if extension == "md":
        path.write_text("\n\n".join(pages), encoding="utf-8")
    elif extension == "xlsx":
        workbook = openpyxl.Workbook(write_only=True)
        for page in pages:
            document = parse_document(page.encode(), "page.md")
            sheet = workbook.create_sheet("".join(filter(lambda c: c not in "\\/?*[]:", document.title))[:31])
            for line in document.text.split("\n"):
                sheet.append(line.split(" | "))
        workbook.save(path)
    elif extension == "eml":
        message = EmailMessage()
        message.set_content(convert_pages(pages, directory, "html").read_text(encoding="utf-8"), subtype="html")
        path.write_bytes(message.as_bytes())
    elif extension in LIBREOFFICE_SOURCES:
        source = convert_pages(pages, directory, LIBREOFFICE_SOURCES[extension])
        profile = f"-env:UserInstallation={(directory.parent / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", extension, "--outdir", directory, source]
        subprocess.run(command, check=True, capture_output=True)
    else:
        options = ["--from", "gfm", "--slide-level", "2", "--output", path]
        subprocess.run([*PANDOC, *options, convert_pages(pages, directory, "md")], check=True, capture_output=True)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("formats", nargs="*", default=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--questions", type=int, default=40)
    parser.add_argument("--fast", action="store_true", help="omit the checker and the reranker")
    arguments = parser.parse_args()

    lines = (DATA / "documents" / "handbook.jsonl").read_text(encoding="utf-8").splitlines()
    examples = [example for example in map(json.loads, lines) if example["answers"]][: arguments.questions]
    pages = load_pages({example["file"] for example in examples})
    directory = ROOT / "runs" / "formats" / str(len(examples))
    directory.mkdir(parents=True, exist_ok=True)
    reader = Reader.load(fast=arguments.fast)
    print(f"{len(examples)} questions on {len(pages)} pages\n")
    print("| Format | F1 | Characters | Parsing, CPU ms |\n|---|---|---|---|")
    for extension in arguments.formats:
        path = convert_pages(pages, directory, extension)
        read_document(path)  # Import the format's libraries.
        start = time.process_time()
        document = read_document(path)
        milliseconds = 1_000 * (time.process_time() - start)
        scores = []
        for example in examples:
            answers = reader.answer(example["question"], document, min_score=NO_ANSWER_THRESHOLD, spans_only=True)
            scores.append(compute_f1(answers[0].text if answers else "", example["answers"]))
        print(f"| {extension} | {100 * mean(scores):.1f} | {len(document.text):,} | {milliseconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
