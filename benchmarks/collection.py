"""Accuracy and speed over a collection, beside a peer.

    python benchmarks/collection.py [PART ...]

git       support questions on the HTML manual of Debian's git-doc: answers, search and pruning
handbook  F1 on a directory of Markdown pages, where a block that contains the answer is correct
formats   the same pages as HTML, Word and PDF (needs pandoc, and Chromium)
squad     SQuAD's dev questions over all train and dev paragraphs
clapnq    sentence F1 of highlights and of pruning on ClapNQ dev
support   as git, on each `--support QUESTIONS INDEX`, which benchmarks/manuals.py writes

The peer is int8 TinyRoBERTa on BM25's top ten windows, ranked by the sum of its logit and 0.7 times BM25.
Every system has one thread, and they alternate question by question. Converted files are cached in runs/collection.
"""

import argparse
import gzip
import json
import math
import random
import shutil
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from machine import DATA, PANDOC, ROOT, SQUAD_DEV, SQUAD_TRAIN, describe

from fastqa_allennlp import Answer, Index, Reader, read_examples
from fastqa_allennlp.inference.calibration import logit
from fastqa_allennlp.inference.result import NO_ANSWER_THRESHOLD
from fastqa_allennlp.scoring.squad import compute_squad2_scores
from fastqa_allennlp.text.sentences import split_sentences

CACHE_DIRECTORY = ROOT / "runs" / "collection"
GIT_MANUAL = Path("/usr/share/doc/git-doc")
PEER_WINDOWS, BM25_WEIGHT = 10, 0.7
NO_ANSWER = Answer("", 0, 0, 0.0)


class Outcome(NamedTuple):
    credit: float
    answer: Answer
    seconds: float


class Peer:
    def __init__(self):
        from peers import TINYROBERTA, load_int8_peer

        self._read = load_int8_peer(TINYROBERTA)

    def answer(self, question, index):
        candidates = []
        for window in index.search(question, PEER_WINDOWS):
            text, score = self._read(question, f"{window.context}\n{window.text}".lstrip())
            candidates.append((logit(score) + BM25_WEIGHT * window.bm25_score, text, score))
        _, text, score = max(candidates)
        return [Answer(text, 0, 0, score)]


def load_systems(arguments, with_peer=True):
    systems = {"Default": Reader.load(arguments.model), "Fast": Reader.load(arguments.model, fast=True)}
    return {**systems, "Peer": Peer()} if with_peer and not arguments.no_peer else systems


def contains_any(text, phrases):
    return any(" ".join(phrase.lower().split()) in " ".join(text.lower().split()) for phrase in phrases)


def score_containment(answer, gold):
    if answer.score < NO_ANSWER_THRESHOLD:
        return float(not gold)
    return float(len(answer.text) <= 600 and contains_any(answer.text, gold))


def score_f1(answer, gold, threshold=NO_ANSWER_THRESHOLD):
    if answer.kind == "block":
        return score_containment(answer, gold)
    return compute_squad2_scores(answer.text if answer.score >= threshold else "", gold)[1]


