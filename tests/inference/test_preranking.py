from math import log, sqrt

import numpy as np
import pytest

from fastqa_allennlp.inference.preranking import PRERANKING_FEATURES, compute_preranking_features, prerank_windows
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.text.word_embeddings import WordEmbeddings

NO_VECTORS = WordEmbeddings.from_words(["a"], vectors=np.zeros((1, 2), np.float16))
BM25_ONLY = (1.0,) + (0.0,) * (len(PRERANKING_FEATURES) - 1)


def build_window(text, bm25_score=0.0, **fields):
    return Window(0, text, 0, len(text), bm25_score, **fields)


def compute_named_features(question, windows, embeddings=NO_VECTORS):
    return dict(zip(PRERANKING_FEATURES, compute_preranking_features(question, windows, embeddings).T, strict=True))


def test_features_of_equal_words():
    windows = [
        build_window("To renameColumn, run it.", 8.0, context="Guide\nColumns of tables"),
        build_window("Rename " + "x " * 14 + "column", 6.0),
        build_window("…"),
    ]
    expected = {
        "bm25_gap": [0, -2, -8],
        "relative_bm25_gap": [0, -0.25, -1],
        "log_length": [log(24 / 500), log(41 / 500), log(1 / 500)],
        "window_coverage": [1, 1, 0],
        "local_coverage": [1, 0.5, 0],
        "bigram_coverage": [0.5, 0, 0],
        "topic_similarity": [0, 0, 0],
        "heading_precision": [1 / 3, 0, 0],
    }
    features = compute_named_features("How do I rename a column?", windows)
    assert features == {name: pytest.approx(values) for name, values in expected.items()}


def test_synonym_scores_its_cosine():
    vectors = np.array([[1, 0], [0.6, 0.8], [-1.6, -0.8]], np.float32)  # their mean is 0
    embeddings = WordEmbeddings.from_words(["delete", "remove", "geese"], vectors=vectors)
    features = compute_named_features("delete", [build_window("remove"), build_window("geese")], embeddings)
    weight = 2 / 1002
    assert features["window_coverage"] == pytest.approx([0.6, 0], abs=1e-5)
    assert features["local_coverage"] == pytest.approx([0.36, 0], abs=1e-5)
    assert features["topic_similarity"][0] == pytest.approx(0.6 * weight / sqrt(1 + weight**2), rel=1e-4)


@pytest.mark.parametrize("question", ["What is it?", "?", "什么"])
def test_question_without_content_words_keeps_the_bm25_order(question):
    windows = [build_window("one", 2.0), build_window("two", 1.0)]
    selected = prerank_windows(question, windows, NO_VECTORS, (1.0,) * len(PRERANKING_FEATURES), 5)
    assert [(window.text, window.preranking_gap) for window in selected] == [("one", 0), ("two", pytest.approx(-1.5))]


@pytest.mark.parametrize(
    ("scores", "min_count", "expected_count"),
    [([20, 2, 1, 0], 0, 3), ([20, 19, 18, 16, 14], 0, 4), ([9] * 8, 0, 5), ([20, 2, 1, 0], 4, 4), ([9] * 8, 7, 7)],
)
def test_windows_far_below_the_best_are_dropped(scores, min_count, expected_count):
    windows = [build_window(f"text {index}", score) for index, score in enumerate(scores)]
    selected = prerank_windows("mill", windows, NO_VECTORS, BM25_ONLY, 5, min_count)
    assert [window.text for window in selected] == [window.text for window in windows[:expected_count]]


def test_repeated_text_is_kept_once_and_pinned_window_always():
    windows = [build_window("same", 9.0), build_window("same", 8.0), build_window("other", 7.0)]
    windows += build_window("same", 1.0, is_pinned=True), build_window("pinned", 0.0, is_pinned=True)
    selected = prerank_windows("mill", windows, NO_VECTORS, BM25_ONLY, 2)
    assert [window.bm25_score for window in selected] == [9, 7, 0]
