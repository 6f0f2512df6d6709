"""Compare the text of real files with that of an independent reader.

    python benchmarks/differential.py /usr/share/doc --files 40 --verbose

The readers are Chromium's `innerText` for HTML (offline, without scripts), pdftotext for PDF, and Pandoc for Markdown,
reStructuredText and Word. Their output is cached. The table gives the share of their words that our text keeps, with
and without navigation and repeats, and the numbers in our text that theirs lacks.
"""

import argparse
import gzip
import hashlib
import json
import random
import re
import shutil
import subprocess
import unicodedata
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from playwright.sync_api import Error as BrowserError
from playwright.sync_api import sync_playwright

from fastqa_allennlp import read_document
from fastqa_allennlp.errors import InputError

PANDOC_FORMATS = {".md": "gfm+yaml_metadata_block", ".rst": "rst", ".docx": "docx"}
SUFFIXES = (".html", *PANDOC_FORMATS, ".pdf")
# Navigation is defined here without the parser's code: landmarks, the generators' containers, and lists of links.
INNER_TEXT_SCRIPT = """() => {
    const text = document.body.innerText;
    const selector = 'nav, [role=navigation], .toc, #toc, .navheader, .navfooter, .nav-panel, .sphinxsidebar';
    document.querySelectorAll(selector).forEach(element => element.remove());
    for (const list of document.querySelectorAll('ul, ol, dl')) {
        const copy = list.cloneNode(true);
        copy.querySelectorAll('a[href]').forEach(link => link.remove());
        if (!/\\p{L}/u.test(copy.textContent)) list.remove();
    }
    return [text, document.body.innerText];
}"""
LIST_NUMBER = re.compile(r"^(?:\d+\. )+", re.MULTILINE)
CONTENTS_ENTRY = re.compile(r"(?:\. ?){4}")
SECTION_OR_PAGE_NUMBER = re.compile(r"[\dA-Z]\d*(?:\.\d+)*\.?")


class Comparison(NamedTuple):
    path: Path
    word_count: int
    missing_word_count: int
    content_word_count: int
    missing_content_words: Counter[str]
    number_count: int
    extra_numbers: set[str]


class ReferenceReader(ExitStack):
    """Runs the independent readers. Chromium starts on first use and stops when the context exits."""

    def __init__(self, cache_directory: Path) -> None:
        super().__init__()
        self.cache_directory = cache_directory
        self.page: Any = None

    def read_texts(self, path: Path) -> tuple[str, str]:
        """Return the visible text of `path`, and that text without navigation and repeats."""
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        cache_path = self.cache_directory / f"{hashlib.sha256(data).hexdigest()}.json"
        if not cache_path.exists():
            self.cache_directory.mkdir(parents=True, exist_ok=True)
            cache_path.write_text(json.dumps(self.run_reader(path, data)))
        text, content = json.loads(cache_path.read_text())
        return text, remove_page_repeats(text) if get_suffix(path) == ".pdf" else content

    def run_reader(self, path: Path, data: bytes) -> list[str]:
        suffix = get_suffix(path)
        if suffix == ".html":
            self.page = self.page or self.open_page()
            try:
                self.page.goto(path.resolve().as_uri())
                return self.page.evaluate(INNER_TEXT_SCRIPT)
            except BrowserError:  # A page that redirects would also interrupt the next navigation.
                self.page = self.page.context.new_page()
                raise
        command = ["pdftotext", "-", "-"]
        if suffix in PANDOC_FORMATS:
            command = ["pandoc", "--from", PANDOC_FORMATS[suffix], "--to", "html", "--wrap", "none"]
        text = subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode(errors="replace")
        if suffix == ".pdf":
            return [text, text]
        self.page = self.page or self.open_page()
        self.page.goto("about:blank")
        self.page.set_content(text)
        return self.page.evaluate(INNER_TEXT_SCRIPT)

    def open_page(self) -> Any:
        browser = self.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        context = browser.new_context(java_script_enabled=False, offline=True)
        context.route(re.compile(r"^(?!file:)"), lambda route: route.abort())
        return context.new_page()


def get_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz").replace(".rst.txt", ".rst")).suffix


