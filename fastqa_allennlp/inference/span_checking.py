"""Span checking: a transformer rescores the spans of the few sentences that the reader finds most probable."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastqa_allennlp.inference.prediction import WindowFeatures, WindowPrediction
from fastqa_allennlp.inference.stages import TokenLogits
from fastqa_allennlp.text.normalized_text import NormalizedText
from fastqa_allennlp.text.sentences import Range, split_sentences

EXCERPT_CHARACTERS = 260

_BUDGET_TOLERANCE = 1.2  # a text within this multiple of the budget is not cut
_MASK_VALUE = np.float32(-1e4)
_MIN_OVER_BUDGET_PROBABILITY = 0.08  # a sentence at least this probable may exceed the budget
# A sentence adds these fractions of its score to its neighbours. The previous one often holds a heading or a name.
_PREVIOUS_WEIGHT, _NEXT_WEIGHT = 0.03, 0.01


class CheckerSettings(NamedTuple):
    """When the checker runs, and the weight of its output. Bundles read these fields by position."""

    uses_layout_tokens: bool = True  # whether it was trained on normalised text and questions
    excerpt_characters: int = EXCERPT_CHARACTERS
    skip_threshold: float = 0.7  # see `should_check_single_window`
    max_checked_windows: int = 3  # windows for each request
    reader_weight: float = 0.5  # of each network's span log-probabilities in their sum
    checker_weight: float = 0.6


def build_excerpt(prediction: WindowPrediction, budget: int) -> NormalizedText:
    """Return the window's prefix and about `budget` characters of its most probable sentences."""
    text, offsets = prediction.features.normalized.text, prediction.features.pair.passage.offsets
    if len(text) <= _BUDGET_TOLERANCE * budget:
        return NormalizedText.from_string(text)
    ranges = select_excerpt_ranges(text, offsets, prediction.get_token_probabilities(), budget)
    return slice_with_prefix(prediction.features, ranges)


def slice_with_prefix(features: WindowFeatures, ranges: list[Range]) -> NormalizedText:
    """Return the window's whole prefix, followed by the sorted `ranges` of its normalised text."""
    if text_start := features.text_start:
        ranges = [(0, text_start), *((max(start, text_start), end) for start, end in ranges if end > text_start)]
    return slice_text(features.normalized.text, ranges)


def rescore_spans(
    prediction: WindowPrediction, excerpt: NormalizedText, checker_logits: TokenLogits, settings: CheckerSettings
) -> WindowPrediction:
    """Combine both networks within `excerpt`: p(span) is proportional to p_reader(span)^a * p_checker(span)^b."""
    if not len(checker_logits.offsets):
        return prediction
    word_offsets, starts = prediction.features.pair.passage.offsets, prediction.scores.starts
    # A word starts at the first subword that overlaps it, and ends at the last.
    offsets = checker_logits.offsets.tolist()
    subword_starts = np.array([excerpt.starts[min(start, end - 1)] for start, end in offsets])
    subword_ends = np.array([excerpt.ends[end - 1] for _, end in offsets])
    firsts = subword_ends.searchsorted(word_offsets[:, 0], "right")  # (passage,)
    lasts = subword_starts.searchsorted(word_offsets[:, 1]) - 1  # (passage,)
    in_excerpt = firsts <= lasts
    word_count, width = len(word_offsets), prediction.probabilities.shape[1]
    start_logits, end_logits = np.full((2, max(word_count, len(starts)) + width), _MASK_VALUE)  # a batch pads `starts`
    start_logits[:word_count] = np.where(in_excerpt, checker_logits.start.take(firsts, mode="clip"), _MASK_VALUE)
    end_logits[:word_count] = np.where(in_excerpt, checker_logits.end.take(lasts, mode="clip"), _MASK_VALUE)
    logits = start_logits[starts, None] + end_logits[starts[:, None] + np.arange(width)]  # (beam, width)
    logits += _MASK_VALUE * (prediction.probabilities == 0)  # the prefix
    max_logit = float(logits.max())
    if max_logit < _MASK_VALUE / 2:
        return prediction
    logits -= max_logit
    log_partition = math.log(_exp(logits).sum())
    joint = settings.reader_weight * prediction.scores.log_probs + settings.checker_weight * (logits - log_partition)
    max_joint = float(joint.max())
    probabilities = _exp(joint - max_joint)
    total = float(probabilities.sum())
    log_answerable = -math.log1p(math.exp(-prediction.reader_logit))
    return WindowPrediction(
        prediction.features,
        prediction.scores,
        probabilities / total,
        prediction.reader_logit,
        checker_logit=max_logit + log_partition - checker_logits.no_answer,
        agreement=max_joint + math.log(total) - settings.reader_weight * log_answerable,
    )


def select_excerpt_ranges(text: str, offsets: np.ndarray, probabilities: np.ndarray, budget: int) -> list[Range]:
    """Return sorted ranges of `text`, of about `budget` characters in all and at most twice that.

    `offsets` (tokens, 2) locates the tokens, and `probabilities` (tokens,) says which are in the answer.
    """
    if len(text) <= _BUDGET_TOLERANCE * budget:
        return [(0, len(text))]
    segments = split_segments(text, offsets[int(probabilities.argmax()), 0], 2 * budget)
    own_scores = pool_segment_probabilities(segments, offsets, probabilities)
    scores = list(own_scores)
    for index in range(len(segments) - 1, 0, -1):
        scores[index - 1] += _PREVIOUS_WEIGHT * scores[index]
    for index in range(1, len(segments)):
        scores[index] += _NEXT_WEIGHT * scores[index - 1]
    ranges: list[Range] = []
    length = 0
    for index in sorted(range(len(segments)), key=lambda index: -scores[index]):
        start, end = segments[index]
        may_exceed_budget = not ranges or own_scores[index] >= _MIN_OVER_BUDGET_PROBABILITY
        if length + end - start <= (2 * budget if may_exceed_budget else budget):
            ranges.append((start, end))
            length += end - start
    return sorted(ranges)


def pool_segment_probabilities(
    segments: Sequence[Range], offsets: np.ndarray, probabilities: np.ndarray
) -> list[float]:
    """Return the maximum of the token `probabilities` in each of the consecutive `segments`."""
    first_tokens = offsets[:, 0].searchsorted([start for start, _ in segments]).clip(max=len(probabilities) - 1)
    return np.maximum.reduceat(probabilities, first_tokens).tolist()


def slice_text(text: str, ranges: list[Range]) -> NormalizedText:
    """Return the concatenation of the sorted `ranges` of `text`, aligned to `text`."""
    edges = [0, *(edge for bounds in ranges for edge in bounds), len(text)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return NormalizedText.from_string(text).apply_edits((start, end, "") for start, end in gaps if start < end)


def split_segments(text: str, focus_offset: int, max_length: int) -> list[Range]:
    """Return the sentences of `text`. One over `max_length` is split at spaces, away from `focus_offset`."""
    segments = []
    for start, end in split_sentences(text):
        while end - start > max_length:
            limit = start + max_length * 3 // 4
            if abs(limit - focus_offset) < max_length // 4:
                limit = focus_offset - max_length // 4
            split_offset = text.rfind(" ", start, limit) + 1 or limit
            segments.append((start, split_offset))
            start = split_offset
        segments.append((start, end))
    return segments


def _exp(logits: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logits, -80))
