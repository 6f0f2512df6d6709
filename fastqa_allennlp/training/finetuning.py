"""`fastqa tune`: fine-tuning both networks of a bundle on a user's questions, without AllenNLP."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from statistics import fmean, stdev
from typing import Any, NamedTuple

import torch

from fastqa_allennlp.data_formats import Example
from fastqa_allennlp.errors import BundleError, InputError
from fastqa_allennlp.inference.pipeline import InferencePipeline
from fastqa_allennlp.inference.preranking import DEFAULT_LIMITS
from fastqa_allennlp.inference.result import NO_ANSWER_THRESHOLD
from fastqa_allennlp.limits import MAX_QUESTION_CHARACTERS
from fastqa_allennlp.nn.attentive import AttentiveNetwork
from fastqa_allennlp.nn.checker import CheckerNetwork
from fastqa_allennlp.retrieval.chunking import split_into_windows
from fastqa_allennlp.retrieval.retriever import retrieve_windows
from fastqa_allennlp.runtime.bundle import Bundle, CheckerModelData, PathLike
from fastqa_allennlp.runtime.reader import build_checker_stage, build_reader_stage
from fastqa_allennlp.scoring.squad import compute_squad2_scores
from fastqa_allennlp.text.batching import batch_words, pad
from fastqa_allennlp.text.pair_tokenizer import PairTokenizer
from fastqa_allennlp.training.augmentation.paraphrasing import QuestionParaphraser
from fastqa_allennlp.training.augmentation.perturbation import replace_passage
from fastqa_allennlp.training.averaging import interpolate_network, interpolate_reader
from fastqa_allennlp.training.batching import NO_ANSWER, bucket_by_length, compute_reader_loss, to_token_spans
from fastqa_allennlp.training.calibration import calibrate_bundle
from fastqa_allennlp.training.checker_data import CheckerFeaturizer, compute_checker_loss
from fastqa_allennlp.training.context import prepend_context
from fastqa_allennlp.training.cpu import CpuRuntimeSettings
from fastqa_allennlp.training.export.bundling import export_reader, load_weights
from fastqa_allennlp.training.export.checker_graph import build_checker_graph, load_checker_network
from fastqa_allennlp.training.loop import run_training_steps
from fastqa_allennlp.training.mix import load_written_examples, sample_synthetic_examples
from fastqa_allennlp.training.reader_data import ReaderExample, build_reader_example

MIN_ANSWERS, MIN_PASSAGES = 12, 4
STARTING_MODEL = "the starting model"

_HELD_OUT_FRACTION, _MAX_HELD_OUT_QUESTIONS = 0.2, 500
_MIN_TRAINING_SAMPLES, _MIN_EPOCHS, _MAX_EPOCHS = 600, 2, 12
_GENERAL_QUESTION_COUNT = 200
_BATCH_SIZE, _MAX_PASSAGE_TOKENS = 16, 600
_READER_LEARNING_RATE, _CHECKER_LEARNING_RATE = 3e-4, 4e-5
_TUNED_FRACTION = 0.6  # of the averaged checkpoint
_L2_STRENGTH = 100.0  # keeps a calibration on a few questions near the one that was fitted on thousands


class Metrics(NamedTuple):
    """Scores from 0 to 100. An answer below `NO_ANSWER_THRESHOLD` counts as no answer."""

    exact_match: float
    f1: float


class Checkpoint(NamedTuple):
    name: str
    bundle: Bundle
    scores: list[Metrics]  # of each held-out question


@dataclass(frozen=True)
class Report:
    """The result of `tune_bundle`. Each pair of metrics is for the starting model and the saved one."""

    output: str
    checkpoint_name: str
    training_count: int
    skipped_count: int
    held_out_count: int
    held_out: tuple[Metrics, Metrics]
    held_out_fast: tuple[Metrics, Metrics]
    general: tuple[Metrics, Metrics]

    def __str__(self) -> str:
        rows = {
            f"Your {self.held_out_count} held-out questions": self.held_out,
            "The same, with --fast": self.held_out_fast,
            "Questions on other kinds of text": self.general,
        }
        lines = [f"{'Before -> after':<36}{'Exact match':>12}{'F1':>14}"]
        for name, metrics in rows.items():
            cells = (f"{before:.0f} -> {after:.0f}" for before, after in zip(*metrics, strict=True))
            lines.append(f"{name:<34}" + "".join(f"{cell:>14}" for cell in cells))
        lines.append(f"\nTrained on {self.training_count:,} questions.")
        if self.skipped_count:
            lines[-1] += f" Skipped {self.skipped_count:,} that have no label, or an answer that is not in their text."
        if self.checkpoint_name != STARTING_MODEL:
            lines.append(f"Kept {self.checkpoint_name}. Use it with: --model {self.output}")
        else:
            is_perfect = self.held_out[0].exact_match == 100
            advice = "It already answers all of them correctly." if is_perfect else "Check the labels, or add more."
            lines.append(
                f"Kept {STARTING_MODEL} as {self.output}: no checkpoint clearly beat it on your held-out "
                f"questions. {advice}"
            )
        return "\n".join(lines)


def tune_bundle(examples: Sequence[Example], output: PathLike, base: PathLike | None = None) -> Report:
    """Fine-tune a bundle and save the best checkpoint on held-out questions, which may be the starting model.

    Args:
        examples: The labelled questions. The same examples give the same result.
        output: The path of the bundle to write.
        base: The bundle to start from. The default is the shipped model.
    """
    usable = [example for example in examples if _is_usable(example)]
    training, held_out = _split_examples(usable, len(examples))
    bundle = Bundle.open(base)
    if (model_type := bundle.model_config.get("type")) != "fastqa_reader":
        raise BundleError(f"{base} has model type {model_type!r}, not 'fastqa_reader': use fine_tune.jsonnet instead")
    start = Checkpoint(STARTING_MODEL, bundle, _score_examples(bundle, held_out))
    checkpoints = [start]
    cpu_settings = CpuRuntimeSettings()
    try:
        for name, tuned in _generate_checkpoints(bundle, _build_training_set(training, bundle)):
            checkpoints.append(Checkpoint(name, tuned, _score_examples(tuned, held_out)))
    finally:
        cpu_settings.restore_denormals()
    best = _select_checkpoint(checkpoints)
    if best is not start:
        calibrated = calibrate_bundle(best.bundle, held_out, _L2_STRENGTH, False)
        scores = _score_examples(calibrated, held_out)
        if sum(_average_metrics(scores)) >= sum(_average_metrics(best.scores)):
            best = Checkpoint(best.name, calibrated, scores)
    best.bundle.save(output)

    general = random.Random(0).sample(load_written_examples(held_out=True), _GENERAL_QUESTION_COUNT)

    def evaluate(checkpoint: Checkpoint) -> list[Metrics]:
        fast_scores = _score_examples(replace(checkpoint.bundle, checker=None), held_out)
        return list(
            map(_average_metrics, (checkpoint.scores, fast_scores, _score_examples(checkpoint.bundle, general)))
        )

    before = evaluate(start)
    metrics = zip(before, before if best is start else evaluate(best), strict=True)
    return Report(str(output), best.name, len(training), len(examples) - len(usable), len(held_out), *metrics)


def _select_checkpoint(checkpoints: list[Checkpoint]) -> Checkpoint:
    """Return the first checkpoint whose exact match plus F1 is within one standard error of the best.

    `checkpoints` are in order of distance from the starting model, so this one forgets the least. The error is that of
    the paired differences: on a few questions, the best of several checkpoints is often ahead by chance.
    """
    best = max(checkpoints, key=lambda checkpoint: sum(_average_metrics(checkpoint.scores)))

    def is_near_best(checkpoint: Checkpoint) -> bool:
        gaps = [sum(high) - sum(low) for low, high in zip(checkpoint.scores, best.scores, strict=True)]
        return fmean(gaps) <= (stdev(gaps) / math.sqrt(len(gaps)) if len(gaps) > 1 else 0.0) + 1e-6

    return next(filter(is_near_best, checkpoints))


def _is_usable(example: Example) -> bool:
    is_valid_request = example.passage.strip() and len(example.question) <= MAX_QUESTION_CHARACTERS
    return bool(is_valid_request and example.labelled and (example.spans or not example.answers))


def _split_examples(usable: list[Example], total_count: int) -> tuple[list[Example], list[Example]]:
    """Split into training and held-out examples by passage."""
    passages = list(dict.fromkeys(example.passage for example in usable))
    answer_count = sum(bool(example.spans) for example in usable)
    if answer_count < MIN_ANSWERS or len(passages) < MIN_PASSAGES:
        raise InputError(
            f"tuning needs at least {MIN_ANSWERS} questions whose answers occur verbatim in their texts, "
            f"about {MIN_PASSAGES} or more different texts; 80 is a good number. Of these {total_count:,} questions, "
            f"{answer_count:,} have such an answer, and the usable ones are about {len(passages):,} texts"
        )
    fraction = min(_HELD_OUT_FRACTION, _MAX_HELD_OUT_QUESTIONS / len(usable))
    held_out = set(random.Random(0).sample(passages, max(1, round(fraction * len(passages)))))
    return [row for row in usable if row.passage not in held_out], [row for row in usable if row.passage in held_out]


def _build_training_set(training: list[Example], bundle: Bundle) -> list[Example]:
    """Return the user's examples in several paraphrases, and as many replayed examples to limit forgetting."""
    windows = [
        window for example in training for window in _build_window_examples(example, bundle.max_window_characters)
    ]
    epoch_count = min(max(_MIN_TRAINING_SAMPLES // len(windows), _MIN_EPOCHS), _MAX_EPOCHS)
    rng = random.Random(0)
    paraphrase = QuestionParaphraser(bundle.word_embeddings, [example.question for example in windows], rng)
    samples = [*windows, *map(paraphrase, islice(cycle(windows), (epoch_count - 1) * len(windows)))]
    written = load_written_examples(held_out=False)
    replayed = [prepend_context(row, "") for row in rng.sample(written, min(len(written), len(samples) * 3 // 4))]
    return [*samples, *replayed, *sample_synthetic_examples(len(samples) - len(replayed), rng)]


def _build_window_examples(example: Example, max_window_characters: int) -> list[Example]:
    """Return the best window with the answer and the best without it, each after its context lines."""
    source = example.document or example.passage
    windows = retrieve_windows(example.question, [source], DEFAULT_LIMITS.max_read_count, max_window_characters)
    for start, end in example.spans[:1]:  # in case retrieval misses the answer, or a window boundary splits it
        overlapping = (window for window in split_into_windows(source) if start < window.end)
        windows += (window._replace(end=max(window.end, end)) for window in islice(overlapping, 1))
    examples: dict[bool, Example] = {}
    for window in windows:
        start, end = window.start, window.end
        spans = [(first - start, last - start) for first, last in example.spans if start <= first and last <= end]
        if spans or not any(answer in window.text for answer in example.answers):
            examples.setdefault(
                bool(spans), prepend_context(replace_passage(example, window.text, spans), window.context)
            )
    return list(examples.values())


def _generate_checkpoints(bundle: Bundle, examples: list[Example]) -> Iterator[tuple[str, Bundle]]:
    """Tune the reader and then the checker. Yield their interpolation with `bundle`, and then the tuned model."""
    random.seed(0)
    torch.manual_seed(0)
    tuned = _tune_reader(bundle, examples)
    averaged = interpolate_reader(bundle, tuned, _TUNED_FRACTION)
    if checker := bundle.checker:
        # Interpolated in float32: most updates are smaller than one step of int8.
        network = _tune_checker(checker, tuned, examples)
        tuned = replace(tuned, checker=replace(checker, graph=build_checker_graph(network, dither=True)))
        interpolate_network(load_checker_network(checker.graph), network, _TUNED_FRACTION)
        averaged = replace(averaged, checker=replace(checker, graph=build_checker_graph(network, dither=True)))
    yield "the average of the tuned and starting models", averaged
    yield "the fully tuned model", tuned


def _tune_reader(bundle: Bundle, examples: list[Example]) -> Bundle:
    word_dim, tokeniser = bundle.model_config["word_dim"], bundle.tokeniser
    network = AttentiveNetwork(word_dim, **bundle.model_config["network"])
    load_weights(network, bundle)
    rows = []
    for example, question in zip(
        examples, tokeniser.tokenize_questions([row.question for row in examples]), strict=True
    ):
        passage = tokeniser.tokenize_passage(example.passage)
        spans = to_token_spans(passage, example.spans) or [NO_ANSWER]
        if question and passage:
            rows.append(
                build_reader_example(tokeniser, question, passage, spans, [1.0] * len(spans), _MAX_PASSAGE_TOKENS)
            )

    def compute_loss(batch: list[ReaderExample]) -> torch.Tensor:
        words = batch_words([(row.pair.question, row.pair.passage) for row in batch])
        arrays = ((row.pair.passage_matches, row.pair.question_matches, row.spans, row.span_weights) for row in batch)
        wiq, question_matches, spans, weights = map(pad, zip(*arrays, strict=True))
        return compute_reader_loss(network, bundle.word_embeddings, words, wiq, question_matches, spans, weights)[0]

    lengths = [len(row.pair.passage) for row in rows]
    _train_network("Tuning the reader", network, rows, lengths, compute_loss, _READER_LEARNING_RATE)
    word_graph, span_graph, weights = export_reader(network.eval(), word_dim)
    return replace(bundle, word_graph=word_graph, span_graph=span_graph, weights=weights)


def _tune_checker(checker: CheckerModelData, bundle: Bundle, examples: list[Example]) -> CheckerNetwork:
    network = load_checker_network(checker.graph)
    featurizer = CheckerFeaturizer(bundle, PairTokenizer(checker.tokenizer, checker.settings.uses_layout_tokens))
    rows = [row for row in map(featurizer, examples) if row]

    def compute_loss(batch: list[Any]) -> torch.Tensor:
        return compute_checker_loss(network, *map(pad, zip(*batch, strict=True)))

    lengths = [len(row.ids) for row in rows]
    _train_network("Tuning the checker", network, rows, lengths, compute_loss, _CHECKER_LEARNING_RATE)
    return network


def _train_network(
    description: str,
    network: torch.nn.Module,
    rows: list[Any],
    lengths: list[int],
    compute_loss: Callable[[list[Any]], torch.Tensor],
    learning_rate: float,
) -> None:
    """Train for one pass over `rows`.

    Each step accumulates two batches, because the user's texts and the replayed ones tend to differ in length.
    """
    buckets = bucket_by_length([(length, 0) for length in lengths], _BATCH_SIZE // 2, shuffle=True)
    batches = [[rows[index] for index in indices] for indices in buckets]
    steps = [batches[start : start + 2] for start in range(0, len(batches), 2)]
    run_training_steps(description, network, steps, compute_loss, learning_rate)


def _score_examples(bundle: Bundle, examples: list[Example]) -> list[Metrics]:
    pipeline = InferencePipeline(build_reader_stage(bundle, preload=False), build_checker_stage(bundle.checker))
    scores = []
    for example in examples:
        source = example.document or example.passage
        answers = pipeline.answer(example.question, source, min_score=NO_ANSWER_THRESHOLD, spans_only=True)
        exact_match, f1 = compute_squad2_scores(answers[0].text if answers else "", example.answers)
        scores.append(Metrics(100 * exact_match, 100 * f1))
    return scores


def _average_metrics(scores: list[Metrics]) -> Metrics:
    return Metrics(*map(fmean, zip(*scores, strict=True)))
