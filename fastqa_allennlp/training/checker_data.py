"""The checker's training examples and its loss."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from fastqa_allennlp.data_formats import Example
from fastqa_allennlp.inference.pipeline import InferencePipeline
from fastqa_allennlp.inference.prediction import WindowPrediction
from fastqa_allennlp.inference.span_checking import EXCERPT_CHARACTERS, select_excerpt_ranges, slice_with_prefix
from fastqa_allennlp.nn.checker import CheckerNetwork, compute_span_log_probs
from fastqa_allennlp.nn.loss import compute_span_loss
from fastqa_allennlp.nn.precision import has_fast_bfloat16
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.runtime.reader import build_reader_stage
from fastqa_allennlp.text.pair_tokenizer import PairTokenizer
from fastqa_allennlp.text.tokens import Tokeniser, char_span_to_token_span
from fastqa_allennlp.training.context import get_prefix_length

_TOKENISER = Tokeniser(plain_questions=True, clean_text=True)
_MAX_PASSAGE_CHARACTERS = 2_400
_BUDGET_RANGE = (0.7, 1.1)  # as multiples of `EXCERPT_CHARACTERS`


class CheckerExample(NamedTuple):
    """The checker's input and target. `roles` and `spans` count from 1, so that a batch can be padded with zeros."""

    ids: np.ndarray  # (tokens,)
    roles: np.ndarray  # (tokens,): the token type ids
    spans: np.ndarray  # (spans, 2): first and last token. The span of the first token means "no answer".
    weights: np.ndarray  # (spans,), as `compute_span_loss` takes them


class CheckerFeaturizer:
    """Selects an excerpt with the reader of `bundle` as inference does, but always includes the first gold answer."""

    def __init__(self, bundle: Bundle, tokenizer: PairTokenizer) -> None:
        self._pipeline = InferencePipeline(build_reader_stage(replace(bundle, tokeniser=_TOKENISER), preload=False))
        self._tokenizer = tokenizer

    def __call__(self, example: Example) -> CheckerExample | None:
        excerpt = self.build_excerpt(example)
        return self.encode(excerpt) if excerpt else None

    def build_excerpt(self, example: Example) -> Example | None:
        """Return `example` with a normalised excerpt as its passage, or None if it has no usable label."""
        prefix_length = get_prefix_length(example)
        start = prefix_length
        if example.spans and len(example.passage) > _MAX_PASSAGE_CHARACTERS:
            start = max(start, example.spans[0][0] - _MAX_PASSAGE_CHARACTERS // 2)
        context = example.article if prefix_length else ""
        [question] = _TOKENISER.tokenize_questions([example.question])
        window = Window(0, example.passage, start, start + _MAX_PASSAGE_CHARACTERS, 0.0, context)
        features = self._pipeline.build_features(question, window)
        text, tokens, shift = features.normalized, features.pair.passage, features.prefix_length - start
        gold_spans = [text.to_normalized_span(first + shift, last + shift) for first, last in example.spans]
        if not (question and tokens and example.labelled) or (example.answers and not gold_spans):
            return None
        budget = int(EXCERPT_CHARACTERS * random.uniform(*_BUDGET_RANGE))
        probabilities = np.ones(len(tokens))
        if len(text.text) > budget:
            [scores] = self._pipeline.reader_stage.finder.find([features.pair])
            probabilities = WindowPrediction.from_reader(features, scores).get_token_probabilities()
            for first, last in (tokens.to_token_span(*span) for span in gold_spans[:1]):
                probabilities[first : last + 1] += 1
        ranges = select_excerpt_ranges(text.text, tokens.offsets, probabilities, budget)
        excerpt = slice_with_prefix(features, ranges)
        spans = tuple(excerpt.to_normalized_span(*span) for span in gold_spans)
        return replace(example, passage=excerpt.text, spans=spans)

    def encode(
        self, excerpt: Example, teacher_spans: Sequence[tuple[int, int, float]] = (), teacher_weight: float = 0.7
    ) -> CheckerExample | None:
        """Tokenise `excerpt` and build its target, or return None if no gold span survives tokenisation.

        `teacher_spans` are (start, end, probability), best first. If the best overlaps the first gold span, they get
        `teacher_weight` of the target and that gold span gets the rest.
        """
        question = (
            _TOKENISER.normalize_question(excerpt.question) if self._tokenizer.uses_layout_tokens else excerpt.question
        )
        input_ids, token_type_ids, excerpt_index, offsets = self._tokenizer.encode(question, excerpt.passage)
        targets = [(start, end, 1.0) for start, end in excerpt.spans]
        if teacher_spans and targets and teacher_spans[0][0] < targets[0][1] and targets[0][0] < teacher_spans[0][1]:
            scale = teacher_weight / sum(probability for *_, probability in teacher_spans)
            soft_targets = [(start, end, scale * probability) for start, end, probability in teacher_spans]
            targets = [(*excerpt.spans[0], 1 - teacher_weight), *soft_targets]
        spans, weights = [], []
        for start, end, weight in targets:
            first, last = char_span_to_token_span(offsets, start, end)
            if start < end and first <= last:
                spans.append((excerpt_index + first, excerpt_index + last))
                weights.append(weight)
        if targets and not spans:
            return None
        return CheckerExample(
            input_ids, token_type_ids + 1, np.array(spans or [(0, 0)]) + 1, np.array(weights or [1], np.float32)
        )


def compute_checker_loss(network: CheckerNetwork, *batch: np.ndarray, mixed_precision: bool = True) -> torch.Tensor:
    """Return the mean loss of `batch`, the padded fields of `CheckerExample`.

    With `mixed_precision`, the network runs in bfloat16 on hardware that accelerates it.
    """
    device = next(network.parameters()).device
    input_ids, token_type_ids, spans, weights = (torch.from_numpy(array).to(device) for array in batch)
    use_bfloat16 = mixed_precision and has_fast_bfloat16(device.type)
    if not use_bfloat16:  # only the bfloat16 kernels are compiled per shape, and so gain from rounded lengths
        length = int((token_type_ids > 0).sum(dim=1).max())
        input_ids, token_type_ids = input_ids[:, :length], token_type_ids[:, :length]
    mask = token_type_ids > 0
    token_type_ids, spans = (token_type_ids - 1).clamp(min=0), (spans - 1).clamp(min=0)
    with torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16):
        precision = torch.bfloat16 if use_bfloat16 else torch.float32
        logits = network(input_ids, token_type_ids, mask, precision)  # (batch, tokens, 2)
    log_probs = compute_span_log_probs(logits, token_type_ids % 2 == 1).flatten(1)  # (batch, tokens * tokens)
    return compute_span_loss(log_probs.gather(1, spans[..., 0] * input_ids.size(1) + spans[..., 1]), weights)
