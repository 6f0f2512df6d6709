"""Ranking windows and their sentences by relevance: by cheap features first, and then with a cross-encoder."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from fastqa_allennlp.inference.calibration import FEATURES, MAX_LOGIT, RetrievalContext, ScoreCalibrator, Vector, dot
from fastqa_allennlp.inference.prediction import WindowPrediction
from fastqa_allennlp.inference.question_types import QuestionType, classify_question
from fastqa_allennlp.inference.span_checking import pool_segment_probabilities, split_segments
from fastqa_allennlp.inference.stages import Reranker
from fastqa_allennlp.retrieval.analyzer import analyze_query, analyze_text
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.text.sentences import strip_range

MAX_RERANKED_WINDOWS = 8
MAX_SENTENCE_CHARACTERS = 520
# Stored by position. A coverage is the weighted fraction of the question's terms that a text contains.
RELEVANCE_FEATURES = (
    "bias",
    "bm25_gap",
    "relative_bm25_gap",
    "log_window_count",
    "reader_logit",
    "expects_block",
    "expects_block_reader_logit",
    "window_coverage",
    "sentence_coverage",
    "heading_coverage",
    "log_length",
    "reranker_logit",
    "preranking_gap",
)
_RERANKER_INDEX = RELEVANCE_FEATURES.index("reranker_logit")

_EXCERPT_CHARACTERS = 300
_MAX_PREFIX_CHARACTERS = 160
_MIN_RERANKER_LOGIT, _HIGH_RERANKER_LOGIT = -11.0, 6.0
_MIN_LOGIT_GAIN = -1.0  # a window is reranked if a high reranker logit would bring it this close to the best
# A sentence's score is linear in its coverage, the reader's log-probability, its log length and being a heading.
_COVERAGE_WEIGHT, _LOG_PROBABILITY_WEIGHT, _LOG_LENGTH_WEIGHT, _HEADING_WEIGHT = 2.0, 1.2, 0.25, -1.0
_PROBABILITY_FLOOR = 0.05


class RerankerStage(NamedTuple):
    reranker: Reranker
    calibrator: ScoreCalibrator  # for windows that were reranked, and checked if a span is expected


class Sentence(NamedTuple):
    start: int  # in the window's original text, without surrounding whitespace
    end: int
    text: str  # normalised
    coverage: float
    score: float  # comparable within one window


@dataclass(slots=True)
class RankedWindow:
    prediction: WindowPrediction
    sentences: list[Sentence]
    context: RetrievalContext
    logit: float  # that it contains the evidence
    is_reranked: bool = False

    @property
    def window(self) -> Window:
        return self.prediction.features.window

    def get_prefix(self) -> str:
        """Return the normalised file name, title and headings, cut from the left to a bounded length."""
        features = self.prediction.features
        return features.normalized.text[: features.text_start][-_MAX_PREFIX_CHARACTERS:]

    def set_reranker_logit(self, reranker_logit: float, weights: Vector) -> None:
        features = self.context.relevance_features
        features = (*features[:_RERANKER_INDEX], reranker_logit, *features[_RERANKER_INDEX + 1 :])
        self.context, self.logit = self.context._replace(relevance_features=features), dot(weights, features)


def add_reranker_prior(calibrator: ScoreCalibrator) -> ScoreCalibrator:
    """Return `calibrator` with a moderate weight on the reranker's logit, for use until it is fitted."""
    relevance = dict(zip(RELEVANCE_FEATURES, calibrator.relevance_weights, strict=False))
    relevance |= {"bias": relevance["bias"] - 1, "reranker_logit": 0.4}
    ranking = calibrator.ranking_weights[: 2 + len(FEATURES)] + (0.0,) * _RERANKER_INDEX + (0.2,)
    return calibrator._replace(relevance_weights=tuple(relevance.values()), ranking_weights=ranking)


