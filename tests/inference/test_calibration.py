from math import log

import pytest

from fastqa_allennlp.inference.calibration import (
    PlattScaler,
    RetrievalContext,
    ScoreCalibrator,
    build_weights,
    compute_window_probabilities,
    logit,
)


def test_platt_scaling():
    assert PlattScaler()(logit(0.3)) == pytest.approx(0.3)
    assert PlattScaler(2, log(3))(logit(0.25)) == pytest.approx(0.25)  # odds of 3 * (1/3)^2
    assert (PlattScaler()(-1e9), PlattScaler()(logit(1))) == pytest.approx((0, 0.999), abs=1e-4)


def test_ranking_weights_apply_only_where_windows_compete():
    calibrator = ScoreCalibrator(ranking_weights=(0.5, 2, *build_weights(bias=-1, reader_logit=-0.25), 3))
    features = build_weights(bias=1, reader_logit=4)
    context = RetrievalContext(6, 8, window_count=10, relevance_features=(2.0, 9.0))
    assert calibrator.compute_window_logit(features, context) == pytest.approx(4 - 1 - 0.5 - 1 - 1 + 6)
    assert calibrator.compute_window_logit(features, RetrievalContext(8, 8, window_count=1)) == 4


@pytest.mark.parametrize(("reader_logit", "expected"), [(3, 3), (1, 1), (0.75, 0.15), (0.5, -0.7), (-2, -3.2)])
def test_abstention_penalty_lowers_only_uncertain_logits(reader_logit, expected):
    calibrator = ScoreCalibrator(abstention_penalty=1.2)
    assert calibrator.compute_answerability_logit(build_weights(reader_logit=reader_logit)) == pytest.approx(expected)


def test_window_softmax_includes_no_answer():
    assert compute_window_probabilities([log(2), log(5)]) == pytest.approx([2 / 8, 5 / 8])
    assert compute_window_probabilities([]) == []