def remove_page_repeats(text: str) -> str:
    """Remove contents entries, and the lines at the edges of pages that recur apart from their digits."""
    pages = [list(filter(str.strip, page.split("\n"))) for page in text.split("\f")]
    # pdftotext puts the section and page numbers of a table of contents on lines of their own.
    pages = [
        [line for line in lines if not SECTION_OR_PAGE_NUMBER.fullmatch(line)]
        if sum(bool(CONTENTS_ENTRY.search(line)) for line in lines) >= 5
        else lines
        for lines in pages
    ]
    edge_counts = Counter(re.sub(r"\d+", "", line) for lines in pages for line in {*lines[:3], *lines[-3:]})
    return "\n".join(
        line
        for lines in pages
        for index, line in enumerate(lines)
        if not CONTENTS_ENTRY.search(line)
        and (3 <= index < len(lines) - 3 or edge_counts[re.sub(r"\d+", "", line)] < 3)
    )


def count_tokens(pattern: str, text: str) -> Counter[str]:
    return Counter(re.findall(pattern, unicodedata.normalize("NFKC", text).casefold()))


def compare_file(path: Path, reference: ReferenceReader) -> Comparison:
    visible_text, content = reference.read_texts(path)
    text = read_document(path).text
    words, visible_words, content_words = (count_tokens(r"[^\W_]+", part) for part in (text, visible_text, content))
    # `innerText` omits the numbers of list items.
    numbers = set(count_tokens(r"\d+", text if get_suffix(path) == ".pdf" else LIST_NUMBER.sub("", text)))
    return Comparison(
        path,
        visible_words.total(),
        (visible_words - words).total(),
        content_words.total(),
        content_words - words,
        len(numbers),
        numbers - set(count_tokens(r"\d+", visible_text)),
    )


def sample_files(roots: list[Path], suffix: str, file_count: int, max_bytes: int, seed: int) -> list[Path]:
    """Sample files evenly from the directories directly under `roots`, so that no one manual dominates."""
    groups = defaultdict(list)
    for root in roots:
        for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
            if get_suffix(path) == suffix and path.is_file() and 0 < path.stat().st_size <= max_bytes:
                groups[root, path.relative_to(root).parts[:1]].append(path)
    rng = random.Random(seed)
    shuffled = [rng.sample(paths, len(paths)) for paths in rng.sample(list(groups.values()), len(groups))]
    paths = [path for round_paths in zip_longest(*shuffled) for path in round_paths if path]
    return [path for path in paths if not path.name.endswith(".html.gz")][:file_count]


def format_row(suffix: str, comparisons: list[Comparison]) -> str:
    word_count = sum(comparison.word_count for comparison in comparisons)
    kept = 1 - sum(comparison.missing_word_count for comparison in comparisons) / max(word_count, 1)
    missing_count = sum(comparison.missing_content_words.total() for comparison in comparisons)
    content_kept = 1 - missing_count / max(sum(comparison.content_word_count for comparison in comparisons), 1)
    extra_count = sum(len(comparison.extra_numbers) for comparison in comparisons)
    number_count = sum(comparison.number_count for comparison in comparisons)
    cells = [suffix, len(comparisons), f"{word_count:,}", f"{kept:.2%}", f"{content_kept:.2%}"]
    return "| " + " | ".join(map(str, cells)) + f" | {extra_count} of {number_count:,} |"


def print_differences(comparisons: list[Comparison]) -> None:
    for comparison in sorted(comparisons, key=lambda item: -item.missing_content_words.total()):
        missing = comparison.missing_content_words
        if missing or comparison.extra_numbers:
            print(f"{comparison.path}: {missing.total()} of {comparison.content_word_count} words missing:", end=" ")
            print(*(word for word, _ in missing.most_common(8)), end="; ")
            print("extra numbers:", *sorted(comparison.extra_numbers)[:8])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="files and directories of documents")
    parser.add_argument("--formats", nargs="+", choices=SUFFIXES, default=SUFFIXES)
    parser.add_argument("--files", type=int, default=40, help="the maximum number of files of each format")
    parser.add_argument("--max-bytes", type=int, default=1_000_000, help="larger files are not sampled")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "fastqa-differential")
    parser.add_argument("--verbose", action="store_true", help="list each file's differences")
    arguments = parser.parse_args()

    rows = []
    with ReferenceReader(arguments.cache) as reference:
        for suffix in arguments.formats:
            comparisons = []
            for path in sample_files(arguments.paths, suffix, arguments.files, arguments.max_bytes, arguments.seed):
                try:
                    comparisons.append(compare_file(path, reference))
                except InputError as error:
                    print(f"refused: {error}")
                except (subprocess.CalledProcessError, BrowserError):
                    print(f"skipped: the other reader cannot read {path}")
            if arguments.verbose:
                print_differences(comparisons)
            if comparisons:
                rows.append(format_row(suffix, comparisons))
    print("| Format | Files | Words | Kept | Kept, apart from navigation and repeats | Numbers that the other lacks |")
    print("|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
