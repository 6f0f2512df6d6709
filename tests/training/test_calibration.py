from dataclasses import replace
from math import log

import numpy as np
import pytest

from fastqa_allennlp import Example
from fastqa_allennlp.inference.calibration import PlattScaler, logit
from fastqa_allennlp.inference.pipeline import InferencePipeline
from fastqa_allennlp.inference.reranking import RELEVANCE_FEATURES
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.runtime.reader import build_checker_stage, build_reader_stage
from fastqa_allennlp.training.calibration import calibrate_bundle, fit_platt
from fastqa_allennlp.training.collection_calibration import (
    CollectionQuestion,
    calibrate_for_collections,
    fit_relevance_weights,
    shift_collection_scores,
)
from fastqa_allennlp.training.regression import Choice, fit_softmax


def iter_pipelines(bundle):
    reader_stage = build_reader_stage(bundle, preload=False)
    return (InferencePipeline(reader_stage, stage) for stage in (None, build_checker_stage(bundle.checker)))


def test_platt_fit_recovers_a_known_miscalibration():
    rng, expected = np.random.default_rng(0), PlattScaler(0.6, 0.8)
    scores = rng.uniform(0.01, 0.99, 20_000).tolist()
    correct = [rng.uniform() < expected(logit(score)) for score in scores]
    assert fit_platt(scores, correct) == pytest.approx(expected, abs=0.05)


def test_platt_fit_without_data_is_the_identity():
    assert fit_platt([], []) == (1, 0)


def test_softmax_fit_matches_observed_frequencies():
    outcomes = [[True, False]] * 6 + [[False, True]] * 3 + [[False, False]]
    choices = [Choice([(1.0, 0.0), (0.0, 1.0)], [0.0, 1.0], is_correct) for is_correct in outcomes]
    assert fit_softmax(choices, (0.0,), l2_strength=1e-6) == pytest.approx((log(6), log(3) - 1), abs=1e-3)


def test_relevance_fit_takes_the_order_from_questions_with_evidence():
    def build_features(**values):
        return tuple(({"bias": 1.0} | values).get(name, 0.0) for name in RELEVANCE_FEATURES)

    windows = [build_features(reranker_logit=1.0), build_features()]
    outcomes = [[True, False]] * 300 + [[False, True]] * 100 + [[False, False]] * 200
    fitted = fit_relevance_weights([Choice(windows, [0.0, 0.0], is_correct) for is_correct in outcomes], (0.0,))
    assert fitted == pytest.approx(build_features(bias=log(1 / 2), reranker_logit=log(3)), abs=0.03)


def test_scores_of_both_modes_match_the_accuracy():
    def build_example(year):
        gold = str(year) if year % 4 == 0 else "never"
        return Example("", "When did the mill open?", f"The mill opened in {year}.", (gold,))

    bundle = calibrate_bundle(Bundle.open(), list(map(build_example, range(1900, 1960))), l2_strength=0.1)
    for pipeline in iter_pipelines(bundle):
        [answer] = pipeline.answer("When did the mill open?", "The mill opened in 1955.")
        assert answer.score == pytest.approx(0.25, abs=0.12)


@pytest.mark.parametrize("with_reranker", [True, False])
def test_collection_scores_fall_where_the_top_window_is_usually_wrong(with_reranker):
    bundle = Bundle.open()
    bundle = bundle if with_reranker else replace(bundle, checker=replace(bundle.checker, reranker=None))
    passages, question = ["The mill opened in 1902.", "Geese fly south."], "When did the mill open?"
    questions = [CollectionQuestion(question, passages, ("never",), ("never",))] * 20
    before, after = (
        [pipeline.answer(question, passages)[0].score for pipeline in iter_pipelines(model)]
        for model in (bundle, calibrate_for_collections(bundle, questions))
    )
    assert min(before) > 0.5 and max(after) < 0.25


def test_shift_lowers_scores_only_where_windows_compete():
    bundle, passage = Bundle.open(), "The mill opened in 1902."
    requests = [("When did the mill open?", passage)]
    requests += [(question, [passage, "Geese fly."]) for question in ("When did the mill open?", "Is the mill open?")]
    for pipelines in zip(iter_pipelines(bundle), iter_pipelines(shift_collection_scores(bundle, -1.0)), strict=True):
        before, after = ([pipeline.answer(*request)[0].score for request in requests] for pipeline in pipelines)
        assert after[0] == before[0] and after[1] < before[1]
        assert logit(after[2]) == pytest.approx(logit(before[2]) - 1)
