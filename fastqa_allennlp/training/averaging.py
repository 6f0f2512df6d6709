"""Weight interpolation between a fine-tuned network and its starting point (WiSE-FT, Wortsman et al. 2022)."""

from dataclasses import replace

import numpy as np
import torch

from fastqa_allennlp.errors import BundleError
from fastqa_allennlp.nn.attentive import AttentiveNetwork
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.training.export.bundling import export_reader, load_weights
from fastqa_allennlp.training.export.checker_graph import build_checker_graph, load_checker_network


def interpolate_reader(start: Bundle, tuned: Bundle, tuned_fraction: float) -> Bundle:
    """Return `tuned` with reader weights (1 - `tuned_fraction`) * `start` + `tuned_fraction` * `tuned`.

    Both must be `fastqa_reader` bundles, the second fine-tuned from the first. This recovers part of what it forgot.
    """
    weights = {
        name: (1 - tuned_fraction) * start.weights[name].astype(np.float32) + tuned_fraction * weight.astype(np.float32)
        for name, weight in tuned.weights.items()
    }
    word_dim = tuned.model_config["word_dim"]
    network = AttentiveNetwork(word_dim, **tuned.model_config["network"])
    load_weights(network, replace(tuned, weights=weights))
    word_graph, span_graph, stored_weights = export_reader(network.eval(), word_dim)
    return replace(tuned, word_graph=word_graph, span_graph=span_graph, weights=stored_weights)


def interpolate_checker(start: Bundle, tuned: Bundle, tuned_fraction: float) -> Bundle:
    """Return `tuned` with checker weights (1 - `tuned_fraction`) * `start` + `tuned_fraction` * `tuned`."""
    if start.checker is None or tuned.checker is None:
        raise BundleError("start and tuned must both have a checker")
    network = load_checker_network(tuned.checker.graph)
    interpolate_network(load_checker_network(start.checker.graph), network, tuned_fraction)
    return replace(tuned, checker=replace(tuned.checker, graph=build_checker_graph(network)))


def interpolate_network(start: torch.nn.Module, tuned: torch.nn.Module, tuned_fraction: float) -> None:
    """Set the weights of `tuned` to (1 - `tuned_fraction`) * `start` + `tuned_fraction` * `tuned`."""
    start_weights = start.state_dict()
    tuned.load_state_dict(
        {name: start_weights[name].lerp(weight, tuned_fraction) for name, weight in tuned.state_dict().items()}
    )
