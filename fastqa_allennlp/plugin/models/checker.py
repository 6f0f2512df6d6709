"""The checker as an AllenNLP model."""

import json
from pathlib import Path

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive
from overrides import overrides

from fastqa_allennlp.nn.checker import CheckerConfig, CheckerNetwork
from fastqa_allennlp.plugin.errors import suppress_traceback
from fastqa_allennlp.training.approximate_linear import replace_linear_layers
from fastqa_allennlp.training.checker_data import compute_checker_loss
from fastqa_allennlp.training.export.pretrained import load_pretrained

CHECKER_FILE = "checker.json"


@Model.register("fastqa_checker")
class CheckerModel(Model):
    """Trains a `CheckerNetwork`. Its config and tokenizer are saved as checker.json, for `include_in_archive`.

    # Parameters

    pretrained_file : The initial weights: a Hugging Face model or directory, a bundle (int8), or the `.tar.gz`
        archive of an earlier run (float32).
    frozen_layer_count : If above 0, the embeddings and this many of the lowest layers are not trained.
    token_fraction : If below 1, the layers train as `ApproximateLinear` with this fraction.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        serialization_dir: str,
        pretrained_file: str = "",
        frozen_layer_count: int = 0,
        token_fraction: float = 1.0,
    ) -> None:
        super().__init__(vocab)
        settings_path = Path(serialization_dir) / CHECKER_FILE
        if pretrained_file:
            self.network, self.tokenizer = _load_checker(pretrained_file)
            settings = {"shape": self.network.config, "tokenizer": self.tokenizer}
            settings_path.write_text(json.dumps(settings), encoding="utf-8")
        else:
            settings = json.loads(settings_path.read_bytes())
            self.network, self.tokenizer = CheckerNetwork(CheckerConfig(*settings["shape"])), settings["tokenizer"]
        if frozen_layer_count:
            self.network.freeze_lower_layers(frozen_layer_count)
        self._is_exact = token_fraction >= 1
        if not self._is_exact:
            replace_linear_layers(self.network.layers, token_fraction)

    @overrides(check_signature=False)
    def forward(
        self, ids: np.ndarray, roles: np.ndarray, spans: np.ndarray, weights: np.ndarray
    ) -> dict[str, torch.Tensor]:
        return {"loss": compute_checker_loss(self.network, ids, roles, spans, weights, mixed_precision=self._is_exact)}


def _load_checker(name: str) -> tuple[CheckerNetwork, str]:
    if not name.endswith(".tar.gz"):
        with suppress_traceback():
            return load_pretrained(name)
    model = load_archive(name).model
    if not isinstance(model, CheckerModel):
        raise ConfigurationError(f"model.pretrained_file {name} contains a {type(model).__name__}, not a checker")
    network = CheckerNetwork(model.network.config)  # without the earlier run's frozen and approximate layers
    network.load_state_dict(model.network.state_dict())
    return network, model.tokenizer
