"""Decoding scored windows into a result: spans or blocks that do not overlap, with scores that sum to at most 1."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from fastqa_allennlp.inference.blocks import compute_block_scores, iter_blocks
from fastqa_allennlp.inference.calibration import (
    SINGLE_WINDOW,
    PlattScaler,
    ScoreCalibrator,
    compute_window_probabilities,
    logit,
    sigmoid,
)
from fastqa_allennlp.inference.headings import has_only_headings, locate_heading
from fastqa_allennlp.inference.prediction import WindowFeatures, WindowPrediction
from fastqa_allennlp.inference.question_types import TermType
from fastqa_allennlp.inference.ranking import ScoredWindow, rank_answers
from fastqa_allennlp.inference.request import Request
from fastqa_allennlp.inference.reranking import RankedWindow
from fastqa_allennlp.inference.result import Answer, build_answer
from fastqa_allennlp.inference.stages import SpanScores
from fastqa_allennlp.inference.terms import add_definition, find_terms
from fastqa_allennlp.text.identifiers import has_conflicting_identifier

_MISMATCH_PENALTY = 10.0  # on the logit of a window that cannot contain the answer


class DecodedAnswers(NamedTuple):
    answers: list[Answer]  # best first. The last may be below the request's `min_score`.
    no_answer: float
    best_window: WindowPrediction | None
    best_window_probability: float

    @property
    def best_score(self) -> float:
        return self.answers[0].score if self.answers else 0.0


def decode_spans(request: Request, windows: list[ScoredWindow], scaler: PlattScaler) -> DecodedAnswers:
    """Return the best spans of `windows`, whose scores are passed through `scaler`."""
    if not windows:
        return DecodedAnswers([], 1.0, None, 0.0)
    for window in windows:
        window.logit -= _MISMATCH_PENALTY * _is_mismatch(request.question, window.prediction.features)
    probabilities = compute_window_probabilities([window.logit for window in windows])

    def iter_answers() -> Iterator[Answer]:
        for span in rank_answers(windows, probabilities):
            score = span.score if scaler == (1, 0) else scaler(logit(span.score))
            window = span.scored_window.prediction.features.window
            if span.candidate.start >= 0:
                yield build_answer(window, span.candidate.start, span.candidate.end, score)
            elif heading := locate_heading(span.text, window, request.passages):
                yield build_answer(heading, 0, heading.end - heading.start, score)

    best_index = probabilities.index(max(probabilities))
    answers, no_answer = _select_answers(request, iter_answers(), 1 - sum(probabilities))
    return DecodedAnswers(answers, no_answer, windows[best_index].prediction, probabilities[best_index])


def decode_blocks(request: Request, windows: list[RankedWindow], calibrator: ScoreCalibrator) -> DecodedAnswers:
    """Return the best block of each of the ranked `windows`."""
    windows = [window for window in windows if not _is_mismatch(request.question, window.prediction.features)]
    if not (blocks := list(iter_blocks(windows, calibrator))):
        return DecodedAnswers([], 1.0, None, 0.0)
    answers, no_answer = _select_answers(request, blocks, 1 - sum(block.score for block in blocks))
    return DecodedAnswers(answers, no_answer, windows[0].prediction, blocks[0].score)


def decode_terms(
    request: Request, windows: list[RankedWindow], calibrator: ScoreCalibrator, term_type: TermType
) -> DecodedAnswers:
    """Return the terms that the ranked `windows` define, scored as their blocks are, if the first defines one."""
    windows = [window for window in windows if not _is_mismatch(request.question, window.prediction.features)]
    terms = find_terms(request.question, [window.window for window in windows], term_type)
    if not terms or not terms[0]:
        return DecodedAnswers([], 1.0, None, 0.0)
    scores = compute_block_scores(windows, calibrator)

    def iter_answers() -> Iterator[Answer]:
        for index, (window, term) in enumerate(zip(windows, terms, strict=True)):
            if (
                term
                and term not in terms[:index]
                and (heading := locate_heading(term, window.window, request.passages))
            ):
                yield add_definition(build_answer(heading, 0, heading.end - heading.start, scores[index]), window)

    answers, no_answer = _select_answers(request, iter_answers(), 1 - sum(scores))
    return DecodedAnswers(answers, no_answer, windows[0].prediction, scores[0])


def decode_best_span(features: WindowFeatures, scores: SpanScores, calibrator: ScoreCalibrator) -> tuple[str, float]:
    """Return the text and the probability of the best span of one window, from the reader's `scores` alone."""
    window = ScoredWindow.from_prediction(WindowPrediction.from_reader(features, scores), calibrator, SINGLE_WINDOW)
    if window is None:
        return "", 0.0
    span = next(rank_answers([window], [sigmoid(window.logit)]))
    return span.text, span.score


def _select_answers(request: Request, ranked_answers: Iterable[Answer], no_answer: float) -> tuple[list[Answer], float]:
    """Return the first answers that do not overlap, and `no_answer`, clipped so that all sum to at most 1."""
    answers: list[Answer] = []
    remainder = 1.0
    for answer in ranked_answers:
        if answers and any(_is_overlapping(answer, other) for other in answers):
            continue
        if answers and answer.score > (max_score := min(answers[-1].score, remainder)):
            answer = replace(answer, score=max_score)
        answers.append(answer)
        remainder -= answer.score
        if len(answers) == request.top_k or answer.score < request.min_score:
            break
    return answers, max(min(no_answer, remainder), 0.0)


def _is_mismatch(question: str, features: WindowFeatures) -> bool:
    """Return whether the window has only headings that cannot answer, or is about another identifier."""
    if not features.prefix_can_answer and has_only_headings(features.window):
        return True
    return features.is_cleaned and has_conflicting_identifier(question, features.normalized.text)


def _is_overlapping(answer: Answer, other: Answer) -> bool:
    return answer.passage_index == other.passage_index and answer.start < other.end and other.start < answer.end
