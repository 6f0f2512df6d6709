"""A single-pass training loop, for fine-tuning without AllenNLP."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from rich.console import Console
from rich.progress import track

from fastqa_allennlp.training.optimization import compute_lr_scale

Batch = TypeVar("Batch")


def run_training_steps(
    description: str,
    network: torch.nn.Module,
    steps: Sequence[Sequence[Batch]],
    compute_loss: Callable[[Batch], torch.Tensor],
    learning_rate: float,
) -> None:
    """Train with AdamW. A step accumulates the gradients of its batches."""
    parameters = [parameter for parameter in network.train().parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, learning_rate, weight_decay=0.0, foreach=True)
    console = Console(stderr=True)
    progress = track(steps, description, console=console, transient=True, disable=not console.is_terminal)
    for step, batches in enumerate(progress, 1):
        optimizer.param_groups[0]["lr"] = learning_rate * compute_lr_scale(step, len(steps), warmup_steps=5, hold=0.3)
        for batch in batches:
            compute_loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
