"""Logistic models that turn the networks' outputs into calibrated probabilities."""

import math
from operator import mul
from typing import Any, NamedTuple

from fastqa_allennlp.inference.prediction import Candidate, WindowPrediction

MAX_LOGIT = 7.0

Vector = tuple[float, ...]

# Weights are stored by position, so features are only appended. A feature without a stored weight has weight 0.
FEATURES = (
    "bias",
    "reader_logit",
    "checker_logit",
    "agreement",
    "span_logit",
    "overlap_logit",
    "log_span_length",
    "matched_fraction",
    "log_window_length",
)


def build_weights(**weights: float) -> Vector:
    """Return a vector in the order of `FEATURES`, with 0 for each feature that is not named."""
    return tuple(weights.get(name, 0.0) for name in FEATURES)


def compute_features(prediction: WindowPrediction, candidate: Candidate) -> Vector:
    """Return the `FEATURES` of a candidate. `matched_fraction` is the fraction of question words in the window."""
    pair = prediction.features.pair
    is_matched = pair.question_matches[:, min(2, pair.question_matches.shape[1] - 1)].tolist()
    return (
        1.0,
        max(min(prediction.reader_logit, MAX_LOGIT), -3 * MAX_LOGIT),
        max(min(prediction.checker_logit or 0.0, 2 * MAX_LOGIT), -2 * MAX_LOGIT),
        max(prediction.agreement, -MAX_LOGIT),
        logit(candidate.probability),
        logit(candidate.overlap),
        math.log(candidate.token_count),
        sum(is_matched) / len(is_matched),
        math.log(min(len(pair.passage), 200)),
    )


class RetrievalContext(NamedTuple):
    """How one window compares with the others that were retrieved for a question."""

    bm25_score: float = 0.0
    best_bm25_score: float = 0.0
    window_count: int = 1
    relevance_features: Vector = ()

    def get_bm25_gaps(self) -> tuple[float, float]:
        """Return the BM25 gap to the top window: absolute and relative."""
        gap = self.bm25_score - self.best_bm25_score
        return gap, gap / max(self.best_bm25_score, 1.0)


SINGLE_WINDOW = RetrievalContext()


def compute_ranking_features(features: Vector, context: RetrievalContext) -> Vector:
    """Return the BM25 gaps, then `features` scaled by log10(`window_count`), then the relevance features."""
    log_window_count = math.log10(context.window_count)
    scaled = (log_window_count * feature for feature in features)
    return *context.get_bm25_gaps(), *scaled, *context.relevance_features


class ScoreCalibrator(NamedTuple):
    """The weights of six logistic models. The first three default to the network's own probabilities."""

    answerability_weights: Vector = build_weights(reader_logit=1.0)
    """Over the `FEATURES` of a window's best candidate: the window contains the answer."""
    span_weights: Vector | None = None
    """Over a candidate's `FEATURES`: it is that answer."""
    ranking_weights: Vector = (0.7, 0.0, *build_weights())
    """Over `compute_ranking_features`: added to the answerability logit where windows compete."""
    relevance_weights: Vector = (-1.0, 0.1, 3.0, -1.5, 0.6, 0.8, -0.3, 0.7, 1.5, 1.4, 0.5, 0.0)
    """Over `RELEVANCE_FEATURES`: the window contains the evidence, in any form."""
    block_weights: Vector = (0.0, 1.0)
    """Over `compute_block_features`: the block answers the question."""
    preranking_weights: Vector = (0.14, 3.2, 0.2, 4.5, 3.1, 3.3, 0.8, 1.8)
    """Over `PRERANKING_FEATURES`: the window contains the evidence, given that some candidate does."""
    abstention_penalty: float = 0.0
    """Subtracted from an answerability logit of 0.5 or less, and phased out between 0.5 and 1.

    A wrong answer to an unanswerable question costs more than a missed one, so uncertain scores are conservative.
    """

    def compute_answerability_logit(self, features: Vector) -> float:
        value = dot(self.answerability_weights, features)
        return value - self.abstention_penalty * min(max(2 * (1 - value), 0.0), 1.0)

    def compute_window_logit(self, features: Vector, context: RetrievalContext) -> float:
        """Return the logit that a window contains the answer, from the `features` of its best candidate."""
        window_logit = self.compute_answerability_logit(features)
        if context.window_count > 1:
            window_logit += dot(self.ranking_weights, compute_ranking_features(features, context))
        return window_logit

    def compute_span_probability(self, features: Vector, candidate: Candidate) -> float:
        """Return the probability that `candidate` is the answer, given that its window contains one."""
        return candidate.probability if self.span_weights is None else sigmoid(dot(self.span_weights, features))

    @classmethod
    def from_json(cls, stored: list[Any]) -> "ScoreCalibrator":
        return cls(*(tuple(map(float, value)) if isinstance(value, list) else value for value in stored))  # type: ignore[arg-type]


class PlattScaler(NamedTuple):
    """score = sigmoid(slope * logit(p) + intercept), for a model without a fitted `ScoreCalibrator`."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, raw_logit: float) -> float:
        return sigmoid(self.slope * raw_logit + self.intercept)


def dot(weights: Vector, features: Vector) -> float:
    return sum(map(mul, weights, features))


def sigmoid(value: float) -> float:
    return math.exp(min(value, 0)) / (1 + math.exp(-abs(value)))


def logit(probability: float) -> float:
    """Return log(p / (1 - p)), clipped above at `MAX_LOGIT`."""
    return min(math.log(max(probability, 1e-30) / max(1 - probability, 1e-30)), MAX_LOGIT)


def compute_window_probabilities(logits: list[float]) -> list[float]:
    """Return a softmax over the windows' `logits` and a logit of 0 for "no answer", which is left out."""
    max_logit = max([0.0, *logits])
    weights = [math.exp(value - max_logit) for value in logits]
    total = math.exp(-max_logit) + sum(weights)
    return [weight / total for weight in weights]
