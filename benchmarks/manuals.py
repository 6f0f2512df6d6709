"""Build indexes and support questions from the model-labelled questions on real manuals.

    apt-get install apache2-doc python-django-doc
    python benchmarks/manuals.py -o runs/manuals

It writes NAME.index and NAME.jsonl for each collection, in the form that `fastqa calibrate --collection` and
`benchmarks/collection.py --support` read. The questions are those on held-out pages, and the index has every page.
With --train, both the questions and the index leave the held-out pages out.
"""

import argparse
import gzip
import hashlib
import json
from collections import defaultdict
from pathlib import Path

from machine import DATA, ROOT

from fastqa_allennlp import Index
from fastqa_allennlp.training.manual_questions import is_held_out

# Collections that are indexed from their real HTML. The others are rebuilt from their passages, a file to a page.
HTML_MANUALS = {
    "apache2-doc": Path("/usr/share/doc/apache2-doc/manual/en"),
    "python-django-doc": Path("/usr/share/doc/python-django-doc/html"),
}
TEXT_COLLECTIONS = {
    "desktop": ("libreoffice-help-en-us", "gnome-user-docs", "system76/docs"),
    "handbooks": ("zalyoung/gitlab-handbook", "sourcegraph/handbook", "CivicActions/guidebook", "clef/handbook"),
}
EVIDENCE_CHARACTERS = 60


def build_row(question, passage):
    """A span's evidence is the span with some of its line; a block's is its beginning."""
    if not question["span"]:
        return {"kind": question["kind"], "question": question["question"], "answers": [], "evidence": []}
    start, end = question["span"]
    if question["block"]:
        answer = evidence = max(passage[start:end].splitlines()[:2], key=len)[:EVIDENCE_CHARACTERS].lstrip("- ")
    else:
        margin = max(EVIDENCE_CHARACTERS - (end - start), 0) // 2
        first = max(start - margin, passage.rfind("\n", 0, start) + 1)
        answer, evidence = passage[start:end], passage[first : end + margin]
    return {"kind": question["kind"], "question": question["question"], "answers": [answer], "evidence": [evidence]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "runs" / "manuals")
    parser.add_argument("--questions", type=Path, default=ROOT / "training_data" / "manual_questions.jsonl")
    parser.add_argument("--passages", type=Path, default=DATA / "more" / "passages.jsonl.gz")
    parser.add_argument("--train", action="store_true", help="write the training split")
    arguments = parser.parse_args()
    pages = defaultdict(dict)
    with gzip.open(arguments.passages, "rt", encoding="utf-8") as file:
        for row in map(json.loads, file):
            pages[row["source"]][hashlib.sha256(row["context"].encode()).hexdigest()[:16]] = row["context"]
    questions = [json.loads(line) for line in arguments.questions.read_text(encoding="utf-8").splitlines()]
    questions = [row for row in questions if is_held_out(row["source"]) != arguments.train]
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, origins in ({name: (name,) for name in HTML_MANUALS} | TEXT_COLLECTIONS).items():
        if name in HTML_MANUALS:
            paths = [path for path in sorted(HTML_MANUALS[name].rglob("*.html")) if "_modules" not in path.parts]
            paths = [path for path in paths if not (arguments.train and is_held_out(f"{name}:{path.relative_to('/')}"))]
        else:
            paths = arguments.output / name
            for source, passages in pages.items():
                origin, _, page = source.partition(":")
                if origin in origins and not (arguments.train and is_held_out(source)):
                    path = paths / origin.replace("/", "-") / Path(page).with_suffix(".txt")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text("\n\n".join(passages.values()), encoding="utf-8")
        index = Index.build(paths, arguments.output / f"{name}.index")
        rows = [row for row in questions if row["source"].partition(":")[0] in origins]
        lines = [json.dumps(build_row(row, pages[row["source"]][row["sha256"]])) + "\n" for row in rows]
        (arguments.output / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
        print(f"{name}: {len(lines)} questions on {len(index):,} files")


if __name__ == "__main__":
    main()
