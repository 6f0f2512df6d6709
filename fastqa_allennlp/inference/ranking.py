"""Ranking the candidate spans of all windows, with scores that sum to at most 1."""

from collections.abc import Iterator
from heapq import merge
from itertools import chain
from typing import NamedTuple

from fastqa_allennlp.inference.calibration import RetrievalContext, ScoreCalibrator, compute_features, sigmoid
from fastqa_allennlp.inference.prediction import Candidate, WindowPrediction

# A window's top candidates are merged with equal answers elsewhere. They end at this count or probability mass.
_MAX_TOP_CANDIDATES, _TOP_CANDIDATE_MASS = 3, 0.85
_MIN_WINDOW_PROBABILITY = 0.01  # a window below this has no top candidates


class ScoredWindow:
    """A window with its best candidate, and the logit that it contains the answer."""

    __slots__ = ("_calibrator", "_other_candidates", "best", "best_span_probability", "context", "logit", "prediction")

    def __init__(
        self,
        prediction: WindowPrediction,
        best: Candidate,
        other_candidates: Iterator[Candidate],
        calibrator: ScoreCalibrator,
        context: RetrievalContext,
    ) -> None:
        self.prediction, self.best, self.context = prediction, best, context
        self._other_candidates, self._calibrator = other_candidates, calibrator
        features = compute_features(prediction, best)
        self.logit = calibrator.compute_window_logit(features, context)
        self.best_span_probability = calibrator.compute_span_probability(features, best)

    @classmethod
    def from_prediction(
        cls, prediction: WindowPrediction, calibrator: ScoreCalibrator, context: RetrievalContext
    ) -> "ScoredWindow | None":
        """Return None if the window has no candidate, as when it is only punctuation."""
        candidates = prediction.iter_candidates()
        best = next(candidates, None)
        return cls(prediction, best, candidates, calibrator, context) if best else None

    def iter_scored_spans(self, window_probability: float) -> Iterator["ScoredSpan"]:
        """Yield the candidates with non-increasing scores that sum to at most `window_probability`."""
        probability, remainder = self.best_span_probability, 1 - self.best_span_probability
        yield ScoredSpan(window_probability * probability, self, self.best)
        for candidate in self._other_candidates:
            features = compute_features(self.prediction, candidate)
            calibrated = self._calibrator.compute_span_probability(features, candidate)
            probability = min(calibrated, probability, remainder, candidate.mass)
            remainder -= probability
            yield ScoredSpan(window_probability * probability, self, candidate)


class ScoredSpan(NamedTuple):
    score: float
    scored_window: ScoredWindow
    candidate: Candidate

    @property
    def text(self) -> str:
        return self.scored_window.prediction.features.get_text(self.candidate)


def rank_answers(windows: list[ScoredWindow], window_probabilities: list[float]) -> Iterator[ScoredSpan]:
    """Yield the spans of all `windows`, best first. Order and scores do not depend on how many are consumed."""
    top_spans: list[ScoredSpan] = []
    remaining_spans = []
    for window, window_probability in zip(windows, window_probabilities, strict=True):
        spans, mass = window.iter_scored_spans(window_probability), 0.0
        remaining_spans.append(spans)
        if window_probability >= _MIN_WINDOW_PROBABILITY:
            for count, span in enumerate(spans, start=1):
                top_spans.append(span)
                mass += span.candidate.mass
                if mass >= _TOP_CANDIDATE_MASS or count == _MAX_TOP_CANDIDATES:
                    break
    if len(top_spans) > 1:
        top_spans = _merge_duplicate_answers(top_spans)
    return chain(top_spans, merge(*remaining_spans, key=_get_negative_score))


def _merge_duplicate_answers(spans: list[ScoredSpan]) -> list[ScoredSpan]:
    """Sum the scores of spans with the same words, at the best one's location.

    Repeating a weak answer is no evidence for it, so the sum is capped as if its best window had no competitor.
    """
    merged: dict[str, ScoredSpan] = {}
    for span in sorted(spans, key=_get_negative_score):
        words = " ".join(span.text.lower().split()).removeprefix("the ")
        if best := merged.get(words):
            merged[words] = best._replace(score=min(best.score + span.score, sigmoid(best.scored_window.logit)))
        else:
            merged[words] = span
    return sorted(merged.values(), key=_get_negative_score)


def _get_negative_score(span: ScoredSpan) -> float:
    return -span.score
