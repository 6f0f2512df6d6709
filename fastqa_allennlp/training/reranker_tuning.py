"""Fine-tuning a reranker on questions about collections, with the excerpts that inference gives it."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from fastqa_allennlp.inference.pipeline import InferencePipeline
from fastqa_allennlp.inference.request import Request
from fastqa_allennlp.inference.reranking import MAX_RERANKED_WINDOWS, build_reranker_input
from fastqa_allennlp.nn.reranker import RerankerNetwork
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.runtime.reader import build_reader_stage
from fastqa_allennlp.text.batching import pad
from fastqa_allennlp.text.pair_tokenizer import PairEncoding, PairTokenizer
from fastqa_allennlp.training.approximate_linear import replace_linear_layers
from fastqa_allennlp.training.collection_calibration import CollectionQuestion
from fastqa_allennlp.training.loop import run_training_steps

_NEGATIVE_COUNT, _UNANSWERABLE_NEGATIVE_COUNT = 3, 2
_QUESTIONS_PER_STEP = 12
_LEARNING_RATE = 5e-5
_FROZEN_LAYER_COUNT, _TOKEN_FRACTION = 2, 0.4
_TEMPERATURE = 2.0  # a pretrained cross-encoder's logits are overconfident on other text


class RankingExample(NamedTuple):
    encodings: list[PairEncoding]
    is_answerable: bool  # if so, the first encoding is the positive


def build_ranking_examples(
    bundle: Bundle, tokenizer: str, questions: Sequence[CollectionQuestion]
) -> list[RankingExample]:
    """Mine hard negatives with BM25 and the reader of `bundle`. `tokenizer` is the reranker's JSON."""
    pipeline, pair_tokenizer = InferencePipeline(build_reader_stage(bundle)), PairTokenizer(tokenizer, False)
    return [example for row in questions if (example := _build_ranking_example(pipeline, pair_tokenizer, row))]


def _build_ranking_example(
    pipeline: InferencePipeline, tokenizer: PairTokenizer, row: CollectionQuestion
) -> RankingExample | None:
    """Return the best window with the evidence and the best few without. None if retrieval misses the evidence."""
    request = Request(row.question, row.source)
    windows = pipeline.rank(request, pipeline.read([request])[0])[:MAX_RERANKED_WINDOWS]
    positives = [window for window in windows if row.has_evidence(window.window.text)]
    negatives = [window for window in windows if not row.has_evidence(window.window.text)]
    if not (positives if row.evidence else negatives):
        return None
    selected = positives[:1] + negatives[: _NEGATIVE_COUNT if positives else _UNANSWERABLE_NEGATIVE_COUNT]
    encodings = [tokenizer.encode(row.question, build_reranker_input(window)) for window in selected]
    return RankingExample(encodings, bool(positives))


def compute_ranking_loss(logits: torch.Tensor, is_answerable: bool) -> torch.Tensor:
    """Return the cross-entropy of a softmax over `logits`, (windows,), and a logit of 0 for "no answer"."""
    log_probs = torch.nn.functional.pad(logits / _TEMPERATURE, (0, 1)).log_softmax(dim=0)  # (windows + 1,)
    return -log_probs[0 if is_answerable else -1]


def tune_reranker(network: RerankerNetwork, examples: Sequence[RankingExample]) -> None:
    """Train the upper layers of `network` in place, for one pass over `examples`."""
    torch.manual_seed(0)
    network.encoder.freeze_lower_layers(_FROZEN_LAYER_COUNT)
    replace_linear_layers(network.encoder.layers, _TOKEN_FRACTION)

    def compute_loss(example: RankingExample) -> torch.Tensor:
        rows = [(row.input_ids, row.token_type_ids, np.ones(len(row.input_ids), bool)) for row in example.encodings]
        inputs = (torch.from_numpy(pad(column)) for column in zip(*rows, strict=True))  # each (windows, tokens)
        length = max(len(row.input_ids) for row in example.encodings)
        return compute_ranking_loss(network(*(tensor[:, :length] for tensor in inputs)), example.is_answerable)

    shuffled = random.Random(0).sample(examples, len(examples))
    steps = [shuffled[start : start + _QUESTIONS_PER_STEP] for start in range(0, len(shuffled), _QUESTIONS_PER_STEP)]
    run_training_steps("Tuning the reranker", network, steps, compute_loss, _LEARNING_RATE)
