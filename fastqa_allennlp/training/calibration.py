"""Fitting a model's score calibrators to questions that it was not trained on.

A span's score is the probability of an exact match with one of several reference answers. A training file gives only
one, so the target that approximates it is F1 squared.
"""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from fastqa_allennlp.data_formats import Example
from fastqa_allennlp.inference.calibration import (
    FEATURES,
    PlattScaler,
    ScoreCalibrator,
    Vector,
    build_weights,
    compute_features,
    logit,
)
from fastqa_allennlp.inference.pipeline import InferencePipeline
from fastqa_allennlp.inference.prediction import WindowPrediction
from fastqa_allennlp.inference.request import Request
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.runtime.reader import build_checker_stage, build_reader_stage
from fastqa_allennlp.scoring.squad import compute_f1
from fastqa_allennlp.training.collection_calibration import CollectionQuestion, calibrate_for_collections
from fastqa_allennlp.training.regression import fit_logistic

_CANDIDATE_COUNT = 3
_MAX_EXAMPLES = 4_000  # ample for 18 weights
_IDENTITY_SPAN_WEIGHTS = build_weights(span_logit=1.0)
_SINGLE_WINDOW_FIELDS = ("answerability_weights", "span_weights", "abstention_penalty")
_MIN_PARAGRAPH_CHARACTERS = 300
_MIN_PARAGRAPH_COUNT, _MAX_COLLECTION_QUESTIONS = 100, 300
_MISSING_PARAGRAPH_RATE = 0.2
UNANSWERABLE = 0.2  # the fraction of questions that the fit assumes to be unanswerable
_ABSTENTION_PENALTY = 1.2


def calibrate_bundle(
    bundle: Bundle,
    examples: Sequence[Example],
    l2_strength: float = 1.0,
    fit_ranking: bool = True,
    collection_questions: Sequence[CollectionQuestion] = (),
) -> Bundle:
    """Return `bundle` with the calibrators of both modes refitted.

    Args:
        bundle: The model.
        examples: Labelled questions, each on its own passage.
        l2_strength: The precision of a Gaussian prior around the present weights.
        fit_ranking: Also fit the weights for competing windows, on a collection of the examples' paragraphs.
        collection_questions: Further questions for those weights, each on a whole collection.
    """
    pipeline = InferencePipeline(build_reader_stage(bundle), build_checker_stage(bundle.checker))
    sample = random.Random(0).sample(examples, _MAX_EXAMPLES) if len(examples) > _MAX_EXAMPLES else examples
    rows = [(example, prediction) for example in sample if (prediction := _read_gold_window(pipeline, example))]
    bundle = replace(
        bundle, calibrator=fit_calibrator(rows, bundle.calibrator, l2_strength), platt_scaler=PlattScaler()
    )
    if checker := bundle.checker:
        checked_rows = ((example, pipeline.check(example.question, prediction)) for example, prediction in rows)
        calibrator = fit_calibrator(checked_rows, checker.calibrator, l2_strength)
        if reranker := checker.reranker:
            shared = {name: getattr(calibrator, name) for name in _SINGLE_WINDOW_FIELDS}
            reranker = replace(reranker, calibrator=reranker.calibrator._replace(**shared))
        bundle = replace(bundle, checker=replace(checker, calibrator=calibrator, reranker=reranker))
    questions = [*collection_questions, *(_build_collection_questions(pipeline, examples) if fit_ranking else ())]
    return calibrate_for_collections(bundle, questions) if questions else bundle


def fit_calibrator(
    rows: Iterable[tuple[Example, WindowPrediction]],
    prior: ScoreCalibrator,
    l2_strength: float = 1.0,
    unanswerable: float = UNANSWERABLE,
) -> ScoreCalibrator:
    """Fit the answerability and span weights, with `rows` reweighted to a fraction `unanswerable` of negatives."""
    window_features, is_answerable, span_features, span_targets = [], [], [], []
    for example, prediction in rows:
        for rank, candidate in enumerate(islice(prediction.iter_candidates(), _CANDIDATE_COUNT)):
            features = compute_features(prediction, candidate)
            if rank == 0:
                window_features.append(_omit_length(features))
                is_answerable.append(bool(example.answers))
            if example.answers and (rank == 0 or candidate.mass > 0.02):
                span_features.append(features)
                span_targets.append(compute_f1(prediction.features.get_text(candidate), example.answers) ** 2)
    answerability_weights = prior.answerability_weights
    if 0 < (fraction := np.mean(is_answerable or [False])) < 1:  # one class alone gives nothing to fit
        row_weights = np.where(is_answerable, (1 - unanswerable) / fraction, unanswerable / (1 - fraction))
        answerability_weights = fit_logistic(
            window_features, is_answerable, _omit_length(answerability_weights), l2_strength, row_weights
        )
    span_weights = fit_logistic(span_features, span_targets, prior.span_weights or _IDENTITY_SPAN_WEIGHTS, l2_strength)
    return prior._replace(
        answerability_weights=answerability_weights, span_weights=span_weights, abstention_penalty=_ABSTENTION_PENALTY
    )


def fit_platt(scores: Sequence[float], overlaps: Sequence[float]) -> PlattScaler:
    """Fit Platt scaling to uncalibrated `scores`, given each answer's F1 in `overlaps`."""
    inputs = [(logit(score), 1.0) for score in scores]
    slope, intercept = fit_logistic(inputs, [overlap**2 for overlap in overlaps], PlattScaler())
    return PlattScaler(max(slope, 0.1), intercept)  # a slope that is not positive would reverse the ranking


def _omit_length(vector: Vector) -> Vector:
    """Zero the window's length, which says only which data set a question came from, not whether it is answerable."""
    return tuple(0.0 if name == "log_window_length" else value for name, value in zip(FEATURES, vector, strict=True))


def _read_gold_window(pipeline: InferencePipeline, example: Example) -> WindowPrediction | None:
    """Return the prediction for the window that contains the answer, or for the best if there is no answer."""
    [predictions] = pipeline.read([Request(example.question, example.passage)])
    for prediction in predictions:
        window = prediction.features.window
        if not example.spans or any(window.start <= start and end <= window.end for start, end in example.spans):
            return prediction
    return None


def _build_collection_questions(pipeline: InferencePipeline, examples: Sequence[Example]) -> list[CollectionQuestion]:
    """Ask a sample of `examples` of all their paragraphs at once, with some missing. Empty if there are too few."""
    rng = random.Random(0)
    paragraphs = {
        _get_fingerprint(row.passage): row.passage for row in examples if len(row.passage) > _MIN_PARAGRAPH_CHARACTERS
    }
    if len(paragraphs) < _MIN_PARAGRAPH_COUNT:
        return []
    rows = [row for row in examples if row.spans and _get_fingerprint(row.passage) in paragraphs]
    collection = pipeline.prepare(
        "\n\n".join(text for text in paragraphs.values() if rng.random() > _MISSING_PARAGRAPH_RATE)
    )
    return [
        CollectionQuestion(row.question, collection, row.answers, (row.passage[max(start - 25, 0) : end + 25],))
        for row in rng.sample(rows, min(len(rows), _MAX_COLLECTION_QUESTIONS))
        for start, end in row.spans[:1]
    ]


def _get_fingerprint(passage: str) -> str:
    """Return a key that is the same for a passage with any case, wrapping or heading."""
    return "".join(filter(str.isalnum, passage[-120:].lower()))[-40:]
