"""The base class of the span models: word embeddings, loss, metrics and batched inference."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from allennlp.common.util import lazy_groups_of
from allennlp.data import Batch, Instance, Vocabulary
from allennlp.models import Model
from overrides import overrides

from fastqa_allennlp.inference.calibration import PlattScaler, ScoreCalibrator, logit
from fastqa_allennlp.inference.decoding import decode_best_span
from fastqa_allennlp.inference.pipeline import CheckerStage, InferencePipeline, ReaderStage
from fastqa_allennlp.inference.stages import MatchedPair, SpanScores
from fastqa_allennlp.nn.network import EncoderOutput, SpanNetwork
from fastqa_allennlp.plugin.errors import FatalInputError, suppress_traceback
from fastqa_allennlp.plugin.fields import InstanceMetadata, build_pair_fields
from fastqa_allennlp.plugin.metrics import QuestionAnsweringMetric
from fastqa_allennlp.plugin.word_vectors import read_word_embeddings
from fastqa_allennlp.runtime.bundle import CheckerModelData
from fastqa_allennlp.runtime.reader import build_checker_stage
from fastqa_allennlp.text.batching import WordBatch
from fastqa_allennlp.text.quantization import product_quantize
from fastqa_allennlp.text.tokens import Tokeniser
from fastqa_allennlp.text.word_embeddings import WordEmbeddings
from fastqa_allennlp.training.batching import compute_reader_loss, encode_batch

_EMBEDDINGS_PREFIX = "word_table."
_PAIRS_PER_CHUNK = 256
_TOKENS_PER_BATCH = 2_048


class SpanModel(Model):
    """The base class of the span models. A subclass sets `network`.

    The state dict also stores the word embeddings, so an archive needs no other file and covers words that are not in
    the training data. They are not a buffer: they stay on the CPU and are not broadcast between processes. The score
    calibration, and the ONNX graphs of a bundle's checker, are stored in the same way.

    # Parameters

    word_dim : The width of the word vectors.
    pretrained_file : The word vectors: a GloVe-style file or URL, a spaCy package or directory, or a bundle.
        AllenNLP removes a key of this name when it loads an archive.
    tokeniser : The arguments of `Tokeniser`, or a `spacy_model`. The dataset readers read them from the config.
    compression : If not 0, vectors are normalized and product-quantized, with one byte per `compression` dimensions.
    longest_window : The maximum length of a window in the predictor, in characters.
    mixed_precision : Whether to train in bfloat16 on a CPU that supports it. Evaluation is always in float32.
    """

    default_predictor = "fastqa"
    network: SpanNetwork

    def __init__(
        self,
        vocab: Vocabulary,
        word_dim: int,
        pretrained_file: str = "",
        tokeniser: dict[str, Any] | None = None,
        compression: int = 0,
        longest_window: int = 12_000,
        mixed_precision: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.word_dim = word_dim
        self.max_window_characters = longest_window
        self._mixed_precision = mixed_precision
        self.calibrator, self.platt_scaler = ScoreCalibrator(), PlattScaler()
        self.checker: CheckerModelData | None = None
        self._metric = QuestionAnsweringMetric()
        self.word_embeddings = WordEmbeddings.from_words([""], vectors=np.zeros((1, word_dim), np.float16))
        if pretrained_file:
            with suppress_traceback():
                table = read_word_embeddings(pretrained_file, word_dim)
                self.word_embeddings = product_quantize(table, compression) if compression else table

    @overrides(check_signature=False)
    def forward(
        self,
        words: WordBatch,
        wiq: np.ndarray,
        question_matches: np.ndarray,
        spans: np.ndarray,
        span_weights: np.ndarray,
        metadata: list[InstanceMetadata] | None = None,
    ) -> dict[str, Any]:
        """Compute the loss of a batch of `FastQADatasetReader`'s fields.

        # Returns

        loss : The mean negative log-likelihood of the gold spans.
        best_span_str : In evaluation mode, the best answer to each question.
        best_span_probability : In evaluation mode, that answer's score before Platt scaling.
        """
        if self.training and not self.network.answer_layer.can_abstain and spans.min() < 0:
            raise FatalInputError("dataset_reader.unanswerable is true, but this model's answer layer cannot abstain")
        batch = words, wiq, question_matches, spans, span_weights
        loss, encoded = compute_reader_loss(self.network, self.word_embeddings, *batch, self._mixed_precision)
        if self.training:
            return {"loss": loss}
        if metadata is None:
            raise FatalInputError('evaluation requires a validation_dataset_reader with "training": false')
        answers, probabilities = zip(*self._decode(encoded, metadata), strict=True)
        with suppress_traceback():
            for instance, answer, probability in zip(metadata, answers, probabilities, strict=True):
                self._metric(instance.row.example, answer, self.platt_scaler(logit(probability)))
        return {"loss": loss, "best_span_str": list(answers), "best_span_probability": list(probabilities)}

    @overrides
    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self._metric.get_metric(reset)

    def build_pipeline(self, tokeniser: Tokeniser) -> InferencePipeline:
        """Return an inference pipeline whose reader is this model."""
        reader_stage = ReaderStage(
            self, tokeniser, self.word_embeddings, self.max_window_characters, self.calibrator, self.platt_scaler
        )
        return InferencePipeline(reader_stage, self._checker_stage)

    @cached_property
    def _checker_stage(self) -> CheckerStage | None:
        return build_checker_stage(self.checker)

    def find(self, pairs: Iterable[MatchedPair]) -> Iterator[SpanScores]:
        """Implement `SpanFinder`: yield the span scores of `pairs` in order, from batches of similar length."""
        for group in lazy_groups_of(pairs, _PAIRS_PER_CHUNK):
            scores: dict[int, SpanScores] = {}
            longest_first = sorted(range(len(group)), key=lambda index: -len(group[index].passage))
            while len(scores) < len(group):
                batch_size = max(1, _TOKENS_PER_BATCH // len(group[longest_first[len(scores)]].passage))
                indices = longest_first[len(scores) :][:batch_size]
                scores.update(zip(indices, self._find_batch([group[index] for index in indices]), strict=True))
            yield from (scores[index] for index in range(len(group)))

    @torch.no_grad()
    def _find_batch(self, pairs: list[MatchedPair]) -> Iterator[SpanScores]:
        batch: dict[str, Any] = Batch([Instance(build_pair_fields(pair)) for pair in pairs]).as_tensor_dict()
        return self._search(encode_batch(self.network, self.word_embeddings, **batch))

    def _search(self, encoded: EncoderOutput) -> Iterator[SpanScores]:
        tensors = (*self.network.answer_layer.search(encoded), encoded.wiq_weighted)
        return map(SpanScores, *(tensor.detach().cpu().numpy() for tensor in tensors))

    def _decode(self, encoded: EncoderOutput, metadata: list[InstanceMetadata]) -> Iterator[tuple[str, float]]:
        """Yield the best span of each full passage, which as in the paper is not split into windows."""
        windows = [instance.build_features() for instance in metadata]
        is_cropped = any(instance.is_cropped for instance in metadata)
        batch_scores = self.find(window.pair for window in windows) if is_cropped else self._search(encoded)
        for window, scores in zip(windows, batch_scores, strict=True):
            is_blank = not window.pair.question or not window.pair.passage
            yield ("", 0.0) if is_blank else decode_best_span(window, scores, self.calibrator)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        arrays = {_EMBEDDINGS_PREFIX + name: array for name, array in self.word_embeddings.arrays.items()}
        arrays["calibration"] = np.array(self.platt_scaler, np.float64)
        arrays["confidence"] = np.frombuffer(json.dumps(self.calibrator).encode(), np.uint8).copy()
        if self.checker:
            arrays |= {name: array.copy() for name, array in self.checker.to_arrays().items()}
        destination.update({prefix + name: torch.from_numpy(array) for name, array in arrays.items()})

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *arguments: Any) -> None:
        keys = [key for key in state_dict if not key.startswith(f"{prefix}network.")]
        arrays = {key.removeprefix(prefix): state_dict.pop(key).cpu().numpy() for key in keys}
        table = {
            name.removeprefix(_EMBEDDINGS_PREFIX): arrays[name]
            for name in arrays
            if name.startswith(_EMBEDDINGS_PREFIX)
        }
        self.word_embeddings, self.platt_scaler = WordEmbeddings(table), PlattScaler(*arrays["calibration"].tolist())
        if "confidence" in arrays:  # absent from a version 1 archive
            self.calibrator = ScoreCalibrator.from_json(json.loads(arrays["confidence"].tobytes()))
        self.checker = CheckerModelData.from_arrays(arrays)
        super()._load_from_state_dict(state_dict, prefix, *arguments)