def compare_answers(systems, index, rows, metric, metric_name):
    """Print a line for each system. `metric` scores an answer against a row's `answers`."""
    outcomes = {name: [] for name in systems}
    for system in systems.values():
        system.answer("When did the mill open?", index)
    for row in rows:
        for name, system in systems.items():
            start_time = time.perf_counter()
            [answer] = system.answer(row["question"], index) or [NO_ANSWER]
            seconds = time.perf_counter() - start_time
            outcomes[name].append(Outcome(metric(answer, row["answers"]), answer, seconds))
    print(f"\n{len(rows)} questions on {len(index):,} files, {index.characters / 1e6:.1f} MB\n")
    print(f"| System | {metric_name} | Spans | Blocks | No answer | Confident answers right | ms a question |")
    print("|---" * 7 + "|")
    milliseconds = {name: 1000 * compute_mean([row.seconds for row in outcomes[name]]) for name in systems}
    for name, results in outcomes.items():
        answered = [row for row in results if row.answer.score >= NO_ANSWER_THRESHOLD]
        groups = [[row for row in answered if row.answer.kind == kind] for kind in ("span", "block")]
        groups.append([row for row in results if row.answer.score < NO_ANSWER_THRESHOLD])
        cells = [f"{sum(row.credit >= 0.5 for row in group)} of {len(group)}" for group in groups]
        confident = [row.credit >= 0.5 for row in results if row.answer.score >= 0.5]
        print(
            f"| {name} | {100 * compute_mean([row.credit for row in results]):.1f} | {' | '.join(cells)} "
            f"| {compute_mean(confident):.0%} of {len(confident)} | {milliseconds[name]:.1f} |"
        )
    if "Peer" in systems:
        default, fast = (milliseconds["Peer"] / milliseconds[name] for name in ("Default", "Fast"))
        print(f"\nThe default is {default:.1f} times as fast as the peer, and fast mode {fast:.1f} times.")


def compare_excerpts(systems, index, rows):
    rows = [row for row in rows if row["evidence"]]
    print("\n| System | Search@1 | Search@3 | ms | Evidence in 1,000 characters | ms |\n" + "|---" * 6 + "|")
    for name in "Default", "Fast":
        start_time = time.perf_counter()
        ranked = [[excerpt.text for excerpt in systems[name].search(row["question"], index)] for row in rows]
        search_time = time.perf_counter()
        pruned = [[excerpt.text for excerpt in systems[name].prune(row["question"], index)] for row in rows]
        end_time = time.perf_counter()

        def compute_recall(results, count=None):
            pairs = zip(results, rows, strict=True)
            return compute_mean(
                [any(contains_any(text, row["evidence"]) for text in texts[:count]) for texts, row in pairs]
            )

        print(
            f"| {name} | {compute_recall(ranked, 1):.0%} | {compute_recall(ranked, 3):.0%} "
            f"| {1000 * (search_time - start_time) / len(rows):.0f} | {compute_recall(pruned):.0%} "
            f"| {1000 * (end_time - search_time) / len(rows):.0f} |"
        )


def compute_mean(values):
    return sum(values) / len(values) if values else math.nan


def sample_rows(rows, arguments):
    return random.Random(0).sample(rows, min(arguments.questions, len(rows)))


def read_rows(path, arguments):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        return sample_rows(list(map(json.loads, file)), arguments)


def run_support_set(systems, index, rows):
    compare_answers(systems, index, rows, score_containment, "Answers right, %")
    compare_excerpts(systems, index, rows)


def run_git(arguments, directory):
    index = Index.build(sorted(GIT_MANUAL.glob("*.html")), directory / "index")
    run_support_set(load_systems(arguments), index, read_rows(DATA / "documents" / "git.jsonl", arguments))


def run_support(arguments, _directory):
    for questions, index in arguments.support:
        run_support_set(load_systems(arguments), Index.open(index), read_rows(questions, arguments))


def extract_handbook():
    if not (CACHE_DIRECTORY / "handbook").exists():
        with tarfile.open(DATA / "documents" / "handbook.tar.gz") as archive:
            archive.extractall(CACHE_DIRECTORY, filter="data")
    return CACHE_DIRECTORY / "handbook"


def run_handbook(arguments, directory):
    index = Index.build(extract_handbook(), directory / "index")
    rows = read_rows(DATA / "documents" / "handbook.jsonl", arguments)
    compare_answers(load_systems(arguments), index, rows, score_f1, "F1")


def run_formats(arguments, directory):
    pages = sorted(extract_handbook().rglob("*.md"))
    systems = load_systems(arguments, with_peer=False)
    rows = read_rows(DATA / "documents" / "handbook.jsonl", arguments)
    converted = {file_type: convert_with_pandoc(pages, file_type) for file_type in ("html", "docx")}
    for file_type, files in {**converted, "pdf": print_to_pdf(converted["html"])}.items():
        print(f"\n### {file_type}")
        compare_answers(systems, Index.build(files, directory / file_type, on_skip=print), rows, score_f1, "F1")


