from dataclasses import replace

import pytest

from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.training.averaging import interpolate_checker, interpolate_reader
from fastqa_allennlp.training.export.checker_graph import build_checker_graph, load_checker_network


def test_interpolation_updates_weights_and_graph():
    start = Bundle.open(with_checker=False)
    name = "answer_layer.length"
    averaged = interpolate_reader(start, replace(start, weights={**start.weights, name: start.weights[name] + 4}), 0.75)
    assert averaged.weights[name] - start.weights[name] == pytest.approx(3, abs=0.02)
    assert averaged.span_graph != start.span_graph


def test_checker_interpolation_updates_its_graph(fixtures):
    start = Bundle.open(fixtures / "saved" / "checked-v2.fastqa")
    network = load_checker_network(start.checker.graph)
    start_bias = network.qa_outputs.bias.tolist()
    network.qa_outputs.bias.data += 4
    tuned = replace(start, checker=replace(start.checker, graph=build_checker_graph(network)))
    averaged = load_checker_network(interpolate_checker(start, tuned, 0.75).checker.graph)
    assert averaged.qa_outputs.bias.tolist() == pytest.approx([bias + 3 for bias in start_bias], abs=1e-4)
