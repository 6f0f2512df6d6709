"""The checker: a BERT encoder (Devlin et al. 2019) with a start and an end logit for each subword token."""

import math
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from fastqa_allennlp.nn.masking import MASK_VALUE

TOKEN_TYPE_COUNT = 4  # see `PairEncoding.token_type_ids`

_FORMAT_2_NAMES = {
    "pieces": "word_embeddings",
    "positions": "position_embeddings",
    "roles": "token_type_embeddings",
    "blend": "attention_output",
    "widen": "intermediate",
    "narrow": "output",
    "start_and_end": "qa_outputs",
}


class CheckerConfig(NamedTuple):
    """Archives store these fields by position."""

    vocab_size: int
    max_position_embeddings: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_hidden_layers: int
    layer_norm_eps: float


class TransformerLayer(torch.nn.Module):
    """h = LayerNorm(x + Attention(x)); LayerNorm(h + FC(GELU(FC(h))))."""

    def __init__(self, config: CheckerConfig) -> None:
        super().__init__()
        self.head_count = config.num_attention_heads
        self.query_key_value = torch.nn.Linear(config.hidden_size, 3 * config.hidden_size)
        self.attention_output = torch.nn.Linear(config.hidden_size, config.hidden_size)
        self.attention_norm = torch.nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.intermediate = torch.nn.Linear(config.hidden_size, config.intermediate_size)
        self.output = torch.nn.Linear(config.intermediate_size, config.hidden_size)
        self.output_norm = torch.nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def forward(self, states: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
        """`states` is (batch, tokens, hidden). `padding` (batch * heads, 1, tokens) is added to attention's scores."""
        split = self.query_key_value(states).view(*states.shape[:2], 3, self.head_count, -1)
        query, key, value = (part.transpose(1, 2).flatten(0, 1) for part in split.unbind(2))
        # Not fused: on a CPU, the fused attention's backward pass takes as long as all the linear layers.
        scores = torch.baddbmm(padding, query, key.transpose(1, 2), alpha=1 / math.sqrt(key.size(2)))
        attended = (scores.softmax(dim=-1) @ value).unflatten(0, (-1, self.head_count))  # (batch, heads, tokens, head)
        states = self.attention_norm(states + self.attention_output(attended.transpose(1, 2).flatten(2)))
        return self.output_norm(states + self.output(functional.gelu(self.intermediate(states))))


class CheckerNetwork(torch.nn.Module):
    """A span scores start(s) + end(e), and "no answer" is the span of the first token.

    FastQA's word-in-question feature is part of the token type, which also says whether the other text has the token.
    """

    def __init__(self, config: CheckerConfig) -> None:
        super().__init__()
        self.config = config
        self.word_embeddings = torch.nn.Embedding(config.vocab_size, config.hidden_size).requires_grad_(False)
        self.position_embeddings = torch.nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.token_type_embeddings = torch.nn.Embedding(TOKEN_TYPE_COUNT, config.hidden_size)
        self.input_norm = torch.nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.layers = torch.nn.ModuleList(TransformerLayer(config) for _ in range(config.num_hidden_layers))
        self.qa_outputs = torch.nn.Linear(config.hidden_size, 2)

    def forward(
        self, input_ids: torch.Tensor, token_type_ids: torch.Tensor, mask: torch.Tensor, precision: torch.dtype
    ) -> torch.Tensor:
        """Return start and end logits, (batch, tokens, 2), from inputs that are each (batch, tokens)."""
        states = self.encode(input_ids, token_type_ids, mask, precision)
        with torch.autocast(input_ids.device.type, enabled=False):
            return self.qa_outputs(states.float())

    def encode(
        self, input_ids: torch.Tensor, token_type_ids: torch.Tensor, mask: torch.Tensor, precision: torch.dtype
    ) -> torch.Tensor:
        """Return the last layer's states, (batch, tokens, hidden)."""
        embedded = self.word_embeddings(input_ids) + self.token_type_embeddings(token_type_ids)
        embedded = embedded + self.position_embeddings.weight[: input_ids.size(1)]
        states = self.input_norm(embedded).to(precision)  # (batch, tokens, hidden)
        padding = (~mask * MASK_VALUE).to(precision).repeat_interleave(self.config.num_attention_heads, dim=0)
        for layer in self.layers:
            states = layer(states, padding.unsqueeze(1))
        return states

    def freeze_lower_layers(self, layer_count: int) -> None:
        """Exclude the embeddings and the lowest `layer_count` layers from training."""
        self.requires_grad_(False)
        self.layers[layer_count:].requires_grad_(True)
        self.qa_outputs.requires_grad_(True)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *arguments: Any) -> None:
        for key in [key for key in state_dict if key.startswith(prefix)]:
            state_dict[prefix + migrate_weight_name(key.removeprefix(prefix))] = state_dict.pop(key)
        super()._load_from_state_dict(state_dict, prefix, *arguments)


def migrate_weight_name(name: str) -> str:
    """Return the current form of a weight's `name`, which may come from an archive or a bundle of format 2."""
    return ".".join(_FORMAT_2_NAMES.get(part, part) for part in name.split("."))


def compute_span_log_probs(logits: torch.Tensor, in_excerpt: torch.Tensor) -> torch.Tensor:
    """Return (batch, starts, ends): one softmax over the excerpt's spans and "no answer", which is at [0, 0]."""
    start, end = logits.unbind(dim=-1)
    allowed = (in_excerpt.unsqueeze(2) & in_excerpt.unsqueeze(1)).triu()
    allowed[:, 0, 0] = True
    scores = (start.unsqueeze(2) + end.unsqueeze(1)).masked_fill(~allowed, MASK_VALUE)
    return scores.flatten(1).log_softmax(dim=1).view_as(scores)
