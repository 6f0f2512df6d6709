"""Conversion between AllenNLP archives and bundles."""

import json
import os
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.meta import Meta
from allennlp.data import Vocabulary
from allennlp.models import Model, archive_model, load_archive
from allennlp.models.archival import CONFIG_NAME, Archive

from fastqa_allennlp.errors import BundleError
from fastqa_allennlp.files import atomic_write
from fastqa_allennlp.inference.span_checking import CheckerSettings
from fastqa_allennlp.nn.bow import BowNetwork
from fastqa_allennlp.nn.fusion import Fuse
from fastqa_allennlp.plugin.configs import BASE_MODEL_FILE, read_config_files
from fastqa_allennlp.plugin.dataset_readers.fastqa import FastQADatasetReader
from fastqa_allennlp.plugin.models.checker import CheckerModel
from fastqa_allennlp.plugin.models.fine_tuned import get_network_config
from fastqa_allennlp.plugin.models.span_model import SpanModel
from fastqa_allennlp.runtime.bundle import Bundle, PathLike
from fastqa_allennlp.text.spacy_tokens import SpacyTokeniser
from fastqa_allennlp.text.tokens import Tokeniser
from fastqa_allennlp.training.export.bundling import attach_checker, export_reader, load_weights

# Every string that the config of an exportable model can contain.
_EXPORTABLE_VALUES = {
    *("fastqa", "fastqa_reader", "fastqa_bilstm", "fastqa_cnn", "fastqa_conditional", "fastqa_independent"),
    *("fastqa_passage_encoder", "fastqa_dot_attention", "fastqa_bidaf_attention", "fastqa_coattention"),
    *("question", "passage", "bilstm"),
}
_UNSUPPORTED_MODULE = "its config uses {}, and a bundle supports only the built-in modules of fastqa-allennlp"


def export_bundle(archive_path: PathLike, bundle_path: PathLike) -> None:
    """Convert the archive or serialization directory `archive_path` to a bundle at `bundle_path`."""
    archive = _load_archive(archive_path)
    model = archive.model
    if isinstance(model, CheckerModel):
        raise BundleError(f"{archive_path} contains a checker: attach it to a reader with `fastqa export --checker`")
    if not isinstance(model, SpanModel):
        raise BundleError(f"cannot export {archive_path}: {type(model).__name__} is not a fastqa-allennlp model")
    config = get_network_config(model, archive.config)
    tokeniser = cast(FastQADatasetReader, archive.validation_dataset_reader).tokeniser
    if reason := _get_export_error(model, config, tokeniser):
        raise _create_export_error(archive_path, reason)
    word_graph, span_graph, weights = export_reader(model.network, model.word_dim)
    components = (
        model.word_embeddings,
        word_graph,
        span_graph,
        tokeniser,
        model.max_window_characters,
        model.platt_scaler,
    )
    Bundle(*components, config, weights, model.calibrator, model.checker).save(bundle_path)


def export_checker(archive_path: PathLike, bundle_path: PathLike, base: PathLike | None = None) -> None:
    """Write to `bundle_path` the bundle `base` (default: the shipped reader) with the checker in `archive_path`."""
    model = _load_archive(archive_path).model
    if not isinstance(model, CheckerModel):
        raise BundleError(f"{archive_path} contains no checker: train one with checker.jsonnet")
    bundle = Bundle.open(base, with_checker=False)
    attach_checker(bundle, model.network, model.tokenizer, CheckerSettings()).save(bundle_path)


def _load_archive(archive_path: PathLike) -> Archive:
    if not Path(archive_path).exists():
        raise BundleError(f"the archive {archive_path} does not exist")
    try:
        return load_archive(os.fspath(archive_path))
    except ConfigurationError as error:
        # AllenNLP's message for an unregistered type recommends --include-package, which `fastqa export` lacks.
        files = read_config_files(os.fspath(archive_path))
        keys = ("model", "dataset_reader", "validation_dataset_reader")
        sections = [files.get(BASE_MODEL_FILE), *(files.get(CONFIG_NAME, {}).get(key) for key in keys)]
        if custom_type := next(_iter_custom_types(sections), None):
            raise _create_export_error(archive_path, _UNSUPPORTED_MODULE.format(repr(custom_type))) from error
        raise BundleError(f"the config of {archive_path} is invalid: {error}") from error
    except (tarfile.TarError, EOFError, FileNotFoundError, RuntimeError) as error:
        raise BundleError(f"{archive_path} is truncated or is not an AllenNLP archive: {error}") from error


