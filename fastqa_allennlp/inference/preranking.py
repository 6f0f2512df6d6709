"""Pre-ranking: choosing which of BM25's candidates the networks read, by the similarity of word vectors.

BM25 scores only equal terms, in any order. These features also score synonyms, phrases and headings, at about a tenth
of the reader's cost for a window.
"""

import math
import re
from collections import defaultdict
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from fastqa_allennlp.inference.calibration import RetrievalContext, Vector
from fastqa_allennlp.retrieval.analyzer import STOP_WORDS
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.text.matching import compute_match_keys
from fastqa_allennlp.text.word_embeddings import WordEmbeddings

# Stored by position. A coverage is the weighted mean, over the question's words, of their best similarity in a text.
PRERANKING_FEATURES = (
    "bm25_gap",
    "relative_bm25_gap",
    "log_length",
    "window_coverage",
    "local_coverage",  # of the best two consecutive blocks of `_BLOCK_WORDS` words
    "bigram_coverage",
    "topic_similarity",  # of all the window's words, to the question's mean vector
    "heading_precision",  # the fraction of the nearest heading's words that the question has
)

_MIN_WINDOWS_READ = 3
_MAX_LOGIT_GAP = 5.0  # a window this far below the best seldom wins
_BLOCK_WORDS = 7
_HALF_WEIGHT_RANK = 1_000  # a word's weight is rank / (rank + this), by its rank in frequency (Arora et al. 2017)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")  # also splits camel case


class WindowLimits(NamedTuple):
    candidate_count: int  # retrieved by BM25
    max_read_count: int


DEFAULT_LIMITS, FAST_LIMITS = WindowLimits(40, 10), WindowLimits(20, 5)


class _Similarities(NamedTuple):
    """Of each distinct word. Word 0 is padding, which is similar to nothing."""

    to_question: np.ndarray  # (question, words)
    to_topic: np.ndarray  # (words,)
    weights: np.ndarray  # (words,): 0 for a stop word
    question_weights: np.ndarray  # (question,), summing to 1


def prerank_windows(
    question: str,
    windows: list[Window],
    embeddings: WordEmbeddings,
    weights: Vector,
    max_count: int,
    min_count: int = 0,
) -> list[Window]:
    """Return the best `max_count` of `windows` that are near the best one, in order, with `preranking_gap` set.

    The first `min_count` and those that are pinned are returned too. Only the best copy of a text is: manuals repeat
    sections, and the copies would displace other windows and divide the probability among them.
    """
    logits = (compute_preranking_features(question, windows, embeddings) * weights).sum(axis=1)  # (windows,)
    gaps = (logits - logits.max()).tolist()
    selected, texts = [], set[str]()
    for index in np.argsort(-logits, kind="stable").tolist():
        window, rank = windows[index], len(texts)
        is_competitive = rank < max_count and (rank < _MIN_WINDOWS_READ or gaps[index] > -_MAX_LOGIT_GAP)
        if window.text not in texts and (is_competitive or window.is_pinned or rank < min_count):
            selected.append(window._replace(preranking_gap=gaps[index]))
            texts.add(window.text)
    return selected


