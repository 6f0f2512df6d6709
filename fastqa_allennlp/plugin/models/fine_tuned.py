"""A model that is initialized from an archive."""

import json
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.params import remove_keys_from_params
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive

from fastqa_allennlp.plugin.configs import BASE_MODEL_FILE, read_tokeniser_settings, resolve_archive_path
from fastqa_allennlp.plugin.errors import FatalInputError
from fastqa_allennlp.plugin.models.span_model import SpanModel


@Model.register("fastqa_fine_tune")
class FineTuned(SpanModel):
    """Continues training the model in an archive.

    The base model's config is saved as base_model.json. With that file in `include_in_archive`, the new archive loads
    without the base archive. The checker is dropped, because it would override the fine-tuned reader: `fastqa tune`
    trains both.

    # Parameters

    pretrained_file : The path or URL of the base archive.
    tokeniser : Overrides the base model's tokeniser settings. The dataset readers read it from the config.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        serialization_dir: str,
        pretrained_file: str = "",
        tokeniser: dict[str, Any] | None = None,
    ) -> None:
        base_config_path = Path(serialization_dir) / BASE_MODEL_FILE
        if pretrained_file:
            archive = load_archive(resolve_archive_path(pretrained_file))
            base, self.base_config = archive.model, get_network_config(archive.model, archive.config)
            self.base_config["tokeniser"] = read_tokeniser_settings(serialization_dir) or {}
            base_config_path.write_text(json.dumps(self.base_config), encoding="utf-8")
        else:
            self.base_config = json.loads(base_config_path.read_text(encoding="utf-8"))
            base = Model.from_params(Params(self.base_config).duplicate(), vocab=vocab)
        assert isinstance(base, SpanModel)  # `get_network_config` rejects any other
        super().__init__(vocab, base.word_dim, longest_window=base.max_window_characters)
        self.network, self.word_embeddings = base.network, base.word_embeddings
        self.calibrator, self.platt_scaler = base.calibrator, base.platt_scaler


def get_network_config(model: Model, config: Params) -> dict[str, Any]:
    """Return a `model` section that builds the network of `model`, whose config is `config`, and reads no file."""
    if not isinstance(model, SpanModel):
        raise FatalInputError(f"the archive contains a {type(model).__name__}, which is not a fastqa-allennlp model")
    if isinstance(model, FineTuned):
        return {key: value for key, value in model.base_config.items() if key != "tokeniser"}
    section = config.duplicate()["model"]
    remove_keys_from_params(section)
    section.pop("tokeniser", None)  # a bundle stores it separately
    return section.as_dict(quiet=True)
