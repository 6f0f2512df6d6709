"""The bundle: one safetensors file that holds a whole model. It has no pickle and names no other file."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fastqa_allennlp.errors import BundleError
from fastqa_allennlp.files import atomic_write
from fastqa_allennlp.inference.calibration import PlattScaler, ScoreCalibrator
from fastqa_allennlp.inference.span_checking import CheckerSettings
from fastqa_allennlp.text.tokens import Tokeniser
from fastqa_allennlp.text.word_embeddings import WordEmbeddings

FORMAT = "fastqa-bundle"
VERSION = 4
SUFFIX = ".fastqa"
# The shipped model has a file for each network, so that a question loads only those that it needs.
DEFAULT_MODEL_PATH = Path(__file__).parent.parent / "model" / f"reader{SUFFIX}"
DEFAULT_CHECKER_PATH = DEFAULT_MODEL_PATH.with_name("checker.safetensors")
DEFAULT_RERANKER_PATH = DEFAULT_MODEL_PATH.with_name("reranker.safetensors")

PathLike = str | os.PathLike[str]
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class RerankerModelData:
    """A cross-encoder. It is stored without the leading bytes that it shares with the checker: the word embeddings."""

    graph: bytes = field(repr=False)  # ONNX: token ids and token types to a relevance logit
    tokenizer: str = field(repr=False)  # Hugging Face's JSON
    calibrator: ScoreCalibrator

    def to_arrays(self, checker: "CheckerModelData") -> Arrays:
        own, other = (np.frombuffer(model.graph, np.uint8) for model in (self, checker))
        is_equal = own[: len(other)] == other[: len(own)]
        shared_bytes = len(is_equal) if is_equal.all() else int(is_equal.argmin())
        tokenizer = None if self.tokenizer == checker.tokenizer else self.tokenizer
        settings = {"shared_bytes": shared_bytes, "tokenizer": tokenizer, "calibrator": self.calibrator}
        return {"reranker/graph": own[shared_bytes:], "reranker/settings": _encode_json(settings)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], checker: "CheckerModelData") -> "RerankerModelData | None":
        if "reranker/graph" not in arrays:
            return None
        settings = json.loads(arrays["reranker/settings"].tobytes())
        graph = b"".join([memoryview(checker.graph)[: settings["shared_bytes"]], arrays["reranker/graph"].data])
        return cls(graph, settings["tokenizer"] or checker.tokenizer, ScoreCalibrator.from_json(settings["calibrator"]))


@dataclass(frozen=True)
class CheckerModelData:
    """The transformers that fast mode omits."""

    graph: bytes = field(repr=False)  # ONNX: token ids and token types to start and end logits
    tokenizer: str = field(repr=False)  # Hugging Face's JSON
    settings: CheckerSettings
    calibrator: ScoreCalibrator
    reranker: RerankerModelData | None = None

    def to_arrays(self) -> Arrays:
        return {
            "checker/graph": np.frombuffer(self.graph, np.uint8),
            "checker/tokenizer": np.frombuffer(self.tokenizer.encode(), np.uint8),
            "checker/settings": _encode_json({"settings": self.settings._asdict(), "confidence": self.calibrator}),
            **(self.reranker.to_arrays(self) if self.reranker else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "CheckerModelData | None":
        if "checker/graph" not in arrays:
            return None
        graph, tokenizer, stored = (arrays[f"checker/{name}"].tobytes() for name in ("graph", "tokenizer", "settings"))
        settings, calibrator = (json.loads(stored)[name] for name in ("settings", "confidence"))
        checker = cls(
            graph, tokenizer.decode(), CheckerSettings(*settings.values()), ScoreCalibrator.from_json(calibrator)
        )
        return replace(checker, reranker=RerankerModelData.from_arrays(arrays, checker))


@dataclass(frozen=True)
class Bundle:
    word_embeddings: WordEmbeddings
    word_graph: bytes = field(repr=False)  # ONNX: a word's vector and characters to its state
    span_graph: bytes = field(repr=False)  # ONNX: the word states of a question and a passage to span scores
    tokeniser: Tokeniser
    max_window_characters: int
    platt_scaler: PlattScaler
    # For rebuilding the torch model. Inference uses neither.
    model_config: dict[str, Any]
    weights: Arrays = field(repr=False)
    calibrator: ScoreCalibrator = field(default_factory=ScoreCalibrator)
    checker: CheckerModelData | None = None

    def save(self, path: PathLike) -> None:
        """Write every network to the one file `path`, atomically."""
        _write_arrays(path, self._to_arrays())

    def save_as_default(self, directory: PathLike = DEFAULT_MODEL_PATH.parent) -> None:
        """Write a file for each network to `directory`, as the package ships them."""
        arrays = self._to_arrays()
        for path in DEFAULT_CHECKER_PATH, DEFAULT_RERANKER_PATH:
            names = [name for name in arrays if name.startswith(f"{path.stem}/")]
            _write_arrays(Path(directory, path.name), {name: arrays.pop(name) for name in names})
        _write_arrays(Path(directory, DEFAULT_MODEL_PATH.name), arrays)

    @classmethod
    def open(cls, path: PathLike | None = None, with_checker: bool = True, with_reranker: bool = True) -> "Bundle":
        """Read the bundle at `path`, or the shipped model. Without the checker there is no reranker either."""
        arrays = _read_arrays(DEFAULT_MODEL_PATH if path is None else path)
        if path is None and with_checker:
            arrays |= _read_arrays(DEFAULT_CHECKER_PATH)
            arrays |= _read_arrays(DEFAULT_RERANKER_PATH) if with_reranker else {}

        def select_arrays(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        with wrap_bundle_errors(path):
            settings = json.loads(arrays["settings"].tobytes())
            return cls(
                WordEmbeddings(select_arrays("table/")),
                arrays["word_graph"].tobytes(),
                arrays["span_graph"].tobytes(),
                Tokeniser(**settings["tokeniser"]),
                int(settings["longest_window"]),
                PlattScaler(*map(float, settings["calibration"])),
                dict(settings["model_config"]),
                select_arrays("weights/"),
                ScoreCalibrator.from_json(settings.get("confidence", [])),  # version 1 has neither of these
                CheckerModelData.from_arrays(arrays) if with_checker else None,
            )

    def _to_arrays(self) -> Arrays:
        settings = {
            "tokeniser": vars(self.tokeniser),
            "longest_window": self.max_window_characters,
            "calibration": self.platt_scaler,
            "confidence": self.calibrator,
            "model_config": self.model_config,
        }
        return {
            "settings": _encode_json(settings),
            "word_graph": np.frombuffer(self.word_graph, np.uint8),
            "span_graph": np.frombuffer(self.span_graph, np.uint8),
            **{f"table/{name}": array for name, array in self.word_embeddings.arrays.items()},
            **{f"weights/{name}": array for name, array in self.weights.items()},
            **(self.checker.to_arrays() if self.checker else {}),
        }


def load_default_reranker(checker: CheckerModelData) -> RerankerModelData | None:
    """Read the shipped reranker, which shares bytes with the shipped `checker`."""
    return RerankerModelData.from_arrays(_read_arrays(DEFAULT_RERANKER_PATH), checker)


@contextmanager
def wrap_bundle_errors(path: PathLike | None) -> Iterator[None]:
    """Convert any error in the block to a `BundleError` that names `path`."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # onnxruntime's and tokenizers' errors share no narrower base
        raise BundleError(
            f"cannot load bundle {path or DEFAULT_MODEL_PATH}: "
            f"its settings, embeddings and ONNX graphs are incompatible: {error}"
        ) from error


