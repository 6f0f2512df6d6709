"""Reading a Hugging Face model of the BERT or RoBERTa family into a `CheckerNetwork`."""

import json
import re
from pathlib import Path

import torch
from safetensors.torch import load_file

from fastqa_allennlp.errors import BundleError
from fastqa_allennlp.nn.checker import TOKEN_TYPE_COUNT, CheckerConfig, CheckerNetwork
from fastqa_allennlp.nn.reranker import RerankerNetwork
from fastqa_allennlp.runtime.bundle import SUFFIX, Bundle, CheckerModelData
from fastqa_allennlp.training.export.checker_graph import load_checker_network

# RoBERTa's positions count from after its padding id.
_FIRST_POSITIONS = {"bert": 0, "distilbert": 0, "electra": 0, "roberta": 2, "xlm-roberta": 2, "camembert": 2}
_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "vocab.*", "merges.txt"]
_WEIGHT_NAMES = {
    r"^(\w+\.)?(embeddings|encoder|transformer)\.": "",
    r"^layer\.": "layers.",
    r"^LayerNorm": "input_norm",
    r"attention\.(self\.query|q_lin)": "query",
    r"attention\.(self\.key|k_lin)": "key",
    r"attention\.(self\.value|v_lin)": "value",
    r"attention\.(output\.dense|out_lin)": "attention_output",
    r"attention\.output\.LayerNorm|sa_layer_norm": "attention_norm",
    r"intermediate\.dense|ffn\.lin1": "intermediate",
    r"output\.dense|ffn\.lin2": "output",
    r"output\.LayerNorm|output_layer_norm": "output_norm",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
}


def load_pretrained(name: str, needs_answer_layer: bool = False) -> tuple[CheckerNetwork, str]:
    """Return the network and tokenizer JSON of the bundle, directory or hub model `name`, running none of its code."""
    if checker := _load_bundled_checker(name):
        return load_checker_network(checker.graph), checker.tokenizer
    directory = _download(name)
    config = json.loads((directory / "config.json").read_bytes())
    family = config.get("model_type")
    if family not in _FIRST_POSITIONS or config.get("hidden_act", config.get("activation")) != "gelu":
        raise BundleError(
            f"{name} is a {family} model: a checker must be one of {', '.join(_FIRST_POSITIONS)}, with GELU"
        )
    weights = _rename_weights(_load_state_dict(directory))
    if needs_answer_layer and "qa_outputs.weight" not in weights:
        raise BundleError(f"{name} was not trained for extractive question answering: it has no qa_outputs layer")
    try:
        weights["position_embeddings.weight"] = weights["position_embeddings.weight"][_FIRST_POSITIONS[family] :]
        vocab_size, hidden_size = weights["word_embeddings.weight"].shape
        segments = weights.get("token_type_embeddings.weight", torch.zeros(1, hidden_size))
        weights["token_type_embeddings.weight"] = segments[torch.arange(TOKEN_TYPE_COUNT) % min(len(segments), 2)]
        checker_config = CheckerConfig(
            vocab_size,
            len(weights["position_embeddings.weight"]),
            hidden_size,
            len(weights["layers.0.intermediate.weight"]),
            config.get("num_attention_heads") or config["n_heads"],
            config.get("num_hidden_layers") or config["n_layers"],
            config.get("layer_norm_eps", 1e-12),
        )
        for layer in range(checker_config.num_hidden_layers):
            for kind in "weight", "bias":
                parts = [weights[f"layers.{layer}.{projection}.{kind}"] for projection in ("query", "key", "value")]
                weights[f"layers.{layer}.query_key_value.{kind}"] = torch.cat(parts)
        network = CheckerNetwork(checker_config)
        weights = {f"qa_outputs.{kind}": initial for kind, initial in network.qa_outputs.state_dict().items()} | weights
        network.load_state_dict({key: weights[key] for key in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise BundleError(f"the weights of {name} are not laid out as BERT's are: {error}") from error
    return network, load_tokenizer_json(name)


def load_reranker(name: str) -> tuple[RerankerNetwork, str]:
    """Return the network and tokenizer JSON of the BERT cross-encoder `name`."""
    encoder, tokenizer = load_pretrained(name)
    weights = {
        re.sub(r"^bert\.pooler\.dense", "pooler", key): weight.float()
        for key, weight in _load_state_dict(_download(name)).items()
    }
    if "pooler.weight" not in weights or len(weights.get("classifier.weight", ())) != 1:
        raise BundleError(
            f"{name} is not a BERT cross-encoder: a reranker needs a pooler and a classifier with 1 label"
        )
    network = RerankerNetwork(encoder)
    network.load_state_dict({key: weights.get(key, weight) for key, weight in network.state_dict().items()})
    return network, tokenizer


def _load_bundled_checker(name: str) -> CheckerModelData | None:
    if not name.endswith(SUFFIX):
        return None
    if (checker := Bundle.open(name).checker) is None:
        raise BundleError(f"the bundle {name} has no checker")
    return checker


def _download(name: str) -> Path:
    if (Path(name) / "config.json").is_file():
        return Path(name)
    from huggingface_hub import snapshot_download

    try:
        directory = Path(snapshot_download(name, allow_patterns=[*_FILES, "model.safetensors"]))
        if not (directory / "model.safetensors").exists():
            snapshot_download(name, allow_patterns=["pytorch_model.bin"])
    except Exception as error:  # the hub's errors share no narrower base
        reason = str(error).strip().partition("\n")[0]
        raise BundleError(f"{name} is neither a model directory nor available on the hub: {reason}") from error
    return directory


def _load_state_dict(directory: Path) -> dict[str, torch.Tensor]:
    if (directory / "model.safetensors").exists():
        return load_file(directory / "model.safetensors")
    return torch.load(directory / "pytorch_model.bin", map_location="cpu", weights_only=True)


def _rename_weights(stored: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    weights = {}
    for key, weight in stored.items():
        for pattern, replacement in _WEIGHT_NAMES.items():
            key = re.sub(pattern, replacement, key)
        weights[key] = weight.float()
    return weights


def load_tokenizer_json(name: str) -> str:
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer, processors

    if checker := _load_bundled_checker(name):
        return checker.tokenizer
    directory = _download(name)
    if (directory / "tokenizer.json").exists():
        return Tokenizer.from_file(str(directory / "tokenizer.json")).to_str()
    if (directory / "vocab.txt").exists():
        settings = directory / "tokenizer_config.json"
        lower_case = json.loads(settings.read_bytes()).get("do_lower_case", True) if settings.exists() else True
        return BertWordPieceTokenizer(str(directory / "vocab.txt"), lowercase=lower_case).to_str()
    if not (directory / "merges.txt").exists():
        raise BundleError(f"{directory} has no tokenizer.json, vocab.txt or merges.txt")
    tokenizer = ByteLevelBPETokenizer(str(directory / "vocab.json"), str(directory / "merges.txt"))
    tokenizer.post_processor = processors.RobertaProcessing(
        *((token, tokenizer.token_to_id(token)) for token in ("</s>", "<s>"))
    )
    return tokenizer.to_str()
