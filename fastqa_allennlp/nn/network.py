"""The base classes of the span networks, with their input and output types."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch

from fastqa_allennlp.nn.masking import MASK_VALUE, Mask

WordStates = tuple[torch.Tensor, ...]


class EmbeddedText(NamedTuple):
    """A batch of questions, or of passages."""

    words: WordStates  # each (batch, tokens, width), from `SpanNetwork.encode_words`
    matches: torch.Tensor  # (batch, tokens, features), from the tokeniser
    mask: Mask


class EncoderOutput(NamedTuple):
    """The input of an answer layer."""

    passage: torch.Tensor  # (batch, passage, hidden)
    question: torch.Tensor  # (batch, hidden)
    mask: Mask
    wiq_weighted: torch.Tensor  # (batch, passage); zeros if the network does not compute wiq^w


class SpanBeam(NamedTuple):
    """The result of a search: `log_probs[b, k, w]` is for tokens `starts[b, k]` to `starts[b, k] + w`."""

    starts: torch.Tensor  # (batch, beam)
    log_probs: torch.Tensor  # (batch, beam, width); at most MASK_VALUE past the end of the passage


class AnswerLayer(torch.nn.Module, ABC):
    """A probability distribution over the spans of an encoded passage."""

    can_abstain = False
    uses_question = True  # whether it reads `EncoderOutput.question`

    @abstractmethod
    def log_likelihood(self, encoded: EncoderOutput, spans: torch.Tensor) -> torch.Tensor:
        """Return (batch, spans) for `spans` (batch, spans, 2) of inclusive token indices. (-1, -1) is "no answer"."""

    @abstractmethod
    def search(self, encoded: EncoderOutput) -> SpanBeam:
        """Return the candidate spans of each passage, with their log-probabilities."""

    def normalize(self, scores: torch.Tensor) -> torch.Tensor:  # (batch, options) -> (batch, 1 + options)
        """Return the log-softmax of `scores` with "no answer" as column 0. Its logit is 0 if `can_abstain`."""
        return torch.nn.functional.pad(scores, (1, 0), value=0.0 if self.can_abstain else MASK_VALUE).log_softmax(dim=1)


class SpanNetwork(torch.nn.Module, ABC):
    """A network in two stages, so that context-independent encoding runs once per distinct word."""

    answer_layer: AnswerLayer

    @abstractmethod
    def encode_words(self, vectors: torch.Tensor, character_ids: torch.Tensor) -> WordStates:
        """Return (words, width) tensors from frozen `vectors` (words, word_dim) and `character_ids` (words, bytes)."""

    @abstractmethod
    def forward(self, question: EmbeddedText, passage: EmbeddedText) -> EncoderOutput:
        """Encode a batch of questions and passages in context, for `answer_layer`."""


class GateLinear(torch.nn.Linear):
    """A linear layer whose bias `initialize_linear_layers` sets to 1 instead of 0."""


def initialize_linear_layers(network: torch.nn.Module) -> None:
    """Apply Xavier initialization to every linear layer of `network`."""
    for module in network.modules():
        if isinstance(module, torch.nn.Linear):
            torch.nn.init.xavier_uniform_(module.weight)
            if module.bias is not None:
                torch.nn.init.constant_(module.bias, float(isinstance(module, GateLinear)))
