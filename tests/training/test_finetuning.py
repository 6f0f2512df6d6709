import random
import subprocess
import sys
from dataclasses import replace

import pytest

from fastqa_allennlp import Example, Reader
from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.inference.request import Request
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.training import finetuning
from fastqa_allennlp.training.augmentation.paraphrasing import QuestionParaphraser
from fastqa_allennlp.training.export.bundling import add_checker
from fastqa_allennlp.training.finetuning import Checkpoint, Metrics

QUESTION = "Which code goes on the label?"


def build_ticket(index):
    passage = f"Batch: B{index}7\nShelf: S{index}3\nLabel code: none"
    start = passage.index("Shelf") + 7
    answer = passage[start:].partition("\n")[0]
    return Example(str(index), QUESTION, passage, (answer,), ((start, start + len(answer)),))


@pytest.fixture(scope="module")
def bundle():
    return Bundle.open()


@pytest.fixture
def short_run(monkeypatch):
    monkeypatch.setattr(finetuning, "_GENERAL_QUESTION_COUNT", 5)
    monkeypatch.setattr(finetuning, "_MIN_TRAINING_SAMPLES", 100)


def test_tuning_learns_a_new_convention(short_run, tmp_path):
    examples = [*map(build_ticket, range(20)), Example("", "Why?", "So.", labelled=False)]
    report = finetuning.tune_bundle(examples, tmp_path / "mine")
    unseen = build_ticket(99)
    for fast in False, True:
        assert Reader.load(tmp_path / "mine", fast=fast).answer(QUESTION, unseen.passage)[0].text == unseen.answers[0]
    assert [metrics.exact_match for metrics in report.held_out] == [0, 100]
    assert (report.training_count, report.held_out_count, report.skipped_count) == (16, 4, 1)
    assert report.checkpoint_name != finetuning.STARTING_MODEL and f"Kept {report.checkpoint_name}." in str(report)


def test_starting_model_is_saved_if_no_checkpoint_beats_it(short_run, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(finetuning, "_generate_checkpoints", lambda *_: [("broken", replace(bundle, checker=None))])
    report = finetuning.tune_bundle(list(map(build_ticket, range(20))), tmp_path / "mine")
    saved = Bundle.open(tmp_path / "mine")
    assert (saved.span_graph, saved.checker, saved.calibrator) == (bundle.span_graph, bundle.checker, bundle.calibrator)
    assert "Kept the starting model" in str(report) and report.general[0] == report.general[1]


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (["0011", "1111", "0111"], 1),  # the best, not the last
        (["0011", "1111", "1111"], 1),  # the earlier of a tie
        (["0001", "0111", "1111"], 1),  # the last is ahead by only one standard error
        (["0000", "0001", "1111"], 2),
        (["0011", "0011", "0001"], 0),
        (["0011", "0111"], 0),  # one more correct answer is within the standard error
        (["0001", "1110"], 0),
    ],
)
def test_checkpoint_selection(results, expected):
    checkpoints = [Checkpoint(row, None, [Metrics(100 * int(bit), 100 * int(bit)) for bit in row]) for row in results]
    assert finetuning._select_checkpoint(checkpoints) is checkpoints[expected]


def test_training_window_equals_inference_input(bundle):
    text = "Geese fly south in autumn.\n\n" * 120 + "Fees\nThe deposit is $40."
    document = Document(text, "Tessaly lease.txt", "Lease", [(0, ("Birds",)), (text.index("Fees"), ("Terms", "Fees"))])
    example = Example("", "What is the deposit?", text, ("$40",), ((len(text) - 4, len(text) - 1),), document=document)
    positive, negative = finetuning._build_window_examples(example, bundle.max_window_characters)
    [[prediction, *_]] = Reader.load(fast=True, preload=False).read([Request(example.question, document)])
    assert (
        positive.passage
        == prediction.features.normalized.text
        == "Tessaly lease\nLease\nTerms\nFees\nThe deposit is $40."
    )
    assert positive.passage[slice(*positive.spans[0])] == "$40" and not negative.answers


def test_training_is_deterministic(tiny_transformer, tmp_path, monkeypatch):
    add_checker(tiny_transformer(), tmp_path / "base.fastqa")
    base, examples = Bundle.open(tmp_path / "base.fastqa"), list(map(build_ticket, range(12)))
    runs = []
    monkeypatch.setattr(finetuning, "_MIN_TRAINING_SAMPLES", 0)
    for seed in 1, 2:
        random.seed(seed)
        _, tuned = list(finetuning._generate_checkpoints(base, finetuning._build_training_set(examples, base)))[-1]
        runs.append((tuned.span_graph, tuned.checker.graph))
    assert runs[0] == runs[1] and runs[0][0] != base.span_graph and runs[0][1] != base.checker.graph


@pytest.mark.parametrize("examples", [[], list(map(build_ticket, range(5))), [build_ticket(1)] * 30])
def test_too_few_examples_raise(examples, tmp_path):
    with pytest.raises(InputError, match=r"at least 12 questions .* 4 or more different texts"):
        finetuning.tune_bundle(examples, tmp_path / "mine")


def test_tuning_imports_neither_allennlp_nor_transformers():
    code = "import sys, fastqa_allennlp.training.finetuning; print({'allennlp', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_paraphrase_uses_label_and_no_word_of_another_question(bundle):
    questions = ["Which price was paid?", "What is the cost?"]
    paraphrase, ticket = QuestionParaphraser(bundle.word_embeddings, questions, random.Random(0)), build_ticket(1)
    rows = [paraphrase(replace(ticket, question=questions[0])) for _ in range(200)]
    paraphrases = {row.question for row in rows}
    assert "What is the shelf?" in paraphrases and any("pricing" in question for question in paraphrases)
    assert not any("cost" in question.rstrip("?").split() for question in paraphrases)
    assert {(row.passage, row.spans) for row in rows} == {(ticket.passage, ticket.spans)}