def _iter_custom_types(section: Any) -> Iterator[str]:
    """Yield each "type" in the config `section` that this plugin does not register."""
    if isinstance(section, dict):
        if not str(section.get("type", "fastqa")).startswith("fastqa"):
            yield section["type"]
        section = list(section.values())
    if isinstance(section, list):
        for item in section:
            yield from _iter_custom_types(item)


def _create_export_error(archive_path: PathLike, reason: str) -> BundleError:
    return BundleError(f"cannot export {archive_path}: {reason}. The archive still runs under `allennlp predict`")


def write_archive(bundle_path: PathLike | None, archive_path: PathLike) -> None:
    """Convert the bundle `bundle_path` (None for the shipped model) to an AllenNLP archive at `archive_path`."""
    bundle = Bundle.open(bundle_path)
    if unsupported := _find_unsupported_values(bundle.model_config):
        raise BundleError(f"the bundle {bundle_path} names {unsupported[0]}, which is not a built-in module")
    vocabulary = Vocabulary.empty()
    try:
        model = cast(SpanModel, Model.from_params(Params(bundle.model_config).duplicate(), vocab=vocabulary))
        load_weights(model.network, bundle)
    except (ConfigurationError, RuntimeError, TypeError, ValueError) as error:
        raise BundleError(f"the weights of the bundle {bundle_path} do not match its config: {error}") from error
    model.word_embeddings, model.platt_scaler = bundle.word_embeddings, bundle.platt_scaler
    model.calibrator, model.checker = bundle.calibrator, bundle.checker
    reader = {"type": "fastqa"}
    config = {
        "model": {**bundle.model_config, "tokeniser": vars(bundle.tokeniser)},
        "dataset_reader": reader,
        "validation_dataset_reader": {**reader, "training": False},
        "vocabulary": {"type": "empty"},
        "data_loader": {"batch_sampler": {"type": "fastqa", "batch_size": 32, "shuffle": False}},
    }
    with tempfile.TemporaryDirectory() as name, atomic_write(archive_path) as temporary_path:
        directory = Path(name)
        (directory / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")
        Meta.new().to_file(directory / "meta.json")
        vocabulary.save_to_files(str(directory / "vocabulary"))
        with (directory / "best.th").open("wb") as weights:
            torch.save(model.state_dict(), weights)
        archive_model(directory, archive_path=temporary_path)


def _get_export_error(model: SpanModel, config: dict[str, Any], tokeniser: Tokeniser) -> str:
    if isinstance(model.network, BowNetwork):
        return "the bag-of-words model (fastqa_bow) needs spaCy, which the ONNX runtime does not use"
    if isinstance(tokeniser, SpacyTokeniser):
        return f"it tokenises with spacy_model {tokeniser.model!r}, and a bundle supports only the built-in tokeniser"
    if any(isinstance(module, Fuse) for module in model.modules()):
        return "FastQAExt's recurrent fusion (fastqa_intra_fusion, fastqa_inter_fusion) cannot be traced to ONNX"
    if unsupported := _find_unsupported_values(config):
        return _UNSUPPORTED_MODULE.format(unsupported[0])
    return ""


def _find_unsupported_values(section: Any) -> list[str]:
    """Return the strings and keys of the config `section` that a bundle must not contain.

    AllenNLP imports any dotted "type" and opens any "pretrained_file", so an untrusted config could run code.
    """
    if isinstance(section, str):
        return [] if section in _EXPORTABLE_VALUES else [repr(section)]
    if isinstance(section, dict):
        if files := {"pretrained_file", "_pretrained"} & set(section):
            return [f"the key {key}" for key in files]
        section = list(section.values())
    return [value for item in section for value in _find_unsupported_values(item)] if isinstance(section, list) else []
