"""Fitting the weights that rank competing windows and score blocks, on questions asked of whole collections."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from fastqa_allennlp.inference.blocks import compute_block_features, select_block
from fastqa_allennlp.inference.calibration import (
    FEATURES,
    ScoreCalibrator,
    Vector,
    compute_features,
    compute_ranking_features,
    dot,
)
from fastqa_allennlp.inference.pipeline import InferencePipeline
from fastqa_allennlp.inference.prediction import WindowPrediction
from fastqa_allennlp.inference.preranking import DEFAULT_LIMITS, compute_preranking_features
from fastqa_allennlp.inference.question_types import QuestionType, classify_question
from fastqa_allennlp.inference.request import Request
from fastqa_allennlp.inference.reranking import (
    MAX_RERANKED_WINDOWS,
    RELEVANCE_FEATURES,
    RankedWindow,
    rank_windows,
    rerank_windows,
)
from fastqa_allennlp.retrieval.passages import Passages, validate_passages
from fastqa_allennlp.retrieval.retriever import retrieve_windows
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.runtime.reader import build_checker_stage, build_reader_stage
from fastqa_allennlp.scoring.squad import compute_f1
from fastqa_allennlp.training.regression import Choice, fit_logistic, fit_softmax

_MAX_QUESTIONS = 1_000
_CERTAIN_LOGIT = 20.0  # added to every option of a `Choice`, it rules out "none"
# These features are equal in all of a question's windows.
_QUESTION_FEATURE_INDICES = list(map(RELEVANCE_FEATURES.index, ("bias", "log_window_count", "expects_block")))
_RANKING_BIAS_INDEX = 2 + len(FEATURES) + RELEVANCE_FEATURES.index("bias")  # see `compute_ranking_features`
_BLOCK_PRIOR = (0.0, 1.0, 0.0, 0.0)


class CollectionQuestion(NamedTuple):
    question: str
    source: Passages
    answers: tuple[str, ...]  # empty if it is unanswerable
    evidence: tuple[str, ...]  # phrases, any of which marks a text that answers it

    def has_evidence(self, text: str) -> bool:
        """Return whether `text` contains one of the phrases, ignoring case, whitespace and punctuation."""
        letters = _keep_alphanumeric(text)
        return any(_keep_alphanumeric(phrase) in letters for phrase in self.evidence)


_Row = tuple[CollectionQuestion, list[RankedWindow]]


def calibrate_for_collections(bundle: Bundle, questions: Sequence[CollectionQuestion]) -> Bundle:
    """Return `bundle` with its weights for competing windows and for blocks fitted to `questions`, in both modes."""
    questions = random.Random(0).sample(questions, min(len(questions), _MAX_QUESTIONS))
    bundle = replace(bundle, calibrator=_fit_preranking(bundle, questions))
    pipeline = InferencePipeline(build_reader_stage(bundle), build_checker_stage(bundle.checker))
    rows = []
    for row in questions:
        [predictions] = pipeline.read([Request(row.question, row.source)])
        rows.append((row, rank_windows(row.question, predictions, bundle.calibrator.relevance_weights)))
    calibrator = _fit_relevance(rows, bundle.calibrator)
    bundle = replace(bundle, calibrator=_fit_ranking(rows, calibrator, lambda _, prediction: prediction))
    if (checker := bundle.checker) is None:
        return bundle
    check_count = checker.settings.max_checked_windows
    if checker.reranker is None or (stage := pipeline.reranker_stage) is None:
        calibrator = _fit_ranking(rows, checker.calibrator, pipeline.check, check_count)
        return replace(bundle, checker=replace(checker, calibrator=calibrator))
    rows = [(row, rerank_windows(row.question, windows, stage, MAX_RERANKED_WINDOWS)) for row, windows in rows]
    rows = [(row, [window for window in windows if window.is_reranked]) for row, windows in rows]
    calibrator = _fit_ranking(rows, _fit_relevance(rows, checker.reranker.calibrator), pipeline.check, check_count)
    return replace(bundle, checker=replace(checker, reranker=replace(checker.reranker, calibrator=calibrator)))


def shift_collection_scores(bundle: Bundle, logit_shift: float) -> Bundle:
    """Return `bundle` with `logit_shift` added to the logits of blocks, and of spans where windows compete.

    A negative shift corrects a calibration on questions that are easier than those of its users.
    """

    def shift(calibrator: ScoreCalibrator) -> ScoreCalibrator:
        ranking = np.zeros(max(len(calibrator.ranking_weights), _RANKING_BIAS_INDEX + 1))
        ranking[: len(calibrator.ranking_weights)] = calibrator.ranking_weights
        ranking[_RANKING_BIAS_INDEX] += logit_shift
        block_weights = (calibrator.block_weights[0] + logit_shift, *calibrator.block_weights[1:])
        return calibrator._replace(ranking_weights=tuple(ranking.tolist()), block_weights=block_weights)

    if checker := bundle.checker:
        reranker = checker.reranker and replace(checker.reranker, calibrator=shift(checker.reranker.calibrator))
        checker = replace(checker, calibrator=shift(checker.calibrator), reranker=reranker)
    return replace(bundle, calibrator=shift(bundle.calibrator), checker=checker)


def fit_relevance_weights(choices: Sequence[Choice], prior: Vector) -> Vector:
    """Fit the order of windows on the `choices` that have evidence, and then the odds of "none" on all of them.

    The level of a reranker's logits varies with the question. One joint fit would lower its weight to predict "none",
    and so rank worse.
    """
    with_evidence = [_exclude_none(choice) for choice in choices if any(choice.is_correct)]
    weights = np.zeros(len(RELEVANCE_FEATURES))
    fitted = fit_softmax(with_evidence, prior)
    weights[: len(fitted)] = fitted
    level_choices = [
        Choice(
            [tuple(features[index] for index in _QUESTION_FEATURE_INDICES) for features in choice.features],
            [dot(fitted, features) for features in choice.features],
            choice.is_correct,
        )
        for choice in choices
    ]
    weights[_QUESTION_FEATURE_INDICES] += fit_softmax(level_choices, [0.0] * len(_QUESTION_FEATURE_INDICES))
    return tuple(weights.tolist())


def _exclude_none(choice: Choice) -> Choice:
    return choice._replace(offsets=[_CERTAIN_LOGIT] * len(choice.features))


def _fit_preranking(bundle: Bundle, questions: Sequence[CollectionQuestion]) -> ScoreCalibrator:
    """Fit the pre-ranking weights on the questions whose evidence is among BM25's candidates."""
    choices = []
    for row in questions:
        passages = validate_passages(row.source)
        windows = retrieve_windows(row.question, passages, DEFAULT_LIMITS.candidate_count, bundle.max_window_characters)
        if any(is_correct := [row.has_evidence(window.text) for window in windows]):
            features = compute_preranking_features(row.question, windows, bundle.word_embeddings).tolist()
            choices.append(_exclude_none(Choice(list(map(tuple, features)), [], is_correct)))
    return bundle.calibrator._replace(preranking_weights=fit_softmax(choices, bundle.calibrator.preranking_weights))