def compute_preranking_features(question: str, windows: list[Window], embeddings: WordEmbeddings) -> np.ndarray:
    """Return the `PRERANKING_FEATURES` of `windows`. Shape: (windows, features)."""
    vocabulary: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})

    def encode(text: str) -> list[int]:
        return list(map(vocabulary.__getitem__, _WORD.findall(text)))

    question_ids = encode(question)
    window_ids = [encode(f"{window.context} {window.text}") for window in windows]
    heading_ids = [encode(window.context.rpartition("\n")[2]) for window in windows]
    similarities = _compute_similarities(list(vocabulary), question_ids, embeddings)
    question_weights, best_bm25_score = similarities.question_weights, max(window.bm25_score for window in windows)

    def compute_coverage(scores: np.ndarray, weights: np.ndarray = question_weights) -> np.ndarray:
        return np.einsum("q,q...->...", weights, scores)  # unlike a matrix product, this starts no threads

    tokens = _pad_content_words(window_ids, similarities.weights)  # (windows, tokens)
    headings = _pad_content_words(heading_ids, similarities.weights)  # (windows, heading tokens)
    squared = similarities.to_question**2  # nearer to an exact match
    scores = squared.take(tokens, axis=1)  # (question, windows, tokens)
    blocks = np.maximum.reduce([scores[..., offset::_BLOCK_WORDS] for offset in range(_BLOCK_WORDS)])
    bigrams = (scores[:-1, :, :-1] * scores[1:, :, 1:]).max(axis=2)  # (question - 1, windows)
    token_weights = similarities.weights[tokens]  # (windows, tokens)
    return np.column_stack(
        [
            [RetrievalContext(window.bm25_score, best_bm25_score).get_bm25_gaps() for window in windows],
            [math.log((window.end - window.start) / 500) for window in windows],
            compute_coverage(np.sqrt(blocks.max(axis=2))),
            compute_coverage(np.maximum(blocks[..., :-1], blocks[..., 1:])).max(axis=1),
            compute_coverage(bigrams, np.minimum(question_weights[:-1], question_weights[1:])),
            (token_weights * similarities.to_topic[tokens]).sum(axis=1) / np.sqrt(1 + (token_weights**2).sum(axis=1)),
            squared.max(axis=0, initial=0)[headings].sum(axis=1) / (1 + (headings > 0).sum(axis=1)),
        ]
    )


def _compute_similarities(words: list[str], question_ids: list[int], embeddings: WordEmbeddings) -> _Similarities:
    """Return cosines from 0 to 1, or 1 for equal stems. The vectors are centred, which discounts the shared subject."""
    words = [word.lower() for word in words]
    rows = np.array(embeddings.find_rows(words))  # (words,)
    is_content = np.array([bool(word) and word not in STOP_WORDS for word in words])
    weights = is_content * np.where(rows < 0, 1, (rows + 1) / (rows + 1 + _HALF_WEIGHT_RANK)).astype(np.float32)
    vectors = embeddings.get_vectors(rows.tolist()).astype(np.float32, copy=False)  # (words, width)
    vectors -= vectors.mean(axis=0)
    norms = np.sqrt(np.einsum("wd,wd->w", vectors, vectors))
    scales = (is_content & (rows >= 0)) / np.maximum(norms, 1e-6)  # (words,)
    question_ids = [word_id for word_id in question_ids if is_content[word_id]]
    cosines = np.einsum("qd,wd->qw", vectors[question_ids] * scales[question_ids, None], vectors) * scales
    question_weights = weights[question_ids] / max(weights[question_ids].sum(), 1e-6)
    to_topic = np.einsum("q,qw->w", question_weights, cosines)
    to_topic /= math.sqrt(max((question_weights * to_topic[question_ids]).sum(), 1e-6))  # the mean vector's norm
    stems = compute_match_keys(words)[:, 2]  # (words,)
    to_question = np.maximum(cosines, stems[question_ids, None] == stems)
    return _Similarities(to_question, to_topic, weights, question_weights)


def _pad_content_words(texts: list[list[int]], weights: np.ndarray) -> np.ndarray:
    """Return the ids of `texts` that have a weight, padded with 0 to two or more whole blocks. (texts, tokens)."""
    ids = np.fromiter(chain.from_iterable(texts), np.intp)
    is_content = weights[ids] > 0
    lengths = np.bincount(np.repeat(np.arange(len(texts)), list(map(len, texts)))[is_content], minlength=len(texts))
    padded = np.zeros((len(texts), (lengths.max() // _BLOCK_WORDS + 2) * _BLOCK_WORDS), np.intp)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = ids[is_content]
    return padded
