"""A trained model, ready to answer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastqa_allennlp.errors import InputError
from fastqa_allennlp.inference.pipeline import CheckerStage, InferencePipeline, ReaderStage
from fastqa_allennlp.inference.reranking import RerankerStage
from fastqa_allennlp.runtime.bundle import (
    Bundle,
    CheckerModelData,
    PathLike,
    RerankerModelData,
    load_default_reranker,
    wrap_bundle_errors,
)


class Reader(InferencePipeline):
    """Answers questions with a bundle. It is thread-safe and fork-safe.

    It pickles as the path of its bundle, so another machine needs the file at the same path. The shipped
    model is found wherever the package is installed.
    """

    def __init__(
        self, path: PathLike | None = None, threads: int = 1, fast: bool = False, preload: bool = True
    ) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"threads must be a positive integer, got {threads!r}")
        self._arguments = (None if path is None else Path(path).resolve(), threads, fast, preload)
        bundle = Bundle.open(path, with_checker=not fast, with_reranker=path is not None)
        with wrap_bundle_errors(path):
            checker_stage = build_checker_stage(bundle.checker, load_default_reranker if path is None else None)
            super().__init__(build_reader_stage(bundle, threads, preload), checker_stage)
            if preload or path is not None:  # Runs every graph, so that a mismatch is reported now.
                self.answer("When did it open?", ["It opened in 1902.", "It is open."])

    @classmethod
    def load(cls, path: PathLike | None = None, threads: int = 1, fast: bool = False, preload: bool = True) -> "Reader":
        """Open a model.

        Args:
            path: A bundle, or None for the shipped model.
            threads: The number of threads that read the windows of a long text.
            fast: Omit the checker and the reranker.
            preload: Load every network and encode the most frequent words now. False is quicker for a few questions.
        """
        return cls(path, threads, fast, preload)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


def build_reader_stage(bundle: Bundle, threads: int = 1, preload: bool = True) -> ReaderStage:
    """Return the FastQA network of `bundle` as a pipeline stage. `Reader.load` describes the other parameters."""
    from fastqa_allennlp.runtime.onnx_stages import OnnxSpanFinder  # onnxruntime is slow to import

    finder = OnnxSpanFinder(bundle, threads, preload)
    scoring = bundle.calibrator, bundle.platt_scaler
    return ReaderStage(finder, bundle.tokeniser, bundle.word_embeddings, bundle.max_window_characters, *scoring)


def build_checker_stage(
    checker: CheckerModelData | None,
    load_reranker: Callable[[CheckerModelData], RerankerModelData | None] | None = None,
) -> CheckerStage | None:
    """Return `checker` as a pipeline stage. Its reranker, or the one from `load_reranker`, is loaded on first use."""
    if checker is None:
        return None
    from fastqa_allennlp.runtime.onnx_stages import OnnxChecker, OnnxReranker

    def build_reranker_stage() -> RerankerStage | None:
        reranker = load_reranker(checker) if load_reranker else checker.reranker
        return RerankerStage(OnnxReranker(reranker), reranker.calibrator) if reranker else None

    return CheckerStage(OnnxChecker(checker), checker.settings, checker.calibrator, build_reranker_stage)
