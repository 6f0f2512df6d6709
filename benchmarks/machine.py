"""What the benchmarks share: where things are, the name of the machine, and how a command is measured."""

import os
import platform
import subprocess
import sys
import time
from itertools import groupby
from pathlib import Path

import psutil

from fastqa_allennlp import read_examples

ROOT = Path(__file__).resolve().parent.parent
FASTQA = Path(sys.executable).with_name("fastqa")
PANDOC = ["pandoc", "--quiet", "--lua-filter", ROOT / "benchmarks" / "drop_images.lua"]
CONFIGS = ROOT / "training_config"
DATA = ROOT.parent / "shared" / "data"


def _get_squad_path(name: str) -> str:
    """The copy among the real data sets that the tests use, if they are beside the checkout; else the official URL."""
    local = DATA / "squad" / f"{name}.json.gz"
    return str(local) if local.exists() else f"https://rajpurkar.github.io/SQuAD-explorer/dataset/{name}.json"


SQUAD_TRAIN, SQUAD_DEV = _get_squad_path("train-v1.1"), _get_squad_path("dev-v1.1")
_LOCAL_SETS = {
    "Natural Questions": "more/natural-questions-dev.jsonl.gz",
    "Fairy tales": "more/fairytales-dev.jsonl.gz",
    "Tweets": "more/tweets-dev.jsonl.gz",
    "Everyday text": "documents/everyday.jsonl",
    "Receipts": "documents/receipts.jsonl.gz",
    "NewsQA": "newsqa/mrqa-dev-NewsQA.jsonl.gz",
}
SCORING_SETS = {"SQuAD 1.1": SQUAD_DEV, "SQuAD 2.0": _get_squad_path("dev-v2.0")} | {
    name: str(DATA / file) for name, file in _LOCAL_SETS.items() if (DATA / file).exists()
}


def group_by_passage(data):
    """The examples of a file, in a list for each passage."""
    return [list(group) for _, group in groupby(read_examples(data), key=lambda example: example.passage)]


def measure(*command, **options):
    """A command's finished process, seconds and peak megabytes.

    GNU time starts it, because a child of this process would inherit this one's peak.
    """
    start_time = time.perf_counter()
    process = subprocess.run(["time", "-qf%M", *command], capture_output=True, text=True, **options)
    process.stderr, _, peak = process.stderr.rstrip().rpartition("\n")
    return process, time.perf_counter() - start_time, int(peak) / 1000


def get_core_count() -> int:
    return len(psutil.Process().cpu_affinity()) if psutil.LINUX else os.cpu_count() or 1


def on_cores(count: int) -> list[str]:
    """What goes before a command to keep it, with all its threads and workers, on that many cores."""
    return ["taskset", "-c", ",".join(map(str, psutil.Process().cpu_affinity()[:count]))]


def describe() -> str:
    name = platform.processor()
    if psutil.LINUX:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), name)
    return f"{name}, {get_core_count()} cores, Python {platform.python_version()}"
