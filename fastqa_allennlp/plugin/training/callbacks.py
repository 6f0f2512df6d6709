"""Trainer callbacks."""

import logging
from contextlib import suppress
from typing import Any, cast

from allennlp.training import GradientDescentTrainer, TrainerCallback
from overrides import overrides

from fastqa_allennlp.plugin.models.span_model import SpanModel
from fastqa_allennlp.scoring.squad import compute_f1
from fastqa_allennlp.training.calibration import fit_platt
from fastqa_allennlp.training.cpu import CpuRuntimeSettings

logger = logging.getLogger(__name__)


@TrainerCallback.register("fastqa_tune_cpu")
class ConfigureCpuCallback(TrainerCallback):
    """Applies `CpuRuntimeSettings` for the duration of training."""

    @overrides(check_signature=False)
    def on_start(self, trainer: GradientDescentTrainer, **kwargs: Any) -> None:
        self._settings = CpuRuntimeSettings()

    @overrides(check_signature=False)
    def on_batch(self, *arguments: Any, **kwargs: Any) -> None:
        self._settings.trim_heap_periodically()

    @overrides(check_signature=False)
    def on_end(self, trainer: GradientDescentTrainer, **kwargs: Any) -> None:
        self._settings.restore_denormals()


@TrainerCallback.register("fastqa_stop_workers")
class StopWorkersCallback(TrainerCallback):
    """Stops a streaming data loader's workers when training ends. At interpreter exit they raise BrokenPipeError."""

    @overrides(check_signature=False)
    def on_end(self, trainer: GradientDescentTrainer, **kwargs: Any) -> None:
        if generator := getattr(trainer.data_loader, "_batch_generator", None):
            with suppress(BrokenPipeError):  # from a worker that had already finished
                generator.close()


@TrainerCallback.register("fastqa_calibrate")
class CalibrationCallback(TrainerCallback):
    """Fits the model's Platt scaling to each validation pass. Validate on held-out training data, not a dev set."""

    def __init__(self, serialization_dir: str) -> None:
        super().__init__(serialization_dir)
        self._probabilities: list[float] = []
        self._f1_scores: list[float] = []

    @overrides(check_signature=False)
    def on_batch(
        self,
        trainer: GradientDescentTrainer,
        batch_inputs: list[dict[str, Any]],
        batch_outputs: list[dict[str, Any]],
        *arguments: Any,
        is_training: bool,
        **kwargs: Any,
    ) -> None:
        if not is_training:
            for inputs, outputs in zip(batch_inputs, batch_outputs, strict=True):
                self._probabilities += outputs["best_span_probability"]
                for answer, metadata in zip(outputs["best_span_str"], inputs["metadata"], strict=True):
                    self._f1_scores.append(compute_f1(answer, metadata.row.example.answers))

    @overrides(check_signature=False)
    def on_epoch(self, trainer: GradientDescentTrainer, **kwargs: Any) -> None:
        if self._probabilities:
            model = cast(SpanModel, trainer.model)
            model.platt_scaler = fit_platt(self._probabilities, self._f1_scores)
            logger.info("Fitted %s to %d questions", model.platt_scaler, len(self._probabilities))
            self._probabilities, self._f1_scores = [], []