def _fit_relevance(rows: list[_Row], prior: ScoreCalibrator) -> ScoreCalibrator:
    """Fit the relevance weights, reorder each row's windows by them, and then fit the block weights."""
    relevance_weights = fit_relevance_weights(
        [
            Choice(
                [window.context.relevance_features for window in windows],
                [0.0] * len(windows),
                [row.has_evidence(window.window.text) for window in windows],
            )
            for row, windows in rows
        ],
        prior.relevance_weights,
    )
    block_features, is_correct = [], []
    for row, windows in rows:
        for window in windows:
            window.logit = dot(relevance_weights, window.context.relevance_features)
        windows.sort(key=lambda window: -window.logit)
        if windows and classify_question(row.question) is not QuestionType.FACTOID:
            block_features.append(compute_block_features(windows)[0])
            is_correct.append(row.has_evidence(windows[0].window.text[slice(*select_block(windows[0]))]))
    block_weights = fit_logistic(block_features, is_correct, _BLOCK_PRIOR)
    return prior._replace(relevance_weights=relevance_weights, block_weights=block_weights)


def _fit_ranking(
    rows: list[_Row],
    calibrator: ScoreCalibrator,
    check: Callable[[str, WindowPrediction], WindowPrediction],
    max_windows: int | None = None,
) -> ScoreCalibrator:
    """Fit the ranking weights on the first `max_windows` windows of each question that can get a span."""
    choices = []
    for row, windows in rows:
        if len(windows) > 1 and classify_question(row.question) is not QuestionType.BLOCK:
            choices.append(choice := Choice([], [], []))
            for window in windows[:max_windows]:
                prediction = check(row.question, window.prediction)
                for best in islice(prediction.iter_candidates(), 1):
                    features = compute_features(prediction, best)
                    choice.features.append(compute_ranking_features(features, window.context))
                    choice.offsets.append(calibrator.compute_answerability_logit(features))
                    is_match = compute_f1(prediction.features.get_text(best), row.answers) >= 0.5
                    choice.is_correct.append(is_match or row.has_evidence(window.window.text))
    return calibrator._replace(ranking_weights=fit_softmax(choices, ScoreCalibrator().ranking_weights))


def _keep_alphanumeric(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
