import ctypes
import multiprocessing
import sys

import pytest
import torch

from fastqa_allennlp.inference.calibration import PlattScaler
from fastqa_allennlp.nn.precision import has_fast_bfloat16, has_usable_gpu
from fastqa_allennlp.plugin.training.callbacks import ConfigureCpuCallback
from fastqa_allennlp.plugin.training.optimizers import HalveOnDrop, WarmupStableDecay


def record_learning_rates(optimizer, step, arguments):
    rates = []
    for argument in arguments:
        step(argument)
        rates.append(optimizer.param_groups[0]["lr"])
    return rates


def create_optimizer(rate):
    return torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], rate)


def test_learning_rate_halves_when_metric_is_below_previous_not_best():
    optimizer = create_optimizer(8)
    assert record_learning_rates(optimizer, HalveOnDrop(optimizer, min_lr=1.5).step, [50, 40, 45, 45, 44, 43]) == [
        8,
        4,
        4,
        4,
        2,
        1.5,
    ]


def test_warmup_stable_decay():
    optimizer = create_optimizer(1)
    schedule = WarmupStableDecay(optimizer, num_epochs=2, num_steps_per_epoch=4, warmup_steps=2, hold=0.5)
    assert record_learning_rates(optimizer, schedule.step_batch, range(1, 9)) == pytest.approx(
        [0.5, 1, 1, 1, 1, 0.75, 0.5, 0.25]
    )


def test_hold_of_one_disables_decay():
    optimizer = create_optimizer(1)
    schedule = WarmupStableDecay(optimizer, num_epochs=1, num_steps_per_epoch=4, warmup_steps=2, hold=1)
    assert record_learning_rates(optimizer, schedule.step_batch, range(1, 5)) == [0.5, 1, 1, 1]


@pytest.mark.skipif(has_usable_gpu(), reason="needs a machine on which torch can use no GPU")
def test_unusable_gpu_falls_back_to_cpu(train, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr("allennlp.training.gradient_descent_trainer.common_util.peak_gpu_memory", dict)
    assert train("smoke", tmp_path, trainer__num_epochs=1)["training_loss"] > 0


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), False), ((8, 0), True)])
def test_emulated_bfloat16_does_not_count(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    assert has_fast_bfloat16.__wrapped__("cuda") == expected


@pytest.mark.skipif(
    sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "omp_pause_resource_all"), reason="needs GNU OpenMP 9"
)
def test_every_thread_flushes_denormals_while_training_and_none_after():
    denormals = torch.full((1 << 20,), 100, dtype=torch.int32).view(torch.float32)

    def get_nonzero_fraction():
        return ((denormals * 1.5).view(torch.int32) != 0).float().mean().item()

    threads, callback = torch.get_num_threads(), ConfigureCpuCallback("")
    torch.set_num_threads(2)
    fractions = [get_nonzero_fraction()]
    for event in (callback.on_start, callback.on_end):
        event(None)
        fractions.append(get_nonzero_fraction())
    torch.set_num_threads(threads)
    assert fractions == [1, 0, 1]


def test_streaming_with_loader_workers_trains_and_calibrates(train, load_predictor, tmp_path):
    overrides = {
        "data_loader__num_workers": 2,
        "data_loader__max_instances_in_memory": 8,
        "data_loader__batches_per_epoch": 3,
        "trainer__num_epochs": 2,
        "trainer__callbacks": [{"type": "fastqa_calibrate"}, {"type": "fastqa_stop_workers"}],
    }
    other_processes = set(multiprocessing.active_children())
    assert train("smoke", tmp_path, **overrides)["epoch"] == 1
    assert load_predictor(tmp_path / "model.tar.gz")._model.platt_scaler != PlattScaler()
    for worker in set(multiprocessing.active_children()) - other_processes:
        worker.join(60)
        assert not worker.is_alive()