def rank_windows(question: str, predictions: list[WindowPrediction], weights: Vector) -> list[RankedWindow]:
    """Return the windows in order of the dot product of `weights` with their `RELEVANCE_FEATURES`."""
    expects_block = classify_question(question) is QuestionType.BLOCK
    question_terms = analyze_query(question)
    segments = [_split_window(prediction) for prediction in predictions]
    segment_terms = [[question_terms.intersection(analyze_text(text)) for _, _, text, _ in row] for row in segments]
    # A term that many sentences contain does little to tell them apart.
    counts = Counter(term for row in segment_terms for terms in row for term in terms)
    segment_count = sum(map(len, segments))
    term_weights = {term: math.log(2 + segment_count / (1 + counts[term])) for term in question_terms}
    total_weight = math.fsum(term_weights.values()) or 1.0

    def compute_coverage(terms: set[str]) -> float:
        return math.fsum(map(term_weights.__getitem__, terms)) / total_weight

    best_bm25_score = max((prediction.features.window.bm25_score for prediction in predictions), default=0.0)
    windows = []
    for prediction, window_segments, window_terms in zip(predictions, segments, segment_terms, strict=True):
        if not window_segments:
            continue
        window = prediction.features.window
        heading_terms = question_terms.intersection(analyze_text(window.context))
        headings = () if prediction.features.prefix_can_answer else window.context.split("\n")
        sentences = []
        for (start, end, text, probability), terms in zip(window_segments, window_terms, strict=True):
            score = (
                _COVERAGE_WEIGHT * compute_coverage(terms)
                + _LOG_PROBABILITY_WEIGHT * math.log(_PROBABILITY_FLOOR + probability)
                + _LOG_LENGTH_WEIGHT * math.log(len(text))
                + _HEADING_WEIGHT * (text.strip() in headings)
            )
            sentences.append(Sentence(start, end, text, compute_coverage(terms | heading_terms), score))
        context = RetrievalContext(window.bm25_score, best_bm25_score, len(predictions))
        reader_logit = max(min(prediction.reader_logit, MAX_LOGIT), -MAX_LOGIT)
        features = (
            1.0,
            *context.get_bm25_gaps(),
            math.log10(len(predictions)),
            reader_logit,
            float(expects_block),
            expects_block * reader_logit,
            compute_coverage(heading_terms.union(*window_terms)),
            max(sentence.coverage for sentence in sentences),
            compute_coverage(heading_terms),
            math.log((window.end - window.start) / 500),
            0.0,
            window.preranking_gap,
        )
        context = context._replace(relevance_features=features)
        windows.append(RankedWindow(prediction, sentences, context, dot(weights, features)))
    return sorted(windows, key=lambda window: -window.logit)


def rerank_windows(
    question: str, windows: list[RankedWindow], stage: RerankerStage, min_count: int = 1
) -> list[RankedWindow]:
    """Rescore the first `min_count` of `windows`, and those of the next few that could become the best."""
    weights, best_logit = stage.calibrator.relevance_weights, -math.inf
    for rank, window in enumerate(windows):
        window.set_reranker_logit(_HIGH_RERANKER_LOGIT, weights)
        is_eligible = rank < MAX_RERANKED_WINDOWS or window.window.is_pinned
        window.is_reranked = rank < min_count or (is_eligible and window.logit > best_logit + _MIN_LOGIT_GAIN)
        if window.is_reranked:
            window.set_reranker_logit(stage.reranker.score(question, build_reranker_input(window)), weights)
            best_logit = max(best_logit, window.logit)
        else:
            window.set_reranker_logit(_MIN_RERANKER_LOGIT, weights)
            window.logit = min(window.logit, best_logit + _MIN_LOGIT_GAIN)
    return sorted(windows, key=lambda window: -window.logit)


def build_reranker_input(window: RankedWindow) -> str:
    """Return the prefix and the best sentences, in reading order."""
    selected: list[Sentence] = []
    length = 0
    for sentence in sorted(window.sentences, key=lambda sentence: -sentence.score):
        if not selected or length + len(sentence.text) <= _EXCERPT_CHARACTERS:
            selected.append(sentence)
            length += len(sentence.text)
    return window.get_prefix() + "".join(sentence.text for sentence in sorted(selected))


def _split_window(prediction: WindowPrediction) -> list[tuple[int, int, str, float]]:
    """Return each sentence's range in the window, its normalised text, and the probability that it has the answer."""
    features = prediction.features
    normalized, text_start, window_text = features.normalized, features.text_start, features.window.text
    segments = split_segments(normalized.text[text_start:], -MAX_SENTENCE_CHARACTERS, MAX_SENTENCE_CHARACTERS)
    segments = [(text_start + start, text_start + end) for start, end in segments]
    if not segments:
        return []
    offsets = features.pair.passage.offsets
    probabilities = pool_segment_probabilities(segments, offsets, prediction.get_token_probabilities())
    sentences: list[tuple[int, int, str, float]] = []
    for (start, end), probability in zip(segments, probabilities, strict=True):
        first, last = (max(edge - features.prefix_length, 0) for edge in normalized.to_original_span(start, end))
        first, last = strip_range(window_text, first, last)
        if any(map(str.isalnum, window_text[first:last])) or (first < last and sentences):
            sentences.append((first, last, normalized.text[start:end], max(probability, 0.0)))
    return sentences
