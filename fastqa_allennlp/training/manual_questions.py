"""Questions that refer to passages of manuals and handbooks. training_data/README.md gives the two file formats."""

import gzip
import hashlib
import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from fastqa_allennlp.data_formats import Example
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.retrieval.analyzer import analyze_text
from fastqa_allennlp.retrieval.bm25 import InMemoryBM25Index
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.runtime.bundle import PathLike
from fastqa_allennlp.text.sentences import split_sentences
from fastqa_allennlp.text.tokens import TOKEN
from fastqa_allennlp.training.augmentation.perturbation import replace_passage
from fastqa_allennlp.training.context import prepend_context

_HOLD_OUT_INTERVAL = 4  # in source files
_MAX_ANSWER_TOKENS = 32  # the reader's limit
_CANDIDATE_COUNT = 8
_SKIPPED_BLOCK_CANDIDATES = 2  # the best matches of a how-to question often answer it in other words
_CONTEXT_RATE, _TITLE_RATE, _HEADING_PREFIX_RATE = 0.85, 0.5, 0.4


class ManualQuestion(NamedTuple):
    """A question joined to its passage. The target of a block question is the start of the block."""

    example: Example
    source: str
    is_block: bool


class ManualQuestions:
    """The questions of one split, with a BM25 index of that split's passages for each collection.

    Args:
        questions_path: The JSON Lines file of questions.
        passages_path: The JSON Lines file of passages, optionally gzipped.
        held_out: Whether to load the held-out source files or the others.
    """

    def __init__(self, questions_path: PathLike, passages_path: PathLike, held_out: bool) -> None:
        question_fields = ("source", "sha256", "question", "span", "block")
        records = [row for row in _read_records(questions_path, question_fields) if is_held_out(row[0]) == held_out]
        collections = {_get_collection(source) for source, *_ in records}
        passages: dict[tuple[str, str], str] = {}
        self._titles: dict[str, str] = {}
        self._indexes: dict[str, InMemoryBM25Index] = defaultdict(InMemoryBM25Index)
        for source, text in _read_records(passages_path, ("source", "context")):
            if _get_collection(source) in collections and is_held_out(source) == held_out:
                passages[source, hashlib.sha256(text.encode()).hexdigest()[:16]] = text
                self._titles.setdefault(source, text.partition("\n")[0])
                self._indexes[_get_collection(source)].add(Window(0, text, 0, len(text), 0.0, _get_path_words(source)))
        self._sources = {text: source for (source, _), text in passages.items()}
        self.questions: list[ManualQuestion] = []
        for source, digest, question, span, is_block in records:
            if (text := passages.get((source, digest))) is None:
                raise InputError(f"{passages_path} has no passage of {source} with sha256 {digest}")
            spans = [_shorten_span(text, span[0], span[1], is_block)] if span else []
            self.questions.append(
                ManualQuestion(replace_passage(Example("", question, ""), text, spans), source, is_block)
            )

    def build_example(self, question: ManualQuestion, rng: random.Random) -> Example:
        """Return the question's example with context lines."""
        return self._add_context(question.example, question.source, rng)

    def sample_hard_negative(self, question: ManualQuestion, rng: random.Random) -> Example | None:
        """Pair the question with one of BM25's best passages that lack its answer, or return None if there is none."""
        example = question.example
        index = InMemoryBM25Index(analyze_text(example.question))
        index.add_all(self._indexes[_get_collection(question.source)], 0)
        answer = example.answers[0].lower()
        candidates = [window.text for window in index.search(_CANDIDATE_COUNT) if answer not in window.text.lower()]
        if question.is_block:
            candidates = [text for text in candidates if self._sources[text] != question.source]
            candidates = candidates[_SKIPPED_BLOCK_CANDIDATES:]
        if not candidates:
            return None
        text = rng.choice(candidates)
        return self._add_context(replace_passage(example, text, []), self._sources[text], rng)

    def _add_context(self, example: Example, source: str, rng: random.Random) -> Example:
        """Add the file name and title. A passage's first line is its heading, which a later window has as context."""
        lines = [_get_path_words(source)] if rng.random() < _CONTEXT_RATE else []
        heading, _, body = example.passage.partition("\n")
        if rng.random() < _TITLE_RATE and self._titles[source] != heading:
            lines.append(self._titles[source])
        shift = len(heading) + 1
        if body and all(start >= shift for start, _ in example.spans) and rng.random() < _HEADING_PREFIX_RATE:
            lines.append(heading)
            example = replace_passage(example, body, [(start - shift, end - shift) for start, end in example.spans])
        return prepend_context(example, "\n".join(lines))


def is_held_out(source: str) -> bool:
    return zlib.crc32(source.encode()) % _HOLD_OUT_INTERVAL == 0


def _get_collection(source: str) -> str:
    return source.partition(":")[0]


def _get_path_words(source: str) -> str:
    path = PurePosixPath(source.partition(":")[2])
    return " ".join(re.findall(r"[^\W_]+", f"{path.parent.name} {path.stem}"))


def _shorten_span(text: str, start: int, end: int, is_block: bool) -> tuple[int, int]:
    """Cut a span to `_MAX_ANSWER_TOKENS`, and a block also to its first sentence."""
    if is_block:
        end = start + split_sentences(text[start:end])[0][1]
    tokens = list(TOKEN.finditer(text, start, end))[:_MAX_ANSWER_TOKENS]
    if is_block and len(tokens) > 1 and tokens[-1][0] in ".:":
        tokens.pop()
    return start, tokens[-1].end()


def _read_records(path: PathLike, fields: tuple[str, ...]) -> Iterator[list[Any]]:
    """Yield the values of `fields` in each line."""
    with (gzip.open if Path(path).suffix == ".gz" else open)(path, "rb") as file:
        for line_number, line in enumerate(file, 1):
            try:
                record = json.loads(line)
                yield [record[field] for field in fields]
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(
                    f"{path}, line {line_number}: expected a JSON object with {', '.join(fields)}"
                ) from error
