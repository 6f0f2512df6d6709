"""The networks' output for one window, and the candidate spans that are decoded from it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastqa_allennlp.inference.stages import MatchedPair, SpanScores
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.text.normalized_text import NormalizedText
from fastqa_allennlp.text.span_boundaries import adjust_span_boundaries, balance_tags

_SHORTLIST_SIZE = 16
_NEGLIGIBLE_PROBABILITY = 1e-6
_MIN_RELATIVE_PROBABILITY = 0.01  # of a shortlisted span, as a fraction of the best span's

_Span = tuple[float, int, int, int]  # probability, token count, and start and end in the normalised text


class Candidate(NamedTuple):
    """A span of a window. Its probabilities are conditional on the window containing an answer."""

    start: int  # in the window's original text; negative in the prefix
    end: int
    token_count: int
    probability: float  # of exactly this span
    overlap: float  # its expected F1, by characters
    mass: float  # the probability of all the spans that overlap it and no better candidate


class WindowFeatures(NamedTuple):
    """The networks' input: `prefix_length` characters of file name, title and headings, then the window's text."""

    window: Window
    prefix_length: int
    normalized: NormalizedText
    pair: MatchedPair
    is_cleaned: bool
    prefix: str = ""
    prefix_can_answer: bool = False

    @property
    def text_start(self) -> int:
        """The offset in `normalized` at which the window's own text starts."""
        return self.prefix_length and self.normalized.to_normalized_span(0, self.prefix_length)[1]

    def get_text(self, candidate: Candidate) -> str:
        return (self.prefix if candidate.start < 0 else self.window.text)[candidate.start : candidate.end]


@dataclass(slots=True)
class WindowPrediction:
    features: WindowFeatures
    scores: SpanScores
    probabilities: np.ndarray  # (beam, width), summing to 1: where the answer is, given that there is one
    reader_logit: float  # that there is one
    checker_logit: float | None = None
    agreement: float = 0.0  # the log of the overlap between the two networks' distributions

    @classmethod
    def from_reader(
        cls,
        features: WindowFeatures,
        scores: SpanScores,
        excluded: Sequence[tuple[int, int]] = (),
        mistyped: Sequence[tuple[int, int]] = (),
    ) -> "WindowPrediction":
        """Condition the reader's `scores` on there being an answer.

        No answer starts in the `excluded` ranges of the normalised text, nor in the prefix unless that can answer.
        None starts in the `mistyped` ranges either, but their probability still counts toward there being an answer.
        """
        probabilities = np.maximum(scores.log_probs, -80)  # smaller probabilities are denormal, and slow
        np.exp(probabilities, out=probabilities)
        total = float(np.add.reduce(probabilities, axis=None))
        no_answer = max(1 - total, 1e-6)
        if features.prefix_length and not features.prefix_can_answer:
            excluded = [(0, features.text_start), *excluded]

        def mask_ranges(ranges: Sequence[tuple[int, int]]) -> float:
            firsts, lasts = np.array([features.pair.passage.to_token_span(*bounds) for bounds in ranges]).T  # (ranges,)
            starts = scores.starts[:, None]  # (beam, 1)
            probabilities[((firsts <= starts) & (starts <= lasts)).any(axis=1)] = 0
            return float(probabilities.sum())

        answerable = mask_ranges(excluded) if excluded else total
        probabilities *= 1 / max(mask_ranges(mistyped) if mistyped else answerable, 1e-30)
        return cls(features, scores, probabilities, math.log(max(answerable, 1e-30) / no_answer))

    def get_token_probabilities(self) -> np.ndarray:
        """Return the probability that each token is inside the answer. Shape: (passage,)."""
        start_probabilities, end_probabilities = self.get_start_end_probabilities()
        return (start_probabilities - end_probabilities).cumsum() + end_probabilities

    def get_start_end_probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability that the answer starts at each token, and that it ends there. Each is (passage,)."""
        token_count, flat = len(self.features.pair.passage), self.probabilities.ravel()
        indices = (flat > _NEGLIGIBLE_PROBABILITY).nonzero()[0]  # (spans,)
        rows, columns = np.divmod(indices, self.probabilities.shape[1])
        starts, probabilities = self.scores.starts[rows], flat[indices]
        return (
            np.bincount(starts, probabilities, token_count)[:token_count],
            np.bincount(starts + columns, probabilities, token_count)[:token_count],
        )

    def iter_candidates(self) -> Iterator[Candidate]:
        """Yield spans that do not overlap, in order of decreasing probability."""
        features, flat = self.features, self.probabilities.ravel()
        indices = (flat > _MIN_RELATIVE_PROBABILITY * flat.item(flat.argmax())).nonzero()[0]
        if len(indices) > _SHORTLIST_SIZE:
            indices = indices[np.argpartition(-flat[indices], _SHORTLIST_SIZE)[:_SHORTLIST_SIZE]]
        unclaimed = sorted(self._iter_spans(indices), reverse=True)
        taken: list[tuple[int, int]] = []
        for probability, token_count, start, end in self._iter_all_spans(unclaimed):
            if taken and _overlaps_any(start, end, taken):
                continue
            if features.is_cleaned:
                start, end = adjust_span_boundaries(features.normalized.text, start, end)
            if start >= end or (taken and _overlaps_any(start, end, taken)):
                continue
            first, last = features.normalized.to_original_span(start, end)
            if first >= last:  # an inserted column name
                continue
            if first < features.prefix_length:
                is_in_one_line = last < features.prefix_length and "\n" not in features.prefix[first:last]
                if not (features.prefix_can_answer and is_in_one_line):
                    continue
            taken.append((start, end))
            mass = overlap = 0.0
            disjoint = []
            for span in unclaimed:
                if (intersection := min(end, span[3]) - max(start, span[2])) > 0:
                    mass += span[0]
                    overlap += span[0] * 2 * intersection / (end - start + span[3] - span[2])
                else:
                    disjoint.append(span)
            unclaimed = disjoint
            first, last = first - features.prefix_length, last - features.prefix_length
            if first >= 0 and last - first > end - start:  # Normalisation deleted characters, which may be tags.
                first, last = balance_tags(features.window.text, first, last)
            yield Candidate(first, last, token_count, probability, overlap or probability, mass or probability)

    def _iter_all_spans(self, shortlist: list[_Span]) -> Iterator[_Span]:
        yield from shortlist
        yield from self._iter_spans(np.argsort(-self.probabilities.ravel(), kind="stable"))

    def _iter_spans(self, flat_indices: np.ndarray) -> Iterator[_Span]:
        width, offsets = self.probabilities.shape[1], self.features.pair.passage.offsets
        probabilities = self.probabilities.take(flat_indices).tolist()
        for flat_index, probability in zip(flat_indices.tolist(), probabilities, strict=True):
            row, column = divmod(flat_index, width)
            first = self.scores.starts.item(row)
            if first + column < len(offsets):
                yield probability, 1 + column, offsets.item(first, 0), offsets.item(first + column, 1)


def _overlaps_any(start: int, end: int, spans: list[tuple[int, int]]) -> bool:
    return any(start < other_end and other_start < end for other_start, other_end in spans)
