import dataclasses

import numpy as np
import onnx
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from fastqa_allennlp import Reader
from fastqa_allennlp.errors import BundleError
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.text.word_embeddings import WordEmbeddings


def test_truncated_damaged_or_foreign_file_is_rejected(bundle, archive, tmp_path):
    original = bundle.read_bytes()
    cases = {
        "truncated": original[:-1000],
        "damaged": original[:-1000] + bytes([original[-1000] ^ 1]) + original[-999:],
        "not a fastqa bundle": archive.read_bytes(),
    }
    for cause, content in cases.items():
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(BundleError, match=f"bad.*{cause}"):
            Reader.load(tmp_path / "bad")
    with pytest.raises(BundleError, match="no bundle file"):
        Reader.load(tmp_path / "absent")


def test_a_newer_bundle_is_refused(bundle, tmp_path):
    with safe_open(bundle, "numpy") as file:
        save_file(load_file(bundle), tmp_path / "new", {**file.metadata(), "version": "5"})
    with pytest.raises(BundleError, match="new is a bundle of version '5'"):
        Reader.load(tmp_path / "new")


def test_mismatched_parts_are_refused(bundle, tmp_path):
    other_table = WordEmbeddings.from_words(["a"], vectors=np.ones((1, 5), np.float16))
    dataclasses.replace(Bundle.open(bundle), word_embeddings=other_table).save(tmp_path / "mixed")
    with pytest.raises(BundleError, match="mixed: its settings, embeddings and ONNX graphs are incompatible"):
        Reader.load(tmp_path / "mixed")


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_graph_cannot_read_a_file(bundle, tmp_path, monkeypatch, is_absolute):
    monkeypatch.chdir(tmp_path)
    opened = Bundle.open(bundle)
    graph = onnx.load_from_string(opened.word_graph)
    tensor = max(graph.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    (tmp_path / "private.bin").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, str(tmp_path / "private.bin") if is_absolute else "private.bin")
    tensor.ClearField("raw_data")
    dataclasses.replace(opened, word_graph=graph.SerializeToString()).save("external")
    with pytest.raises(BundleError, match=r"external.*refers to an external file"):
        Reader.load("external")


def test_reranker_is_stored_without_the_shared_embeddings(fixtures, tmp_path):
    opened = Bundle.open(fixtures / "saved" / "reranked-v3.fastqa")
    opened.save(tmp_path / "copy")
    assert Bundle.open(tmp_path / "copy").checker == opened.checker
    assert len(load_file(tmp_path / "copy")["reranker/graph"]) < len(opened.checker.reranker.graph) - 1000
    assert Reader.load(tmp_path / "copy").reranker_stage is not None


def test_bundle_of_format_2_ranks_passages_without_a_reranker(fixtures):
    reader = Reader.load(fixtures / "saved" / "checked-v2.fastqa")
    assert reader.reranker_stage is None
    assert reader.search("When did the mill open?", ["Geese fly.", "The mill opened in 1902."])[0].passage_index == 1
