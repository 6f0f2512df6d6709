"""Block answers: the sentences, steps or code that answer a how-to question, a yes-or-no question or keywords."""

import math
from collections.abc import Iterator

from fastqa_allennlp.inference.calibration import (
    MAX_LOGIT,
    ScoreCalibrator,
    Vector,
    compute_window_probabilities,
    dot,
    logit,
    sigmoid,
)
from fastqa_allennlp.inference.reranking import RankedWindow
from fastqa_allennlp.inference.result import Answer, build_answer

MAX_BLOCK_CHARACTERS = 600


def iter_blocks(windows: list[RankedWindow], calibrator: ScoreCalibrator) -> Iterator[Answer]:
    """Yield one block for each of the ranked `windows`, with its calibrated score. A repeated text is yielded once."""
    seen = set()
    for window, score in zip(windows, compute_block_scores(windows, calibrator), strict=True):
        answer = build_answer(window.window, *select_block(window), score, "block")
        if answer.text not in seen:
            seen.add(answer.text)
            yield answer


def compute_block_scores(windows: list[RankedWindow], calibrator: ScoreCalibrator) -> list[float]:
    return [sigmoid(dot(calibrator.block_weights, features)) for features in compute_block_features(windows)]


def compute_block_features(windows: list[RankedWindow]) -> list[Vector]:
    """Return for each window: a bias, the logit of its softmax probability, its own logit, and log10(window count)."""
    probabilities = compute_window_probabilities([window.logit for window in windows])
    return [
        (1.0, logit(probability), min(window.logit, MAX_LOGIT), math.log10(window.context.window_count))
        for window, probability in zip(windows, probabilities, strict=True)
    ]


def select_block(window: RankedWindow) -> tuple[int, int]:
    """Return the range of consecutive sentences, within `MAX_BLOCK_CHARACTERS`, with the most probability mass."""
    sentences = window.sentences
    weights = [math.exp(sentence.score) for sentence in sentences]
    ranges = []
    for first in range(len(sentences)):
        last = first
        while last + 1 < len(sentences) and sentences[last + 1].end - sentences[first].start <= MAX_BLOCK_CHARACTERS:
            last += 1
        while first < last < len(sentences) - 1 and sentences[last].text.rstrip().endswith(":"):
            last -= 1  # A line that introduces a list or code is useless without it.
        ranges.append((sum(weights[first : last + 1]), -first, last))
    _, negative_first, last = max(ranges)
    start = sentences[-negative_first].start
    return start, min(sentences[last].end, start + MAX_BLOCK_CHARACTERS)