def reject_external_data(graph: bytes) -> None:
    """Raise if `graph` has external data. ONNX names such a file under the key "location", stored as plain bytes."""
    if b"location" in graph:
        raise BundleError("a graph refers to an external file, which a bundle may not do")


def _encode_json(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _write_arrays(path: PathLike, arrays: Arrays) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata = {"format": FORMAT, "version": str(VERSION), "crc32": _compute_checksum(arrays)}
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(save(arrays, metadata))


def _read_arrays(path: PathLike) -> Arrays:
    if not Path(path).is_file():
        raise BundleError(f"there is no bundle file at {path}")
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT:
                raise BundleError(f"{path} is not a fastqa bundle")
            if header.get("version") not in [str(version) for version in range(1, VERSION + 1)]:
                raise BundleError(
                    f"{path} is a bundle of version {header.get('version')!r}, and this release reads up to version "
                    f"{VERSION}: upgrade to a newer fastqa-allennlp"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - not a dict
    except (SafetensorError, TypeError) as error:
        raise BundleError(
            f"{path} is truncated or is not a fastqa bundle (`fastqa export` makes one from an AllenNLP archive)"
        ) from error
    if header.get("crc32") != _compute_checksum(arrays):
        raise BundleError(f"the bundle {path} is damaged: its contents do not match its checksum")
    return arrays


def _compute_checksum(arrays: Arrays) -> str:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(array.data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum))
    return f"{checksum:08x}"
