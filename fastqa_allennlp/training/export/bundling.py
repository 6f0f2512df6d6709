"""Assembling bundles from trained networks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from fastqa_allennlp.errors import BundleError
from fastqa_allennlp.inference.calibration import ScoreCalibrator, build_weights
from fastqa_allennlp.inference.reranking import add_reranker_prior
from fastqa_allennlp.inference.span_checking import CheckerSettings
from fastqa_allennlp.nn.checker import CheckerNetwork
from fastqa_allennlp.nn.network import SpanNetwork
from fastqa_allennlp.runtime.bundle import Arrays, Bundle, CheckerModelData, PathLike, RerankerModelData
from fastqa_allennlp.runtime.reader import build_checker_stage
from fastqa_allennlp.training.collection_calibration import CollectionQuestion
from fastqa_allennlp.training.export.checker_graph import build_checker_graph, build_reranker_graph
from fastqa_allennlp.training.export.pretrained import load_pretrained, load_reranker
from fastqa_allennlp.training.export.reader_graphs import export_graphs
from fastqa_allennlp.training.reranker_tuning import build_ranking_examples, tune_reranker

# A third-party model is more accurate and much slower than the reader, so it gets most weight and short excerpts.
FOREIGN_CHECKER = CheckerSettings(
    uses_layout_tokens=False,
    excerpt_characters=300,
    skip_threshold=1.0,
    max_checked_windows=2,
    reader_weight=0.25,
    checker_weight=0.9,
)


def export_reader(network: SpanNetwork, word_dim: int) -> tuple[bytes, bytes, Arrays]:
    """Return a bundle's word graph, span graph and weights."""
    weights = {name: weight.cpu().numpy().astype(np.float16) for name, weight in network.state_dict().items()}
    return *export_graphs(network, word_dim), weights


def load_weights(network: SpanNetwork, bundle: Bundle) -> None:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in bundle.weights.items()})


def attach_checker(bundle: Bundle, network: CheckerNetwork, tokenizer: str, settings: CheckerSettings) -> Bundle:
    """Return `bundle` with `network` as its checker. Until calibration, a window's logit is the two networks' mean.

    A checker that was not trained on unanswerable questions has no such logit, so the reader's is used alone.
    """
    if bundle.model_config.get("type") != "fastqa_reader":
        raise BundleError("a checker needs a reader that scores every span: a `fastqa_reader`, as the shipped one is")
    checker = CheckerModelData(build_checker_graph(network), tokenizer, settings, ScoreCalibrator())
    weights = {"reader_logit": 0.5, "checker_logit": 0.5} if _can_abstain(checker) else {"reader_logit": 1.0}
    calibrator = ScoreCalibrator(build_weights(**weights), ranking_weights=bundle.calibrator.ranking_weights)
    return replace(bundle, checker=replace(checker, calibrator=calibrator))


def add_checker(name: str, output: PathLike, base: PathLike | None = None) -> None:
    """Save the bundle `base`, or the shipped reader, with a Hugging Face question-answering model as its checker."""
    bundle = Bundle.open(base, with_checker=False)
    attach_checker(bundle, *load_pretrained(name, needs_answer_layer=True), FOREIGN_CHECKER).save(output)


def attach_reranker(bundle: Bundle, name: str, questions: Sequence[CollectionQuestion] = ()) -> Bundle:
    """Return `bundle` with the cross-encoder `name`, fine-tuned on any `questions`, as its uncalibrated reranker."""
    if bundle.checker is None:
        raise BundleError("a reranker needs a bundle that has a checker: run `fastqa export --checker` first")
    network, tokenizer = load_reranker(name)
    if questions:
        tune_reranker(network, build_ranking_examples(bundle, tokenizer, questions))
    reranker = RerankerModelData(
        build_reranker_graph(network), tokenizer, add_reranker_prior(bundle.checker.calibrator)
    )
    return replace(bundle, checker=replace(bundle.checker, reranker=reranker))


def add_reranker(
    name: str, output: PathLike, base: PathLike | None = None, questions: Sequence[CollectionQuestion] = ()
) -> None:
    """Apply `attach_reranker` to the bundle `base`, or to the shipped model, and save it to `output`."""
    attach_reranker(Bundle.open(base), name, questions).save(output)


def _can_abstain(checker: CheckerModelData) -> bool:
    stage = build_checker_stage(checker)
    assert stage is not None
    scores = stage.checker.check("Who wrote the opera?", "Basalt forms when lava cools quickly.")
    return scores.no_answer > scores.start.max() + scores.end.max()
