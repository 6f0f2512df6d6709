"""Decoding ranked windows into excerpts, for `search` and `prune`."""

import math
from typing import NamedTuple

from fastqa_allennlp.inference.calibration import compute_window_probabilities, sigmoid
from fastqa_allennlp.inference.reranking import RankedWindow, Sentence
from fastqa_allennlp.inference.result import Excerpt, build_excerpt

MAX_EXCERPT_CHARACTERS = 1_200

_MAX_HIGHLIGHTS = 2
_HIGHLIGHT_MARGIN = 0.7  # a second sentence is highlighted if its score is this close to the best
_WINDOW_WEIGHT = 2.0
_MAX_SCORE_GAP = 10.0  # a sentence this far below the best is dropped even if the budget allows it


class _ScoredSentence(NamedTuple):
    score: float
    window_index: int
    sentence_index: int


def build_search_results(windows: list[RankedWindow], top_k: int) -> list[Excerpt]:
    """Return the first `top_k` of the ranked `windows` as excerpts, with their key sentences."""
    probabilities = compute_window_probabilities([window.logit for window in windows])
    return [
        _build_excerpt(window, window.sentences, probability)
        for window, probability in zip(windows[:top_k], probabilities, strict=False)
    ]


def prune_windows(windows: list[RankedWindow], max_characters: int) -> list[Excerpt]:
    """Return the best sentences of `windows` in reading order, as excerpts of at most `max_characters` in all."""
    scored = _score_sentences(windows)
    selected: dict[tuple[int, int], float] = {}
    seen, remaining = set(), max_characters
    for score, window_index, sentence_index in scored:
        if score < scored[0].score - _MAX_SCORE_GAP:
            break
        window = windows[window_index]
        sentences, sentence = window.sentences, window.sentences[sentence_index]
        # Adjacent sentences become one excerpt, so the whitespace between them counts.
        start, end = sentence.start, sentence.end
        if (window_index, sentence_index - 1) in selected:
            start = sentences[sentence_index - 1].end
        if (window_index, sentence_index + 1) in selected:
            end = sentences[sentence_index + 1].start
        if end - start <= remaining and not _is_cut(window, sentence, windows):
            key = window.window.passage_index, window.window.start + sentence.start
            if key not in seen:
                seen.add(key)
                selected[window_index, sentence_index] = score
                remaining -= end - start
    runs: list[list[tuple[int, int]]] = []
    for window_index, sentence_index in sorted(selected):
        if (window_index, sentence_index - 1) not in selected:
            runs.append([])
        runs[-1].append((window_index, sentence_index))
    excerpts = [
        _build_excerpt(
            windows[run[0][0]],
            [windows[window_index].sentences[sentence_index] for window_index, sentence_index in run],
            sigmoid(max(map(selected.__getitem__, run))),
        )
        for run in runs
    ]
    return sorted(excerpts, key=lambda excerpt: (excerpt.passage_index, excerpt.start))


def _score_sentences(windows: list[RankedWindow]) -> list[_ScoredSentence]:
    """Return every sentence, best first, by its window's logit and its log-probability within the window."""
    scored = []
    for window_index, window in enumerate(windows):
        log_partition = math.log(sum(math.exp(sentence.score) for sentence in window.sentences))
        for sentence_index, sentence in enumerate(window.sentences):
            score = _WINDOW_WEIGHT * window.logit + sentence.score - log_partition
            scored.append(_ScoredSentence(score, window_index, sentence_index))
    return sorted(scored, key=lambda sentence: -sentence.score)


def _is_cut(window: RankedWindow, sentence: Sentence, windows: list[RankedWindow]) -> bool:
    """Return whether an overlapping window has a longer form of `sentence`."""
    start, end = window.window.start + sentence.start, window.window.start + sentence.end
    for other in windows:
        offset = other.window.start
        if other is not window and other.window.passage_index == window.window.passage_index:
            for first, last in ((offset + row.start, offset + row.end) for row in other.sentences):
                if first < end and start < last and (last - first, first) > (end - start, start):
                    return True
    return False


def _build_excerpt(window: RankedWindow, sentences: list[Sentence], score: float) -> Excerpt:
    best = sorted(sentences, key=lambda sentence: -sentence.score)[:_MAX_HIGHLIGHTS]
    highlights = sorted((row.start, row.end) for row in best if row.score >= best[0].score - _HIGHLIGHT_MARGIN)
    return build_excerpt(window.window, sentences[0].start, sentences[-1].end, score, highlights)
