import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
ALLENNLP = [sys.executable, "-m", "allennlp"]
# The tests' models are tiny: more threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # a test may import onnxruntime before it imports the package

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "fixtures"


@pytest.fixture(scope="session")
def real_data():
    """Real data sets, which the project does not carry. Tests that need them skip without them."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the real data sets are not beside the checkout")
    return directory


@pytest.fixture(scope="session")
def bundle():
    """The smoke config as exported by the first release, which every later one must open."""
    return ROOT / "fixtures" / "saved" / "smoke-v1.fastqa"


@pytest.fixture(scope="session")
def archive():
    """The archive that `bundle` was exported from."""
    return ROOT / "fixtures" / "saved" / "smoke-v1.tar.gz"


@pytest.fixture(scope="session")
def allennlp():
    """Runs the real command, from the repository's root."""

    def run(*arguments, check=True):
        command = [*ALLENNLP, *map(str, arguments), "--include-package", "fastqa_allennlp"]
        process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
        assert not check or process.returncode == 0, process.stdout[-2000:] + process.stderr[-4000:]
        return process

    return run


@pytest.fixture(scope="session")
def allennlp_server(archive):
    """The URL of a real `allennlp serve` on loopback, with our page."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    page = ROOT / "fastqa_allennlp" / "server" / "page"
    command = [*ALLENNLP, "serve", "--archive-path", archive, "--static-dir", page, "--port", str(port)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 180
            while not _is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline, "allennlp serve did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def spacy_model():
    """The stock stack's spaCy cannot load this model, and there alone its tests skip."""
    if sys.version_info < (3, 11):
        pytest.importorskip("en_core_web_sm")
    return "en_core_web_sm"


@pytest.fixture(scope="session")
def tiny_transformer(fixtures, tmp_path_factory):
    """Saves a random model of a Hugging Face family, for question answering or reranking, and returns its directory."""
    import torch
    import transformers
    from safetensors.torch import save_file

    words = [line.split()[0] for line in (fixtures / "vectors.txt").read_text(encoding="utf-8").splitlines()]

    def save(family="bert", is_reranker=False):
        directory = tmp_path_factory.mktemp(family)
        vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
        (directory / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
        sizes = {"vocab_size": len(vocabulary), "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        inner = {"hidden_dim" if family == "distilbert" else "intermediate_size": 48}
        config = transformers.AutoConfig.for_model(family, initializer_range=0.2, **sizes, **inner)
        torch.manual_seed(0)
        config.num_labels = 1 if is_reranker else 2
        task = "SequenceClassification" if is_reranker else "QuestionAnswering"
        model = getattr(transformers, f"AutoModelFor{task}").from_config(config)
        model.config.save_pretrained(directory)
        save_file(model.state_dict(), directory / "model.safetensors", {"format": "pt"})
        torch.save(model.state_dict(), directory / "pytorch_model.bin")  # all that the stock transformers reads
        return str(directory)

    return save