def get_converted_path(page, root, file_type):
    path = (CACHE_DIRECTORY / file_type / page.relative_to(root)).with_suffix(f".{file_type}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def convert_with_pandoc(pages, file_type):
    targets = [get_converted_path(page, extract_handbook(), file_type) for page in pages]
    for page, target in zip(pages, targets, strict=True):
        if not target.exists():
            command = [*PANDOC, "--standalone", "--from", "gfm+yaml_metadata_block", page, "--output", target]
            subprocess.run(command, check=True)
    return targets


def print_to_pdf(pages):
    """Print as a browser does, with its page headers and page numbers."""
    targets = [get_converted_path(page, CACHE_DIRECTORY / "html", "pdf") for page in pages]
    if missing := [(page, target) for page, target in zip(pages, targets, strict=True) if not target.exists()]:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(java_script_enabled=False)
            tab.route("**", lambda route: route.abort())
            for page, target in missing:
                tab.set_content(page.read_text(encoding="utf-8"))
                tab.pdf(path=target, display_header_footer=True, margin={"top": "2cm", "bottom": "2cm"})
    return targets


def run_squad(arguments, directory):
    dev = list(read_examples(SQUAD_DEV))
    (directory / "files").mkdir()
    for number, paragraph in enumerate(dict.fromkeys(row.passage for row in (*read_examples(SQUAD_TRAIN), *dev))):
        (directory / "files" / f"{number:05}.txt").write_text(paragraph, encoding="utf-8")
    rows = [{"question": row.question, "answers": row.answers} for row in sample_rows(dev, arguments)]
    index = Index.build(directory / "files", directory / "index")
    compare_answers(load_systems(arguments), index, rows, lambda answer, gold: score_f1(answer, gold, 0.0), "F1")


def run_clapnq(arguments, _directory):
    """A sentence is selected if its midpoint is in a range. The score is the mean F1 over answerable questions."""
    rows = [row for row in read_rows(DATA / "evidence" / "clapnq-dev.jsonl.gz", arguments) if row["evidence"]]

    def compute_sentence_f1(row, ranges):
        midpoints = [(start + end) // 2 for start, end in split_sentences(row["context"])]
        selected, gold = (
            {point for point in midpoints if any(start <= point < end for start, end in bounds)}
            for bounds in (ranges, row["evidence"])
        )
        return 200 * len(selected & gold) / max(len(selected) + len(gold), 1)

    print(f"\n{len(rows)} questions\n\n| Sentence F1 | Highlights | Pruned to 400 characters |\n|---|---|---|")
    for name, reader in load_systems(arguments, with_peer=False).items():
        highlighted, pruned = [], []
        for row in rows:
            highlighted.append(
                compute_sentence_f1(row, reader.search(row["question"], row["context"], 1)[0].highlights)
            )
            excerpts = reader.prune(row["question"], row["context"], 400)
            pruned.append(compute_sentence_f1(row, [(excerpt.start, excerpt.end) for excerpt in excerpts]))
        print(f"| {name} | {compute_mean(highlighted):.1f} | {compute_mean(pruned):.1f} |")


def main():
    functions = run_git, run_handbook, run_formats, run_squad, run_clapnq, run_support
    parts = {function.__name__.removeprefix("run_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", metavar="PART", nargs="*", help="by default, all")
    parser.add_argument("--model")
    parser.add_argument("--questions", type=int, default=200, help="at most this many in each part")
    parser.add_argument("--no-peer", action="store_true", help="omit the peer, the slowest by far")
    parser.add_argument("--support", nargs=2, action="append", default=[], metavar=("QUESTIONS", "INDEX"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"PART must be one of {', '.join(parts)}, got {min(unknown)}")
    print(describe())
    for name in arguments.parts or parts:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as directory:
            parts[name](arguments, Path(directory))


if __name__ == "__main__":
    main()
