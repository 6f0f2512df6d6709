"""The reranker: a BERT cross-encoder (Nogueira and Cho 2019) with one relevance logit."""

import torch

from fastqa_allennlp.nn.checker import CheckerNetwork


class RerankerNetwork(torch.nn.Module):
    """logit = classifier(tanh(pooler(h_0))), where h_0 is the state of `encoder` at the first token."""

    def __init__(self, encoder: CheckerNetwork) -> None:
        super().__init__()
        self.encoder = encoder
        self.pooler = torch.nn.Linear(encoder.config.hidden_size, encoder.config.hidden_size)
        self.classifier = torch.nn.Linear(encoder.config.hidden_size, 1)

    def forward(self, input_ids: torch.Tensor, token_type_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Return logits, (batch,), from inputs that are each (batch, tokens)."""
        states = self.encoder.encode(input_ids, token_type_ids, mask, torch.float32)  # (batch, tokens, hidden)
        return self.classifier(self.pooler(states[:, 0]).tanh()).squeeze(-1)
