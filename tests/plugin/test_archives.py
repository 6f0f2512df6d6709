import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from fastqa_allennlp import Reader
from fastqa_allennlp.errors import BundleError
from fastqa_allennlp.plugin.archives import export_bundle, write_archive
from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.text.tokens import Tokeniser

REQUEST = {"question": "When did the mill open?", "passage": "The mill opened in 1902."}


def test_released_archive_and_bundle_load_and_agree(predictor, bundle, load_predictor, tmp_path):
    write_archive(bundle, tmp_path / "back.tar.gz")
    expected = predictor.predict_json(REQUEST)["answers"][0]
    assert (expected["text"], expected["score"]) == ("1902", pytest.approx(0.686, abs=0.01))
    assert load_predictor(tmp_path / "back.tar.gz").predict_json(REQUEST)["answers"] == [
        pytest.approx(expected, abs=1e-3)
    ]
    assert vars(Reader.load(bundle).answer(**REQUEST)[0]) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("name", ["checked-v2", "reranked-v3", "preranked-v4"])
def test_released_archive_and_bundle_with_checker_load_and_agree(fixtures, load_predictor, name):
    saved = fixtures / "saved"
    [expected] = load_predictor(saved / f"{name}.tar.gz").predict_json(REQUEST)["answers"]
    assert (expected["text"], expected["score"]) == ("1902", pytest.approx(0.999, abs=0.01))
    assert vars(Reader.load(saved / f"{name}.fastqa").answer(**REQUEST)[0]) == pytest.approx(expected, abs=0.02)


def test_shipped_model_converts_with_all_stages_and_fine_tunes(train, load_predictor, tmp_path):
    write_archive(None, tmp_path / "base.tar.gz")
    shutil.unpack_archive(tmp_path / "base.tar.gz", tmp_path / "base")  # once, instead of in each `load_archive`
    reader, predictor = Reader.load(), load_predictor(tmp_path / "base")
    assert predictor._model.checker == Bundle.open().checker
    assert (predictor.pipeline.reranker_stage is None) == (reader.reranker_stage is None)
    for passage in REQUEST["passage"], ["The bakery opened in 1955.", REQUEST["passage"]]:
        [expected] = reader.answer(REQUEST["question"], passage)
        assert expected.text == "1902"
        assert predictor.predict(REQUEST["question"], passage)["answers"] == [pytest.approx(vars(expected), abs=0.03)]

    (tmp_path / "train.jsonl").write_text((json.dumps({**REQUEST, "answer": "in 1902"}) + "\n") * 16)
    overrides = {"trainer__num_epochs": 1, "data_loader__batches_per_epoch": 16}
    paths = {"train_data_path": str(tmp_path / "train.jsonl"), "model__pretrained_file": str(tmp_path / "base")}
    train("fine_tune", tmp_path / "run", **paths, **overrides)
    export_bundle(tmp_path / "run", tmp_path / "tuned.fastqa")
    tuned_reader = Reader.load(tmp_path / "tuned.fastqa")
    assert tuned_reader.reader_stage.tokeniser == reader.reader_stage.tokeniser
    assert tuned_reader.answer(**REQUEST)[0].text == "in 1902"


def test_fine_tuned_archive_keeps_base_tokeniser_and_loads_without_base(train, archive, bundle, tmp_path):
    base_path = shutil.copy(archive, tmp_path)
    train("fine_tune", tmp_path / "run", trainer__num_epochs=1, model__pretrained_file=base_path)
    Path(base_path).unlink()
    export_bundle(tmp_path / "run" / "model.tar.gz", tmp_path / "tuned.fastqa")
    assert Bundle.open(tmp_path / "tuned.fastqa").tokeniser == Bundle.open(bundle).tokeniser == Tokeniser()


@pytest.mark.parametrize(
    "overrides", [{"encoder": {"type": "this.Module"}}, {"encoder": "lstm"}, {"pretrained_file": "fastqa"}]
)
def test_bundle_config_cannot_import_modules_or_open_files(bundle, tmp_path, overrides):
    opened = Bundle.open(bundle)
    dataclasses.replace(opened, model_config={**opened.model_config, **overrides}).save(tmp_path / "odd.fastqa")
    with pytest.raises(BundleError, match="not a built-in module"):
        write_archive(tmp_path / "odd.fastqa", tmp_path / "model.tar.gz")


def test_failed_export_keeps_existing_output(archive, tmp_path):
    (tmp_path / "truncated.tar.gz").write_bytes(archive.read_bytes()[:50_000])
    (tmp_path / "out").write_text("existing")
    with pytest.raises(BundleError, match=r"truncated\.tar\.gz is truncated"):
        export_bundle(tmp_path / "truncated.tar.gz", tmp_path / "out")
    assert (tmp_path / "out").read_text() == "existing"


def test_export_rejects_spacy_tokeniser(train, spacy_model, tmp_path):
    train("smoke", tmp_path / "run", trainer__num_epochs=1, model__tokeniser={"spacy_model": spacy_model})
    with pytest.raises(BundleError, match=f"cannot export .*spacy_model '{spacy_model}'"):
        export_bundle(tmp_path / "run", tmp_path / "model.fastqa")
    assert not (tmp_path / "model.fastqa").exists()
